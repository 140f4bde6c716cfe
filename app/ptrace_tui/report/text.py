"""Rows as lines of text."""

import time
from collections.abc import Iterable
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ptrace_tui.decode.rows import decode
from ptrace_tui.escape import printable
from ptrace_tui.format.columns import figures_of
from ptrace_tui.format.kinds import Kind
from ptrace_tui.format.records import Thread
from ptrace_tui.report.bulk.calls import call_text
from ptrace_tui.report.bulk.columns import Piece, Varied, joined, padding, varied
from ptrace_tui.report.bulk.groups import CallGroup
from ptrace_tui.report.bulk.writer import BulkWriter
from ptrace_tui.report.colors import colored
from ptrace_tui.report.dumps import dump_lines
from ptrace_tui.report.loss import loss_sentence
from ptrace_tui.report.remembering import Remembered
from ptrace_tui.report.splits import split_text, waker_name
from ptrace_tui.report.summary import Summary
from ptrace_tui.spans import Span, plain
from ptrace_tui.store.row import Row
from ptrace_tui.store.stacks import has_stacks, stack_for, stack_lines

_RESULT_COLUMN = 64
_NO_TIME, _NO_DURATION = " " * 10, " " * 9
_UNDER_THE_CALL = " " * 28
_WORTH_A_LINE_NS = 1_000_000  # off the CPU
_EXACT_AS_FLOAT_NS = 1 << 50
_THOUSANDTHS = [f"{number:03}" for number in range(1000)]
_LOST = int(Kind.LOST)

_comm = lru_cache(4096)(printable)


@lru_cache(16)
def _clock(second: int) -> str:
    return time.strftime("%H:%M:%S", time.localtime(second))


def _ended(lines: list[str]) -> str:
    return "\n".join(lines) + "\n" if lines else ""


def _took(dur_ns: int) -> str:
    return f"{dur_ns / 1e6:6.3f} ms" if dur_ns >= 0 else _NO_DURATION


class TextWriter(BulkWriter):
    shows_files = False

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

    def _who(self, thread: Thread) -> str:
        if not thread.tid:
            return ""
        return f"{_comm(thread.comm) or '?'}/{thread.tid} " if self.look.comms else f"{thread.tid} "

    def _line(self, row: Row) -> str:
        head, gap, tail = self._call(row)
        who, when, took = self._who(row.thread), self._time(row.ts_ns), _took(row.raw.dur_ns)
        if row.raw.flags and row.began_before_attach and row.raw.dur_ns >= 0:
            took = f">{took.lstrip()}"
        return f"{when} ({took}): {who}{head}{' ' * (gap - len(who))}{tail}"

    def _under(self, remarks: list[str]) -> list[str]:
        return [_UNDER_THE_CALL + self._paint([("comment", remark)]) for remark in remarks]

    def _split(self, row: Row) -> str:
        waker = waker_name(self.session, row.raw.waker, row.raw.woken_by)
        return split_text(figures_of(row.raw)) + (f"; woken by {waker}" if waker else "")

    def write_lines(self, lines: list[str]) -> None:
        self._any_rows = self._any_rows or any(lines)
        super().write_lines(lines)

    def _write(self, lines: list[str]) -> None:
        self.write_lines([_ended(lines)])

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

    def row_lines(self, rows: Iterable[Row]) -> list[str]:
        self._look_at_header()
        found = []
        stacks, marked = has_stacks(self.session), self.session.marked
        dumps = bool(self.look.reads or self.look.writes)
        for row in rows:
            if row.number < 0:
                found.append(_ended(self._unfinished(row)))
                continue
            if self._just_announced:
                self._just_announced.clear()
            lines = [self._line(row)]
            if marked:
                lines += self._fired(row)
            if row.raw.run_ns >= 0 and row.raw.dur_ns - row.raw.run_ns >= _WORTH_A_LINE_NS:
                lines += self._under([self._split(row)])
            if dumps:
                lines += self._under([*dump_lines(row, self.look.reads, self.look.writes)])
            if stacks:
                lines += self._under(stack_lines(self.session, row, self.look.all_frames))
            found.append(_ended(lines))
        return found

    def takes_groups(self) -> bool:
        return super().takes_groups() and not (
            self.look.color or self.look.reads or self.look.writes
        )

    def _times(self, ts_ns: NDArray[Any]) -> list[Piece]:
        """As `_time`. Only what differs from row to row is formatted for each."""
        if self._clock_ns is not None or ts_ns.min() < 0 or ts_ns.max() > _EXACT_AS_FLOAT_NS:
            return [list(map(self._time, ts_ns.tolist()))]
        micros, rest = np.divmod(ts_ns + 500, 1000)
        for tie in np.flatnonzero(rest == 0).tolist():  # a float may lie on either side
            micros[tie] = int(self._time(int(ts_ns[tie])).replace(".", ""))
        whole, fraction = np.divmod(micros, 1000)
        return [varied(whole).shown("{:6}.".format), Varied(_THOUSANDTHS, fraction)]

    def group_lines(self, rows: CallGroup) -> list[str]:
        self._look_at_header()
        self._just_announced.clear()
        head, tail = call_text(rows, self.look.full_constants)
        call = [rows.threads.shown(self._who), *head]
        when, took = self._times(rows.batch.ts[rows.places]), varied(rows["dur_ns"]).shown(_took)
        gap = padding(call, _RESULT_COLUMN, len(rows))
        return joined([*when, " (", took, "): ", *call, gap, *tail, "\n"], len(rows))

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
