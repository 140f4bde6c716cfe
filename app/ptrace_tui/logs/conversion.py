"""Writing the session that a log stands for."""

import shlex
from collections.abc import Callable, Iterable, Sequence

from ptrace_tui import __version__
from ptrace_tui.format.columns import EventFlag
from ptrace_tui.format.digests import Digester
from ptrace_tui.format.events import BLOCKED, EVENTS
from ptrace_tui.format.header import FROM_A_LOG, Header
from ptrace_tui.format.kinds import Kind
from ptrace_tui.format.records import End, Note, Record
from ptrace_tui.format.writer import encode_events, encode_processes, encode_records, encode_start
from ptrace_tui.logs.clock import LogClock
from ptrace_tui.logs.lines import LineReader
from ptrace_tui.logs.story import Story
from ptrace_tui.logs.syntax import DEEPEST
from ptrace_tui.logs.text import LONGEST_LINE, LineSplitter, is_cut_at_its_start
from ptrace_tui.units import counted, format_size

_MOST_HELD = 2048
_NO_RESULT = int(EventFlag.NO_RESULT)


def _last_stack_at(lines: list[str]) -> int:
    """Where the lines begin that frames still to come may belong to."""
    at = len(lines) - 1
    while (
        at > 0
        and len(lines) - at < _MOST_HELD
        and (lines[at].startswith(" > ") or lines[at].endswith("+++"))
    ):
        at -= 1
    return max(at, 0)


class Conversion:
    def __init__(self, write: Callable[[bytes], object], *, one_file: bool = True) -> None:
        self._write = write
        self.story = Story(LogClock(steps_add_up=one_file))
        self.reader = LineReader(self.story)
        self.notes: list[str] = []
        self.too_long = 0
        self.stopped = False  # set it to end early
        self._has_durations = self._has_injections = False
        self._header: Header | None = None
        self._digester = Digester()
        self._rows = self._last_ns = self._failures = self._successes = 0

    def _describe(self) -> Header:
        story, clock, first = self.story, self.story.clock, self.story.family.first
        options: dict[str, object] = {
            "stacks": bool(story.stacks.tags),
            "no_times": not clock.has_times,
            "no_durations": not self._has_durations,
            "coarse_times": not clock.is_fine,
            "time_of_day_ns": clock.time_of_day_ns,
            "skipped_lines": self.reader.skipped + self.too_long,
        }
        if self._has_injections:
            options["inject"] = ["inject"]
        restrictions = []
        if story.effects.lacks_closes:
            options["calls"], restrictions = ["!close"], ["strace -e"]
        elif self._failures > 1 and not self._successes:
            options["only_failures"], restrictions = True, ["strace -Z"]
        return Header(
            version=__version__,
            engine=FROM_A_LOG,
            wall_ns=min(clock.wall_ns, 2**63 - 1),
            target=shlex.join(story.command),
            command=story.command,
            pids=[first.tid] if first and first.tid and not story.command else [],
            restrictions=restrictions,
            options=options,
        )

    def _records(self, records: Sequence[Record]) -> None:
        self._write(b"".join(encode_records(records)))

    def flush(self, *, waiting: bool = False) -> None:
        """If the log is `waiting` for more, or has ended, what has only begun is written too."""
        story = self.story
        events, blocked = story.take_rows(), story.take_blocked() if waiting else None
        self._has_durations |= bool((events["dur_ns"] >= 0).any())
        self._has_injections |= bool((events["flags"] & int(EventFlag.INJECTED)).any())
        returned = events.of_kinds([Kind.SYSCALL]) & (events["flags"] & _NO_RESULT == 0)
        self._failures += int((returned & (events["result"] < 0)).sum())
        self._successes += int((returned & (events["result"] >= 0)).sum())
        header = self._describe()
        if self._header is None:
            self._write(encode_start(header))
        elif header != self._header:
            self._records(header.to_records())
        self._header = header
        for records in (story.threads.take_new(), story.names.take_new(), story.resumed):
            self._records(records)
        story.resumed = []
        for stacks in story.stacks.take_new():
            self._records(stacks)
        for part in events.split():
            chunk = encode_events(EVENTS, part)
            self._write(encode_processes(part) + chunk + self._digester.add(part, chunk))
            self._rows += len(part)
            self._last_ns = max(self._last_ns, int(part["end_ns"].max()))
        for part in blocked.split() if blocked else ():
            self._write(encode_events(BLOCKED, part))

    def _remarks(self) -> Iterable[str]:
        if skipped := self.reader.skipped + self.too_long:
            yield f"skipped {counted(skipped, 'line')} that held no whole call, signal or exit"
        if self.too_long:
            limit = format_size(LONGEST_LINE)
            yield f"{counted(self.too_long, 'line')} longer than {limit}: give strace a smaller -s"
        if deep := self.reader.too_deep:
            yield f"{counted(deep, 'line')} nested deeper than {DEEPEST}, which strace never writes"
        if self.story.effects.lacks_closes:
            yield "the log leaves out close, so descriptors cannot be followed; use strace -y"
        if self.stopped:
            yield "reading was stopped before the end of the log"
        yield from self.notes

    def finish(self) -> None:
        self.reader.finish()
        self.flush(waiting=True)
        last_ns = max(self._last_ns, self.story.clock.now_ns)
        self._records([Note(last_ns, text) for text in self._remarks()])
        self._records([End(last_ns, "log", self._rows, 0, 0)])

    def convert(self, blocks: Iterable[bytes]) -> None:
        """An empty block says that no more has come for a moment."""
        text, reader = LineSplitter(), self.reader
        held: list[str] = []
        shown, first = "", True  # `shown` is the start of a line that was taken for a blocked call
        for data in blocks:
            if self.stopped:
                break
            lines = held + text.feed(data)
            if first and len(lines) < 2 and data:
                held = lines
                continue
            if first and len(lines) > 1 and is_cut_at_its_start(*lines[:2]):
                del lines[0]
                reader.skipped += 1
            first = first and not lines
            if shown and lines:
                lines[0], shown = reader.ending_of(shown, lines[0]), ""
            at = _last_stack_at(lines) if data else len(lines)
            held = lines[at:]
            reader.read(lines[:at])
            if not data and not shown and reader.read_last(text.last, final=False):
                shown = text.last
            self.flush(waiting=not data)
        reader.read(held + text.feed(b"", final=True))
        if text.last != shown and not reader.read_last(text.last, final=True):
            reader.skipped += 1
        self.too_long = text.too_long
        self.finish()
