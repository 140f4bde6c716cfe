"""Performance counters."""
# ruff: noqa: F403, F405

from ptrace_tui.syscalls.families.common import *

_CONFIG = Integer(base=16, keep_zero=True)
_EVENTS: dict[str, Type] = {
    "PERF_TYPE_HARDWARE": Flags(
        "", "", bits=64, fields={0xFFFFFFFF: listed("PERF_COUNT_HW_", "CPU_CYCLES")}
    ),
    "PERF_TYPE_SOFTWARE": listed("PERF_COUNT_SW_", "CPU_CLOCK"),
    "PERF_TYPE_HW_CACHE": CacheEvent,
}
Counter = Struct(
    "perf_event_attr",
    type=Enum("PERF_TYPE_"),
    config=MemberSwitch("type", richer(_EVENTS, _CONFIG), _CONFIG),
    sample_type=Flags("PERF_SAMPLE_", but=r"(BRANCH_(?!STACK)|REGS_ABI|WEIGHT_TYPE)\w*"),
    read_format=Flags("PERF_FORMAT_"),
    branch_sample_type=Richer(Flags("PERF_SAMPLE_BRANCH_", but=r"STACK PLM_ALL \w+_SHIFT"), U64),
    bp_type=Richer(Flags("HW_BREAKPOINT_", "R W X"), UInt),
    clockid=MemberSwitch("use_clockid", {1: Richer(Clock, Int)}, Int),
    sample_period=MemberSwitch("freq", {1: Unused}, U64),
    sample_freq=MemberSwitch("freq", {1: U64}, Unused),
    wakeup_events=MemberSwitch("watermark", {1: Unused}, UInt),
    wakeup_watermark=MemberSwitch("watermark", {1: UInt}, Unused),
    bp_addr=MemberSwitch("type", {"PERF_TYPE_BREAKPOINT": Address}, Unused),
    bp_len=MemberSwitch("type", {"PERF_TYPE_BREAKPOINT": U64}, Unused),
    config1=MemberSwitch("type", {"PERF_TYPE_BREAKPOINT": Unused}, Hex),
    config2=MemberSwitch("type", {"PERF_TYPE_BREAKPOINT": Unused}, Hex),
)

SYSCALLS = [
    Syscall(
        "perf_event_open",
        DESC | SYSTEM,
        attr_uptr=In(Sized(Counter, size=own_size(at=4, first=64))),
        pid=Pid,
        cpu=Index,
        group_fd=Fd,
        flags=Flags("PERF_FLAG_", bits=None),
        returns=NewFd,
    ),
]
