"""What each line of a log is."""

import contextlib
import re
from collections.abc import Iterator
from functools import cache, partial
from typing import NamedTuple

from ptrace_tui.format.columns import UNKNOWN
from ptrace_tui.logs import mixed, notices
from ptrace_tui.logs.calls import FORKS, UNRETURNED, entry_named, usual_abi
from ptrace_tui.logs.known import KnownCalls
from ptrace_tui.logs.prefixes import LINE, PREFIX, Durations, LinePlaces
from ptrace_tui.logs.story import Story
from ptrace_tui.logs.syntax import is_too_deep, unescaped
from ptrace_tui.logs.tasks import LoggedTask
from ptrace_tui.syscalls.abi import Abi, names

_STARTS = re.compile(
    r"\[pid +\d|\d\d:\d\d:\d\d[. ]|\b\d|(\w{1,64})\(|<\.\.\. |--- SIG|\+\+\+ "
).finditer
_UNFINISHED = re.compile(r" ?<(?:unfinished|detached|pid changed to \d+) \.\.\.>$").search
_BIRTH = re.compile(rf"{PREFIX}<\.\.\. (?:{'|'.join(FORKS)}) resumed>.* = (\d{{1,7}})\b").match
_MODE = re.compile(r"\[ Process PID=(\d{1,7}) runs in (\w+) (?:bit )?mode\. \]").fullmatch
_SUPERSEDED = re.compile(r"\+\+\+ superseded by execve in pid (\d{1,7}) \+\+\+").fullmatch
_MESSAGE = re.compile(
    r"(?:(?:\.{0,2}/[\w./+-]*)?strace: |^)"
    r"(?:Process (\d{1,7}) (attached|detached).*|\[ Process .*)$"
).search
_DUMP = re.compile(r" \| [0-9a-f]{5} | \* \d+ bytes in buffer | = \d+ buffers in vector ").match
_COLOUR = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
_STARTS_TRIED, _LOOKED_AT = 16, 1 << 14

Prefix = tuple[str | None, ...]  # the id, name, time and number that a line begins with


class _Start(NamedTuple):
    """What a line says up to the fraction of a second."""

    task: LoggedTask
    known: KnownCalls
    second_ns: int | None  # None if the line has no time, or a step


class LineReader:
    def __init__(self, story: Story) -> None:
        self.skipped = self.too_deep = 0
        self._story, self._family, self._usual = story, story.family, usual_abi()
        self._known = {abi: KnownCalls(abi) for abi in Abi}
        self._durations, self._places = Durations(), LinePlaces()
        self._starts: dict[str, _Start] = {}
        self._second_ns: int | None = None
        self._family.on_change = self._starts.clear
        self._frames: list[str] = []
        self._broken = ""  # the start of a line that one of strace's own messages broke
        self._open: tuple[Prefix, mixed.Interrupted] | None = None  # and the program's output
        self._numbered = False

    def read(self, lines: list[str]) -> None:
        """Most lines begin as an earlier one did, and that spares taking them apart."""
        self._family.births = cache(partial(_births, lines))
        starts, durations, frames = self._starts, self._durations, self._frames
        clock, add = self._story.clock, self._story.line
        fraction_at, fraction_end, body_at, scale = self._places
        for line in lines:
            start = starts.get(line[:fraction_at])
            fraction = line[fraction_at:fraction_end]
            if start and not frames and (fraction.isdecimal() or not scale):
                task, known, second_ns = start
                body, _, took = line[body_at:].rpartition(" <")
                if (dur_ns := durations[took] if body else UNKNOWN) < 0:
                    body = line[body_at:]
                before_ns = clock.now_ns
                within_ns = int(fraction) * scale if scale else second_ns is None
                clock.now_ns = (before_ns if second_ns is None else second_ns) + within_ns
                if call := known[body]:
                    add(task, call, dur_ns)
                    continue
                if self._other(task, body, dur_ns):
                    continue
                clock.now_ns = before_ns
            self._read_one(line)
            fraction_at, fraction_end, body_at, scale = self._places
        self._end_frames()

    def _read_one(self, line: str) -> None:
        if line.startswith(" > ") and not self._open:
            self._frames.append(line[3:])
            return
        self._end_frames()
        found = None if self._open or self._broken else LINE(line)
        if not found or not self._record(*found.groups()):
            self._starts.clear()
            self._odd(line)
        elif task := self._family.tasks.get(int(found[1])) if found[1] else self._only_task():
            self._remember_start(found, task)

    def _only_task(self) -> LoggedTask | None:
        return self._family.sole() if self._family.tasks else None

    def _remember_start(self, found: re.Match[str], task: LoggedTask) -> None:
        clock, time = self._story.clock, found[3] or ""
        places, second_ns = LinePlaces.of(found), clock.base_ns()
        if (places, second_ns) != (self._places, self._second_ns):
            self._places, self._second_ns = places, second_ns
            self._starts.clear()
        is_small_step = clock.has_times and time.startswith("0.")
        if (second_ns is not None or is_small_step) if time else not clock.has_times:
            start = _Start(task, self._known[task.abi], None if is_small_step else second_ns)
            self._starts[found.string[: places.fraction]] = start

    def _end_frames(self) -> None:
        if self._frames:
            self._story.frames(self._frames)
            self._frames.clear()

    def read_last(self, line: str, *, final: bool) -> bool:
        """One with no end. False unless it is a call in progress or, if `final`, plainly whole."""
        found = None if self._open or self._broken else LINE(line)
        if found and mixed.is_waiting(found[5], self._usual, may_be_cut=final):
            tid, comm, time, number, body = found.groups()
            return self._record(tid, comm, time, number, f"{body} <unfinished ...>")
        if final and (
            not line.strip() or line.endswith((")", ">", "]", "= ?", "+++", "---", "= 0"))
        ):
            self.read([line])
            return True
        return False

    def ending_of(self, shown: str, line: str) -> str:
        """The line whose start `read_last` took, as strace would have resumed it."""
        found = LINE(shown)
        assert found
        who = f"[pid {found[1]}] " if found[1] else ""
        return f"{who}<... {found[5].partition('(')[0]} resumed>{line[len(shown) :]}"

    def finish(self) -> None:
        self.skipped += bool(self._open) + bool(self._broken)

    def _task(self, tid: str | None, comm: str | None, body: str) -> LoggedTask:
        family = self._family
        if tid is None:
            return family.sole()
        task = family.tasks.get(int(tid)) or family.find(int(tid), resumes=body[0] == "<")
        if comm and comm != task.said_comm:
            self._starts.clear()
            task.said_comm = comm
            with contextlib.suppress(ValueError):
                task.rename(unescaped(comm))
        return task

    def _record(
        self, tid: str | None, comm: str | None, time: str | None, number: str | None, body: str
    ) -> bool:
        """False if it is not one of strace's after all."""
        text, _, took = body.rpartition(" <")
        if (dur_ns := self._durations[took] if text else UNKNOWN) >= 0:
            body = text
        if found := _MODE(body):
            self._change_mode(int(found[1]), found[2])
            return True
        usual = self._known[self._usual]
        call = usual[body] or (body.endswith("...>") and usual[_begun(body) + UNRETURNED])
        if not call and not body.startswith(("<... ", "+++ ", "--- ")):
            return False
        self._story.clock.read(time)
        task = self._task(tid, comm, body)
        if call and number and not self._numbered:
            self._numbered, name = True, call.entry.name
            task.abi = next((abi for abi in Abi if names(abi).get(int(number)) == name), task.abi)
        if call := self._known[task.abi][body]:
            self._story.call(task, call, dur_ns)
        return bool(call) or self._other(task, body, dur_ns)

    def _other(self, task: LoggedTask, body: str, dur_ns: int) -> bool:
        """A line that is no whole call."""
        story = self._story
        if body.startswith("<... "):
            name, resumed, rest = body[5:].partition(" resumed>")
            return bool(resumed) and self._resume(task, name, rest, dur_ns)
        if body.endswith("...>"):
            text = _begun(body)
            if call := text != body and self._known[task.abi][text + UNRETURNED]:
                story.begin(task, text, call)
            return bool(call)
        if body.startswith("--- "):
            return body.startswith("--- stopped by ") or story.signal(task, body)
        if superseded := _SUPERSEDED(body):
            story.superseded(task, int(superseded[1]))
        elif (status := notices.status_of(body)) is not None:
            story.exit(task, status)
        else:
            return False
        return True

    def _change_mode(self, pid: int, mode: str) -> None:
        if task := self._family.tasks.get(pid) or self._family.tasks.get(0):
            pair = (Abi.X86_64, Abi.I386) if task.abi <= Abi.I386 else (Abi.AARCH64, Abi.ARM)
            task.abi = pair[mode == "32"]
            self._starts.clear()

    def _resume(self, task: LoggedTask, name: str, rest: str, dur_ns: int) -> bool:
        if not task.begun or not task.begun.text.startswith(name):
            return False
        if rest.endswith("...>"):
            task.begun.text += _begun(rest)
            return True
        body = task.begun.text + (rest if rest.startswith(" =>") else rest.lstrip())
        if call := self._known[task.abi][body]:
            self._story.call(task, call, dur_ns, self._story.resume(task))
        return call is not None

    def _odd(self, line: str) -> None:
        """One that is not as strace writes it into a file of its own."""
        line, self._broken = self._broken + _COLOUR.sub("", line), ""
        if message := _MESSAGE(line[-300:]):
            if message[2] == "attached":
                self._family.attached.add(int(message[1]))
            self._broken = line.removesuffix(message[0])
        elif self._open and self._goes_on(*self._open, line.rstrip()):
            return
        elif line.strip() and not _DUMP(line) and not self._found_in(line.rstrip()):
            self.skipped += 1
            self.too_deep += is_too_deep(line)

    def _goes_on(self, prefix: Prefix, start: mixed.Interrupted, line: str) -> bool:
        """Whether the line is the end of that call, or is written by it."""
        found = LINE(line)
        is_ours = found and (
            found[1] or found[5][0] in "<+-" or entry_named(found[5].partition("(")[0], self._usual)
        )
        if not is_ours and self._ends(prefix, start, line):
            self._open = None
            return True
        start.passes(line)
        if is_ours and start.written < 0:
            self._open = None
            self.skipped += 1
            return False
        self.skipped += bool(line)
        return True

    def _ends(self, prefix: Prefix, start: mixed.Interrupted, line: str) -> bool:
        tid, comm, time, number = prefix
        return any(self._record(tid, comm, time, number, text) for text in start.endings(line))

    def _found_in(self, line: str) -> bool:
        """After output with no line end, an indent, or whatever else was put before it."""
        if line.lstrip().startswith("> /") and line.endswith("]"):
            self._frames.append(line.lstrip()[2:])
            return True
        for found in filter(None, map(LINE, _ends_of(line))):
            *prefix, body = found.groups()
            if self._record(*found.groups()):
                return True
            if not is_too_deep(body) and (start := mixed.interrupted(body, self._usual)):
                if not self._ends(tuple(prefix), start, start.rest):
                    start.passes(start.rest)
                    self._open = tuple(prefix), start
                return True
        return False


def _begun(text: str) -> str:
    """Without the words that say that the rest comes later."""
    if text.endswith(" <unfinished ...>"):
        return text[: -len(" <unfinished ...>")]
    return text.removesuffix(found[0]) if (found := _UNFINISHED(text[-40:])) else text


def _ends_of(line: str) -> Iterator[str]:
    yield line
    for _, found in zip(range(_STARTS_TRIED), _STARTS(line[:_LOOKED_AT]), strict=False):
        word = found[1] or ""
        within = next((at for at in range(len(word)) if entry_named(word[at:], usual_abi())), 0)
        if found.start() + within:
            yield line[found.start() + within :]


def _births(lines: list[str]) -> dict[int, int]:
    found = filter(None, (_BIRTH(line) for line in lines if " resumed>" in line))
    return {int(birth[5]): int(birth[1] or 0) for birth in found}
