"""Reading what bpf/counts.h counted."""

import struct

from ptrace_tui.collector.bpf.loader.maps import BpfMap
from ptrace_tui.format.records import Count

_KEY = struct.Struct("=Q8xiHH")
_CELL = struct.Struct("=4Q")


def read_counts(counts: BpfMap) -> list[Count]:
    return [Count(*_KEY.unpack(key), *_CELL.unpack(counts.get(key) or b"")) for key in counts]
