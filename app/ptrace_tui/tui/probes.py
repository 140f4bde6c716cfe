"""Adding and removing probes while the trace runs. The collector does the looking up."""

import asyncio
import os
from collections.abc import Awaitable, Callable
from functools import partial

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Vertical
from textual.events import Key
from textual.screen import ModalScreen
from textual.widgets import Input

from ptrace_tui.errors import TracingError, UserError
from ptrace_tui.escape import printable
from ptrace_tui.format.probes import Probe
from ptrace_tui.protocol import PROBE_GRAMMAR, Message
from ptrace_tui.report.layout import spread
from ptrace_tui.spans import Span, Spans
from ptrace_tui.store.source import Source
from ptrace_tui.tui.inputs import LineInput
from ptrace_tui.tui.lines import Document, Lines

_POLL_S = 0.02
_TYPING_S = 0.08
_HINTS = "Enter adds · Tab completes · ↑↓ Ctrl+X removes · Esc closes "
_EXAMPLES = {
    "libc:getenv%return": "a library's function, with its result and duration",
    "./server:handle req->path": "a program's, with what a parameter points to",
    "vfs_read%return": "the kernel's",
    "usdt:python3:python:audit": "a static probe, at all its sites",
}


class _ProbeList(Lines, can_focus=False):
    def __init__(self, source: Source) -> None:
        super().__init__()
        self._session = source.session
        self.specs: list[str] = []

    def show(self, specs: list[str]) -> None:
        self.specs = specs
        self.place(self.cursor)
        self.refresh()

    def count(self) -> int:
        return len(self.specs)

    def heading(self, width: int) -> Spans:
        return spread([("heading", " Probes")], [("muted", _HINTS)], width)

    def placeholder(self) -> str:
        return "No probe is set."

    def line(self, index: int, width: int) -> Spans:
        spec = self.specs[index]
        places = {
            probe.place: 0 for probe in self._session.file.records(Probe) if probe.spec == spec
        }
        where = f"{len(places)} places" if len(places) > 1 else next(iter(places), "")
        return [("call", f" {printable(spec)}"), ("muted", f"  {printable(where)}")]


class _SpecInput(LineInput):
    """Acts on every key itself, so that those typed ahead stay in order."""

    def __init__(self, leave: Callable[[], None], keys: dict[str, Callable[[], None]]) -> None:
        super().__init__(leave, PROBE_GRAMMAR)
        self._keys = keys

    async def on_key(self, event: Key) -> None:
        event.stop()
        event.prevent_default()
        if event.key in self._keys:
            self._keys[event.key]()
        else:
            await self.take(event)


class ProbeScreen(ModalScreen[None]):
    DEFAULT_CSS = """
    ProbeScreen { align: center middle; background: $background 60%; }
    ProbeScreen > Vertical {
        width: 110; max-width: 100%; height: 24; max-height: 100%;
        border: round $primary; background: $background;
    }
    ProbeScreen _ProbeList { height: 1fr; }
    ProbeScreen Input, ProbeScreen Input:focus { padding: 0 1; background: $surface; }
    ProbeScreen Document { height: 2fr; }
    """
    BINDINGS = [Binding("escape", "dismiss")]

    def __init__(self, source: Source) -> None:
        super().__init__()
        self._source = source
        self._list = _ProbeList(source)
        self._input = _SpecInput(
            self._leave,
            {
                "enter": self._add,
                "ctrl+x": self._remove_selected,
                "tab": partial(self._tab, 1),
                "shift+tab": partial(self._tab, -1),
                "up": partial(self._list.move, "up"),
                "down": partial(self._list.move, "down"),
            },
        )
        self._submitted: str | None = None
        self._advice = Document()
        self._advice.can_focus, self._advice.HEADING_LINES = False, 0
        self._words: list[str] = []
        self._words_are_for: str | None = None  # the text as it was typed, or as Tab left it
        self._chosen: int | None = None

    def compose(self) -> ComposeResult:
        yield Vertical(self._list, self._input, self._advice)

    def _leave(self) -> None:
        if self.is_current:
            self.dismiss()

    def on_mount(self) -> None:
        self._input.focus()
        if self._source.growing():
            self._show_words()
            self._order("list", "")
            return
        self._input.disabled = True
        specs = (probe.spec for probe in self._source.session.file.records(Probe))
        self._list.show(list(dict.fromkeys(specs)))
        self._say("muted", "Nothing is being traced, so no probe can be added or removed.")

    async def _ask(self, action: str, spec: str) -> Message:
        """The reply is a ticket, so that the collector goes on draining while its worker looks."""
        if not self._source.trace or not self._source.growing():
            raise TracingError("tracing has ended")
        ask = self._source.trace.collector.ask
        reply = await asyncio.to_thread(ask, {"order": "probe", "action": action, "spec": spec})
        collect = {"order": "probe", "ticket": reply["ticket"]}
        while (reply := await asyncio.to_thread(ask, collect)).get("pending"):
            await asyncio.sleep(_POLL_S)
        return reply

    def _say(self, style: str, text: str) -> None:
        self._advice.show([[], *([(style, printable(line))] for line in text.split("\n"))])

    def _order(self, action: str, spec: str) -> None:
        """The app runs it, so that closing the dialog neither stops it nor hides its failure."""
        self.workers.cancel_group(self, "suggesting")
        self.app.run_worker(self._carry_out(action, spec))

    async def _carry_out(self, action: str, spec: str) -> None:
        try:
            reply = await self._ask(action, spec)
        except UserError as error:
            if self.is_current:
                self._say("bad", str(error))
            else:
                self.app.notify(printable(str(error)), severity="error", markup=False)
            return
        if not self.is_current:
            return
        self._list.show(reply["probes"])
        if action == "add":
            if self._input.value.strip() == spec:
                self._fill("")
            self._say("good", "\n".join([f"Added {spec}", *reply["warnings"]]))
            self.set_timer(_TYPING_S, self._list.refresh)  # by when the session has its place
        elif action == "remove":
            self._say("good", f"Removed {spec}")

    def _add(self) -> None:
        self._submitted = self._input.value
        if spec := self._submitted.strip():
            self._say("muted", f"Placing {spec}…")
            self._order("add", spec)

    def _remove_selected(self) -> None:
        if self._list.specs:
            self._order("remove", self._list.specs[self._list.cursor])

    def _fill(self, text: str) -> None:
        with self._input.prevent(Input.Changed):
            self._input.fill(text)

    def on_input_changed(self, event: Input.Changed) -> None:
        event.stop()
        if self._input.value != self._submitted:  # or it would cover the answer
            self._submitted = None
            self._restart("suggesting", self._suggest)

    def _restart(self, group: str, work: Callable[[], Awaitable[None]]) -> None:
        self.run_worker(work, group=group, exclusive=True)

    async def _suggest(self) -> None:
        await asyncio.sleep(_TYPING_S)
        await self._look_up()

    async def _look_up(self) -> None:
        text = self._input.value
        if text != self._words_are_for:
            try:
                words = (await self._ask("complete", text))["words"]
            except UserError:
                words = []
            if self._input.value != text:
                return
            self._words = [word for word in words if word.isprintable()]
            self._words_are_for, self._chosen = text, None
        self._show_words()

    def _tab(self, step: int) -> None:
        """First as far as all the words agree, then each in turn."""
        self._restart("completing", partial(self._complete, step))

    async def _complete(self, step: int) -> None:
        await self._look_up()
        if not self._words or self._input.value != self._words_are_for:
            return
        head, space, typed = self._input.value.rpartition(" ")
        common = os.path.commonprefix(self._words)  # noqa: RUF071 (these are no paths)
        if self._chosen is None and (len(common) > len(typed) or len(self._words) == 1):
            self._fill(head + space + common)
            await self._look_up()
            return
        start = (-1 if step > 0 else 0) if self._chosen is None else self._chosen
        self._chosen = (start + step) % len(self._words)
        self._words_are_for = head + space + self._words[self._chosen]
        self._fill(self._words_are_for)
        self._show_words()

    def _show_words(self) -> None:
        first = max((self._chosen or 0) - 8, 0)
        words: list[Span] = []
        for index, word in enumerate(self._words[first:], first):
            words += [("badge" if index == self._chosen else "plain", word), ("plain", "  ")]
        examples: list[Spans] = [
            [("string", f"{spec:<28}"), ("muted", meaning)] for spec, meaning in _EXAMPLES.items()
        ]
        self._advice.show([[], words] if words else [[], *examples])
