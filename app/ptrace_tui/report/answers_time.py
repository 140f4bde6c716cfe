"""The waterfall of processes and the gaps between calls, as text and as JSON."""

from collections.abc import Iterator
from itertools import groupby
from typing import Any

import numpy as np

from ptrace_tui.analysis.scope import Scope
from ptrace_tui.analysis.time.gaps import Gap, find_gaps
from ptrace_tui.analysis.time.lives import Life, Program, find_lives, find_programs
from ptrace_tui.analysis.wording import counted, duration_of
from ptrace_tui.decode.values import Span
from ptrace_tui.escape import printable, unicode
from ptrace_tui.units import format_duration

_GAPS = 10
WORKING, WAITING = "█", "░"


def time_bar(life: Life, first_ns: int, last_ns: int, width: int) -> list[Span]:
    """Each cell shows what the process did for most of the part of it that it lived."""
    edges = np.linspace(first_ns, max(last_ns, first_ns + 1), width + 1)
    lived = np.diff(np.clip(edges, life.start_ns, life.end_ns))
    cells = np.where(np.diff(life.work.by(edges)) * 2 >= lived, WORKING, WAITING)
    cells[lived <= 0] = " "
    return [
        ("process" if cell == WORKING else "comment", "".join(run))
        for cell, run in groupby(cells.tolist())
    ]


def gap_bar(gap: Gap, first_ns: int, last_ns: int, width: int) -> list[Span]:
    scale = width / max(last_ns - first_ns, 1)
    before = min(max(int((gap.start_ns - first_ns) * scale), 0), width - 1)
    return [
        ("signal", " " * before + "─" * min(max(round(gap.length_ns * scale), 1), width - before))
    ]


def extent(lives: list[Life]) -> tuple[int, int]:
    first_ns = min((life.start_ns for life in lives), default=0)
    return first_ns, max((life.end_ns for life in lives), default=0)


def time_objects(scope: Scope) -> Iterator[dict[str, Any]]:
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
        }
    if len(lives) > 1:
        for program in find_programs(lives):
            yield {"type": "program", **program._asdict(), "name": unicode(program.name)}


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


def time_lines(scope: Scope, width: int) -> Iterator[list[Span]]:
    lives = find_lives(scope, order=lambda life: -life.total_ns)
    if not lives:
        yield [("plain", "No process made a call.")]
        return
    if len(lives) > 1:
        yield from _program_lines(find_programs(lives))
    cells, (first_ns, last_ns) = max(width // 4, 20), extent(lives)
    legend = f"{WORKING} working {WAITING} waiting".ljust(cells)
    yield [("call", f"{'start':>9} {'total':>8} {'working':>8} {'waiting':>8}  {legend}  process")]
    for life in lives:
        times = _times(life.total_ns, life.working_ns, life.waiting_ns)
        yield [
            ("plain", f"{format_duration(life.start_ns):>9} {times}  "),
            *time_bar(life, first_ns, last_ns, cells),
            ("comment", f"  {'  ' * min(life.depth, 12)}{life.process.pid} "),
            ("plain", life.command[: max(width - cells - 46, 60)]),
        ]
    if early := sum(life.waited_before for life in lives):
        waited = counted(early, "process", "processes")
        yield [("comment", f"> at least: {waited} had begun to wait before tracing did")]
    if gaps := find_gaps(scope, _GAPS):
        yield []
        yield [("call", "The longest gaps between calls (computing, faulting or not scheduled)")]
    for gap in gaps:
        who = f"{printable(gap.thread.comm)}/{gap.thread.tid} at {gap.start_ns / 1e6:.3f} ms"
        yield [("plain", f"{format_duration(gap.length_ns):>9}  {who}")]
        for word, call in (("after ", gap.before), ("before", gap.after)):
            yield [("comment", f"{'':11}{word} "), ("plain", call)]
