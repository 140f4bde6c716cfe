"""Starting, ending and waiting for processes; their ids and limits."""
# ruff: noqa: F403, F405

from ptrace_tui.syscalls.families.common import *

_PIDFD, _PARENT_SETTID = 0x1000, 0x100000
_CLONE = (
    "VM FS FILES SIGHAND PIDFD PTRACE VFORK PARENT THREAD SYSVSEM SETTLS PARENT_SETTID DETACHED "
    "CHILD_(CLEAR|SET)TID UNTRACED IO NEW(NS|CGROUP|UTS|IPC|USER|PID|NET)"
)
OldCloneFlags = Flags("CLONE_", _CLONE, fields={0xFF: Signal}, bits=None)
CloneFlags = Flags("CLONE_", but=r"ARGS_\w+", bits=64)
UnshareFlags = Flags(
    "CLONE_ UNSHARE_", r"VM FS FILES SIGHAND THREAD SYSVSEM NEW\w+ (?<=UNSHARE_)\w+", bits=None
)
CloneArgs = Struct(
    "clone_args",
    flags=CloneFlags,
    pidfd=MemberSwitch("flags", {_PIDFD: Out(NewFd)}, Unset, _PIDFD),
    child_tid=Address,
    parent_tid=MemberSwitch(
        "flags", {_PARENT_SETTID: Richer(StoredResult, Address)}, Address, _PARENT_SETTID
    ),
    exit_signal=Signal,
    stack=Address,
    tls=Address,
    set_tid=Richer(In(Array(Index, size=held("set_tid_size"))), Address),
)
ParentTid = Switch(
    "clone_flags",
    {_PIDFD: Out(NewFd), _PARENT_SETTID: Out(Index)},
    Unused,
    mask=_PIDFD | _PARENT_SETTID,
)
ChildTid = Switch("clone_flags", {0: Unused}, Address, mask=0x1200000)  # CHILD_SETTID, _CLEARTID
Tls = Switch("clone_flags", {0: Unused}, Address, mask=0x80000)  # CLONE_SETTLS
WaitFlags = Flags("W(?=[A-Z]) __W", "NOHANG UNTRACED CONTINUED NOTHREAD ALL CLONE")
WaitIdFlags = Flags("W(?=[A-Z]) __W", "NOHANG STOPPED EXITED CONTINUED NOWAIT NOTHREAD ALL CLONE")
_NOHANG = 1
ChildUsage = Switch("options", {_NOHANG: Alongside(Out(Rusage), "infop")}, Out(Rusage), _NOHANG)
ChildStatus = Out(WaitStatus, When.POSITIVE)
Resource = Enum("RLIMIT_")
Rlimit = Struct("rlimit", rlim_cur=Limit, rlim_max=Limit)
Rlimit64 = Struct("rlimit64", rlim_cur=Limit, rlim_max=Limit)
Argv, Environment = Strings(), Strings(environment=True)
Persona = Flags(
    "",
    r"UNAME26 ADDR_\w+ FDPIC_FUNCPTRS MMAP_PAGE_ZERO READ_IMPLIES_EXEC SHORT_INODE WHOLE_SECONDS "
    r"STICKY_TIMEOUTS",
    fields={0xFF: Enum("", "PER_LINUX(32)?")},
)
CREATES_TASK, EXECUTES = Trait.CREATES_TASK, Trait.EXECUTES

SYSCALLS = [
    Syscall("fork", PROCESS, returns=FoundPid, traits=CREATES_TASK),
    Syscall("vfork", PROCESS, returns=FoundPid, traits=CREATES_TASK, waits=Awaited.CHILD),
    Syscall(
        "clone",
        PROCESS,
        clone_flags=OldCloneFlags,
        newsp=Address,
        parent_tidptr=ParentTid,
        tls=Tls,
        child_tidptr=ChildTid,
        returns=FoundPid,
        traits=CREATES_TASK,
    ),
    Syscall(
        "clone",
        PROCESS,
        clone_flags=OldCloneFlags,
        newsp=Address,
        parent_tidptr=ParentTid,
        child_tidptr=ChildTid,
        tls=Tls,
        returns=FoundPid,
        traits=CREATES_TASK,
        abis=[Abi.X86_64],
    ),
    Syscall(
        "clone3",
        PROCESS,
        uargs=In(Sized(CloneArgs, size="size")),
        size=Size,
        returns=FoundPid,
        traits=CREATES_TASK,
        tentative=True,
    ),
    Syscall(
        "execve",
        FILE | PROCESS,
        filename=ExecutedPath,
        argv=Argv,
        envp=Environment,
        traits=EXECUTES,
    ),
    Syscall(
        "execveat",
        FILE | DESC | PROCESS,
        fd=DirFd,
        filename=ExecutedPath,
        argv=Argv,
        envp=Environment,
        flags=Flags("AT_", "SYMLINK_NOFOLLOW EMPTY_PATH EXECVE_CHECK"),
        traits=EXECUTES,
    ),
    Syscall("exit", PROCESS, error_code=Index, traits=Trait.NEVER_RETURNS),
    Syscall("exit_group", PROCESS, error_code=Index, traits=Trait.NEVER_RETURNS),
    Syscall(
        "wait4",
        PROCESS,
        upid=Pid,
        stat_addr=ChildStatus,
        options=WaitFlags,
        ru=Out(Rusage, When.POSITIVE),
        returns=FoundPid,
        waits=Awaited.CHILD,
    ),
    Syscall(
        "waitpid",
        PROCESS,
        pid=Pid,
        stat_addr=ChildStatus,
        options=WaitFlags,
        returns=FoundPid,
        waits=Awaited.CHILD,
    ),
    Syscall(
        "waitid",
        PROCESS,
        which=Enum("P_", "ALL PID PGID PIDFD"),
        upid=Switch("which", {"P_PIDFD": AwaitedFd, "P_ALL": Unused}, Pid),
        infop=Out(SigInfo),
        options=WaitIdFlags,
        ru=ChildUsage,
        waits=Awaited.CHILD,
    ),
    Syscall(
        "pidfd_open",
        DESC | PROCESS,
        pid=Pid,
        flags=Flags("PIDFD_", "NONBLOCK THREAD"),
        returns=NewFd,
        tentative=True,
    ),
    Syscall("pidfd_getfd", DESC, pidfd=Fd, fd=Index, flags=Reserved, returns=NewFd),
    Syscall("unshare", TASK, unshare_flags=UnshareFlags),
    Syscall("setns", DESC | TASK, fd=Fd, flags=NamespaceFlags),
    Syscall(
        "listns",
        SYSTEM,
        req=In(Struct("ns_id_req", ns_type=NamespaceFlags)),
        ns_ids=Out(Array(U64, size=RESULT)),
        nr_ns_ids=Size,
        flags=Reserved,
    ),
    Syscall("getpid", TASK, returns=FoundPid),
    Syscall("getppid", TASK, returns=FoundPid),
    Syscall("gettid", TASK, returns=FoundPid),
    Syscall("getpgrp", TASK, returns=FoundPid),
    Syscall("getpgid", TASK, pid=Pid, returns=FoundPid),
    Syscall("setpgid", TASK, pid=Pid, pgid=Pid, tentative=True),
    Syscall("getsid", TASK, pid=Pid, returns=FoundPid),
    Syscall("setsid", TASK, tentative=True, returns=FoundPid),
    Syscall("set_tid_address", TASK, tidptr=Address, returns=FoundPid),
    Syscall("getrlimit", TASK, resource=Resource, rlim=Out(Rlimit)),
    Syscall("setrlimit", TASK, resource=Resource, rlim=In(Rlimit)),
    Syscall(
        "prlimit64",
        TASK,
        pid=PidOrSelf,
        resource=Resource,
        new_rlim=In(Rlimit64),
        old_rlim=Out(Rlimit64),
    ),
    Syscall("getrusage", TASK, who=Enum("RUSAGE_"), ru=Out(Rusage)),
    Syscall("times", TASK, tbuf=Out(Struct("tms"))),
    Syscall(
        "personality",
        TASK,
        personality=Switch("personality", {0xFFFFFFFF: Hex32}, Persona),
        returns=Persona,
        tentative=True,
    ),
    Syscall(
        "kcmp", TASK, pid1=Pid, pid2=Pid, type=Enum("KCMP_", but="TYPES"), idx1=Size, idx2=Size
    ),
]
