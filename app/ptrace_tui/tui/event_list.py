"""The event list. Its place is a row's number, which outlasts filters, sorting and drops."""

import contextlib

from textual.message import Message

from ptrace_tui.decode.decoded import Decoded
from ptrace_tui.decode.rows import decode
from ptrace_tui.decode.values import UNREAD
from ptrace_tui.format.frames import Damaged
from ptrace_tui.format.kinds import Kind
from ptrace_tui.report.layout import spread, width_of
from ptrace_tui.spans import Spans, plain
from ptrace_tui.store.columns import Status
from ptrace_tui.store.row import Row
from ptrace_tui.tui.event_line import LineWidths, thread_spans
from ptrace_tui.tui.lines import Lines, Move
from ptrace_tui.tui.model.lane import Check
from ptrace_tui.tui.model.model import Model
from ptrace_tui.tui.model.selection import SLOWEST_KEPT

_DECODED_KEPT = 1000
_CHUNKS_READ_AT_ONCE = 2  # a page that lies in more is read off the UI thread


def _lacks_its_function(event: Decoded) -> bool:
    if event.kind is Kind.FAULT:
        return dict(event.args)["symbol"] is UNREAD
    return event.kind is Kind.SAMPLE and not event.args


class EventList(Lines):
    HINTS = (
        "filter:filter search:search choose:details failures:failures pause:pause "
        "terminal:terminal why:why hide_call:hide only_process:process only_file:file "
        "slowest:slowest origin:origin hex:hex man:man save:save commands:commands"
    )

    class Opened(Message):
        """Enter on a row."""

    def __init__(self, model: Model) -> None:
        super().__init__()
        self.model = model
        self.session = model.session
        self.following = model.source.live or model.source.arriving()
        self.unfolds = True  # unless the details show the row
        self._anchor: int | None = None  # the row that the user last chose
        self._frozen_at = 0
        self._count = 0
        self._page: tuple[object, list[int]] = None, []
        self._decoded: dict[int, tuple[Row, Decoded] | None] = {}
        self._reader = model.lane()
        self._threads_measured = self._longest_thread = self._longest_call = 0
        self._measured: object = None
        self._drawn: object = None

    def count(self) -> int:
        return self._count

    @property
    def new_rows(self) -> int:
        """Listed rows that have come since the view was frozen."""
        selection = self.model.view.selection
        fresh = not self.following and self._frozen_at
        return len(selection) - selection.place_of(self._frozen_at) if fresh else 0

    @property
    def untouched(self) -> bool:
        """The user has chosen no row, or has gone back to following."""
        return self.following or self._anchor is None

    @property
    def number(self) -> int | None:
        """Of the row under the cursor."""
        rows, at = self._rows(), self.cursor - self.top
        return rows[at] if 0 <= at < len(rows) else None

    @property
    def selected(self) -> tuple[Row, Decoded] | None:
        number = self.number
        return None if number is None else self._decoded.get(number) or self._read(number)

    def tick(self) -> None:
        view = self.model.view
        listing = view.listing
        self._count = len(listing)
        if self.following and view.slowest is None:
            self.place(self._count)
        else:
            cursor = 0 if self._anchor is None else listing.place_of(self._anchor)
            self.place(cursor, cursor - (self.cursor - self.top))
        self.unfold()
        threads = self.session.threads[self._threads_measured :]
        self._threads_measured += len(threads)
        widths = (len(thread.comm) + len(str(thread.tid)) + 1 for thread in threads)
        self._longest_thread = max(self._longest_thread, max(widths, default=0))
        rows = self._rows()
        nameless = self._forget_nameless(rows)
        missing = self._fetch(rows)
        self._measure_calls(rows)
        empty = "" if rows else self.placeholder()
        bar = [self._scroll_bar(y, self._count) for y in range(self.page)]
        looks = self._layout(), self.highlight, len(self.session.marks)
        drawn = rows, missing, nameless, looks, empty, bar, view.slowest
        if drawn != self._drawn:
            self._drawn = drawn
            self.refresh()

    def _forget_nameless(self, rows: list[int]) -> list[int]:
        """The stacks of samples and page faults come later."""
        found = filter(None, map(self._decoded.get, rows))
        nameless = [row.number for row, event in found if _lacks_its_function(event)]
        for number in nameless:
            self._decoded.pop(number, None)
        return nameless

    def _measure_calls(self, rows: list[int]) -> None:
        """The result column only moves right while one filter holds, so scrolling is steady."""
        basis = self.model.view, self.model.full_constants
        if basis != self._measured:
            self._measured, self._longest_call = basis, 0
        if self._longest_call < self.size.width:
            events = (found[1] for number in rows if (found := self._decoded.get(number)))
            widths = (width_of(event.head(basis[1])) for event in events if event.is_call)
            self._longest_call = max(self._longest_call, max(widths, default=0))

    def _layout(self) -> LineWidths:
        return LineWidths.of(
            self.model, self.size.width - 1, self._longest_thread, self._longest_call, self.shift
        )

    def _rows(self) -> list[int]:
        """Those in sight. They stay put between two ticks, whatever arrives."""
        view = self.model.view
        listing, first = view.listing, self.session.start
        sorted_to = view.slowest and view.slowest.scanned
        key = listing, self.top, self.page, self._count, first, sorted_to
        if key != self._page[0]:
            self._page = key, listing.rows(self.top, min(self.top + self.page, self._count))
        return self._page[1]

    def _read(self, number: int) -> tuple[Row, Decoded] | None:
        self._read_all([number], lambda: None)
        return self._decoded.get(number)

    def _read_all(self, numbers: list[int], check: Check) -> None:
        with contextlib.suppress(IndexError, Damaged):  # dropped since they were listed
            for row in self.session.rows(numbers):
                self._decoded[row.number] = row, decode(self.session, row)
                check()
        self._decoded |= dict.fromkeys(set(numbers) - set(self._decoded))

    def _fetch(self, rows: list[int]) -> int:
        """Decodes the rows, or has that done. Gives how many are still to come."""
        if len(self._decoded) > _DECODED_KEPT:
            self._decoded = {n: self._decoded[n] for n in rows if n in self._decoded}
        missing = sorted(number for number in rows if number not in self._decoded)
        if (
            len({self.session.file.chunk_of(number).start for number in missing})
            <= _CHUNKS_READ_AT_ONCE
        ):
            self._read_all(missing, lambda: None)
            return 0
        if not self._reader.busy:
            self._reader.submit(lambda check: self._read_all(missing, check))
        return len(missing)

    def _at(self, index: int) -> tuple[Row, Decoded] | None:
        rows = self._page[1]
        return self._decoded.get(rows[index - self.top]) if index - self.top < len(rows) else None

    def line(self, index: int, width: int) -> Spans:
        if not (found := self._at(index)):
            return [("muted", " …")]
        return self._layout().line(*found, fired=bool(self.session.mark_of(found[0])))

    def uncut(self) -> Spans:
        if self.untouched or not self.unfolds or not (found := self.selected):
            return []
        if "…" not in plain(self._layout().line(*found)):
            return []
        row, event = found
        return [*thread_spans(row.thread), ("plain", " "), *event.spans(self.model.full_constants)]

    def row_style(self, index: int) -> str:
        found = self._at(index)
        return "row-failed" if found and found[0].status == Status.FAILED else "row"

    def heading(self, width: int) -> Spans:
        by_duration = self.model.view.slowest is not None
        left = self._layout().heading(self.title_style, by_duration)
        cut = by_duration and self._count == SLOWEST_KEPT
        return spread(left, [("muted", f"the slowest {SLOWEST_KEPT:,}" if cut else "")], width)

    def heading_clicked(self, x: int) -> None:
        column = self._layout().column_at(x)
        if column != "call":
            self.sort_by_duration(column == "duration")

    def placeholder(self) -> str:
        model = self.model
        if model.view.behind:
            return "Filtering…"
        if model.view.text and self.session.stop:
            return self.with_keys("No row matches the filter. {back} goes back; {filter} edits it.")
        if self.session.blocked and not self.session.stop:
            return "No call has returned yet."
        if model.finished:
            return "This session has no rows."
        if not model.source.live:
            return "Reading…"
        return "Tracing. No call has been made yet."

    def copy_text(self) -> str:
        return found[1].text(True) if (found := self.selected) else ""

    def choose(self) -> None:
        self.post_message(self.Opened())

    def freeze(self) -> None:
        if self.following:
            self.following, self._frozen_at = False, self.session.stop
            self._anchor = self.number

    def follow(self) -> None:
        self.model.view.sort_by_duration(False)
        self.following = True

    def moved(self) -> None:
        self.freeze()
        self._anchor = self.number
        self.tick()

    def move(self, how: Move) -> None:
        at_end = self.cursor >= self._count - 1 and how in ("down", "page_down")
        if (
            self.model.view.slowest is None
            and (how == "last" or at_end)
            and not self.model.finished
        ):
            self.follow()
        else:
            super().move(how)

    def reveal(self, number: int) -> None:
        """Goes to a row, or to the next that is listed."""
        self.freeze()
        if number not in self._rows():
            self.top = self.cursor - self.page // 3
        else:
            self.cursor = self.top + self._rows().index(number)
        self._anchor = number
        self.tick()
        self.refresh()

    def sort_by_duration(self, wanted: bool) -> None:
        """Sorting starts at the slowest call; going back keeps the row under the cursor."""
        if wanted != (self.model.view.slowest is not None):
            self.freeze()
            self._anchor = None if wanted else self.number
            self.model.view.sort_by_duration(wanted)
            self.model.catch_up()
