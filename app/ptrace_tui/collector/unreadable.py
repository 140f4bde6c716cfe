"""Telling the user of a process that the kernel will not let us read."""

from ptrace_tui.protocol import Target
from ptrace_tui.system.procfs import Stat, living_thread, proc_is_ours, thread_stat

WHY = "it is not dumpable, or has other ids or more privileges than we do"
REMEDY = "trace it as root, or with CAP_SYS_PTRACE"


def is_closed(stat: Stat) -> bool:
    """The kernel gives 1 for an address that the reader may not know."""
    return stat.end_code == 1


def closed_targets_note(target: Target) -> str | None:
    """For the BPF engine, which records their calls all the same."""
    tasks = target.pids + target.tids if proc_is_ours() else []
    stats = {task: thread_stat(living_thread(task)) for task in tasks}
    closed = [str(task) for task, stat in stats.items() if stat and is_closed(stat)]
    if not closed:
        return None
    return (
        f"cannot read /proc of process {', '.join(closed)}, since {WHY}: a call that it was "
        f"already blocked in, what it waits for and its stacks are unknown; {REMEDY}"
    )
