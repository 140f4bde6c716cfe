"""The filter bar's input, and the prompt for a search, a time or a file name."""

from collections.abc import Callable

from rich.highlighter import Highlighter
from rich.style import Style
from rich.text import Text
from textual.binding import Binding
from textual.events import Key
from textual.timer import Timer
from textual.widgets import Input

from ptrace_tui.escape import printable
from ptrace_tui.query.completion import complete
from ptrace_tui.query.filter import FilterError
from ptrace_tui.spans import Span, Spans
from ptrace_tui.tui.model.model import Model
from ptrace_tui.tui.model.view import as_typed, parse_for
from ptrace_tui.tui.settings import load_history, save_history

_PREVIEW_S = 0.15
_EDITING = {key.key: key.action for key in Binding.make_bindings(Input.BINDINGS)}


class LineInput(Input):
    """Takes each key at once, not from its queue: keys typed ahead must land in order."""

    def __init__(self, leave: Callable[[], None], placeholder: str = "") -> None:
        super().__init__(placeholder=placeholder, compact=True, select_on_focus=False)
        self.cursor_blink = False
        self.leave = leave

    def fill(self, text: str) -> None:
        self.value = text
        self.cursor_position = len(text)

    async def take(self, event: Key) -> None:
        if event.key == "enter":
            self.accept()
        elif event.key in ("escape", "ctrl+c"):
            self.cancel()
        elif event.is_printable and event.character:
            self.replace(event.character, *sorted(self.selection))
        elif event.key in _EDITING:
            await self.run_action(_EDITING[event.key])

    def paste(self, text: str) -> None:
        line = next(iter(text.strip("\r\n").splitlines()), "")
        self.replace("".join(filter(str.isprintable, line.expandtabs(1))), *sorted(self.selection))

    def accept(self) -> None:
        raise NotImplementedError

    def cancel(self) -> None:
        self.leave()


class Prompt(LineInput):
    def ask(self, hint: str, text: str, answer: Callable[[str], None]) -> None:
        self.placeholder, self._answer = hint, answer
        self.fill(text)

    def accept(self) -> None:
        self.leave()
        self._answer(self.value.strip())


class _Pointer(Highlighter):
    """Underlines a mistake."""

    span = 0, 0

    def highlight(self, text: Text) -> None:
        text.stylize(Style(underline=True, reverse=True), *self.span)


class FilterInput(LineInput):
    """The list follows the text as it is typed. Enter makes it a step that Esc comes back from."""

    def __init__(self, model: Model, leave: Callable[[], None]) -> None:
        super().__init__(leave, "none; try a word, or errno == ENOENT")
        self.model = model
        self.highlighter = self._pointer = _Pointer()
        self.mistake: FilterError | None = None
        self._before: str | None = None  # the filter when editing began
        self._history = load_history()
        self._recalled = 0
        self._draft = ""
        self._choices: list[str] = []
        self._word_start = 0
        self._chosen: int | None = None
        self._refused = False
        self._checked: tuple[str, int] | None = None
        self._timer: Timer | None = None

    @property
    def _meant(self) -> str:
        return as_typed(self.value.strip())

    def begin(self) -> None:
        if self._before is None:
            self._before = self.model.view.text
            self._recalled, self._checked = len(self._history), None
            self.fill(f"{self._before} " if self._before else "")
            self._check()

    def tick(self) -> None:
        if self._before is None and self.value != printable(self.model.view.text):
            self.fill(printable(self.model.view.text))

    def on_focus(self) -> None:
        if self.app.focused is self:
            self.begin()

    def on_blur(self) -> None:
        if self._before is not None and self.app.focused not in (self, None):
            self._finish(self._before if self.mistake else self._meant)

    def on_input_changed(self) -> None:
        if self._before is not None:
            self._check()

    async def take(self, event: Key) -> None:
        self.begin()
        if event.key in ("tab", "shift+tab"):
            self._complete(1 if event.key == "tab" else -1)
        elif event.key in ("up", "down"):
            self._recall(1 if event.key == "down" else -1)
        else:
            await super().take(event)
        if self._before is not None:
            self._check()

    def _check(self, *, completing: bool = False) -> None:
        if self._checked == (self.value, self.cursor_position):
            return
        self._checked = self.value, self.cursor_position
        self._refused = False
        if not completing:
            self._chosen = None
            self._word_start, self._choices = complete(*self._checked, self.model.session)
        try:
            parse_for(self.model.session, self.value)
            self.mistake = None
        except FilterError as error:
            self.mistake = error
        self._point()
        if self._timer:
            self._timer.stop()
        self._timer = self.set_timer(_PREVIEW_S, self._preview)

    def _shown_mistake(self) -> FilterError | None:
        """What is merely unfinished is no mistake, until Enter."""
        mistake = self.mistake
        unfinished = mistake and self._choices and mistake.stop >= len(self.value.rstrip())
        return None if unfinished and not self._refused else mistake

    def _point(self) -> None:
        mistake = self._shown_mistake()
        self._pointer.span = (mistake.start, mistake.stop) if mistake else (0, 0)
        self.set_class(bool(mistake), "mistaken")
        self.refresh()

    def _preview(self) -> None:
        if self._before is not None and not self.mistake:
            self.model.preview_filter(self._meant)
            self.model.wake()

    def _complete(self, step: int) -> None:
        if not self._choices:
            return
        start = (-1 if step > 0 else 0) if self._chosen is None else self._chosen
        self._chosen = (start + step) % len(self._choices)
        only = len(self._choices) == 1
        word = self._choices[self._chosen] + (" " if only else "")
        self.replace(word, self._word_start, self.cursor_position)
        self._check(completing=not only)

    def _recall(self, step: int) -> None:
        if self._recalled == len(self._history):
            self._draft = self.value
        self._recalled = max(min(self._recalled + step, len(self._history)), 0)
        self.fill([*self._history, self._draft][self._recalled])

    def accept(self) -> None:
        self._check()
        if self.mistake:
            self._refused = True
            self._point()
            return
        if text := self._meant:
            self._history = [*(earlier for earlier in self._history if earlier != text), text]
            save_history(self._history)
        self._finish(text)
        self.leave()

    def cancel(self) -> None:
        self._finish(self._before or "")
        self.leave()

    def _finish(self, text: str) -> None:
        self.model.set_filter(text, instead_of=self._before)
        self._before = self.mistake = None
        self._point()

    def advice(self) -> Spans:
        """For the line below: the mistake, or what could come next."""
        if mistake := self._shown_mistake():
            return [("error", " ✗ "), ("bad", printable(mistake.message))]
        if not self.mistake and self._meant != self.value.strip():
            return [("muted", " read as "), ("strong", printable(self._meant))]
        if not self._choices:
            return [("key", " Enter "), ("muted", "keep "), ("key", " Esc "), ("muted", "cancel")]
        spans: list[Span] = [("key", " Tab ")]
        first = max((self._chosen or 0) - 2, 0)
        for index, choice in enumerate(self._choices[first:], first):
            spans.append(("badge" if index == self._chosen else "plain", f" {printable(choice)} "))
        return spans
