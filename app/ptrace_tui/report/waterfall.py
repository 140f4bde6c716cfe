"""Bars on a line of time, and its axis."""

from itertools import count, groupby

import numpy as np

from ptrace_tui.analysis.time.lives import Life
from ptrace_tui.spans import Span

_WORKING, _WAITING = "█", "░"
LEGEND = f"{_WORKING} working {_WAITING} waiting"
_BETWEEN_TICKS = 3  # cells, at least


def extent(lives: list[Life]) -> tuple[int, int]:
    first_ns = min((life.start_ns for life in lives), default=0)
    return first_ns, max((life.end_ns for life in lives), default=0)


def life_bar(life: Life, first_ns: int, last_ns: int, width: int) -> list[Span]:
    """Each cell shows what the process did for most of the part of it that it lived."""
    edges = np.linspace(first_ns, max(last_ns, first_ns + 1), width + 1)
    lived = np.diff(np.clip(edges, life.start_ns, life.end_ns))
    cells = np.where(np.diff(life.work.by(edges)) * 2 >= lived, _WORKING, _WAITING)
    cells[lived <= 0] = " "
    return [
        ("process" if cell == _WORKING else "comment", "".join(run))
        for cell, run in groupby(cells.tolist())
    ]


def span_bar(start_ns: int, length_ns: int, first_ns: int, last_ns: int, width: int) -> list[Span]:
    scale = width / max(last_ns - first_ns, 1)
    before = min(max(int((start_ns - first_ns) * scale), 0), width - 1)
    return [("signal", " " * before + "─" * min(max(round(length_ns * scale), 1), width - before))]


def axis(first_ns: int, last_ns: int, width: int) -> str:
    """Ticks at round times, each in the cell that its time falls in."""
    if last_ns <= first_ns or width < 1:
        return ""
    cell_ns = (last_ns - first_ns) / width

    def digits(step_ns: int) -> int:
        return max(10 - len(str(step_ns)), 0)

    def has_room(step_ns: int) -> bool:
        return step_ns >= cell_ns * (len(f"╵{last_ns / 1e9:.{digits(step_ns)}f}s") + _BETWEEN_TICKS)

    steps = (step * 10**power for power in count() for step in (1, 2, 5))
    step_ns, text = next(filter(has_room, steps)), ""
    for ns in range(-(-first_ns // step_ns) * step_ns, last_ns, step_ns):
        at, label = int((ns - first_ns) / cell_ns), f"╵{ns / 1e9:.{digits(step_ns)}f}s"
        if len(text) <= at <= width - len(label):
            text = text.ljust(at) + label
    return text
