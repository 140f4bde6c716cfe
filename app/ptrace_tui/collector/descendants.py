"""The processes that a target had started before the attach. Only later ones are followed."""

import os

from ptrace_tui.collector.feedback import ancestors
from ptrace_tui.collector.recorder import Recorder
from ptrace_tui.format.left_out import LeftOut
from ptrace_tui.graphs import reachable
from ptrace_tui.protocol import Target, joined
from ptrace_tui.system.procfs import children_of, has_exited, status_of


def find_left_out(target: Target) -> list[int]:
    """Call it just before tracing is switched on, so that no child that is followed counts."""
    if not target.pids or not target.inherit:
        return []
    unwanted = {*target.pids, *target.excluded, *ancestors(os.getpid())}
    # Without the viewer and what it started: it can be a child of the shell that it traces.
    family = reachable(target.pids, lambda pid: (c for c in children_of(pid) if c != target.viewer))
    found = set(family) - unwanted
    return sorted(pid for pid in found if not has_exited(status_of(pid)))


def _note(target: Target, pids: list[int]) -> str:
    option = f"-p {joined(target.pids + pids)}"
    if len(pids) == 1:
        return f"1 child process was already running and is not traced; to add it, use {option}"
    return (
        f"{len(pids):,} child processes were already running and are not traced; "
        f"to add them, use {option}"
    )


def record_left_out(recorder: Recorder, target: Target, pids: list[int]) -> None:
    if pids:
        recorder.records([LeftOut(pid) for pid in pids])
        recorder.note(_note(target, pids))
