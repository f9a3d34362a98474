"""Which files this process has open, apart from those that `load` itself is reading."""

import contextlib
import os
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import IO

_lock = threading.RLock()  # so that no file opens or closes between the two lists' being read
_loading: set[int] = set()  # file descriptors


@contextlib.contextmanager
def opened_to_load(path: str | os.PathLike[str]) -> Iterator[IO[bytes]]:
    # Opening a pipe waits for its writer, and must not hold up other threads meanwhile.
    with _lock if os.path.isfile(path) else contextlib.nullcontext():
        file = open(path, "rb")  # noqa: SIM115
        _loading.add(file.fileno())
    try:
        yield file
    finally:
        with _lock:
            _loading.remove(file.fileno())
            file.close()


def is_held_by_caller(path: Path) -> bool:
    if not path.exists():
        return False
    identity = path.stat()
    with _lock:
        # Windows cannot list descriptors, but hands out the lowest that is free.
        descriptors = map(int, os.listdir("/dev/fd")) if os.path.isdir("/dev/fd") else range(2048)
        for descriptor in set(descriptors) - _loading:
            with contextlib.suppress(OSError):  # not open
                if os.path.samestat(os.fstat(descriptor), identity):
                    return True
    return False
