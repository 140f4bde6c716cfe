"""Rows as lines of text."""

import time
from collections.abc import Iterable
from functools import lru_cache

from ptrace_tui.decode.rows import decode
from ptrace_tui.escape import printable
from ptrace_tui.format.columns import figures_of
from ptrace_tui.format.kinds import Kind
from ptrace_tui.report.colors import colored
from ptrace_tui.report.dumps import dump_lines
from ptrace_tui.report.loss import loss_sentence
from ptrace_tui.report.remembering import Remembered
from ptrace_tui.report.splits import split_text, waker_name
from ptrace_tui.report.summary import Summary
from ptrace_tui.report.writer import Writer
from ptrace_tui.spans import Span, plain
from ptrace_tui.store.row import Row
from ptrace_tui.store.stacks import has_stacks, stack_for, stack_lines

_RESULT_COLUMN = 64
_NO_TIME, _NO_DURATION = " " * 10, " " * 9
_UNDER_THE_CALL = " " * 28
_WORTH_A_LINE_NS = 1_000_000  # off the CPU
_LOST = int(Kind.LOST)

_comm = lru_cache(4096)(printable)


@lru_cache(16)
def _clock(second: int) -> str:
    return time.strftime("%H:%M:%S", time.localtime(second))


class TextWriter(Writer):
    independent_batches = True

    def prepare(self) -> None:
        self._paint = colored if self.look.color else plain
        self._call = Remembered(self._head_and_tail).get
        self._any_rows = False
        self._just_announced: dict[tuple[int, int], list[str]] = {}

    def _head_and_tail(self, row: Row) -> tuple[str, int, str]:
        """The number is how far the head is from the results' column."""
        if row.raw.kind == _LOST:
            return self._paint([("lost", f"!!! {loss_sentence(*row.raw.args[:2])} !!!")]), 0, ""
        event, full = decode(self.session, row), self.look.full_constants
        spans: list[Span] = event.head(full)
        head, tail = plain(spans), self._paint(event.tail(full))
        gap = _RESULT_COLUMN - len(head) if tail.startswith(" =") else 0
        return colored(spans) if self.look.color else head, gap, tail

    def _time(self, ts_ns: int) -> str:
        if self._clock_ns is None:
            return f"{ts_ns / 1e6:10.3f}" if self._has_times else _NO_TIME
        second, rest = divmod(self._clock_ns + ts_ns, 10**9)
        return f"{_clock(second)}.{rest // 1000:06}"

    def _look_at_header(self) -> None:
        header = self.session.header
        self._has_times = header.has_times
        self._clock_ns = header.clock_ns if self.look.wall_clock else None

    def _line(self, row: Row) -> str:
        head, gap, tail = self._call(row)
        thread, dur = row.thread, row.raw.dur_ns
        who = f"{_comm(thread.comm) or '?'}/{thread.tid} " if thread.tid else ""
        if who and not self.look.comms:
            who = f"{thread.tid} "
        when = self._time(row.ts_ns)
        took = f"{dur / 1e6:6.3f} ms" if dur >= 0 else _NO_DURATION
        if row.raw.flags and row.began_before_attach and dur >= 0:
            took = f">{took.lstrip()}"
        return f"{when} ({took}): {who}{head}{' ' * (gap - len(who))}{tail}"

    def _under(self, remarks: list[str]) -> list[str]:
        return [_UNDER_THE_CALL + self._paint([("comment", remark)]) for remark in remarks]

    def _split(self, row: Row) -> str:
        waker = waker_name(self.session, row.raw.waker, row.raw.woken_by)
        return split_text(figures_of(row.raw)) + (f"; woken by {waker}" if waker else "")

    def _write(self, lines: list[str]) -> None:
        if lines:
            self._any_rows = True
            self.out.write(("\n".join(lines) + "\n").encode())

    def _waiting(self, row: Row) -> list[str]:
        from ptrace_tui.analysis.waits.waiters import waits_on  # slow to import, and seldom needed

        frames = stack_for(self.session, row).lines(self.look.all_frames)
        return list(filter(None, [waits_on(self.session, row).text, *frames]))

    def _unfinished(self, row: Row) -> list[str]:
        """Not again, if it was announced and no row has come since."""
        remarks = self._waiting(row)
        if self._just_announced.get((row.thread.tid, row.ts_ns)) == remarks:
            return []
        return [
            self._line(row) + self._paint([("comment", " [unfinished]")]),
            *self._fired(row),
            *self._under(remarks),
        ]

    def _fired(self, row: Row) -> list[str]:
        mark = self.session.mark_of(row)
        text = [("lost", f"^^^ trigger: {printable(mark.text)}")] if mark else []
        return [_UNDER_THE_CALL + self._paint([span]) for span in text]

    def rows(self, rows: Iterable[Row]) -> None:
        self._look_at_header()
        lines = []
        stacks, marked = has_stacks(self.session), self.session.marked
        dumps = bool(self.look.reads or self.look.writes)
        for row in rows:
            if row.number < 0:
                lines += self._unfinished(row)
                continue
            if self._just_announced:
                self._just_announced.clear()
            lines.append(self._line(row))
            if marked:
                lines += self._fired(row)
            if row.raw.run_ns >= 0 and row.raw.dur_ns - row.raw.run_ns >= _WORTH_A_LINE_NS:
                lines += self._under([self._split(row)])
            if dumps:
                lines += self._under([*dump_lines(row, self.look.reads, self.look.writes)])
            if stacks:
                lines += self._under(stack_lines(self.session, row, self.look.all_frames))
        self._write(lines)

    def still_blocked(self, rows: Iterable[Row]) -> None:
        self._look_at_header()
        lines = []
        for row in rows:
            remarks = self._just_announced[row.thread.tid, row.ts_ns] = self._waiting(row)
            lines += [self._line(row), *self._under(remarks)]
        self._write(lines)

    def summary(self, summary: Summary) -> bool:
        gap = [""] if self._any_rows else []
        self._write(gap + [self._paint([line]) for line in summary.lines()])
        return True
