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
Dumpable = Enum("SUID_DUMP_")
_SECURE_BITS = Flags("SECBIT_", bits=None)
_SECCOMP_MODE = Enum("SECCOMP_MODE_", bits=None)
_SPECULATION = Flags("PR_SPEC_", "NOT_AFFECTED PRCTL ENABLE (FORCE_)?DISABLE(_NOEXEC)?", bits=None)
_TIMING = Enum("PR_TIMING_")
_COUNTER = Enum("PR_TSC_")
_KILL_POLICY = Enum("PR_MCE_KILL_", "LATE EARLY DEFAULT", bits=None)
_WRITE_OR_EXECUTE = Flags("PR_MDWE_", bits=None)
CallProgram = InWithFilter(Struct("sock_fprog", filter=Richer(CallFilter, Address)))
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
    "PR_SET_SECUREBITS": _SECURE_BITS,
    "PR_SET_DUMPABLE": Richer(long(Dumpable), Offset),
    "PR_SET_PTRACER": Richer(Enum("PR_SET_PTRACER_", bits=None), Offset),
    "PR_SET_KEEPCAPS PR_SET_CHILD_SUBREAPER PR_SET_TIMERSLACK": Offset,
    "PR_GET_CHILD_SUBREAPER": Out(Index),
}
_IGNORED = {" ".join(_ONE_ARGUMENT): Unused}
Second = Switch(
    "option",
    _ONE_ARGUMENT
    | {
        "PR_SET_NO_NEW_PRIVS PR_SET_THP_DISABLE": Offset,
        "PR_SET_SECCOMP": _SECCOMP_MODE,
        "PR_CAP_AMBIENT": Enum("PR_CAP_AMBIENT_", r"\w+", bits=None),
        "PR_SET_MM": Enum("PR_SET_MM_", bits=None),
        "PR_SET_VMA": Enum("PR_SET_VMA_", bits=None),
        "PR_GET_SPECULATION_CTRL PR_SET_SPECULATION_CTRL": Enum(
            "PR_SPEC_", "STORE_BYPASS INDIRECT_BRANCH L1D_FLUSH", bits=None
        ),
    }
    | richer(
        {
            "PR_SET_TSC": long(_COUNTER),
            "PR_GET_TSC": Out(_COUNTER),
            "PR_SET_TIMING": long(_TIMING),
            "PR_GET_TID_ADDRESS": Out(Address),
            "PR_MCE_KILL": Enum("PR_MCE_KILL_", "CLEAR SET", bits=None),
            "PR_SET_MDWE": _WRITE_OR_EXECUTE,
            "PR_SET_IO_FLUSHER PR_SET_MEMORY_MERGE": Offset,
            "PR_SET_SYSCALL_USER_DISPATCH": Enum("PR_SYS_DISPATCH_", bits=None),
            "PR_SCHED_CORE": Enum("PR_SCHED_CORE_", r"GET CREATE SHARE_\w+", bits=None),
            "PR_FUTEX_HASH": Enum("PR_FUTEX_HASH_", bits=None),
            "PR_SET_TAGGED_ADDR_CTRL": Flags("PR_", "TAGGED_ADDR_ENABLE MTE_TCF_A?SYNC", bits=None),
            "PR_SET_SHADOW_STACK_STATUS PR_LOCK_SHADOW_STACK_STATUS": Flags(
                "PR_SHADOW_STACK_", bits=None
            ),
        },
        Hex,
    ),
    Hex,
)
Ambient = Switch("arg2", {"PR_CAP_AMBIENT_CLEAR_ALL": Hex}, long(Capability))
_THIRDS: dict[str, Type] = {
    "PR_SET_SPECULATION_CTRL": _SPECULATION,
    "PR_MCE_KILL": Switch("arg2", {"PR_MCE_KILL_SET": _KILL_POLICY}, Hex),
    "PR_SCHED_CORE": long(PidOrSelf),
    "PR_FUTEX_HASH": Size,
}
Third = Switch(
    "option",
    _IGNORED | {"PR_CAP_AMBIENT": Ambient, "PR_SET_SECCOMP": CallProgram} | richer(_THIRDS, Hex),
    Hex,
)
_SCOPE = Richer(Enum("PR_SCHED_CORE_SCOPE_", bits=None), Hex)
Fourth = Switch(
    "option",
    _IGNORED | {"PR_SET_SECCOMP": Unused, "PR_SET_VMA": Size, "PR_SCHED_CORE": _SCOPE},
    Hex,
)
Setting = Switch(
    "option",
    {
        "PR_GET_DUMPABLE": Dumpable,
        "PR_GET_SECUREBITS": _SECURE_BITS,
        "PR_GET_SECCOMP": _SECCOMP_MODE,
        "PR_GET_SPECULATION_CTRL": _SPECULATION,
        "PR_GET_TIMING": _TIMING,
        "PR_MCE_KILL_GET": _KILL_POLICY,
        "PR_GET_MDWE": _WRITE_OR_EXECUTE,
    },
    Long,
)
Fifth = Switch("option", _IGNORED | {"PR_SET_SECCOMP": Unused, "PR_SET_VMA": Text}, Hex)
ArchArgument = Switch(
    "option",
    {"ARCH_GET_FS ARCH_GET_GS": Out(Address), "ARCH_GET_XCOMP_SUPP ARCH_GET_XCOMP_PERM": Out(Hex)},
    Address,
)
Request = Enum("PTRACE_", but=r"(O|EVENT|EVENTMSG|SYSCALL_INFO|PEEKSIGINFO)_\w+", bits=None)
_REGISTER_SET = Enum("NT_", r"PRSTATUS PRFPREG PRXFPREG (386|X86|ARM)_\w+", bits=None)
PtraceAddress = Switch(
    "request",
    richer(
        {
            "PTRACE_GETREGSET PTRACE_SETREGSET": _REGISTER_SET,
            "PTRACE_PEEKSIGINFO": In(
                Struct("ptrace_peeksiginfo_args", flags=Flags("PTRACE_PEEKSIGINFO_"))
            ),
            "PTRACE_GETSIGMASK PTRACE_SETSIGMASK PTRACE_GET_SYSCALL_INFO PTRACE_SECCOMP_GET_FILTER "
            "PTRACE_GET_RSEQ_CONFIGURATION": Size,
        },
        Address,
    ),
    Address,
    mask=2**64 - 1,
)
_ENTERING = "PTRACE_SYSCALL_INFO_ENTRY PTRACE_SYSCALL_INFO_SECCOMP"
_STOP = Struct(
    "ptrace_syscall_info",
    only="op arch instruction_pointer stack_pointer entry.nr entry.args rval is_error ret_data",
    op=Enum("PTRACE_SYSCALL_INFO_"),
    arch=Architecture,
    instruction_pointer=Address,
    stack_pointer=Address,
    nr=MemberSwitch("op", {_ENTERING: UIndex}, Unused),
    args=MemberSwitch("op", {_ENTERING: Hex}, Unused),
    rval=MemberSwitch("op", {"PTRACE_SYSCALL_INFO_EXIT": CountOrErrno}, Unused),
    is_error=MemberSwitch("op", {"PTRACE_SYSCALL_INFO_EXIT": UInt}, Unused),
    ret_data=MemberSwitch("op", {"PTRACE_SYSCALL_INFO_SECCOMP": UIndex}, Unused),
)
_FILLED = Length(Op.RETURNED, "addr")
_MORE_DATA: dict[str, Type] = {
    "PTRACE_LISTEN PTRACE_INTERRUPT": Unused,
    "PTRACE_GETSIGMASK": Out(SigSet),
    "PTRACE_SETSIGMASK": In(SigSet),
    "PTRACE_PEEKSIGINFO": Out(Array(SigInfo, size=RESULT_ALONE)),
    "PTRACE_GET_SYSCALL_INFO": Out(Sized(_STOP, size=_FILLED)),
    "PTRACE_GET_RSEQ_CONFIGURATION": Out(
        Sized(
            Struct("ptrace_rseq_configuration", rseq_abi_pointer=Address, signature=Hex32),
            size=_FILLED,
        )
    ),
    "PTRACE_SECCOMP_GET_FILTER": Out(Sized(CallInstructions, size=RESULT_ALONE, unit=8)),
}
PtraceData = Switch(
    "request",
    {
        "PTRACE_CONT PTRACE_SYSCALL PTRACE_SINGLESTEP PTRACE_DETACH": long(Signal),
        "PTRACE_SETOPTIONS PTRACE_SEIZE": Flags("PTRACE_O_", bits=None),
        "PTRACE_PEEKTEXT PTRACE_PEEKDATA PTRACE_PEEKUSR PTRACE_GETEVENTMSG": Out(Hex),
        "PTRACE_GETSIGINFO": Out(SigInfo),
        "PTRACE_SETSIGINFO": In(SigInfo),
        "PTRACE_GETREGSET PTRACE_SETREGSET": InOut(Ranges),
        **richer(_MORE_DATA, Hex),
    },
    Hex,
    mask=2**64 - 1,
)
Restartable = Struct(
    "rseq",
    brief="cpu_id",
    cpu_id=Enum("RSEQ_CPU_ID_"),
    rseq_cs=Address,
    slice_ctrl=Struct("rseq_slice_ctrl", only="request granted"),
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
        returns=Setting,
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
    Syscall("ptrace", TASK, request=Request, pid=long(Pid), addr=PtraceAddress, data=PtraceData),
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
        rseq=Richer(In(Sized(Restartable, size="rseq_len"), When.ENTRY), Address),
        rseq_len=UInt,
        flags=Flags("RSEQ_FLAG_"),
        sig=Hex32,
        tentative=True,
    ),
    Syscall("uprobe", TASK, traits=Trait.RESTORES_REGISTERS),
    Syscall("uretprobe", TASK, traits=Trait.RESTORES_REGISTERS),
]
