"""glibc hands freed memory back to the system, and the next training step then pays a page fault
for every 4 KB of it. So ask it to keep some."""

import ctypes
import sys

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3  # from malloc.h
LARGEST_REUSED, MOST_KEPT = 32 << 20, 512 << 20  # bytes


def keep_freed_memory() -> None:
    mallopt = getattr(ctypes.CDLL(None), "mallopt", None) if sys.platform == "linux" else None
    if mallopt and mallopt(_M_MMAP_THRESHOLD, LARGEST_REUSED):
        mallopt(_M_TRIM_THRESHOLD, MOST_KEPT)
