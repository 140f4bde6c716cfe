"""Reading maps while tracing is on, without costing an event.

During a lookup by bpf(), a CPU runs no program that is attached through perf. If the kernel
preempts the caller there, that lasts until its next turn. So a small program does our lookups.
"""

import mmap
import os

from ptrace_tui.system import opcodes as op
from ptrace_tui.system.bpf import (
    RAW_TRACEPOINT_PROGRAM,
    BpfMap,
    create_mappable,
    load_program,
    run_once,
)
from ptrace_tui.system.opcodes import assemble

_LOOKUP, _READ_KERNEL = 1, 113  # helpers
_SECOND_HALF = 0, 0, 0, 0


def _lookup_program(table: BpfMap, exchange: int) -> bytes:
    """Takes a key from the start of `exchange`, and puts its value behind it. 1 if there is one."""
    return assemble(
        [
            *((op.LOAD_WIDE, 1 | op.A_MAP, 0, table.descriptor), _SECOND_HALF),
            *((op.LOAD_WIDE, 2 | op.A_MAPS_VALUE, 0, exchange), _SECOND_HALF),
            (op.COPY, 6 | 2 << 4, 0, 0),
            (op.CALL, 0, 0, _LOOKUP),
            (op.IF_EQUAL, 0, 6, 0),
            (op.COPY, 1 | 6 << 4, 0, 0),
            (op.ADD, 1, 0, table.key_size),
            (op.MOVE, 2, 0, table.value_size),
            (op.COPY, 3 | 0 << 4, 0, 0),
            (op.CALL, 0, 0, _READ_KERNEL),
            (op.MOVE, 0, 0, 1),
            (op.EXIT, 0, 0, 0),
        ]
    )


class LiveMap(BpfMap):
    """For one thread of each process."""

    _owner = 0

    def _prepare(self) -> None:
        size = self.key_size + self.value_size
        exchange = create_mappable(size)
        try:
            self._exchange = mmap.mmap(exchange, size)
            code = _lookup_program(self, exchange)
            self._program = load_program(RAW_TRACEPOINT_PROGRAM, code, 0, 0)
        finally:
            os.close(exchange)
        self._owner = os.getpid()

    def get(self, key: bytes | int) -> bytes | None:
        if self._owner != os.getpid():  # a worker must not share its parent's memory
            self._prepare()
        self._exchange[: self.key_size] = self._key(key).raw
        return self._exchange[self.key_size :] if run_once(self._program) else None
