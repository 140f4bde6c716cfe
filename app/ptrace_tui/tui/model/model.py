"""The state that every part of the screen shares."""

import queue
import threading
import time
from collections import deque
from collections.abc import Callable
from typing import NamedTuple

from ptrace_tui.analysis.past import keep_past
from ptrace_tui.analysis.requests.ahead import ReadingAhead
from ptrace_tui.errors import UserError
from ptrace_tui.query.times import with_units
from ptrace_tui.report.answers.registry import QUESTIONS, answer_named
from ptrace_tui.shortages import shortage_behind
from ptrace_tui.store.source import Source
from ptrace_tui.tui.model.lane import Lane
from ptrace_tui.tui.model.precedence import Precedence, stand_back
from ptrace_tui.tui.model.view import View

MOST_IN_MEMORY = 25_000_000  # rows, for the panes that need them all
MORE = "sched", "sample"  # what can be switched on while tracing
_READ_S = 0.005
_IDLE_S = 0.03
_LAG_BYTES = 1 << 16  # of the session, yet to be read
_RATE_WINDOW_S = 2.0


class Excursion(NamedTuple):
    """How things stood before a line of the overview led to its evidence."""

    filter: str
    depth: int  # of the earlier filters
    row: int | None  # None if the list was following
    details_open: bool


class Model:
    def __init__(self, source: Source, filter_text: str = "") -> None:
        self.source = source
        self.session = source.session
        self.session.most_in_memory = MOST_IN_MEMORY
        answers = map(answer_named, (*QUESTIONS, "findings"))
        keepers = (keeper for answer in answers for keeper in answer.KEEPERS)
        self.precedence = Precedence()
        keep_past(self.session, keepers, check=self.precedence.give_way)
        self.view = self._view_of(with_units(filter_text))
        self.earlier_filters = [""] if filter_text else []
        self.excursion: Excursion | None = None
        self.full_constants = False
        self.wall_clock = False
        self.all_frames = False  # a runtime's own too
        self.unsaved = False  # the session goes when the screen does
        self.fault = ""  # why tracing or reading ended, if it ended badly
        self.finished = False  # the whole session has been read
        self.failures: queue.SimpleQueue[Exception] = queue.SimpleQueue()
        self.wake: Callable[[], object] = lambda: None  # any thread: there is something to show
        self._lanes: list[Lane] = []
        self._scanner = self.lane()
        self._closed = threading.Event()
        self._loader = threading.Thread(target=self._load, daemon=True)
        self._counts: deque[tuple[float, float, int]] = deque()

    def _view_of(self, text: str) -> View:
        return View(self.session, text, lambda: self.finished, self.source.live_ns)

    def start(self) -> None:
        self._loader.start()

    def close(self) -> None:
        self.wake = lambda: None
        self._closed.set()
        for lane in self._lanes:
            lane.close()
        for lane in self._lanes:
            lane.join(1)
        if self._loader.is_alive():
            self._loader.join()

    def lane(self) -> Lane:
        """A new thread for background work, which ends with the screen."""
        self._lanes.append(Lane(self._job_finished, self.precedence.give_way))
        return self._lanes[-1]

    @property
    def busy(self) -> bool:
        return any(lane.busy for lane in self._lanes) or self.view.behind > 0

    @property
    def can_record_more(self) -> bool:
        """Whether --sched or --sample can still be switched on."""
        is_off = any(option not in self.session.scheduling.switched_on for option in MORE)
        return (
            is_off
            and self.source.live
            and self.source.growing()
            and self.session.header.engine == "bpf"
        )

    def _job_finished(self, failure: Exception | None) -> None:
        if failure:
            self.failures.put(failure)
        if failure or not self.source.arriving():  # a live screen keeps to its own pace
            self.wake()

    def _load(self) -> None:
        stand_back()
        source, ahead = self.source, ReadingAhead(self.session)
        try:
            while not source.done and not self._closed.is_set():
                self.precedence.give_way()
                ahead.step()
                empty = not self.session.stop
                if not source.refresh(_READ_S):
                    self._closed.wait(0 if source.done else _IDLE_S)
                elif empty:
                    self.wake()
            if source.trace:
                source.trace.collector.check()
        except (UserError, OSError, MemoryError) as error:
            self.fault = shortage_behind(error) or str(error)
        except Exception as error:
            self.failures.put(error)
        self.finished = True
        self.wake()

    def catch_up(self) -> None:
        """Has the rows that are new judged. The UI thread calls this on its timer."""
        view = self.view
        if view.slowest is not None and view.slowest.start != self.session.start:
            view.sort_by_duration(True)
        if view.behind and not self._scanner.busy:
            self._scanner.submit(view.catch_up)

    def preview_filter(self, text: str) -> None:
        """Shows a filter without making it a step to come back from. Raises FilterError."""
        if text != self.view.text:
            view = self._view_of(text)
            view.sort_by_duration(self.view.slowest is not None)
            self.view = view
            self._scanner.submit(view.catch_up)

    def set_filter(self, text: str, instead_of: str | None = None) -> None:
        before = self.view.text if instead_of is None else instead_of
        self.preview_filter(text)
        if text != before:
            self.earlier_filters.append(before)

    def step_back(self) -> bool:
        if not self.earlier_filters:
            return False
        self.preview_filter(self.earlier_filters.pop())
        return True

    def rate(self) -> float:
        """Syscalls a second, lately. While the reading lags, it goes by the rows' own times."""
        session, now, counts = self.session, time.monotonic(), self._counts
        if not counts or not session.trimmer.reading.locked():  # nothing is read during a drop
            counts.append((now, session.last_ns / 1e9, session.totals.syscalls))
        while len(counts) > 2 and counts[-1][0] - counts[1][0] > _RATE_WINDOW_S:
            counts.popleft()
        wall_s, own_s, calls = (
            last - first for first, last in zip(counts[0], counts[-1], strict=True)
        )
        return calls / (own_s if self.lags and own_s else max(wall_s, 1.0))

    @property
    def lags(self) -> bool:
        return self.session.file.unread > _LAG_BYTES
