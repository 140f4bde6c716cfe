"""The stacks of threads that run Python. Its frames change as they are read from outside, so only
BPF can take them, inside the thread."""

import dataclasses
import time

from ptrace_tui.collector.bpf.engine import BpfEngine
from ptrace_tui.collector.recorder import Recorder
from ptrace_tui.protocol import Recording, Target

_SAMPLING_S = 0.1
_MORE_FOR_EACH_S = 0.01
_LONGEST_S = 1.0
_SAMPLES = Recording(sample=True, no_syscalls=True, scan=False, ring_bytes=1 << 20)


def record_samples(tids: list[int], target: Target, recorder: Recorder, orders: int) -> None:
    """They are rows of the session. Raises TracingError."""
    threads = dataclasses.replace(target, pids=[], tids=tids, inherit=False, tree=False)
    engine = BpfEngine(threads, _SAMPLES, recorder)
    engine.start()
    try:
        until = time.monotonic() + min(_SAMPLING_S + _MORE_FOR_EACH_S * len(tids), _LONGEST_S)
        while time.monotonic() < until and not engine.finished():
            engine.step(orders)
    finally:
        engine.stop()
