"""Rows as the lines of strace, in the order of their times."""

import time
from collections import defaultdict
from collections.abc import Iterable
from functools import partial
from operator import itemgetter

from ptrace_tui.format.kinds import Kind
from ptrace_tui.report.dumps import dump_lines
from ptrace_tui.report.remembering import Remembered
from ptrace_tui.report.strace.calls import CallText, call_text
from ptrace_tui.report.strace.notices import exit_text, frame_lines, signal_text
from ptrace_tui.report.strace.strings import escaped
from ptrace_tui.report.strace.summary import summary_lines
from ptrace_tui.report.strace_style import StraceStyle
from ptrace_tui.report.summary import Summary
from ptrace_tui.report.writer import Writer
from ptrace_tui.store.row import Row
from ptrace_tui.store.stacks import has_stacks, stack_for
from ptrace_tui.syscalls.plan import COPY_MAX
from ptrace_tui.units import counted

_SHOWN = Kind.SYSCALL, Kind.SIGNAL, Kind.FORK, Kind.EXIT


def _seconds(ns: int, digits: int, width: int = 0) -> str:
    whole, fraction = divmod(ns, 10**9)
    return f"{whole:{width}}" + f".{fraction:09}"[: digits + 1] * bool(digits)


class StraceWriter(Writer):
    """A call that another task's line falls within is split in two, as far as the two come here
    together or the call has been announced as blocked."""

    def prepare(self) -> None:
        self._style = style = self.look.strace or StraceStyle()
        self._text = Remembered(partial(call_text, self.session, style=style)).get
        self._texts: dict[int, list[str]] = defaultdict(list)  # by file, if each task has its own
        self._open: dict[int, tuple[int, int]] = {}  # by file: whose line has not ended; its length
        self._begun: dict[int, int] = {}  # the number of each task's call whose start is written
        self._numbers: dict[int, int] = {}  # of each task's last call
        self._alive: set[int] = set()
        self._last_ns: int | None = None
        self._cut_strings, self._left_out = False, 0

    def _is_traced(self, tid: int) -> bool:
        return self._style.follows or tid in self.session.header.pids

    def _file(self, row: Row) -> int:
        return row.thread.tid if self.look.write_apart else 0

    def _is_open(self, row: Row) -> bool:
        line = self._open.get(self._file(row))
        return line is not None and line[0] == row.thread.tid

    def _who(self, row: Row) -> str:
        style, thread = self._style, row.thread
        if not thread.tid:  # a log may not say
            return ""
        comm = f"<{escaped(thread.comm, 'none', in_angles=True)}>" if style.comms else ""
        if style.pids == "always":
            return f"{thread.tid}{comm} " if comm else f"{thread.tid:<5} "
        several = style.pids == "several" and (len(self._alive) > 1 or style.always_pid)
        return f"[pid {thread.tid:5}{comm}] " if several else ""

    def _when(self, ns: int) -> str:
        style, text = self._style, ""
        if style.clock_digits is not None:
            wall_ns = (self.session.header.clock_ns or 0) + ns
            text = _seconds(wall_ns, style.clock_digits) + " "
            if not style.unix_time:
                clock = time.strftime("%H:%M:%S", time.localtime(wall_ns // 10**9))
                text = clock + text.lstrip("0123456789")
        if style.step_digits is not None:
            last_ns = ns if self._last_ns is None else self._last_ns
            step, self._last_ns = (
                _seconds(max(ns - last_ns, 0), style.step_digits, 6),
                max(ns, last_ns),
            )
            text += f"(+{step}) " if text else f"{step} "
        return text

    def _start_line(self, row: Row, ns: int, text: str) -> None:
        file = self._file(row)
        if self._open.pop(file, None):
            self._texts[file].append(" <unfinished ...>\n")
        if row.call.kind is Kind.SYSCALL:
            self._numbers[row.thread.tid] = row.call.number
        numbered = f"[{self._numbers.get(row.thread.tid, -1):4}] " if self._style.numbers else ""
        text = f"{self._who(row)}{self._when(ns)}{numbered}{text}"
        self._texts[file].append(text)
        self._open[file] = row.thread.tid, len(text)

    def _end_line(self, row: Row, text: str) -> None:
        file = self._file(row)
        del self._open[file]
        lines = [text, *dump_lines(row, self.look.reads, self.look.writes)]
        if row.raw.tag and has_stacks(self.session) and not row.unfinished:
            lines += frame_lines(stack_for(self.session, row))
        self._texts[file].append("\n".join(lines) + "\n")

    def _begin(self, row: Row) -> None:
        if self._begun.get(row.thread.tid) != row.call.number:
            self._begun[row.thread.tid] = row.call.number
            self._start_line(row, row.ts_ns, self._text(row).start)

    def _end(self, row: Row) -> None:
        tid, file, style = row.thread.tid, self._file(row), self._style
        self._begin(row)
        del self._begun[tid]
        if not self._is_open(row):
            self._start_line(row, row.raw.end_ns, f"<... {row.call.name} resumed>")
        text: CallText = self._text(row)
        closing = f"{text.rest} ".ljust(style.column - self._open[file][1])
        timed = style.duration_digits is not None and row.raw.dur_ns >= 0 and text.result != "?"
        took = f" <{_seconds(row.raw.dur_ns, style.duration_digits or 0)}>" if timed else ""
        self._cut_strings |= style.string_limit > COPY_MAX and '"...' in text.start + text.rest
        self._end_line(row, f"{closing}= {text.result}{took}")

    def _notice(self, row: Row) -> None:
        kind, tid, style = row.call.kind, row.thread.tid, self._style
        if kind is Kind.FORK and style.follows:
            self._alive.add(row.raw.args[1])
            if "attach" not in style.quiet and self.look.tell:
                self._flush()
                self.look.tell(f"Process {row.raw.args[1]} attached")
        elif kind is Kind.SIGNAL or (kind is Kind.EXIT and "exit" not in style.quiet):
            is_signal = kind is Kind.SIGNAL
            self._start_line(row, row.ts_ns, "")
            self._end_line(
                row, signal_text(row, style) if is_signal else exit_text(row.raw.args[0])
            )
        if kind is Kind.EXIT:
            self._alive.discard(tid)
            self._begun.pop(tid, None)
            self._numbers.pop(tid, None)

    def _flush(self) -> None:
        for file, texts in self._texts.items():
            data = "".join(texts).encode()
            if self.look.write_apart:
                self.look.write_apart(file, data)
            else:
                self.out.write(data)
        self._texts.clear()

    def _shown(self, rows: Iterable[Row]) -> list[Row]:
        chosen = []
        for row in rows:
            if row.call.kind in _SHOWN and self._is_traced(row.thread.tid):
                chosen.append(row)
            self._left_out += row.call.kind not in (*_SHOWN, Kind.EXEC, Kind.LOST)
        if self._last_ns is None and not self._alive:
            self._alive |= set(self.session.header.pids)
        return chosen

    def rows(self, rows: Iterable[Row]) -> None:
        steps = []
        for row in self._shown(rows):
            if row.call.kind is not Kind.SYSCALL:
                steps.append((row.ts_ns, self._notice, row))
            elif row.unfinished:
                steps.append((row.ts_ns, self._leave, row))
            else:
                steps += [(row.ts_ns, self._begin, row)] * (not self._style.whole_lines)
                steps.append((row.raw.end_ns, self._end, row))
        for _, step, row in sorted(steps, key=itemgetter(0)):
            self._alive.add(row.thread.tid)
            step(row)
        self._flush()

    def _leave(self, row: Row) -> None:
        """A call that tracing has ended in."""
        self._begin(row)
        if self._is_open(row):
            del self._open[file := self._file(row)]
            self._texts[file].append(" <detached ...>\n")

    def still_blocked(self, rows: Iterable[Row]) -> None:
        for row in self._shown(rows) if not self._style.whole_lines else ():
            self._alive.add(row.thread.tid)
            self._begin(row)
        self._flush()

    def _close_lines(self) -> None:
        for file in self._open:
            self._texts[file].append(" <unfinished ...>\n")
        self._open.clear()
        self._flush()

    def summary(self, summary: Summary) -> bool:
        self._close_lines()
        calls = (stats for stats in summary.tally.rows() if stats.kind is Kind.SYSCALL)
        traced = (s for s in calls if not s.thread or self._is_traced(s.thread.tid))
        self.out.write("".join(f"{line}\n" for line in summary_lines(traced, self._style)).encode())
        return True

    def finish(self) -> None:
        self._close_lines()

    def remark(self) -> str:
        if self._left_out:
            return f"left out {counted(self._left_out, 'row')} that strace has no line for"
        return f"-s: only the first {COPY_MAX} bytes of a buffer are recorded" * self._cut_strings
