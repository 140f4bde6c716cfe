"""Waiting for descriptors."""
# ruff: noqa: F403, F405

from ptrace_tui.syscalls.families.common import *

PollEvents = Flags("POLL", "IN PRI OUT ERR HUP NVAL (RD|WR)(NORM|BAND) MSG REMOVE RDHUP")
_ASKED = Struct("pollfd", only="fd events", fd=AwaitedFd, events=PollEvents)
_ANSWERED = Struct("pollfd", fd=AwaitedFd, events=PollEvents, revents=PollEvents)
PollFds = Naming(
    Filled(In(Array(_ASKED, size="nfds")), Out(Array(_ANSWERED, size="nfds"), When.POSITIVE)),
    Shape.DESCRIPTORS,
    When.INPUT,
    "nfds",
    stride=8,
)
Set = InOut(Sized(FdSet, size=Length(Op.BITS, "n")), When.POSITIVE)
FirstSet = Naming(Set, Shape.DESCRIPTOR_SETS, When.ENTRY, "n")
EpollEvent = Struct(
    "epoll_event", events=Flags("EPOLL", r"[A-Z]+"), data=Integer(base=16, keep_zero=True)
)
ReadyEvents = Out(Array(EpollEvent, size=RESULT))
MaskHolder = In(Struct("sigset_argument", sigmask=In(SigSet)))


def _deadline(time: Struct) -> Type:
    """The kernel overwrites it with the time left."""
    return Richer(InOut(time, When.POSITIVE | When.INTERRUPTED), In(time, When.ENTRY))


SYSCALLS = [
    Syscall("poll", DESC, ufds=PollFds, nfds=UInt, timeout_msecs=Index, waits=Awaited.EVENTS),
    Syscall(
        "ppoll",
        DESC,
        ufds=PollFds,
        nfds=UInt,
        tsp=_deadline(Timespec),
        sigmask=In(SigSet),
        sigsetsize=Size,
        waits=Awaited.EVENTS,
    ),
    Syscall(
        "select",
        DESC,
        n=Index,
        inp=FirstSet,
        outp=Set,
        exp=Set,
        tvp=_deadline(Timeval),
        waits=Awaited.EVENTS,
    ),
    Syscall(
        "pselect6",
        DESC,
        n=Index,
        inp=FirstSet,
        outp=Set,
        exp=Set,
        tsp=_deadline(Timespec),
        sig=MaskHolder,
        waits=Awaited.EVENTS,
    ),
    Syscall("epoll_create", DESC, size=Int, returns=NewFd),
    Syscall("epoll_create1", DESC, flags=Flags("EPOLL_", "CLOEXEC"), returns=NewFd),
    Syscall(
        "epoll_ctl",
        DESC,
        epfd=Fd,
        op=Enum("EPOLL_CTL_"),
        fd=Fd,
        event=Switch("op", {"EPOLL_CTL_DEL": Unused}, In(EpollEvent)),
        tentative=True,
    ),
    Syscall(
        "epoll_wait",
        DESC,
        epfd=AwaitedFd,
        events=ReadyEvents,
        maxevents=Int,
        timeout=Index,
        waits=Awaited.EVENTS,
    ),
    Syscall(
        "epoll_pwait",
        DESC,
        epfd=AwaitedFd,
        events=ReadyEvents,
        maxevents=Int,
        timeout=Index,
        sigmask=In(SigSet),
        sigsetsize=Size,
        waits=Awaited.EVENTS,
    ),
    Syscall(
        "epoll_pwait2",
        DESC,
        epfd=AwaitedFd,
        events=ReadyEvents,
        maxevents=Int,
        timeout=In(Timespec64),
        sigmask=In(SigSet),
        sigsetsize=Size,
        waits=Awaited.EVENTS,
    ),
    Syscall("epoll_ctl_old", DESC),
    Syscall("epoll_wait_old", DESC),
]
