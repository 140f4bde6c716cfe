"""The calls whose first argument says what they do to a task: prctl, ptrace and the like."""
# ruff: noqa: F403, F405

from ptrace_tui.syscalls.families.common import *

Capability = Enum("CAP_", but="LAST_CAP")
Option = Enum(
    "PR_",
    r"[GS]ET_(?!MM_|PTRACER_)\w+ CAPBSET_\w+ CAP_AMBIENT MCE_KILL(_GET)? TASK_PERF_EVENTS_\w+ "
    r"SCHED_CORE S[VM]E_[GS]ET_VL PAC_\w+_KEYS LOCK_SHADOW_STACK_STATUS FUTEX_HASH",
    but="SET_VMA_ANON_NAME",
)
_NO_ARGUMENT = (
    "PR_GET_DUMPABLE PR_GET_KEEPCAPS PR_GET_SECCOMP PR_GET_SECUREBITS PR_GET_TIMERSLACK "
    "PR_GET_TIMING"
)
_ONE_ARGUMENT: dict[str, Type] = {
    _NO_ARGUMENT: Unused,
    "PR_SET_NAME": String(most=15),
    "PR_GET_NAME": Out(Sized(Characters, size=16)),
    "PR_SET_PDEATHSIG": long(Signal),
    "PR_GET_PDEATHSIG": Out(Signal),
    "PR_CAPBSET_READ PR_CAPBSET_DROP": long(Capability),
    "PR_SET_SECUREBITS": Flags("SECBIT_", bits=None),
    "PR_SET_DUMPABLE PR_SET_KEEPCAPS PR_SET_CHILD_SUBREAPER PR_SET_TIMERSLACK "
    "PR_SET_PTRACER": Offset,
    "PR_GET_CHILD_SUBREAPER": Out(Index),
}
_IGNORED = {" ".join(_ONE_ARGUMENT): Unused}
Second = Switch(
    "option",
    _ONE_ARGUMENT
    | {
        "PR_SET_NO_NEW_PRIVS PR_SET_THP_DISABLE": Offset,
        "PR_SET_SECCOMP": Enum("SECCOMP_MODE_", bits=None),
        "PR_CAP_AMBIENT": Enum("PR_CAP_AMBIENT_", r"\w+", bits=None),
        "PR_SET_MM": Enum("PR_SET_MM_", bits=None),
        "PR_SET_VMA": Enum("PR_SET_VMA_", bits=None),
        "PR_GET_SPECULATION_CTRL PR_SET_SPECULATION_CTRL": Enum(
            "PR_SPEC_", "STORE_BYPASS INDIRECT_BRANCH L1D_FLUSH", bits=None
        ),
    },
    Hex,
)
Ambient = Switch("arg2", {"PR_CAP_AMBIENT_CLEAR_ALL": Hex}, long(Capability))
Third = Switch(
    "option",
    _IGNORED | {"PR_CAP_AMBIENT": Ambient, "PR_SET_SECCOMP": In(Struct("sock_fprog"))},
    Hex,
)
Fourth = Switch("option", _IGNORED | {"PR_SET_SECCOMP": Unused, "PR_SET_VMA": Size}, Hex)
Fifth = Switch("option", _IGNORED | {"PR_SET_SECCOMP": Unused, "PR_SET_VMA": Text}, Hex)
ArchArgument = Switch(
    "option",
    {"ARCH_GET_FS ARCH_GET_GS": Out(Address), "ARCH_GET_XCOMP_SUPP ARCH_GET_XCOMP_PERM": Out(Hex)},
    Address,
)
Request = Enum("PTRACE_", but=r"(O|EVENT|EVENTMSG|SYSCALL_INFO|PEEKSIGINFO)_\w+", bits=None)
PtraceData = Switch(
    "request",
    {
        "PTRACE_CONT PTRACE_SYSCALL PTRACE_SINGLESTEP PTRACE_DETACH": long(Signal),
        "PTRACE_SETOPTIONS PTRACE_SEIZE": Flags("PTRACE_O_", bits=None),
        "PTRACE_PEEKTEXT PTRACE_PEEKDATA PTRACE_PEEKUSR PTRACE_GETEVENTMSG": Out(Hex),
        "PTRACE_GETSIGINFO": Out(SigInfo),
        "PTRACE_SETSIGINFO": In(SigInfo),
        "PTRACE_GETREGSET PTRACE_SETREGSET": InOut(Ranges),
    },
    Hex,
    mask=2**64 - 1,
)
Segment = Struct("user_desc", base_addr=Hex32, limit=Hex32)

SYSCALLS = [
    Syscall(
        "prctl",
        TASK | CREDS,
        option=Option,
        arg2=Second,
        arg3=Third,
        arg4=Fourth,
        arg5=Fifth,
        tentative=True,
    ),
    Syscall(
        "arch_prctl",
        TASK,
        option=Enum(
            "ARCH_", r"([GS]ET|REQ|MAP|ENABLE|FORCE)_\w+ SHSTK_(ENABLE|DISABLE|LOCK|UNLOCK|STATUS)"
        ),
        arg2=ArchArgument,
        tentative=True,
    ),
    Syscall("ptrace", TASK, request=Request, pid=long(Pid), addr=Address, data=PtraceData),
    Syscall("set_thread_area", TASK, u_info=InOut(Segment)),
    Syscall("get_thread_area", TASK, u_info=Out(Segment)),
    Syscall(
        "modify_ldt",
        TASK,
        func=Index,
        ptr=Switch("func", {1: In(Segment), 0x11: In(Segment)}, Opaque),
        bytecount=Size,
    ),
    Syscall(
        "rseq",
        TASK,
        rseq=Address,
        rseq_len=UInt,
        flags=Flags("RSEQ_FLAG_"),
        sig=Hex32,
        tentative=True,
    ),
    Syscall("uprobe", TASK, traits=Trait.RESTORES_REGISTERS),
    Syscall("uretprobe", TASK, traits=Trait.RESTORES_REGISTERS),
]
