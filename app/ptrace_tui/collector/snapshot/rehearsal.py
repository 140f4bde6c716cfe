"""Finding the memory that cannot be read without hanging.

A thread in uninterruptible sleep may hold its process's memory locked, or wait for a page of its
own arguments. Only SIGKILL would end our read of those, so a worker tries it first.
"""

import os
import signal
from collections.abc import Callable, Sequence
from multiprocessing.connection import Connection

from ptrace_tui.collector.blocked.preexisting import abi_of
from ptrace_tui.collector.capture.calls import CapturedCall
from ptrace_tui.collector.capture.names import Names
from ptrace_tui.collector.capture.plans import Plans
from ptrace_tui.collector.snapshot.resting import Unreadable
from ptrace_tui.collector.worker import Worker
from ptrace_tui.protocol import Recording
from ptrace_tui.system import procfs
from ptrace_tui.system.sleeping import is_running, sleeping_call

_PATIENCE_MS = 300


def _not_passed(read: Callable[[int], object], tasks: Sequence[int]) -> set[int]:
    """The first for which `read` hangs, with all that come after it."""
    if not tasks:
        return set()

    def work(collector: Connection) -> None:
        for task in tasks:
            read(task)
            collector.send(task)

    worker, left = Worker("a trial read", work), set(tasks)
    while left and worker.alive and (worker.wait(_PATIENCE_MS) or is_running(worker.pid)):
        left -= set(worker.receive())
    os.kill(worker.pid, signal.SIGKILL)
    return left - set(worker.receive())


def _may_wait_for_memory(tid: int) -> bool:
    stat = procfs.thread_stat(tid)
    return bool(stat and stat.state == "D") or procfs.read(tid, "wchan") == b"handle_userfault"


def find_unreadable(threads: dict[int, int], recording: Recording) -> Unreadable:
    """`threads` has each one's process."""
    stuck = list(filter(_may_wait_for_memory, threads))
    plans = Plans(recording)

    def read_arguments(tid: int) -> None:
        call = sleeping_call(tid)
        if call and (recipe := plans.find(abi_of(tid, call), call.number)[1]):
            CapturedCall(tid, recipe, call.args, Names())

    locked: set[int] = set()
    pids = sorted({threads[tid] for tid in stuck})
    while pids := sorted(_not_passed(lambda pid: procfs.read(pid, "cmdline", 1), pids)):
        locked.add(pids.pop(0))
    others = [tid for tid in stuck if threads[tid] not in locked]
    return Unreadable(locked, _not_passed(read_arguments, others))
