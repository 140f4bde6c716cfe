"""Opening perf events: rings, probes, and those that only report on a thread."""

import ctypes
import struct
from typing import NamedTuple

from ptrace_tui.system.linux import syscall

TRACEPOINT = 2  # a kind: `config` is its number
CPU_CLOCK = 0  # a `config` of the default kind: `period` is in nanoseconds
PAGE_FAULTS, MINOR_FAULTS, MAJOR_FAULTS = 2, 5, 6  # others: a fault's start, and its two ends
DISABLED, EXCLUDE_KERNEL, EXCLUDE_IDLE = 1, 1 << 5, 1 << 7  # flags
WATERMARK = 1 << 14  # a flag: `wake_at` is in bytes

_TYPE_SOFTWARE, _COUNT_DUMMY, _CLOEXEC = 1, 9, 8
_ATTRIBUTES = struct.Struct("=IIQQQ8xQI4xQQ8xQIi32x")  # perf_event_attr


class PerfEvent(NamedTuple):
    """The fields of perf_event_attr that we set, in order. The default event counts nothing."""

    kind: int = _TYPE_SOFTWARE
    config: int = _COUNT_DUMMY
    period: int = 0
    sample_type: int = 0
    flags: int = 0
    wake_at: int = 0
    config1: int = 0
    config2: int = 0
    user_registers: int = 0  # a bit for each that a sample is to have
    user_stack: int = 0  # and how many bytes of the stack
    clock: int = 0

    def open(self, *, tid: int = -1, cpu: int = -1) -> int:
        """-1 stands for any, and thread 0 is the caller. Gives a descriptor, or raises OSError."""
        kind, *fields = self
        attributes = ctypes.create_string_buffer(_ATTRIBUTES.pack(kind, _ATTRIBUTES.size, *fields))
        return syscall("perf_event_open", attributes, tid, cpu, -1, _CLOEXEC)
