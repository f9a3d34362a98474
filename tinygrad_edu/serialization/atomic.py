"""Replacing a file all at once, or not at all."""

import contextlib
import errno
import os
import stat
from collections.abc import Iterator
from pathlib import Path


@contextlib.contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Give a draft to write to, which takes the place of `path` only if the block finishes."""
    if not os.path.basename(path):
        raise IsADirectoryError(errno.EISDIR, "the path has no file name", os.fspath(path))
    if os.path.exists(path) and not os.path.isfile(path):  # a device or a pipe must stay one
        yield Path(path)
        return
    target = Path(os.path.realpath(path))  # a link keeps pointing at the file
    draft = target.with_name(f".saving-{os.urandom(8).hex()}")  # a rename cannot cross disks
    try:
        if target.exists() and not os.access(target, os.W_OK):
            raise PermissionError(errno.EACCES, "the file is read-only")
        draft.touch(0o600 if target.exists() else 0o666, exist_ok=False)
        permissions = stat.S_IMODE((target if target.exists() else draft).stat().st_mode)
        yield draft
        with draft.open("rb+") as file:
            os.fsync(file.fileno())  # or a power cut could keep the rename and lose the contents
        with contextlib.suppress(OSError):  # some disks have no permissions
            draft.chmod(permissions)
        draft.replace(target)
    except OSError as error:
        if error.errno is None:
            raise
        # Name the user's path, and not the draft.
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None
    finally:
        with contextlib.suppress(OSError):
            draft.unlink()
