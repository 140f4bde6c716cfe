"""The files of `strace -ff -o PREFIX`, one for each task, merged into one log."""

import heapq
import itertools
import os
import re
import resource
from collections.abc import Iterator

from ptrace_tui.logs.calls import FORKS
from ptrace_tui.logs.clock import is_step, nanoseconds, same_day
from ptrace_tui.logs.conversion import Conversion
from ptrace_tui.logs.prefixes import LINE
from ptrace_tui.logs.text import LineSplitter
from ptrace_tui.system.limits import raise_limit

_BLOCK, _LINES_AT_ONCE = 1 << 14, 4096
_RETURNED = re.compile(r"\) += (\d{1,7})\b[^=]*$").search
_TOOK = re.compile(r" <(\d{1,9}\.\d{1,9})>$").search
_FORKS = tuple(f"{name}(" for name in FORKS)
_AT_THEIR_START = (*_FORKS, "close(")  # where these take effect


def files_of(prefix: str) -> dict[int, str]:
    """By the id of each one's task."""
    directory, start = os.path.split(prefix.removesuffix("."))
    try:
        found = [
            re.fullmatch(rf"{re.escape(start)}\.([1-9]\d{{0,6}})", name)
            for name in os.listdir(directory or ".")
        ]
    except OSError:
        return {}
    paths = {int(match[1]): os.path.join(directory, match[0]) for match in found if match}
    return {tid: path for tid, path in sorted(paths.items()) if os.path.isfile(path)}


class _Merge:
    """Lines go by the time at which their calls ended. Without times, a child's come right after
    its fork, and of two with one time the child's comes first."""

    def __init__(self, files: dict[int, str], conversion: Conversion) -> None:
        self._files, self._conversion = files, conversion
        self._near_ns: int | None = None
        self._running: list[tuple[int, int, int, str, Iterator[str]]] = []
        self._turns = 0
        firsts = {tid: self._first_line(tid) for tid in files}
        keys = {tid: (self._time(line) or 0, "execve(" not in line) for tid, line in firsts.items()}
        self.has_times = self._near_ns is not None
        self._waiting = {tid: keys[tid][0] for tid in sorted(keys, key=keys.__getitem__)}
        if not self.has_times:  # only the forks tell who began
            children = {
                self._child(line) for tid in files for line in self._lines(tid, counts=False)
            }
            self._waiting = dict.fromkeys(sorted(self._waiting, key=children.__contains__), 0)
        self._order = list(self._waiting)[::-1]

    def _lines(self, tid: int, *, counts: bool = True) -> Iterator[str]:
        text = LineSplitter()
        with open(self._files[tid], "rb", buffering=0) as file:
            while data := file.read(_BLOCK):
                yield from text.feed(data)
        self._conversion.too_long += text.too_long * counts
        if text.last:
            yield f"{text.last}\n"

    def _first_line(self, tid: int) -> str:
        return next(filter(LINE, self._lines(tid, counts=False)), "")

    def _time(self, line: str, *, of_its_end: bool = False) -> int | None:
        found = LINE(line.removesuffix("\n"))
        if not found or not found[3] or is_step(found[3]):
            return None
        ns = nanoseconds(found[3])
        if ":" in found[3] and self._near_ns is not None:
            ns = same_day(ns, self._near_ns)
        self._near_ns = ns
        took = of_its_end and not found[5].startswith(_AT_THEIR_START) and _TOOK(line[-24:])
        return ns + (nanoseconds(took[1]) if took else 0)

    def _child(self, line: str) -> int:
        if ("fork(" in line or "clone" in line) and (found := LINE(line)):
            returned = found[5].startswith(_FORKS) and _RETURNED(line[-64:])
            return int(returned[1]) if returned else 0
        return 0

    def _advance(self, tid: int, turn: int, lines: Iterator[str], since_ns: int) -> None:
        if (line := next(lines, None)) is not None:
            ns = self._time(line, of_its_end=True) if self.has_times else None
            heapq.heappush(self._running, (max(ns or 0, since_ns), turn, tid, line, lines))

    def _start(self, tid: int) -> None:
        if self._waiting.pop(tid, None) is not None:
            self._turns -= 1
            self._advance(tid, self._turns, self._lines(tid), 0)

    def _start_those_due(self) -> None:
        """Those whose fork is not in the log."""
        while self._order:
            began_ns = self._waiting.get(self._order[-1])
            if began_ns is not None and self._running and began_ns >= self._running[0][0]:
                return
            self._start(self._order.pop())

    def __iter__(self) -> Iterator[str]:
        self._start_those_due()
        while self._running:
            ns, turn, tid, line, lines = heapq.heappop(self._running)
            if line.startswith(" "):
                yield line if line[1:2] in ">|*=" else f"{tid} {line}"
            else:
                yield line and f"{tid} {line}"
            self._advance(tid, turn, lines, ns)
            self._start(self._child(line))
            self._start_those_due()


def convert_separate(files: dict[int, str], conversion: Conversion) -> None:
    raise_limit(resource.RLIMIT_NOFILE)  # a file is open for each task that is alive
    merge, reader = _Merge(files, conversion), conversion.reader
    conversion.story.family.shares_tables = merge.has_times
    if not merge.has_times and len(files) > 1:
        conversion.notes.append(
            "the files have no times, so the order of two tasks' calls is unknown"
        )
    batch: list[str] = []
    for line in itertools.takewhile(lambda _: not conversion.stopped, merge):
        if line.endswith("\n"):  # a file's last, which had no end
            reader.read(batch)
            reader.skipped += not reader.read_last(line[:-1], final=True)
            batch = []
            continue
        if len(batch) >= _LINES_AT_ONCE and not line.startswith(" > ") and not line.endswith("+++"):
            reader.read(batch)
            conversion.flush()
            batch = []
        batch.append(line)
    reader.read(batch)
    conversion.finish()
