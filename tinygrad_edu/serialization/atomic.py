"""Replacing a file all at once, or not at all."""

import contextlib
import errno
import os
import shutil
import stat
import time
from collections.abc import Iterator
from pathlib import Path

from .open_files import is_held_by_caller

WAITS = (0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 1, 2)  # seconds between tries


@contextlib.contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Give a draft to write to, which takes the place of `path` only if the block finishes."""
    if not os.path.basename(path):
        raise IsADirectoryError(errno.EISDIR, "the path has no file name", os.fspath(path))
    if os.path.exists(path) and not os.path.isfile(path):  # a device or a pipe must stay one
        yield Path(path)
        return
    target = Path(os.path.realpath(path))  # a link keeps pointing at the file
    token = os.urandom(8).hex()
    draft = target.with_name(f".saving-{token}")  # a rename cannot cross disks
    is_complete = False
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
        is_complete = True
        _put_in_place(draft, target)
    except BaseException as error:
        kept = ""
        if is_complete and draft.exists():  # it may be the only copy of hours of work
            with contextlib.suppress(OSError):
                draft = draft.rename(target.with_stem(f"{target.stem}.new-{token[:8]}"))
            kept = f"The new data is safe in {draft}"
        else:
            with contextlib.suppress(OSError):
                draft.unlink()
        if isinstance(error, OSError) and error.errno is not None:
            # Name the user's path, and not the draft.
            cause = f"{error.strerror}. {kept}. Could not replace" if kept else error.strerror
            raise OSError(error.errno, cause, os.fspath(path)) from None
        if kept:
            error.add_note(kept)
        raise


def _put_in_place(draft: Path, target: Path) -> None:
    if is_held_by_caller(target):  # after a rename, the caller would go on reading the old file
        with draft.open("rb") as new, target.open("rb+") as old:
            shutil.copyfileobj(new, old)
            old.truncate()
            os.fsync(old.fileno())
        with contextlib.suppress(OSError):
            draft.unlink()
        return
    for wait in WAITS:
        try:
            os.replace(draft, target)
            return
        except PermissionError:  # Windows, while a virus scanner has either file open
            time.sleep(wait)
    os.replace(draft, target)
