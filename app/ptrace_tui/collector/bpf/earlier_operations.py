"""Running bpf/uring_earlier.c over the rings that the targets had before the attach."""

import contextlib
import itertools
from collections.abc import Iterator

from ptrace_tui.collector.bpf.loader.compiler import Programs
from ptrace_tui.system import procfs
from ptrace_tui.system.bpf import run_once
from ptrace_tui.system.descriptors import OpenFile, borrowed, descriptors_of

_RING = b"anon_inode:[io_uring]"
_MOST_IN_A_BUCKET = 1 << 17  # the list may change as it is walked


def _rings_of(pid: int) -> list[OpenFile]:
    """A process may have far more descriptors than mappings."""
    if _RING not in procfs.read(procfs.living_thread(pid), "maps"):
        return []
    return [file for file in descriptors_of(pid) if file.link == _RING]


class EarlierOperations:
    def __init__(self, tracer: Programs, pids: list[int]) -> None:
        self._rings = [ring for pid in pids for ring in _rings_of(pid)]
        if self._rings:
            module = tracer.sibling("uring_earlier.c")
            self._begin, self._adopt = map(module.program, ("begin_bucket", "adopt_next"))

    def _walk(self, descriptor: int) -> Iterator[None]:
        for bucket in itertools.count():
            if not run_once(self._begin, bucket << 32 | descriptor):
                return
            for _ in range(_MOST_IN_A_BUCKET):
                if not run_once(self._adopt):
                    break
                yield

    def adopting(self) -> Iterator[None]:
        """Once tracing is on. It yields wherever it may be put off, and does nothing again."""
        while self._rings:
            ring = self._rings.pop()
            if inode := ring.inode():
                with contextlib.suppress(OSError), borrowed(ring.tid, ring.fd, inode.number) as own:
                    yield from self._walk(own)
