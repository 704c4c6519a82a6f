"""Writing a file so that a failure leaves the old one whole."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from .._types import FilePath


@contextmanager
def replacing(path: FilePath) -> Iterator[Path]:
    """A fresh file to write, which takes the place of `path` if the block succeeds."""
    target = Path(path).resolve()
    if Path(path).exists() and not Path(path).is_file():  # never swap out a device or a pipe
        yield Path(path)
        return
    draft = target.with_name(f".cmlr-{os.urandom(8).hex()}")
    try:
        draft.touch(exist_ok=False)
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None
    try:
        with suppress(FileNotFoundError):
            draft.chmod(target.stat().st_mode | 0o600)
        yield draft
        with draft.open("rb+") as written:
            os.fsync(written.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
