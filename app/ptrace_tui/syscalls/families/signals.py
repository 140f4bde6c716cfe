"""Sending, handling and waiting for signals."""
# ruff: noqa: F403, F405

from ptrace_tui.syscalls.families.common import *

Handler = Enum("SIG_", "DFL IGN", signed=False, base=16, bits=None)
ActionFlags = Flags("SA_", but="NOMASK ONESHOT THIRTYTWO")
Action = Struct(
    "rt_sigaction",
    brief="sa_handler sa_flags sa_mask",
    sa_handler=Handler,
    sa_flags=ActionFlags,
    sa_mask=SigSet,
)
OldAction = Struct("old_sigaction", sa_handler=Handler, sa_flags=ActionFlags, sa_mask=OldSigSet)
How = Enum("SIG_", "BLOCK UNBLOCK SETMASK")
Stack = Struct("sigaltstack", ss_flags=Flags("SS_", "ONSTACK DISABLE AUTODISARM"))
IfNew = Switch("ufd", {0xFFFFFFFF: NewFd}, Fd)
SENDS = SIGNAL | PROCESS

SYSCALLS = [
    Syscall("kill", SENDS, pid=Pid, sig=Signal),
    Syscall("tkill", SENDS, pid=Pid, sig=Signal),
    Syscall("tgkill", SENDS, tgid=Pid, pid=Pid, sig=Signal),
    Syscall("rt_sigqueueinfo", SENDS, pid=Pid, sig=Signal, uinfo=In(SigInfo)),
    Syscall("rt_tgsigqueueinfo", SENDS, tgid=Pid, pid=Pid, sig=Signal, uinfo=In(SigInfo)),
    Syscall(
        "pidfd_send_signal",
        SENDS | DESC,
        pidfd=Fd,
        sig=Signal,
        info=In(SigInfo),
        flags=Flags("PIDFD_SIGNAL_"),
    ),
    Syscall("rt_sigaction", SIGNAL, sig=Signal, act=In(Action), oact=Out(Action), sigsetsize=Size),
    Syscall("rt_sigprocmask", SIGNAL, how=How, nset=In(SigSet), oset=Out(SigSet), sigsetsize=Size),
    Syscall("rt_sigpending", SIGNAL, uset=Out(Sized(SigSet, size="sigsetsize")), sigsetsize=Size),
    Syscall("rt_sigsuspend", SIGNAL, unewset=In(SigSet), sigsetsize=Size, waits=Awaited.SIGNAL),
    Syscall(
        "rt_sigtimedwait",
        SIGNAL,
        uthese=In(SigSet),
        uinfo=Out(SigInfo),
        uts=In(Timespec),
        sigsetsize=Size,
        returns=Signal,
        waits=Awaited.SIGNAL,
    ),
    Syscall("rt_sigreturn", SIGNAL, traits=Trait.RESTORES_REGISTERS),
    Syscall("sigaltstack", SIGNAL, uss=In(Stack), uoss=Out(Stack)),
    Syscall("pause", SIGNAL, waits=Awaited.SIGNAL),
    Syscall("restart_syscall", SIGNAL, waits=Awaited.TIME),
    Syscall("signalfd", SIGNAL | DESC, ufd=Fd, user_mask=In(SigSet), sizemask=Size, returns=IfNew),
    Syscall(
        "signalfd4",
        SIGNAL | DESC,
        ufd=Fd,
        user_mask=In(SigSet),
        sizemask=Size,
        flags=Flags("SFD_"),
        returns=IfNew,
    ),
    Syscall("signal", SIGNAL, sig=Signal, handler=Handler, returns=Handler),
    Syscall("sigaction", SIGNAL, sig=Signal, act=In(OldAction), oact=Out(OldAction)),
    Syscall("sigprocmask", SIGNAL, how=How, nset=In(OldSigSet), oset=Out(OldSigSet)),
    Syscall("sigpending", SIGNAL, uset=Out(OldSigSet)),
    Syscall(
        "sigsuspend", SIGNAL, unused1=Unused, unused2=Unused, mask=SignalMask, waits=Awaited.SIGNAL
    ),
    Syscall("sigreturn", SIGNAL, traits=Trait.RESTORES_REGISTERS),
    Syscall("sgetmask", SIGNAL, returns=SignalMask),
    Syscall("ssetmask", SIGNAL, newmask=SignalMask, returns=SignalMask),
]
