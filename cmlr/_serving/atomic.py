"""Writing a file so that a failure leaves the old one whole."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from .._types import FilePath

DESCRIPTOR = re.compile(r"/dev/(stdout|stderr|fd/\d+)|/proc/\w+/fd/\d+")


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
        draft.touch(exist_ok=False)
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None
    try:
        if target.exists():
            _keep_access(draft, target.stat())
        with draft.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def _keep_access(draft: Path, old: os.stat_result) -> None:
    """As far as this user may: one who cannot give a file away can still share a group."""
    for owner, group in ((-1, old.st_gid), (old.st_uid, -1)) if hasattr(os, "chown") else ():
        with suppress(OSError):
            os.chown(draft, owner, group)
    draft.chmod(old.st_mode | 0o600)
