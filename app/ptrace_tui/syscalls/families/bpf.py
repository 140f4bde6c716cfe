"""BPF and performance counters."""
# ruff: noqa: F403, F405

from ptrace_tui.syscalls.families.common import *


def _attributes(only: str, descriptors: int = 0, /, **members: Type) -> Type:
    """So many of the first members are descriptors."""
    members = {name.rpartition(".")[2]: Fd for name in only.split()[:descriptors]} | members
    given = In(Sized(Struct("bpf_attr", only=only, brief="", **members), size="size"))
    return Naming(given, Shape.DESCRIPTORS, When.INPUT, descriptors) if descriptors else given


AttachType = Enum(
    "BPF_",
    r"(CGROUP|SK|TRACE|LSM|XDP|TCX|NETKIT)_(?!ITER_)\w+ LIRC_MODE2 FLOW_DISSECTOR MODIFY_RETURN "
    r"XDP PERF_EVENT STRUCT_OPS NETFILTER",
    but=r"SK_(STORAGE_GET|LOOKUP_F)_\w+",
)
Command = Enum(
    "BPF_",
    r"MAP_(CREATE|FREEZE|\w+_(ELEM|BATCH)|GET_\w+) "
    r"PROG_(LOAD|ATTACH|DETACH|TEST_RUN|QUERY|BIND_MAP|GET_\w+|STREAM_\w+|ASSOC_\w+) "
    r"OBJ_(PIN|GET\w*) RAW_TRACEPOINT_OPEN BTF_(LOAD|GET_\w+) TASK_FD_QUERY "
    r"LINK_(CREATE|UPDATE|DETACH|GET_\w+) ENABLE_STATS (ITER|TOKEN)_CREATE",
)
_ELEMENT = _attributes(
    "map_fd key value flags",
    1,
    key=Address,
    value=Address,
    flags=Flags("BPF_", "NOEXIST EXIST F_LOCK"),
)
_ON_A_DEVICE = "BPF_XDP BPF_TCX_INGRESS BPF_TCX_EGRESS BPF_NETKIT_PRIMARY BPF_NETKIT_PEER"
TargetDevice = MemberSwitch("attach_type", {_ON_A_DEVICE: UInt}, Unused)
TargetFd = MemberSwitch("attach_type", {_ON_A_DEVICE: Unused}, Fd)
_COMMAND, _COMMON_ATTRS = 0xFFFF, 0x10000
CommonCommand = Flags("BPF_", "COMMON_ATTRS", fields={_COMMAND: Command})
Attributes = Switch(
    "cmd",
    {
        "BPF_MAP_CREATE": _attributes(
            "map_type key_size value_size max_entries map_flags map_name",
            map_type=Enum("BPF_MAP_TYPE_", but=r"\w+_DEPRECATED"),
            map_flags=Flags(
                "BPF_F_",
                "NO_PREALLOC NO_COMMON_LRU NUMA_NODE (RD|WR)ONLY(_PROG)? STACK_BUILD_ID "
                "ZERO_SEED CLONE MMAPABLE PRESERVE_ELEMS INNER_MAP LINK",
            ),
        ),
        "BPF_MAP_LOOKUP_ELEM BPF_MAP_UPDATE_ELEM BPF_MAP_LOOKUP_AND_DELETE_ELEM": _ELEMENT,
        "BPF_MAP_DELETE_ELEM": _attributes("map_fd key", 1, key=Address),
        "BPF_MAP_GET_NEXT_KEY": _attributes(
            "map_fd key next_key", 1, key=Address, next_key=Address
        ),
        "BPF_MAP_FREEZE": _attributes("map_fd", 1),
        "BPF_MAP_LOOKUP_BATCH BPF_MAP_UPDATE_BATCH BPF_MAP_DELETE_BATCH "
        "BPF_MAP_LOOKUP_AND_DELETE_BATCH": _attributes("batch.map_fd batch.count"),
        "BPF_PROG_LOAD": _attributes(
            "prog_type insn_cnt license log_level prog_name",
            prog_type=Enum("BPF_PROG_TYPE_"),
            license=Text,
        ),
        "BPF_OBJ_PIN BPF_OBJ_GET": _attributes("pathname bpf_fd file_flags", pathname=Text),
        "BPF_PROG_ATTACH BPF_PROG_DETACH": _attributes(
            "target_fd attach_bpf_fd target_ifindex attach_type attach_flags",
            2,
            target_fd=TargetFd,
            target_ifindex=TargetDevice,
            attach_type=AttachType,
        ),
        "BPF_PROG_TEST_RUN": _attributes("test.prog_fd test.data_size_in test.repeat", 1),
        "BPF_PROG_GET_NEXT_ID BPF_MAP_GET_NEXT_ID BPF_BTF_GET_NEXT_ID "
        "BPF_LINK_GET_NEXT_ID": _attributes("start_id"),
        "BPF_PROG_GET_FD_BY_ID": _attributes("prog_id"),
        "BPF_MAP_GET_FD_BY_ID": _attributes("map_id"),
        "BPF_BTF_GET_FD_BY_ID": _attributes("btf_id"),
        "BPF_LINK_GET_FD_BY_ID": _attributes("link_id"),
        "BPF_OBJ_GET_INFO_BY_FD": _attributes("info.bpf_fd info.info_len", 1),
        "BPF_RAW_TRACEPOINT_OPEN": _attributes(
            "raw_tracepoint.name raw_tracepoint.prog_fd", name=Text
        ),
        "BPF_BTF_LOAD": _attributes("btf btf_size", btf=Address),
        "BPF_LINK_CREATE": _attributes(
            "link_create.prog_fd link_create.map_fd link_create.target_fd "
            "link_create.target_ifindex link_create.attach_type",
            1,
            prog_fd=MemberSwitch("attach_type", {"BPF_STRUCT_OPS": Unused}, Fd),
            map_fd=MemberSwitch("attach_type", {"BPF_STRUCT_OPS": Fd}, Unused),
            target_fd=MemberSwitch("attach_type", {_ON_A_DEVICE: Unused}, UInt),
            target_ifindex=TargetDevice,
            attach_type=AttachType,
        ),
    },
    Hex,
    _COMMAND,
)
_OPENING = (
    "BPF_MAP_CREATE BPF_PROG_LOAD BPF_OBJ_GET BPF_PROG_GET_FD_BY_ID BPF_MAP_GET_FD_BY_ID "
    "BPF_BTF_GET_FD_BY_ID BPF_LINK_GET_FD_BY_ID BPF_RAW_TRACEPOINT_OPEN BPF_BTF_LOAD "
    "BPF_LINK_CREATE BPF_ITER_CREATE BPF_ENABLE_STATS BPF_TOKEN_CREATE"
)
Counter = Struct(
    "perf_event_attr",
    type=Enum("PERF_TYPE_"),
    config=Integer(base=16, keep_zero=True),
    sample_type=Flags("PERF_SAMPLE_", but=r"(BRANCH_(?!STACK)|REGS_ABI|WEIGHT_TYPE)\w*"),
    read_format=Flags("PERF_FORMAT_"),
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
        "bpf",
        DESC | SYSTEM,
        cmd=Switch("cmd", {_COMMON_ATTRS: CommonCommand}, Command, _COMMON_ATTRS),
        uattr=Attributes,
        size=UInt,
        uattr_common=Switch("cmd", {_COMMON_ATTRS: Address}, Unused, _COMMON_ATTRS),
        size_common=Switch("cmd", {_COMMON_ATTRS: UInt}, Unused, _COMMON_ATTRS),
        returns=Switch("cmd", {_OPENING: NewFd}, Long, _COMMAND),
        tentative=True,
    ),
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
