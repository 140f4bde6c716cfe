"""Getting the rows that wait in each CPU's batch (bpf/batches.h) into the rings."""

import errno

from ptrace_tui.collector.bpf.constants import BATCH_ROOM
from ptrace_tui.collector.bpf.layouts import BATCH_STATE
from ptrace_tui.collector.bpf.loader.compiler import Programs
from ptrace_tui.system.bpf import run_once

_BATCH_MAX = BATCH_ROOM - 8
_SHARE_OF_RING = 16
_TRIES = 8


class Batches:
    def __init__(self, module: Programs, ring_size: int) -> None:
        self._states, self._program = module.map("batch_states"), module.program("flush_batch")
        state = BATCH_STATE.pack(0, min(_BATCH_MAX, ring_size // _SHARE_OF_RING), 0)
        self._states[0] = state * (self._states.value_size // BATCH_STATE.size)

    def flush(self) -> tuple[int, int]:
        """Returns how many syscalls and other rows stay behind, with a program that was preempted
        while adding one."""
        calls = others = 0
        for cpu, (rows, _, operations) in enumerate(
            BATCH_STATE.iter_unpack(self._states.get(0) or b"")
        ):
            if rows and not self._flush_cpu(cpu):
                calls, others = calls + rows - operations, others + operations
        return calls, others

    def _flush_cpu(self, cpu: int) -> bool:
        try:
            return any(run_once(self._program, cpu, on_cpu=cpu) for _ in range(_TRIES))
        except OSError as error:
            if error.errno != errno.ENXIO:
                raise
        return bool(run_once(self._program, cpu))  # it has gone offline, so nothing else is there
