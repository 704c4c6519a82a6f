"""Writing a file so that a failure leaves the old one whole."""

import errno
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import BinaryIO

from .._types import FilePath

DESCRIPTOR = re.compile(r"/dev/(stdout|stderr|fd/\d+)|/proc/\w+/fd/\d+")
ACCESS_LIST = "system.posix_acl_access"


@contextmanager
def replacing(path: FilePath) -> Iterator[BinaryIO]:
    """A fresh file to write, which takes the place of `path` if the block succeeds.

    A device, a pipe or the file behind an open descriptor is not swapped out, but written to.
    """
    is_special = Path(path).exists() and not Path(path).is_file()
    if is_special or DESCRIPTOR.fullmatch(os.path.abspath(path)):
        with open(path, "ab") as file:
            yield file
        return
    target = Path(path).resolve()
    draft = target.with_name(f".cmlr-{os.urandom(8).hex()}")
    try:
        # Until it has the old file's permissions, nobody else may open it.
        mode = 0o600 if target.exists() else 0o666
        file = open(draft, "xb", opener=partial(os.open, mode=mode))  # noqa: SIM115
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None
    try:
        with file:
            if target.exists() and os.name == "posix":
                _keep_access(file.fileno(), target)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def _keep_access(draft: int, target: Path) -> None:
    """As far as this user may, and never for more people than the old file was open to."""
    old = target.stat()
    for owner, group in (-1, old.st_gid), (old.st_uid, -1):
        with suppress(OSError):
            os.chown(draft, owner, group)
    is_same_group = os.stat(draft).st_gid == old.st_gid and _keep_access_list(draft, target)
    with suppress(PermissionError):  # a file system without permissions
        os.chmod(draft, old.st_mode & (0o777 if is_same_group else 0o707))


def _keep_access_list(draft: int, target: Path) -> bool:
    """On Linux. The draft may have inherited another list from its folder."""
    if not hasattr(os, "getxattr"):
        return True
    with suppress(OSError):
        os.removexattr(draft, ACCESS_LIST)
    try:
        os.setxattr(draft, ACCESS_LIST, os.getxattr(target, ACCESS_LIST))
    except OSError as error:
        return error.errno in (errno.ENODATA, errno.ENOTSUP)
    return True
