"""Tuning the C library's allocator."""

import contextlib
import ctypes

_TRIM_THRESHOLD, _MMAP_THRESHOLD = -1, -3


def keep_freed_memory(size: int) -> None:
    """For work on large arrays. Faulting their pages in anew each time can double its cost."""
    with contextlib.suppress(AttributeError):  # a libc other than GNU's
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_TRIM_THRESHOLD, size)
        mallopt(_MMAP_THRESHOLD, 32 << 20)
