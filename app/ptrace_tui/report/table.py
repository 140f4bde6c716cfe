"""A table: its columns and entries, which a pane or `table_lines` shows."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

from ptrace_tui.analysis.tallies.latency import AtLeast
from ptrace_tui.analysis.wording import duration_of
from ptrace_tui.escape import printable
from ptrace_tui.report.layout import fit, format_count, width_of
from ptrace_tui.spans import Span, Spans
from ptrace_tui.store.code.frame import StackFrame
from ptrace_tui.store.row import Row
from ptrace_tui.store.stacks import Stack
from ptrace_tui.units import format_size

if TYPE_CHECKING:
    from ptrace_tui.analysis.why.subjects import Choice

_BAR = 24  # cells for a drawn column, in text


@dataclass(order=True)
class Cell:
    """Sorts by one thing and shows another."""

    order: Any
    spans: Spans = field(compare=False)


def show_cell(cell: Cell) -> Spans:
    return cell.spans


def show_text(value: str | bytes) -> Spans:
    return [("plain", printable(value))]


def show_count(value: int) -> Spans:
    return [("plain", f"{value:,}")] if value else [("muted", "·")]


def show_errors(value: int) -> Spans:
    return [("error", f"{value:,}")] if value else [("muted", "·")]


def show_size(value: int) -> Spans:
    if isinstance(value, AtLeast):
        return [("plain", ">" + format_size(value).replace(" ", ""))]
    return [("plain", format_size(value))] if value else [("muted", "·")]


def show_duration(ns: float) -> Spans:
    """Slow ones stand out. A negative one is unknown."""
    style = "slow" if ns >= 1e6 else "plain"
    return [(style, duration_of(ns))] if ns >= 0 else [("muted", "·")]


def draw_share(share: float, width: int) -> Spans:
    whole = min(width - 5, 40)
    done = round(share * whole)
    return [("muted", f"{share:4.0%} "), ("accent", "━" * done), ("rule", "━" * (whole - done))]


@dataclass(frozen=True)
class TableColumn:
    """`show` turns a cell into spans, and must escape traced text. Only cells in sight are shown.

    `draw`, if given, is used instead and is told the width: for bars. A `width` of 0 shares what
    the other columns leave. Numbers are set to the right, and sort largest first. The higher its
    `needs`, the less a column matters.
    """

    title: str
    width: int = 0
    show: Callable[[Any], Spans] = show_text
    draw: Callable[[Any, int], Spans] | None = None
    number: bool = False
    sortable: bool = True
    needs: int = 0  # it is left out of a table that is narrower than this
    most: int = 0  # where there is room, it widens to its longest cell, up to this

    @property
    def is_picture(self) -> bool:
        return self.draw is not None and not self.sortable

    def spans(self, cell: Any, width: int) -> Spans:
        if self.draw:
            return self.draw(cell, width)
        spans = self.show(cell)
        if self.show in (show_count, show_errors) and width_of(spans) > width:
            return [(spans[0][0], format_count(cell))]
        return spans


class Entry(NamedTuple):
    """One line. Enter narrows to `filter` if there is one, and goes to `row` if there is one."""

    key: Hashable  # keeps the cursor on it while the table changes
    cells: Sequence[Any]  # one for each column; they are what is sorted
    filter: str | Callable[[], str] = ""
    row: int | None = None
    explain: Callable[[], Sequence[Spans]] = list  # paragraphs for the details
    call: Row | None = None  # for the details, if there are no paragraphs
    subject: "Choice | None" = None  # what to explain, if not that call
    stack: Stack | None = None  # for the details, after the paragraphs
    frame: StackFrame | None = None  # whose source they show, if not the user's innermost

    def filter_text(self) -> str:
        return self.filter() if callable(self.filter) else self.filter


def remark(text: str) -> Entry:
    """A line across a pane, with no cells. It stays above or below those that are sorted."""
    return Entry(text, (), explain=lambda: [[("comment", text)]])


def table_lines(columns: Sequence[TableColumn], entries: Iterable[Entry]) -> Iterator[Spans]:
    """Text cannot be scrolled, so each column is as wide as its widest cell."""
    lines: list[list[Spans]] = [[[("strong", column.title)] for column in columns]]
    for entry in (entry for entry in entries if entry.cells):
        pairs = zip(columns, entry.cells, strict=True)
        lines.append([c.draw(cell, _BAR) if c.draw else c.show(cell) for c, cell in pairs])
    widths = [max(map(width_of, cells)) for cells in zip(*lines, strict=True)]
    for line in lines:
        spans: list[Span] = []
        for column, width, cell in zip(columns, widths, line, strict=True):
            if spans:
                spans.append(("plain", "  "))
            ragged = column is columns[-1] and not column.number
            spans += cell if ragged else fit(cell, width, right=column.number)
        yield spans
