"""One filter's result, and the part of a session that a pane or a search looks at."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from ptrace_tui.analysis.scope import Scope
from ptrace_tui.analysis.tallies.summing import RowTally, add_stretches
from ptrace_tui.format.cells import Numbers
from ptrace_tui.query.filter import Filter, parse_filter
from ptrace_tui.query.requests import answered_stop
from ptrace_tui.query.selection import Selection
from ptrace_tui.query.times import with_units
from ptrace_tui.store.columns import Columns, Mask
from ptrace_tui.store.parts import RowStretch, parts_of, stretches_between
from ptrace_tui.store.row import Row
from ptrace_tui.store.session import Session
from ptrace_tui.store.stacks import settled_stop
from ptrace_tui.store.sweeping import Effort, sweep
from ptrace_tui.tui.model.lane import Cancelled, Check
from ptrace_tui.tui.model.selection import Everything, Listing, Slowest

_BEHIND_THE_KEYS = 15


def parse_for(session: Session, text: str) -> Filter:
    """Until the session has been read, any name might be a probe's."""
    return parse_filter(text, session.calls.chosen_names() if session.calls else None)


def as_typed(text: str) -> str:
    """With its units written out. On the screen a bare `time` is in seconds, as its column."""
    return with_units(text, "s")


def was_dropped(session: Session, row: int) -> bool:
    """The likely cause, when a live session's rows cannot be read. Waits out a drop in progress."""
    with session.trimmer.reading:
        return row < session.start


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
        return 0 if self.failed else self.session.stop - self.scanned

    def sort_by_duration(self, wanted: bool) -> None:
        self.slowest = Slowest(self.session.start) if wanted else None

    def effort(self, check: Check) -> Effort:
        """While tracing goes on, the other cores are for the traced and the collector."""
        return Effort(check, cores=0 if self._live_ns() is None else 1, nice=_BEHIND_THE_KEYS)

    def catch_up(self, check: Check) -> None:
        session, selection, slowest = self.session, self.selection, self.slowest
        if self.filter and isinstance(selection, Selection):
            try:
                start, stop = selection.scanned, self._settled_stop(self.filter)
                for first, mask in self.filter.scan(session, start, stop, self.effort(check)):
                    selection.append(first, mask)
            except Cancelled:
                raise
            except Exception:
                self.failed = not was_dropped(session, selection.scanned)
                if self.failed:
                    raise
        if slowest is not None:
            stretches = stretches_between(session, slowest.scanned, selection.scanned)
            work = partial(self._longer_than, slowest)
            found = sweep(session, stretches, work, self.effort(check))
            for stretch, (rows, durations) in zip(stretches, found, strict=True):
                slowest.add(rows, durations, stretch.stop)

    def _settled_stop(self, chosen: Filter) -> int:
        """Stacks come after their rows, and a request's fate after its first."""
        stop = self.session.stop
        if chosen.of_stacks and not self.finished():
            stop = settled_stop(self.session, self.selection.scanned)
        if chosen.of_requests and not self.finished():
            stop = min(stop, answered_stop(self.session, self._live_ns()))
        return stop

    def _longer_than(self, slowest: Slowest, stretch: RowStretch) -> tuple[Numbers, Numbers]:
        """The listed rows that may be among them, and their durations."""
        rows, durations = [np.empty(0, np.int64)], [np.empty(0, np.int64)]
        longer = parse_filter(f"dur > {slowest.floor_ns}ns")
        if longer.verdict(self.session, stretch) is not False:
            for columns, mask in self.slices(stretch.start, stretch.stop, lambda: None):
                places = np.flatnonzero(mask & (columns.dur > slowest.floor_ns))
                rows.append(places + columns.start)
                durations.append(columns.dur[places])
        return np.concatenate(rows), np.concatenate(durations)

    def mask_of(self, stretch: RowStretch) -> Mask:
        return self.selection.mask(stretch.start, stretch.stop)

    def slices(self, start: int, stop: int, check: Check) -> Iterator[tuple[Columns, Mask]]:
        """The judged rows between two numbers, with those that match. They tell nothing of files,
        and slices with no match may be left out."""
        for stretch in stretches_between(self.session, start, min(stop, self.selection.scanned)):
            for columns, _, _ in parts_of(self.session, stretch, self.mask_of(stretch)):
                check()
                yield columns, self.selection.mask(columns.start, columns.stop)


class PaneScope:
    """What a pane computes from: the session, under the filter in the bar."""

    def __init__(self, view: View, seen: int, now_ns: int, check: Check) -> None:
        self.view = view
        self.session = view.session
        self.now_ns = now_ns  # the session's clock, which runs while it is live
        self.check = check  # call it between long steps; it raises if the result is unwanted
        self.stop = view.selection.scanned
        self.seen = seen  # the first row that this pane has not been given since its `reset`
        self.share = 0.0  # of a long tally that is done

    def tally(self, tally: RowTally, start: int | None = None) -> None:
        """Adds the rows that match: those that are new, or all from a number on."""
        view, start = self.view, self.seen if start is None else start
        stretches = stretches_between(self.session, start, self.stop)
        effort = view.effort(self.check)
        for reached in add_stretches(tally, self.session, stretches, view.mask_of, effort):
            self.share = (reached - start) / (self.stop - start)

    def whole(self, *, recent: bool = False) -> Scope:
        """For an answer. Raises TooLarge, unless `recent` rows are enough."""
        return Scope(self.session, self.view.filter, self.now_ns, self.check, recent=recent)

    def blocked(self) -> list[Row]:
        """The calls that have not returned, and match."""
        rows, wanted = self.session.unfinished(), self.view.filter
        return wanted.keep_blocked(self.session, rows, self.now_ns) if wanted else rows
