"""What a rule gives."""

import os
import signal
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from ptrace_tui.analysis.scope import Places, Scope
from ptrace_tui.analysis.wording import one_of, rows_between
from ptrace_tui.query.filter import conjoin
from ptrace_tui.store.columns import Mask
from ptrace_tui.store.processes import Process
from ptrace_tui.store.stacks import Stack

REQUESTS = signal.SIGTERM, signal.SIGHUP, signal.SIGINT  # to stop


class Observation(NamedTuple):
    text: str  # printable
    filter: str
    evidence: Places
    stack: Stack | None = None  # whose own frame the text or `where` names
    where: str = ""  # follows the text
    grounds: Places | None = None  # the rows that it rests on, if that is not all its evidence


def codes_of(values: Iterable[object]) -> Places:
    """A small number for each value, so that they can be grouped."""
    codes: dict[object, int] = {}
    return np.array([codes.setdefault(value, len(codes)) for value in values], np.intp)


def has_failed(process: Process) -> bool:
    """Being told to stop is no failure."""
    status = (process.wait_status or 0) & 0xFFFF
    return status & 0x7F not in REQUESTS if os.WIFSIGNALED(status) else status != 0


def ended_badly(scope: Scope, places: Places) -> Mask:
    """Which of these rows are of a process that went on to fail."""
    failed: Mask = np.array(list(map(has_failed, scope.processes)))[scope.process(places)]
    return failed


def rows_filter(scope: Scope, places: Places) -> str:
    """Exactly these rising rows, or if they are too many, their like between the first and last."""
    if len(places) <= 200:
        return one_of("row", map(scope.number, places))
    names = sorted({scope.calls[code].name for code in set(scope.columns.call[places].tolist())})
    threads = [scope.threads[code] for code in set(scope.columns.thread[places].tolist())]
    return conjoin(
        one_of("tid", sorted(thread.tid for thread in threads)),
        one_of("name", (name.encode() for name in names)),
        "" if scope.ok(places).any() else "failed",
        rows_between(scope.number(places[0]), scope.number(places[-1])),
    )
