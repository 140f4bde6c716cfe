"""The processes on a time line, and the longest gaps between calls."""

from collections.abc import Iterator
from typing import Any

from ptrace_tui.analysis.scope import Scope
from ptrace_tui.analysis.time.gaps import Gap, find_gaps, past_gaps
from ptrace_tui.analysis.time.lives import Life, Program, find_lives, find_programs, past_lives
from ptrace_tui.analysis.wording import duration_of
from ptrace_tui.escape import printable, task_name, unicode
from ptrace_tui.report.answers.answer import Answer
from ptrace_tui.report.frames import code_members, own_frame_object
from ptrace_tui.report.splits import split_text
from ptrace_tui.report.waterfall import LEGEND, extent, life_bar
from ptrace_tui.spans import Span, Spans
from ptrace_tui.units import counted, format_duration

_GAPS = 10
_WORTH_A_LINE = 0.2  # of a life, spent in queues or on the disk


def _lead(life: Life) -> str:
    return "  " * min(life.depth, 12) + f"{life.process.pid} "


def _times(*times: int) -> str:
    return " ".join(f"{duration_of(ns) if ns else '-':>8}" for ns in times)


def _program_lines(programs: list[Program]) -> Iterator[list[Span]]:
    titles = " ".join(f"{title:>8}" for title in ("own", "total", "working", "waiting"))
    yield [("call", "By program (own time leaves out the waiting while a child ran)")]
    yield [("call", f" {titles} processes  program")]
    for program in programs:
        times = _times(program.own_ns, program.total_ns, program.working_ns, program.waiting_ns)
        yield [("plain", f" {times} {program.processes:>9,}  {printable(program.name)}")]
    yield []


def life_split(life: Life) -> str:
    """Sleep is left out, since a process may have any number of idle threads."""
    return split_text(life.spent._replace(sleep_ns=0)._asdict())


def gap_split(gap: Gap) -> str:
    split = split_text(gap.spent.members(gap.length_ns)) if gap.spent else ""
    return "; ".join(filter(None, [split, f"computed in {gap.hot.text}" if gap.hot else ""]))


class TimeAnswer(Answer):
    KEEPERS = past_lives, past_gaps

    def objects(self, scope: Scope) -> Iterator[dict[str, Any]]:
        lives = find_lives(scope)
        for life in lives:
            process = life.process
            yield {
                "type": "span",
                "pid": process.pid,
                "parent": process.parent[0] if process.parent else None,
                "comm": unicode(process.comm),
                "argv": list(map(unicode, process.images[-1].argv)) if process.images else None,
                "ts_ns": life.start_ns,
                "dur_ns": life.total_ns,
                "working_ns": life.working_ns,
                "waiting_ns": life.waiting_ns,
                "own_ns": life.own_ns,
                "began_before_attach": life.waited_before,
                "filter": life.filter,
                **(life.spent._asdict() if life.spent.known_ns else {}),
            }
        for gap in find_gaps(scope, _GAPS):
            thread = gap.thread
            yield {
                "type": "gap",
                "pid": thread.pid,
                "tid": thread.tid,
                "comm": unicode(thread.comm),
                "ts_ns": gap.start_ns,
                "dur_ns": gap.length_ns,
                "before": gap.before,
                "after": gap.after,
                "filter": gap.filter,
                **code_members(gap.hot.stack if gap.hot else None),
                "before_frame": own_frame_object(gap.ends[0].stack),
                "after_frame": own_frame_object(gap.ends[1].stack),
                **(gap.spent.members(gap.length_ns) if gap.spent else {}),
            }
        if len(lives) > 1:
            for program in find_programs(lives):
                yield {"type": "program", **program._asdict(), "name": unicode(program.name)}

    def lines(self, scope: Scope, width: int) -> Iterator[Spans]:
        lives = find_lives(scope, order=lambda life: -life.total_ns)
        if not lives:
            yield [("plain", "No process made a call.")]
            return
        if len(lives) > 1:
            yield from _program_lines(find_programs(lives))
        cells, (first_ns, last_ns) = max(width // 4, 20), extent(lives)
        legend = LEGEND.ljust(cells)
        yield [
            ("call", f"{'start':>9} {'total':>8} {'working':>8} {'waiting':>8}  {legend}  process")
        ]
        for life in lives:
            times = _times(life.total_ns, life.working_ns, life.waiting_ns)
            yield [
                ("plain", f"{format_duration(life.start_ns):>9} {times}  "),
                *life_bar(life, first_ns, last_ns, cells),
                ("comment", f"  {_lead(life)}"),
                ("plain", life.command[: max(width - cells - 46, 60)]),
            ]
            if life.spent.queue_ns + life.spent.disk_ns >= life.total_ns * _WORTH_A_LINE > 0:
                yield [("comment", f"{'':11}{life_split(life)}")]
        if early := sum(life.waited_before for life in lives):
            waited = counted(early, "process", "processes")
            yield [("comment", f"> at least: {waited} had begun to wait before tracing did")]
        if scope.session.scheduling.since_ns is None:
            yield [("comment", "working takes in queues and the disk; --sched tells them apart")]
        if gaps := find_gaps(scope, _GAPS):
            yield []
            yield [
                ("call", "The longest gaps between calls (computing, faulting or not scheduled)")
            ]
        for gap in gaps:
            who = f"{task_name(gap.thread.comm, gap.thread.tid)} at {gap.start_ns / 1e6:.3f} ms"
            split = f": {gap_split(gap)}" if gap.spent or gap.hot else ""
            yield [("plain", f"{format_duration(gap.length_ns):>9}  {who}{split}")]
            sides = zip(("after ", "before"), (gap.before, gap.after), gap.ends, strict=True)
            for word, call, code in sides:
                yield [("comment", f"{'':11}{word} "), ("plain", call + code.text)]


ANSWER = TimeAnswer()
