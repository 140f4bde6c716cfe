"""Telling the user of the descendants that -p leaves out."""

from ptrace_tui.collector.descendants import Descendants
from ptrace_tui.collector.recorder import Recorder
from ptrace_tui.format.left_out import LeftOut
from ptrace_tui.protocol import Target, joined


def find_left_out(target: Target) -> list[int]:
    """Call it just before tracing is switched on, so that no child that is followed counts."""
    return Descendants(target).living() if target.pids and target.inherit else []


def _note(target: Target, pids: list[int]) -> str:
    option = f"--tree -p {joined(target.pids)}"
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
