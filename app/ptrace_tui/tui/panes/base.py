"""What a pane is. Most are tables; see table.py."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

from textual.message import Message

from ptrace_tui.errors import Refused
from ptrace_tui.escape import printable
from ptrace_tui.format.frames import Damaged
from ptrace_tui.format.kinds import Kind
from ptrace_tui.report.table import Entry
from ptrace_tui.spans import Spans
from ptrace_tui.store.row import Row
from ptrace_tui.store.session import Unanswerable
from ptrace_tui.tui.code import Code
from ptrace_tui.tui.lines import Canvas
from ptrace_tui.tui.model.lane import Check
from ptrace_tui.tui.model.model import Model
from ptrace_tui.tui.model.view import PaneScope, View, was_dropped

if TYPE_CHECKING:
    from ptrace_tui.analysis.why.subjects import Choice

PART_HINTS = "next_pane:next-view next_focus:focus zoom:zoom filter:filter close_pane:close"
_PERIOD_S = 0.5  # between two computations while rows arrive


class Pane(Canvas, can_focus=True):
    """Computed off the UI thread, only while in sight, and only when something has changed."""

    LEGEND: ClassVar[str] = ""
    REST: ClassVar[int] = 3  # it rests this many times as long as it worked
    SEARCHED: ClassVar[bool] = False  # it has `find`; else a search is of the rows
    CLOCKED: ClassVar[bool] = False  # it changes with time alone

    @dataclass
    class Narrow(Message):
        """Adds a condition to the filter."""

        condition: str

    @dataclass
    class Reveal(Message):
        """Puts the event list's cursor on a row."""

        row: int

    @dataclass
    class Evidence(Message):
        """Goes to what an entry rests on, in a way that Esc undoes."""

        entry: Entry
        view: str  # that has it, if the rows do not

    @dataclass
    class Perform(Message):
        """Does what an action's key does."""

        action: str

    def __init__(self, model: Model) -> None:
        super().__init__()
        self.model = model
        self.session = model.session
        self.computed = False
        self._lane = model.lane()
        self._asked: tuple[Any, ...] = (None,)
        self._due = 0.0
        self._basis: tuple[View, int] | None = None
        self._seen = 0
        self._results: list[Any] = []
        self._scope: PaneScope | None = None  # of the latest computation
        self._refusal = self._said = ""

    def reset(self) -> None:
        """Off the UI thread: forget what was tallied. It comes before the first `compute` too."""

    def compute(self, scope: PaneScope) -> Any:
        """Off the UI thread: what to show. It must not touch the widget."""
        raise NotImplementedError

    def present(self, result: Any) -> None:
        """On the UI thread: takes what `compute` gave."""
        raise NotImplementedError

    def meanwhile(self, result: Any) -> None:
        """From `compute`, before a long step: what to show until then."""
        self._results.append(result)
        self.model.wake()

    def find(self, word: str, back: bool, check: Check) -> Callable[[], None] | None:
        """Off the UI thread: what goes to the next line that has a lower-case word."""
        raise NotImplementedError

    def sort_next(self, step: int) -> None:
        raise Refused("This view is no table, and has an order of its own.")

    def sort_reverse(self) -> None:
        self.sort_next(1)

    def selected_subject(self) -> "Choice | None":
        """What Why should explain, if that is no call."""
        return None

    def selected_call(self) -> tuple[str, Kind] | None:
        """The name that the selected line stands for."""
        return None

    def selected_row(self) -> Row | None:
        """The call that the details should show while this pane has the focus."""
        return None

    def explain(self) -> Sequence[Spans]:
        """Paragraphs that the details should show instead of a call."""
        return []

    def selected_code(self) -> Code:
        """What they should show with those paragraphs."""
        return Code()

    def instead_of_result(self) -> str:
        """Why there is nothing to show yet, if that is so."""
        if self.computed or self._refusal:
            return self._refusal
        share = self._scope.share if self._scope else 0
        return f"Working… {share:.0%}" if 0 < share < 1 else "Working…"

    def recompute(self) -> None:
        """Asks for a `compute` at once, though no row is new."""
        self._asked = (None,)

    def _state(self) -> tuple[Any, ...]:
        model, session = self.model, self.session
        clock = model.source.now_ns() if self.CLOCKED else 0
        rows = session.start, model.view.selection.scanned
        others = len(session.file.side_frames), len(session.scheduling.frames)
        return model.view, rows, others, model.finished, clock, model.all_frames

    @property
    def current(self) -> bool:
        """Whether it shows everything that has been read."""
        return not self._lane.busy and not self._results and self._asked == self._state()

    def tick(self) -> None:
        idle = not self._lane.busy
        while self._results:
            self.computed = True
            self.present(self._results.pop(0))
            self.refresh()
        if self._said != (said := self.instead_of_result()):
            self._said = said
            self.refresh()
        state = self._state()
        settled = self.model.finished and not self.model.view.behind
        due = idle and state != self._asked and (settled or time.monotonic() >= self._due)
        if due or state[0] is not self._asked[0]:
            self._asked = state
            self._lane.submit(self._work)

    def _work(self, check: Check) -> None:
        view = self.model.view
        basis = view, self.session.start
        if basis != self._basis:
            self._seen = 0
            self.reset()
        began = time.monotonic()
        self._basis = None  # a tally that is cancelled half way starts again
        scope = self._scope = PaneScope(view, self._seen, self.model.source.now_ns(), check)
        try:
            result = self._compute(scope)
        except Unanswerable as error:
            self._refusal = str(error)
            return
        except (LookupError, ValueError, Damaged):
            if was_dropped(self.session, basis[1]):
                return  # which calls for another round
            raise
        self._basis, self._seen = basis, scope.stop
        self._results.append(result)
        now = time.monotonic()
        self._due = now + max(_PERIOD_S if scope.stop else 0, self.REST * (now - began))

    def _compute(self, scope: PaneScope) -> Any:
        return self.compute(scope)

    def when_empty(self, what: str, remedy: str = "") -> str:
        """That there is nothing, and what would change it. Both may name `{action}`s."""
        if instead := self.instead_of_result():
            return instead
        if self.model.view.text:
            remedy = f"The filter applies here too; {{clear_filter}} clears it. {remedy}"
        text = self.with_keys(f"{what} {remedy}".strip())
        if only := self.session.header.restrictions:
            text += f" Calls were left out by {printable(' '.join(only))}."
        return text
