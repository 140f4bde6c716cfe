"""What each line of a log is."""

import re
import struct
from collections.abc import Iterator
from functools import cache, partial

from ptrace_tui.format.columns import UNKNOWN
from ptrace_tui.logs import mixed, notices
from ptrace_tui.logs.calls import UNRETURNED, LoggedCall, entry_named, parse_call, usual_abi
from ptrace_tui.logs.clock import nanoseconds
from ptrace_tui.logs.family import FORKS
from ptrace_tui.logs.story import Story
from ptrace_tui.logs.syntax import is_too_deep, unescaped
from ptrace_tui.logs.tasks import LoggedTask
from ptrace_tui.syscalls.abi import Abi, names

_WHO = r"(?:(?:\[pid +)?(\d{1,7})(?:<([^>]{0,64})>)?\]? )?"
_WHEN = r"(?: {0,9}((?:\d\d:\d\d:\d\d|\d{1,10})(?:\.\d{1,9})?) (?:\(\+ *[\d.]+\) )?)?"
_WHERE = r"(?:\[ {0,3}(\d{1,4})\] )?(?:\[[0-9a-f?]{8,16}\] )?"
PREFIX = rf"{_WHO} {{0,4}}{_WHEN}{_WHERE}"
_BODY = r"(?:\w{1,32}\(|<\.\.\. |--- |\+\+\+ |\[ Process ).*"
LINE = re.compile(rf"{PREFIX}({_BODY})").fullmatch
_STARTS = re.compile(
    r"\[pid +\d|\d\d:\d\d:\d\d[. ]|\b\d|(\w{1,64})\(|<\.\.\. |--- SIG|\+\+\+ "
).finditer
_DURATION = re.compile(r"\d{1,9}(?:\.\d{1,9})?>").fullmatch
_UNFINISHED = re.compile(r" ?<(?:unfinished|detached|pid changed to \d+) \.\.\.>$").search
_RESUMED = re.compile(r"<\.\.\. (\w+) resumed>(.*)").fullmatch
_BIRTH = re.compile(rf"{PREFIX}<\.\.\. (?:{'|'.join(FORKS)}) resumed>.* = (\d{{1,7}})\b").match
_MODE = re.compile(r"\[ Process PID=(\d{1,7}) runs in (\w+) (?:bit )?mode\. \]").fullmatch
_SUPERSEDED = re.compile(r"\+\+\+ superseded by execve in pid (\d{1,7}) \+\+\+").fullmatch
_MESSAGE = re.compile(
    r"(?:(?:\.{0,2}/[\w./+-]*)?strace: |^)(?:Process (\d{1,7}) (attached|detached).*|\[ Process .*)$"
).search
_DUMP = re.compile(r" \| [0-9a-f]{5} | \* \d+ bytes in buffer | = \d+ buffers in vector ").match
_COLOUR = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
_NEVER_ENDED = "<unfinished ...>) = ?"
_REMEMBERED, _LONGEST_REMEMBERED = 1 << 14, 512
_STARTS_TRIED, _LOOKED_AT = 16, 1 << 14

Prefix = tuple[str | None, ...]  # the id, name, time and number that a line begins with


class LineReader:
    def __init__(self, story: Story) -> None:
        self.skipped = self.too_deep = 0
        self._story, self._family, self._read_time = story, story.family, story.clock.read
        self._known: dict[str, LoggedCall] = {}
        self._frames: list[str] = []
        self._start = ""  # of a line that one of strace's own messages broke
        self._open: tuple[Prefix, mixed.Interrupted] | None = None  # and the program's output
        self._numbered = False
        self._usual = usual_abi()

    def read(self, lines: list[str]) -> None:
        self._family.births = cache(partial(_births, lines))
        for line in lines:
            if line.startswith(" > ") and not self._open:
                self._frames.append(line[3:])
                continue
            if self._frames:
                self._end_frames()
            found = None if self._open or self._start else LINE(line)
            if not found or not self._record(*found.groups()):
                self._odd(line)
        self._end_frames()

    def _end_frames(self) -> None:
        if self._frames:
            self._story.frames(self._frames)
            self._frames = []

    def read_last(self, line: str, *, final: bool) -> bool:
        """One with no end. False unless it is a call in progress or, if `final`, plainly whole."""
        found = None if self._open or self._start else LINE(line)
        if found and mixed.is_waiting(found[5], usual_abi()):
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
        self.skipped += bool(self._open) + bool(self._start)

    def _task(self, tid: str | None, comm: str | None, body: str) -> LoggedTask:
        family = self._family
        if tid is None:
            return family.sole()
        task = family.tasks.get(int(tid)) or family.find(int(tid), resumes=body[0] == "<")
        if comm and comm != task.said_comm:
            task.said_comm = comm
            task.rename(unescaped(comm))
        return task

    def _record(
        self, tid: str | None, comm: str | None, time: str | None, number: str | None, body: str
    ) -> bool:
        """False, with nothing done, if it is not one of strace's after all."""
        dur_ns = UNKNOWN
        if body[-1] == ">":
            text, _, took = body.rpartition(" <")
            if _DURATION(took):
                body, dur_ns = text, nanoseconds(took[:-1])
        try:
            call = self._known.get(body) or self._new_call(body)
            if call is None:
                return self._other(tid, comm, time, body, dur_ns)
            self._read_time(time)
            task = self._task(tid, comm, body)
            if number and not self._numbered:
                self._learn_abi(task, call.entry.name, int(number))
            if task.abi != self._usual:
                call = parse_call(body, task.abi) or call
            if task.begun:
                self._story.abandon(task)
            self._story.call(task, call, dur_ns, None)
        except (ValueError, struct.error):  # a time or a name that is none
            return False
        return True

    def _new_call(self, body: str) -> LoggedCall | None:
        if body[0] in "<-+[" or body.endswith("...>"):
            return None
        call = parse_call(
            body.replace(_NEVER_ENDED, ") = ?") if body[-1] == "?" else body, self._usual
        )
        if call and len(body) <= _LONGEST_REMEMBERED:
            if len(self._known) >= _REMEMBERED:
                self._known.clear()
            self._known[body] = call
        return call

    def _learn_abi(self, task: LoggedTask, name: str, number: int) -> None:
        self._numbered = True
        task.abi = next((abi for abi in Abi if names(abi).get(number) == name), task.abi)

    def _other(
        self, tid: str | None, comm: str | None, time: str | None, body: str, dur_ns: int
    ) -> bool:
        story = self._story
        if found := _MODE(body):
            self._change_mode(int(found[1]), found[2])
            return True
        if body.startswith("--- stopped by "):
            return True
        resumed, unfinished = _RESUMED(body), _UNFINISHED(body[-40:])
        status, superseded = notices.status_of(body), _SUPERSEDED(body)
        signal = body.startswith("--- ") and body.endswith(" ---")
        if not (resumed or unfinished or superseded or signal or status is not None):
            return False
        if unfinished and not resumed:
            body = body.removesuffix(unfinished[0])
            if not parse_call(body + UNRETURNED, self._usual):
                return False
        self._read_time(time)
        task = self._task(tid, comm, body)
        if resumed:
            return self._resume(task, resumed[1], resumed[2], dur_ns)
        if unfinished:
            return story.begin(task, body)
        if superseded:
            story.superseded(task, int(superseded[1]))
        elif status is not None:
            story.exit(task, status)
        return not signal or story.signal(task, body)

    def _change_mode(self, pid: int, mode: str) -> None:
        if task := self._family.tasks.get(pid) or self._family.tasks.get(0):
            pair = (Abi.X86_64, Abi.I386) if task.abi <= Abi.I386 else (Abi.AARCH64, Abi.ARM)
            task.abi = pair[mode == "32"]

    def _resume(self, task: LoggedTask, name: str, rest: str, dur_ns: int) -> bool:
        if not task.begun or not task.begun.text.startswith(name):
            return False
        if found := _UNFINISHED(rest[-40:]):
            task.begun.text += rest.removesuffix(found[0])
            return True
        rest = rest if rest.startswith(" =>") else rest.lstrip()
        body = task.begun.text + rest.replace(_NEVER_ENDED, ") = ?")
        call = self._known.get(body) or self._new_call(body)
        if call and task.abi != self._usual:
            call = parse_call(body, task.abi)
        if call:
            self._story.call(task, call, dur_ns, self._story.resume(task))
        return call is not None

    def _odd(self, line: str) -> None:
        """One that is not as strace writes it into a file of its own."""
        line, self._start = self._start + _COLOUR.sub("", line), ""
        if message := _MESSAGE(line[-300:]):
            if message[2] == "attached":
                self._family.attached.add(int(message[1]))
            self._start = line.removesuffix(message[0])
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
