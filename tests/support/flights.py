"""Running the flight recorder on a made-up stream, in which hours take a moment."""

import types
from concurrent.futures import ThreadPoolExecutor, wait
from unittest import mock

from ptrace_tui.flight.plan import Catching
from ptrace_tui.flight.recorder import FlightRecorder
from ptrace_tui.flight.trigger import parse_trigger
from ptrace_tui.format.catches import RENEWAL_NS, Tick
from ptrace_tui.format.columns import EventFlag
from ptrace_tui.format.events import BLOCKED, EVENTS, Events
from ptrace_tui.format.records import End, Name, Resumed, Thread
from ptrace_tui.format.writer import encode_events, encode_processes, encode_records, encode_start
from ptrace_tui.system.streams import write_all
from tests.support.builder import SessionBuilder

S = 10**9
WALL_NS = 1_700_000_000 * S


class _AtOnce(ThreadPoolExecutor):
    """Or minutes of the stream would pass while a catch is written."""

    def submit(self, *work):
        wait([future := super().submit(*work)])
        return future


class Stream(SessionBuilder):
    """What is added is sent, as a collector would, on `until`."""

    def __init__(self, **header):
        self._ids = 0
        super().__init__(**{"wall_ns": WALL_NS} | header)
        self.sent = [encode_start(self.header)]
        self.clock_step = self._ticked = self._renewed = 0

    def thread(self, pid, tid, comm):
        self._ids += 1
        self.threads.append(Thread(self._ids, pid, tid, 1, comm))
        return self._ids

    def name(self, text):
        self._ids += 1
        self.names.append(Name(self._ids, text, 0, 0, False))
        return self._ids

    def block(self, name, *args, **columns):
        flags = EventFlag.NO_RESULT | EventFlag.UNFINISHED
        self.call(name, *args, dur=-1, gap=0, flags=flags, **columns)
        self.blocked.append(self.events.pop())
        return self.now

    def resume(self, tid, began, name, *args, **columns):
        took, self.now = self.now - began, began
        self.call(name, *args, dur=took, gap=0, **columns)
        self.extra.append([Resumed(tid)])

    def _send(self):
        for records in (self.threads, self.names):
            self.sent += encode_records(records)
        if self.events:
            events = Events.from_rows(self.events)
            self.sent += filter(None, [encode_processes(events), encode_events(EVENTS, events)])
        if self.blocked:
            self.sent.append(encode_events(BLOCKED, Events.from_rows(self.blocked)))
        self.sent += [chunk for records in self.extra for chunk in encode_records(records)]
        self.threads, self.names, self.events, self.blocked, self.extra = [], [], [], [], []

    def until(self, seconds, step=0.25, work=lambda stream: stream.call("getppid")):
        while self._ticked < seconds * S:
            work(self)
            self._send()
            self.now = self._ticked = max(self._ticked + round(step * S), self.now)
            renews = self.now >= self._renewed + RENEWAL_NS
            self._renewed = self.now if renews else self._renewed
            wall_ns = self.header.wall_ns + self.now + self.clock_step
            self.sent += encode_records([Tick(self.now, wall_ns, renews)])
        return self

    def fly(self, path, trigger, keep=2, after=1, catches=1, max_size=1 << 30):
        """Gives what the recorder said. It is kept as `recorder`."""
        self._send()
        self.sent += encode_records([End(self.now, "exited", 0, 0, 0)])
        times = round(keep * S), round(after * S)
        catching = Catching(str(path), trigger, *times, catches, max_size, may_name_probes=False)
        said, state = [], types.SimpleNamespace(running=True)
        collector = types.SimpleNamespace(running=lambda: state.running, stop=lambda: None)
        with (
            mock.patch("ptrace_tui.flight.catcher.ThreadPoolExecutor", _AtOnce),
            mock.patch("ptrace_tui.flight.recorder._LONGEST_STEP_NS", 0),
            FlightRecorder(catching, parse_trigger(trigger), said.append) as self.recorder,
        ):
            self.recorder.start(collector)
            write_all(self.recorder.descriptor, b"".join(self.sent))
            state.running = False
        return said
