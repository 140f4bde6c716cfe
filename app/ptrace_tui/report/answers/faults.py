"""Page faults by file and by function."""

from collections.abc import Iterator
from typing import Any

from ptrace_tui.analysis.faults import costliest_stack, fault_sums, filter_for, past_faults
from ptrace_tui.analysis.scope import Scope
from ptrace_tui.escape import unicode
from ptrace_tui.report.answers.answer import Answer
from ptrace_tui.report.frames import own_frame_object
from ptrace_tui.report.table import Entry, TableColumn, show_count, show_duration, table_lines
from ptrace_tui.spans import Spans
from ptrace_tui.store.stacks import all_stacks, has_stacks, source_line

_IN_TEXT = 30
_FIGURES = (
    TableColumn("major", 8, show_count, number=True),
    TableColumn("minor", 9, show_count, number=True),
    TableColumn("time", 8, show_duration, number=True),
)


def _plain(text: str) -> Spans:
    return [("plain", text)]


class FaultsAnswer(Answer):
    EMPTY = "No page fault was recorded. Trace with -F maj, or -F all."
    KEEPERS = (past_faults,)
    TIMED = False
    COLUMNS = (
        TableColumn("by", 8, lambda by: [("muted", by)]),
        *_FIGURES,
        TableColumn("where", show=_plain),
    )

    def entries(self, scope: Scope) -> Iterator[Entry]:
        stacks, sums = all_stacks(scope.session), fault_sums(scope)
        for origin in sorted(sums, key=lambda origin: origin.by == "function"):
            total, by = sums[origin], "function" if origin.by == "function" else "file"
            stack = costliest_stack(total, stacks)
            label = origin.label + source_line(stack.own_frames() if stack else [])
            explain = [[("strong", label)]].copy if stack else list
            cells = by, *total[:3], label
            yield Entry(origin, cells, filter_for(origin, total), explain=explain, stack=stack)

    def objects(self, scope: Scope) -> Iterator[dict[str, Any]]:
        stacks = all_stacks(scope.session)
        for origin, total in fault_sums(scope).items():
            yield {
                "type": "faults",
                "by": origin.by,
                "name": unicode(origin.name) or None,
                "caller": origin.caller or None,
                "frame": own_frame_object(costliest_stack(total, stacks)),
                "major": total.major,
                "minor": total.minor,
                "total_ns": total.total_ns,
                "filter": filter_for(origin, total),
            }

    def remarks(self, scope: Scope) -> Iterator[str]:
        recorded = scope.session.header.options.get("faults")
        if recorded in ("maj", "min"):
            yield f"only {'major' if recorded == 'maj' else 'minor'} faults were recorded (-F)"
        if recorded in ("min", "all") and not has_stacks(scope.session):
            yield "record with -k to see who called the functions that took minor faults"

    def lines(self, scope: Scope, width: int) -> Iterator[Spans]:
        entries = list(self.entries(scope))
        if not entries:
            yield _plain(self.EMPTY)
            return
        for by, title in (("file", "file or memory"), ("function", "function")):
            some = [one._replace(cells=one.cells[1:]) for one in entries if one.cells[0] == by]
            if by == "function":
                yield []
            yield from table_lines((*_FIGURES, TableColumn(title, show=_plain)), some[:_IN_TEXT])
            if len(some) > _IN_TEXT:
                yield [("comment", f"... {len(some) - _IN_TEXT:,} more; --format json has all")]


ANSWER = FaultsAnswer()
