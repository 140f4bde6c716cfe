"""The flight recorder's loop: from the collector to the reel, the watch and the catches."""

import threading
import time
from collections import deque
from collections.abc import Callable
from typing import Self

from ptrace_tui.errors import UserError
from ptrace_tui.flight.arrivals import Arrivals
from ptrace_tui.flight.catcher import Catcher
from ptrace_tui.flight.plan import Catching
from ptrace_tui.flight.reel import Reel, SentChunk
from ptrace_tui.flight.trigger import Condition
from ptrace_tui.flight.watch import Watch
from ptrace_tui.format.catches import Mark, Tick
from ptrace_tui.format.frames import FRAME_SIZE, PREAMBLE, batch_in, parse_frame
from ptrace_tui.format.header import Header
from ptrace_tui.format.records import End, HeaderEntry, Note, R, Record
from ptrace_tui.format.writer import encode_records
from ptrace_tui.live import Collector
from ptrace_tui.report.loss import loss_sentence
from ptrace_tui.system.streams import write_all
from ptrace_tui.units import format_duration

_MARGIN_NS = 2 * 10**9  # held beyond --keep, since a trigger fires a little after its row
_SLOW_MARGIN_NS = 12 * 10**9  # if it waits for stacks, or for a second look
_MOST_BEHIND_NS, _MOST_WAITING = 10 * 10**9, 48 << 20  # at twice either, nothing is tested
_CAUGHT_UP = 0.05  # as a share of those
_LONGEST_STEP_NS = 10**9


def _records(chunk: SentChunk, kind: type[R]) -> list[R]:
    """Of our own collector's, so they need no checking."""
    batch = batch_in(chunk.data[FRAME_SIZE:], parse_frame(chunk.data, 0))
    return [kind(**values) for values in batch.to_pylist()]


class FlightRecorder:
    """Leave its context once the trace is closed. It runs in threads of its own."""

    def __init__(
        self,
        catching: Catching,
        conditions: list[Condition],
        say: Callable[[str], None],
        shown: int | None = None,
    ) -> None:
        """The whole session is copied to the descriptor `shown`, for the screen. What there is to
        say then goes there as notes, and to `say` when the screen has gone."""
        self._catching, self._warn, self._shown = catching, say, shown
        self._arrivals, self._reel = Arrivals(), Reel(catching.max_size)
        self.descriptor = self._arrivals.descriptor  # for the collector to write to
        self._watch = Watch(conditions, self._reel)
        self._catcher = Catcher(catching, self._reel, self._say)
        is_slow = any(condition.rules or condition.filter.of_stacks for condition in conditions)
        self._held_ns = catching.keep_ns + (_SLOW_MARGIN_NS if is_slow else _MARGIN_NS)
        self._threads: list[threading.Thread] = []
        self._by_hand: deque[int] = deque()  # times
        self._unsaid: deque[str] = deque(maxlen=100)
        self._now_ns = self._tested_ns = self._wall_ns = 0
        self._ahead_ns: int | None = None  # of our clock, against the trace's
        self._conditions = conditions
        self._untested: dict[str, int] = {}  # the conditions that are set aside, and since when
        self._failure: Exception | None = None
        self.running = False
        self.problem: str | None = None
        self.stop_reason = ""  # the option by which it has stopped the trace

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, *_: object) -> None:
        for thread in self._threads:
            thread.join()
        self._arrivals.close()
        for text in self._unsaid:
            self._warn(text)
        if isinstance(self._failure, OSError) and not kind:
            raise UserError(
                f"cannot hold the recent past in memory: {self._failure.strerror}; "
                "check `ulimit -a`, or record less with -e"
            )
        if self._failure and not kind:
            raise self._failure

    def start(self, collector: Collector) -> None:
        self.running = True
        self._show(PREAMBLE)
        for work, argument in ((self._arrivals.receive, collector.running), (self._run, collector)):
            self._threads.append(threading.Thread(target=work, args=[argument], daemon=True))
            self._threads[-1].start()

    def stop(self) -> None:
        """It goes on until the collector has ended."""

    def catch(self) -> None:
        """Safe in a signal handler."""
        self._by_hand.append(time.monotonic_ns())

    def _show(self, data: bytes) -> None:
        if self._shown is not None and not self.problem:
            try:
                write_all(self._shown, data)
            except OSError as error:
                self.problem = f"the screen has no more rows ({error.strerror}); set TMPDIR"

    def _show_record(self, record: Record) -> None:
        if self._shown is not None:
            self._show(b"".join(encode_records([record])))

    def _say(self, text: str) -> None:
        self._show_record(Note(self._now_ns, text))
        (self._warn if self._shown is None else self._unsaid.append)(text)

    def _run(self, collector: Collector) -> None:
        try:
            for chunk in self._arrivals:
                self._take(chunk)
                if not self.stop_reason and self._catcher.stop_reason:
                    self.stop_reason = self._catcher.stop_reason
                    collector.stop()
            self._finish()
        except Exception as error:
            self._failure, self._arrivals.ended = error, True
            collector.stop()
        finally:
            self._watch.close()
            self.running = False

    def _take(self, chunk: SentChunk) -> None:
        if chunk.kind == Tick.KIND:
            self._tick(*_records(chunk, Tick))
            return
        self._show(chunk.data)
        if chunk.kind == HeaderEntry.KIND:
            self._reel.header = Header.from_records(_records(chunk, HeaderEntry))
            self._wall_ns = self._reel.header.wall_ns
            self._watch.begin(rows=True)
            return
        self._watch.add(chunk.data)
        if chunk.kind == End.KIND:
            (end,) = _records(chunk, End)
            self._now_ns = end.time_ns
            if self._shown is None and (loss := loss_sentence(end.lost_calls, end.lost_other)):
                self._warn(loss)
            return
        self._reel.add(chunk)
        if chunk.kind == Note.KIND and self._shown is None:
            for note in _records(chunk, Note):
                self._warn(note.text)

    def _tick(self, tick: Tick) -> None:
        self._now_ns, self._wall_ns = tick.time_ns, tick.wall_ns - tick.time_ns
        ahead_ns = time.monotonic_ns() - tick.time_ns
        if self._ahead_ns is None or not self._arrivals.waiting:
            self._ahead_ns = ahead_ns
        self._reel.tick(tick)
        behind_ns = ahead_ns - self._ahead_ns
        if behind_ns < _LONGEST_STEP_NS // 4 or tick.time_ns >= self._tested_ns + _LONGEST_STEP_NS:
            self._test()
            self._keep_up(max(behind_ns / _MOST_BEHIND_NS, self._arrivals.waiting / _MOST_WAITING))
        self._catcher.step(self._tested_ns)
        wanted_ns = min(self._tested_ns - self._held_ns, self._catcher.needs_from_ns - _MARGIN_NS)
        self._reel.let_go(wanted_ns)

    def _keep_up(self, lag: float) -> None:
        """A condition that costs more than there is time for must cost neither the recording nor
        the other conditions. `lag` is a share of what is allowed."""
        if lag > 1:
            kept = [c for c in self._conditions if lag < 2 and not c.is_costly]
            kept = [condition for condition in kept if condition.text not in self._untested]
            self._watch.test_only(kept)
            for condition in (c for c in self._conditions if c not in kept):
                self._untested.setdefault(condition.text, self._now_ns)
        elif self._untested and lag < _CAUGHT_UP:
            self._tell_untested()
            self._watch.begin()

    def _tell_untested(self) -> None:
        for text, since_ns in self._untested.items():
            span = format_duration(self._now_ns - since_ns)
            self._say(f"{text} fell behind, and went untested for {span}; record less with -e")
        self._untested = {}

    def _test(self) -> None:
        hits = list(self._watch.hits(self._now_ns))
        marks = [hit.mark for hit, is_new in hits if is_new]
        while self._by_hand and self._by_hand[0] - (self._ahead_ns or 0) <= self._now_ns:
            marks.append(Mark(max(self._by_hand.popleft() - (self._ahead_ns or 0), 0), "by hand"))
        for mark in sorted(marks, key=lambda mark: mark.time_ns):
            self._show_record(mark)
            self._catcher.fire(mark, self._wall_ns)
        for hit, is_new in hits:
            if not is_new:
                self._catcher.follow(hit.mark)
        self._tested_ns = self._now_ns

    def _finish(self) -> None:
        catcher = self._catcher
        self._test()
        self._tell_untested()
        if self._by_hand:
            catcher.fire(Mark(self._now_ns, "by hand"), self._wall_ns)
        if not self._catching.trigger and not self.stop_reason and self._reel.header.abi:
            catcher.fire(Mark(self._now_ns, "the end of the trace"), self._wall_ns)
        catcher.finish(self._now_ns)
        if catcher.failures:
            raise UserError("not every catch could be saved")
        if not catcher.count:
            self._say("the trigger never fired, so nothing was saved")
