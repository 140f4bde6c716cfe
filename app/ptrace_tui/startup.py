"""Settings for a process of our own, made before numpy is imported."""

import atexit
import contextlib
import gc
import os
from collections.abc import Iterator

from ptrace_tui.shortages import address_space_limit


def start_lean() -> None:
    # OpenBLAS would start a thread for each CPU, which spins for 0.1 s. We do no linear algebra,
    # and a workload does not see this: it gets the environment that we were started with.
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    # Arrow starts one for an allocator that it does not use, and complains if it cannot.
    os.environ["JE_ARROW_MALLOC_CONF"] = "background_thread:false"
    os.environ.setdefault("TEXTUAL_FPS", "250")  # a key's answer waits for the next frame
    gc.set_threshold(20_000)  # imports make many objects and no garbage
    atexit.register(gc.freeze)  # nor need they be collected on the way out
    if address_space_limit():
        _reserve_little()
    if os.getuid() == os.geteuid() and not os.access("/proc/self/environ", os.R_OK):
        _reclaim_proc_entries()


@contextlib.contextmanager
def collecting_later() -> Iterator[None]:
    """For work that makes many objects and no garbage."""
    gc.disable()
    try:
        yield
    finally:
        gc.enable()


@contextlib.contextmanager
def importing() -> Iterator[None]:
    """What is imported stays, so it need never be collected."""
    with collecting_later():
        yield
        gc.freeze()


def _reserve_little() -> None:
    """Arrow's own allocator reserves 1 GiB, and glibc's 64 MiB for each thread."""
    import ctypes

    os.environ["ARROW_DEFAULT_MEMORY_POOL"] = "system"
    arena_max = -8
    ctypes.CDLL(None).mallopt(arena_max, 1)


def _reclaim_proc_entries() -> None:
    """A Python with file capabilities starts undumpable, which gives its /proc entries to root.

    This opens us to nobody new: the kernel still asks a debugger for all our capabilities.
    """
    import ctypes

    set_dumpable = 4
    ctypes.CDLL(None).prctl(set_dumpable, 1, 0, 0, 0)
