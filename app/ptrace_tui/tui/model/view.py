"""One filter's result, and the part of a session that a pane or a search looks at."""

from collections.abc import Callable, Iterator

from ptrace_tui.query.filter import Filter, parse_filter
from ptrace_tui.query.requests import answered_stop
from ptrace_tui.store.columns import Columns, Mask
from ptrace_tui.store.row import Row
from ptrace_tui.store.session import Session
from ptrace_tui.store.stacks import settled_stop
from ptrace_tui.tui.model.lane import Check
from ptrace_tui.tui.model.selection import Everything, Listing, Selection, Slowest

SLICE = 1 << 18  # rows between two chances to cancel
_OF_STACKS = "stack", "function", "symbol", "language"  # fields


def parse_for(session: Session, text: str) -> Filter:
    """Until the session has been read, any name might be a probe's."""
    return parse_filter(text, session.calls.chosen_names() if session.calls else None)


def was_dropped(session: Session, row: int) -> bool:
    """The likely cause, when a live session's rows cannot be read. Waits out a drop in progress."""
    with session.trimmer.reading:
        return row < session.columns.start


class View:
    def __init__(
        self,
        session: Session,
        text: str,
        finished: Callable[[], bool] = lambda: True,
        live_ns: Callable[[], int | None] = lambda: None,
    ) -> None:
        """Raises FilterError. Nothing is scanned until `catch_up`."""
        self.session = session
        self.text = text
        self.finished, self._live_ns = finished, live_ns
        self.filter = parse_for(session, text) if text else None
        self.selection = Selection(session) if text else Everything(session)
        self.slowest: Slowest | None = None
        self.failed = False

    @property
    def listing(self) -> Listing:
        return self.selection if self.slowest is None else self.slowest

    @property
    def scanned(self) -> int:
        return self.selection.scanned if self.slowest is None else self.slowest.scanned

    @property
    def behind(self) -> int:
        """Rows that have yet to be judged."""
        return 0 if self.failed else self.session.columns.stop - self.scanned

    def sort_by_duration(self, wanted: bool) -> None:
        self.slowest = Slowest(self.session.columns.start) if wanted else None

    def catch_up(self, check: Check) -> None:
        selection, slowest = self.selection, self.slowest
        stop = self.session.columns.stop
        uses_stacks = any(word in self.text.lower() for word in _OF_STACKS)
        if uses_stacks and not self.finished():  # they come after their rows
            stop = settled_stop(self.session, selection.scanned)
        if self.filter and self.filter.of_requests and not self.finished():
            stop = min(stop, answered_stop(self.session, self._live_ns()))
        while self.filter and isinstance(selection, Selection) and selection.scanned < stop:
            check()
            start = max(selection.scanned, self.session.columns.start)
            part = self.session.columns.between(start, min(start + SLICE, stop))
            try:
                selection.append(part.start, self.filter.mask(self.session, part))
            except Exception:
                self.failed = not was_dropped(self.session, part.start)
                if self.failed:
                    raise
        if slowest is not None:
            for columns, mask in self.slices(slowest.scanned, selection.scanned, check):
                slowest.add(columns, mask)

    def slices(
        self, start: int, stop: int, check: Check, *, backwards: bool = False
    ) -> Iterator[tuple[Columns, Mask]]:
        """The judged rows between two numbers, a slice at a time, with those that match."""
        columns = self.session.columns.between(start, min(stop, self.selection.scanned))
        for at in range(columns.start, columns.stop, SLICE)[:: -1 if backwards else 1]:
            check()
            part = columns.between(at, at + SLICE)
            yield part, self.selection.mask(part.start, part.stop)


class PaneScope:
    """What a pane computes from: the session, under the filter in the bar."""

    def __init__(self, view: View, seen: int, now_ns: int, check: Check) -> None:
        self.view = view
        self.session = view.session
        self.now_ns = now_ns  # the session's clock, which runs while it is live
        self.check = check  # call it between long steps; it raises if the result is unwanted
        self.stop = view.selection.scanned
        self._seen = seen

    def new_slices(self) -> Iterator[tuple[Columns, Mask]]:
        """Rows that this pane has not been given since its `reset`, with those that match."""
        return self.view.slices(self._seen, self.stop, self.check)

    def all_slices(self) -> Iterator[tuple[Columns, Mask]]:
        return self.view.slices(0, self.stop, self.check)

    def blocked(self) -> list[Row]:
        """The calls that have not returned, and match."""
        rows, wanted = self.session.unfinished(), self.view.filter
        return wanted.keep_blocked(self.session, rows, self.now_ns) if wanted else rows
