"""Tests on how calls wait: those that are still blocked, and those that only wait for work."""

import re

import numpy as np

from ptrace_tui.format.events import Events
from ptrace_tui.query.files import OnFiles
from ptrace_tui.query.nodes import All, AnyOf, Node, Not, OnEntries, Tested
from ptrace_tui.query.sketch import Sketch, Verdict
from ptrace_tui.query.stored import OnStored
from ptrace_tui.store.calls import Call
from ptrace_tui.store.columns import Mask
from ptrace_tui.syscalls.roles import roles
from ptrace_tui.syscalls.syscall import Awaited

_WORK = (
    *(Awaited.EVENTS, Awaited.COMPLETIONS, Awaited.CLIENT),
    *(Awaited.TIME, Awaited.SIGNAL, Awaited.CHILD),
)
_QUEUES = "msgrcv", "mq_timedreceive", "mq_timedreceive_time64"
_BELLS = re.compile(rb"anon_inode:\[?(eventfd|timerfd|signalfd|fanotify|inotify)|/dev/(tty|pts/)")
_FUTEXES = "futex", "futex_time64"
_COMMAND, _WAIT, _LOCKS_WITH_PRIORITY = 0x7F, 0, (6, 13)
_CONTENDED = 2  # what a mutex of glibc holds while somebody waits for it


class StillBlocked(Node):
    def _judge(self, sketch: Sketch) -> Verdict:
        return sketch.verdict(may=False)

    def mask(self, scope: Tested, wanted: Mask) -> Mask:
        return np.full(len(wanted), bool(scope.blocked))


def _awaiting(*awaited: Awaited) -> Node:
    def test(call: Call) -> bool:
        return bool(call.syscall and roles(call.syscall, call.abi).waits in awaited)

    return OnEntries("call", lambda calls: list(map(test, calls)))


def _named(*names: str) -> Node:
    return OnEntries("call", lambda calls: [bool(c.syscall) and c.name in names for c in calls])


def _takes_a_mutex(events: Events, _: Mask) -> Mask:
    command = events["arg1"] & _COMMAND
    plain = (command == _WAIT) & (events["arg2"].astype(np.uint32) == _CONTENDED)
    found: Mask = plain | np.isin(command, _LOCKS_WITH_PRIORITY)
    return found


class Idle(AnyOf):
    """A read of a socket or a pipe is not: the same call waits for a reply that is late."""

    def __init__(self) -> None:
        bells = OnFiles(lambda names: [bool(_BELLS.match(name)) for name in names])
        mutex = All([_named(*_FUTEXES), OnStored(_takes_a_mutex)])
        super().__init__(
            [
                _awaiting(*_WORK),
                _named(*_QUEUES),
                All([_awaiting(Awaited.DATA), bells]),
                All([_awaiting(Awaited.FUTEX), Not(mutex)]),
            ]
        )
