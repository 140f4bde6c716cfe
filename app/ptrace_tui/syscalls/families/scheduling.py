"""Scheduling, priorities and futexes."""
# ruff: noqa: F403, F405

from ptrace_tui.syscalls.families.common import *

_POLICIES = Enum("SCHED_", "NORMAL FIFO RR BATCH IDLE DEADLINE EXT")
Policy = Flags("SCHED_", "RESET_ON_FORK", fields={0xFF: _POLICIES})
Parameters = Struct("sched_param")
Attributes = Struct(
    "sched_attr",
    sched_policy=_POLICIES,
    sched_flags=Flags("SCHED_FLAG_", but="KEEP_ALL UTIL_CLAMP"),
)
GivenAttributes = Sized(Attributes, size=own_size(at=0, first=48))
Whose = Enum("PRIO_", "PROCESS PGRP USER")
IoWhose = Enum("IOPRIO_WHO_")

_COMMAND = 0x7F
FutexOperation = Flags(
    "FUTEX_",
    "PRIVATE_FLAG CLOCK_REALTIME",
    fields={
        _COMMAND: Enum(
            "FUTEX_",
            r"(WAIT|WAKE)(_BITSET|_OP|_REQUEUE_PI)? FD (CMP_)?REQUEUE(_PI)? (UN|TRY)?LOCK_PI2?",
        )
    },
)
Bitset = Enum("FUTEX_", "BITSET_MATCH_ANY", signed=False)
_WAITS = "FUTEX_WAIT FUTEX_WAIT_BITSET FUTEX_LOCK_PI FUTEX_LOCK_PI2 FUTEX_WAIT_REQUEUE_PI"
_MOVES = "FUTEX_REQUEUE FUTEX_CMP_REQUEUE FUTEX_CMP_REQUEUE_PI FUTEX_WAKE_OP"
_LOCKS = "FUTEX_LOCK_PI FUTEX_LOCK_PI2 FUTEX_UNLOCK_PI FUTEX_TRYLOCK_PI"
Value = Switch("op", {_LOCKS: Unused}, UIndex, _COMMAND)
Timeout = Switch("op", {_WAITS: In(Timespec), _MOVES: UInt}, Unused, _COMMAND)
Second = Switch("op", {f"{_MOVES} FUTEX_WAIT_REQUEUE_PI": Address}, Unused, _COMMAND)
Third = Switch(
    "op",
    {
        "FUTEX_WAIT_BITSET FUTEX_WAKE_BITSET": Bitset,
        "FUTEX_WAKE_OP": WakeOperation,
        "FUTEX_CMP_REQUEUE FUTEX_CMP_REQUEUE_PI": UIndex,
    },
    Unused,
    _COMMAND,
)
FutexFlags = Flags("FUTEX2_", "NUMA MPOL PRIVATE", fields={3: Enum("FUTEX2_", r"SIZE_U\d+")})
Waiter = Struct("futex_waitv", uaddr=Address, flags=FutexFlags)
_ASKING = "MEMBARRIER_CMD_QUERY MEMBARRIER_CMD_GET_REGISTRATIONS"

SYSCALLS = [
    Syscall("sched_yield", SCHED),
    Syscall("rseq_slice_yield", SCHED),
    Syscall(
        "sched_setaffinity",
        SCHED,
        pid=PidOrSelf,
        len=UInt,
        user_mask_ptr=In(Sized(BitList, size="len")),
    ),
    Syscall(
        "sched_getaffinity",
        SCHED,
        pid=PidOrSelf,
        len=UInt,
        user_mask_ptr=Out(Sized(BitList, size=Length(Op.RETURNED, "len"))),
    ),
    Syscall("sched_setscheduler", SCHED, pid=PidOrSelf, policy=Policy, param=In(Parameters)),
    Syscall("sched_getscheduler", SCHED, pid=PidOrSelf, returns=Policy),
    Syscall("sched_setparam", SCHED, pid=PidOrSelf, param=In(Parameters)),
    Syscall("sched_getparam", SCHED, pid=PidOrSelf, param=Out(Parameters)),
    Syscall("sched_setattr", SCHED, pid=PidOrSelf, uattr=In(GivenAttributes), flags=Reserved),
    Syscall(
        "sched_getattr",
        SCHED,
        pid=PidOrSelf,
        uattr=Out(Sized(Attributes, size="usize")),
        usize=UInt,
        flags=Reserved,
    ),
    Syscall("sched_get_priority_max", SCHED, policy=Policy),
    Syscall("sched_get_priority_min", SCHED, policy=Policy),
    Syscall("sched_rr_get_interval", SCHED, pid=PidOrSelf, interval=Out(Timespec)),
    Syscall("getcpu", SCHED, cpup=Out(Index), nodep=Out(Index), unused=Unused),
    Syscall("nice", SCHED, increment=Index),
    Syscall("getpriority", SCHED, which=Whose, who=Int),
    Syscall("setpriority", SCHED, which=Whose, who=Int, niceval=Index),
    Syscall("ioprio_get", SCHED, which=IoWhose, who=Int, returns=IoPriority),
    Syscall("ioprio_set", SCHED, which=IoWhose, who=Int, ioprio=IoPriority),
    Syscall(
        "membarrier",
        SCHED,
        cmd=Enum("MEMBARRIER_CMD_", but="FLAG_CPU SHARED"),
        flags=Flags("MEMBARRIER_CMD_FLAG_"),
        cpu_id=Int,
        returns=Switch(
            "cmd", {_ASKING: Flags("MEMBARRIER_CMD_", but="QUERY FLAG_CPU SHARED")}, Long
        ),
        tentative=True,
    ),
    Syscall(
        "futex",
        FUTEX,
        uaddr=Address,
        op=FutexOperation,
        val=Value,
        utime=Timeout,
        uaddr2=Second,
        val3=Third,
        waits=Sometimes(Awaited.FUTEX, "op", _WAITS, _COMMAND),
    ),
    Syscall(
        "futex_wait",
        FUTEX,
        uaddr=Address,
        val=long(UIndex),
        mask=long(Bitset),
        flags=FutexFlags,
        timeout=In(Timespec64),
        clockid=Clock,
        waits=Awaited.FUTEX,
    ),
    Syscall("futex_wake", FUTEX, uaddr=Address, mask=long(Bitset), nr=Index, flags=FutexFlags),
    Syscall(
        "futex_waitv",
        FUTEX,
        waiters=In(Array(Waiter, size="nr_futexes")),
        nr_futexes=UInt,
        flags=Reserved,
        timeout=In(Timespec64),
        clockid=Clock,
        waits=Awaited.FUTEX,
    ),
    Syscall(
        "futex_requeue",
        FUTEX,
        waiters=In(Array(Waiter, size=2)),
        flags=Reserved,
        nr_wake=Index,
        nr_requeue=Index,
    ),
    Syscall("set_robust_list", FUTEX, head=Address, len=Size),
    Syscall("get_robust_list", FUTEX, pid=PidOrSelf, head_ptr=Out(Address), len_ptr=Out(Size)),
]
