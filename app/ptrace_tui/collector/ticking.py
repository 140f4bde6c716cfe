"""Telling the flight recorder the time, and when it may forget names."""

import time

from ptrace_tui.collector.engine import Engine
from ptrace_tui.collector.recorder import Recorder
from ptrace_tui.format.catches import RENEWAL_NS, Tick
from ptrace_tui.format.writer import encode_records

_TICK_NS = 90_000_000  # at every other pass


class Ticker:
    def __init__(self, engine: Engine, recorder: Recorder) -> None:
        self._engine, self._recorder = engine, recorder
        self._ticked_ns = self._renewed_ns = 0

    def after_pass(self) -> None:
        now, wall_ns = self._recorder.now(), time.time_ns()
        if now < self._ticked_ns + _TICK_NS:
            return
        self._ticked_ns, renews = now, now >= self._renewed_ns + RENEWAL_NS
        (chunk,) = encode_records([Tick(now, wall_ns, renews)])
        if self._recorder.chunk(chunk, droppable=True) and renews:
            self._renewed_ns = now
            self._engine.renew_names()
