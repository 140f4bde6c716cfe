"""Everything about one row."""

from collections.abc import Iterator

from ptrace_tui.decode.decoded import Decoded
from ptrace_tui.decode.rows import decode
from ptrace_tui.decode.values import Text, Value
from ptrace_tui.escape import escape, printable
from ptrace_tui.format.columns import FIGURES, figures_of
from ptrace_tui.format.frames import Damaged
from ptrace_tui.format.kinds import Kind
from ptrace_tui.report.splits import split_text, waker_name
from ptrace_tui.spans import Span, Spans
from ptrace_tui.spans import Span as ValueSpan
from ptrace_tui.store.code.frame import StackFrame
from ptrace_tui.store.code.sources import Excerpt, source_around
from ptrace_tui.store.row import Row
from ptrace_tui.store.stacks import Stack, stack_for
from ptrace_tui.store.sweeping import Effort
from ptrace_tui.syscalls.errnos import RESTART_CODES, errno_meaning, errno_name
from ptrace_tui.tui.code import Code, FrameChoice, source_lines, stack_lines
from ptrace_tui.tui.event_line import clock_time, thread_spans
from ptrace_tui.tui.lines import Document
from ptrace_tui.tui.model.finding import descriptor_of, origin_of
from ptrace_tui.tui.model.lane import Check
from ptrace_tui.tui.model.model import Model
from ptrace_tui.units import format_duration

_INLINE_BYTES = 32
_LOOKED_BACK = 2_000_000  # rows that are not in memory


def hex_dump(data: bytes, width: int) -> Iterator[Spans]:
    step = 16 if width >= 74 else 8 if width >= 41 else 4
    for at in range(0, len(data), step):
        part = data[at : at + step]
        text = "".join(chr(byte) if 32 <= byte < 127 else "·" for byte in part)
        yield [("muted", f"{at:04x} "), ("number", part.hex(" ").ljust(3 * step)), ("string", text)]


def _spans(value: Value) -> list[ValueSpan]:
    out: list[ValueSpan] = []
    value.write(out, True)
    return out


def _section(title: str) -> list[Spans]:
    return [[], [("heading", title)]]


def _fact(name: str, *spans: Span) -> Spans:
    return [("label", f"{name:<8}"), *spans]


class Details(Document):
    HINTS = "hex:hex origin:origin man:man copy:copy choose:close next_focus:focus zoom:zoom"

    def __init__(self, model: Model) -> None:
        super().__init__()
        self.model = model
        self.session = model.session
        self.as_hex = False
        self.row: Row | None = None
        self.text: list[Spans] = []  # shown instead, if there is any
        self.has_frame = False  # in what is drawn
        self.code = Code()  # that goes with the text
        self._lane, self._reader = model.lane(), model.lane()
        # What takes a scan to find, and what takes the disk:
        self._around: tuple[Row | None, list[Spans], Code] = None, [], Code()
        self._source: tuple[StackFrame | None, Excerpt] = None, Excerpt()
        self._asked: object = None
        self._asked_source: object = None
        self._drawn: object = None
        self._choice: tuple[object, FrameChoice] = None, FrameChoice()
        self._stepped = self._wants_source_in_sight = False
        self._source_start = self._source_end = 0  # paragraphs

    def _choice_in(self, code: Code) -> FrameChoice:
        """It stays from row to row for as long as the stack does."""
        if self._choice[0] != (key := (code, self.model.all_frames)):
            self._choice, self._stepped = (key, FrameChoice.first(*key)), False
        return self._choice[1]

    def _choice_now(self) -> FrameChoice:
        of_row = Code(stack_for(self.session, self.row)) if self.row else Code()
        return self._choice_in(self.code if self.text else of_row)

    def chosen_frame(self) -> StackFrame | None:
        return self._choice_now().frame

    def choose_frame(self, step: int) -> None:
        """1 is outward. At first it only brings the source into sight, if that is not."""
        choice = self._choice_now()
        if self._stepped or (self.display and self.is_in_sight(self._source_end)):
            self._choice = self._choice[0], choice.moved(step)
        self._stepped = self._wants_source_in_sight = True

    def tick(self) -> None:
        row = None if self.text else self.row
        records = len(self.session.file.side_frames)  # stacks and waits come after their rows
        if row and (row, records) != self._asked and not self._lane.busy:
            self._asked = row, records
            self._lane.submit(lambda check: self._look_around(row, check))
        context, code = self._around[1:] if row and self._around[0] == row else ([], Code())
        code = self.code if self.text else code
        choice = self._choice_in(code) if any(code) else FrameChoice()
        source = self._source_of(choice.frame, (row, records))
        clock = self.model.source.now_ns() // 10**8 if row and row.unfinished else 0
        drawn = row, self.as_hex, self.size.width, context, clock, self.text, code, choice, source
        if drawn != self._drawn:
            same_row = isinstance(self._drawn, tuple) and self._drawn[0] == row
            self._drawn = drawn
            text = [*self._describe(row), *context] if row else self.text
            self._draw(text, code.stack, choice, source, keep_place=same_row)
        if self._wants_source_in_sight and source != Excerpt() and self.size.height:
            self._wants_source_in_sight = False
            self.scroll_to_paragraph(self._source_start)

    def _source_of(self, frame: StackFrame | None, occasion: object) -> Excerpt:
        """The file is looked at again on each new occasion, since it may have been edited."""

        def read(wanted: StackFrame) -> None:
            self._source = wanted, source_around(self.session, wanted)

        if frame and (frame, occasion) != self._asked_source and not self._reader.busy:
            self._asked_source = frame, occasion
            self._reader.submit(lambda _: read(frame))
        known, excerpt = self._source
        return excerpt if known == frame else Excerpt()

    def _draw(
        self,
        text: list[Spans],
        stack: Stack | None,
        choice: FrameChoice,
        source: Excerpt,
        *,
        keep_place: bool,
    ) -> None:
        """With no stack to stand above, the source follows the first part of the text."""
        split = text.index([]) if not stack and [] in text else len(text)
        before, after = text[:split], text[split:]
        if stack and (stack.frames or stack.remark):
            after = [*_section("Stack"), *stack_lines(choice), [("comment", stack.remark)]]
        if choice.frame and (choice.frame.line or self._stepped):
            before += [[], *source_lines(choice.frame, source, self.size.width - 2)]
        self._source_start, self._source_end = split + 1, len(before) - 1
        self.has_frame = bool(choice.frame)
        self.show(before + after, keep_place=keep_place)

    def heading(self, width: int) -> Spans:
        return [(self.title_style, " details"), ("muted", " (hex)" if self.as_hex else "")]

    def placeholder(self) -> str:
        return "No call is selected."

    def _describe(self, row: Row) -> Iterator[Spans]:
        event = decode(self.session, row)
        outcome = event.outcome(True)[: 2 if event.errno else None]
        yield [("call", printable(row.call.label)), *outcome, *event.mark()]
        if event.errno:
            style = "comment" if event.errno in RESTART_CODES else "bad"
            name = errno_name(event.errno)
            yield [(style, f"{name} ({event.errno}): {errno_meaning(event.errno)}")]
        yield from self._tree(event.args, "")
        yield []
        yield from self._facts(row, event)

    def _facts(self, row: Row, event: Decoded) -> Iterator[Spans]:
        if mark := self.session.mark_of(row):
            yield _fact("fired", ("warning", printable(mark.text)))
        if row.file:
            yield _fact("file", ("path", printable(row.file)))
        if row.thread.tid:
            yield _fact("thread", *thread_spans(row.thread), ("muted", f" in pid {row.thread.pid}"))
        header = self.session.header
        wall = header.clock_ns
        clock = ("muted", f"  {clock_time(wall + row.ts_ns)}" if wall else "")
        if row.began_before_attach:
            yield _fact("began", ("plain", "before tracing did"))
        elif header.has_times:
            yield _fact("began", ("plain", f"{row.ts_ns / 1e9:.6f} s"), clock)
        if row.unfinished and header.has_times:
            waited = format_duration(max(self.model.source.now_ns() - row.ts_ns, 0))
            yield _fact("so far", ("slow", f"over {waited}" if row.began_before_attach else waited))
        elif row.raw.dur_ns >= 0:
            took = format_duration(row.raw.dur_ns)
            yield _fact("took", ("plain", f"over {took}" if row.began_before_attach else took))
        figures = {} if row.unfinished else figures_of(row.raw)
        cpu = f" on CPU {figures.pop('cpu')}" if "cpu" in figures else ""
        if row.call.kind is Kind.SYSCALL and not row.is_logged:
            yield _fact("call", ("plain", f"{row.call.number} ({row.call.abi.name.lower()}){cpu}"))
        if "run_ns" in figures:
            yield _fact("spent", ("plain", split_text(figures)))
            figures = {name: n for name, n in figures.items() if not FIGURES[name].sparse}
        if waker := waker_name(self.session, row.raw.waker, row.raw.woken_by):
            yield _fact("woken", ("plain", f"by {waker}"))
        for name, value in figures.items():
            shown = format_duration(value) if name.endswith("_ns") else f"{value:,}"
            yield _fact(f"{name.removesuffix('_ns')} ", ("plain", shown))

    def _tree(self, values: list[tuple[str, Value]], stem: str) -> Iterator[Spans]:
        pad = min(max((len(name) for name, _ in values), default=0), 14)
        for index, (name, value) in enumerate(values):
            last = index == len(values) - 1
            lead = [
                ("rule", stem + ("└ " if last else "├ ")),
                ("label", f"{printable(name):<{pad}} "),
            ]
            below = stem + ("  " if last else "│ ")
            if children := value.children():
                yield [*lead, ("comment", "cut short" if value.is_cut() else "")]
                yield from self._tree(children, below)
            elif isinstance(value, Text) and self._is_block(value):
                more = ", cut short" if value.cut else ""
                yield [*lead, ("comment", f"{len(value.data):,} bytes{more}")]
                for line in self._block(value, self.size.width - 2 - len(below)):
                    yield [("rule", below), *line]
            else:
                yield [*lead, *_spans(value)]

    def _is_block(self, value: Text) -> bool:
        long = len(value.data) > _INLINE_BYTES and b"\n" in value.data[:-1]
        return bool(value.data) and (self.as_hex or long)

    def _block(self, value: Text, width: int) -> Iterator[Spans]:
        if self.as_hex:
            return hex_dump(value.data, width)
        lines = [value.data] if b"\0" in value.data else value.data.splitlines(keepends=True)
        return ([("string", escape(line))] for line in lines)

    def _look_around(self, row: Row, check: Check) -> None:
        try:
            code = Code(stack_for(self.session, row))
            self._around = row, list(self._surroundings(row, check)), code
        except (IndexError, Damaged):  # dropped meanwhile
            self._around = row, [], Code()

    def _surroundings(self, row: Row, check: Check) -> Iterator[Spans]:
        from ptrace_tui.analysis.epoll import ready_descriptors  # the first rows need neither
        from ptrace_tui.analysis.waits.waiters import waits_on

        session = self.session
        if waiting := waits_on(session, row).text:
            yield from (*_section("Waiting for"), [("plain", waiting)])
        stop = session.stop if row.unfinished else row.number
        start, effort = min(stop - _LOOKED_BACK, session.resident.start), Effort(check, cores=1)
        if ready := ready_descriptors(session, row, effort, start):
            yield from (*_section("Ready"), *([("plain", printable(text))] for text in ready))
        if (fd := descriptor_of(session, row)) is not None:
            yield from _section(f"Descriptor {fd}")
            if origin := origin_of(session, row, effort, start):
                when = ("muted", f"made at {origin.ts_ns / 1e9:.6f} s by ")
                yield [when, *thread_spans(origin.thread)]
                yield decode(session, origin).spans()
            elif start > session.start:
                yield [("muted", "The call that made it is not nearby; going to it looks further.")]
            else:
                yield [("muted", "The call that made it was not recorded.")]
