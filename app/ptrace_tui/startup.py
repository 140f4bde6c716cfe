"""Settings for a process of our own, made before numpy is imported."""

import atexit
import gc
import os

from ptrace_tui.shortages import address_space_limit


def start_lean() -> None:
    # OpenBLAS would start a thread for each CPU, which spins for 0.1 s. We do no linear algebra,
    # and a workload does not see this: it gets the environment that we were started with.
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    gc.set_threshold(20_000)  # imports make many objects and no garbage
    atexit.register(gc.freeze)  # nor need they be collected on the way out
    if address_space_limit():
        _reserve_little()


def _reserve_little() -> None:
    """Arrow's own allocator reserves 1 GiB, and glibc's 64 MiB for each thread."""
    import ctypes

    os.environ["ARROW_DEFAULT_MEMORY_POOL"] = "system"
    arena_max = -8
    ctypes.CDLL(None).mallopt(arena_max, 1)
