"""The processes that a target had started before the attach. Only later ones are followed."""

import os

from ptrace_tui.collector.feedback import ancestors
from ptrace_tui.collector.orders import Target
from ptrace_tui.system.procfs import children_of, has_exited, status_of


def _descendants(roots: list[int], viewer: int | None) -> set[int]:
    """Without the viewer and what it started: it can be a child of the shell that it traces."""
    found: set[int] = set()
    waiting = list(roots)
    while waiting:
        children = set(children_of(waiting.pop())) - found
        children.discard(viewer)
        found |= children
        waiting += children
    return found


def left_out_note(target: Target) -> str | None:
    """Call it just before tracing is switched on, so that no child that is followed counts."""
    if not target.pids or not target.inherit:
        return None
    unwanted = {*target.pids, *target.excluded, *ancestors(os.getpid())}
    found = _descendants(target.pids, target.viewer) - unwanted
    running = sorted(pid for pid in found if not has_exited(status_of(pid)))
    if not running:
        return None
    option = "-p " + ",".join(map(str, target.pids + running))
    if len(running) == 1:
        return f"1 child process was already running and is not traced; to add it, use {option}"
    return (
        f"{len(running):,} child processes were already running and are not traced; "
        f"to add them, use {option}"
    )
