"""BPF and performance counters."""
# ruff: noqa: F403, F405

from ptrace_tui.syscalls.families.common import *


def _attributes(only: str, descriptors: int = 0, /, **members: Type) -> Type:
    """So many of the first members are descriptors."""
    members |= {name.rpartition(".")[2]: Fd for name in only.split()[:descriptors]}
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
        "BPF_MAP_LOOKUP_ELEM BPF_MAP_UPDATE_ELEM BPF_MAP_DELETE_ELEM BPF_MAP_GET_NEXT_KEY "
        "BPF_MAP_LOOKUP_AND_DELETE_ELEM BPF_MAP_FREEZE": _ELEMENT,
        "BPF_MAP_LOOKUP_BATCH BPF_MAP_UPDATE_BATCH BPF_MAP_DELETE_BATCH "
        "BPF_MAP_LOOKUP_AND_DELETE_BATCH": _attributes("batch.map_fd batch.count"),
        "BPF_PROG_LOAD": _attributes(
            "prog_type insn_cnt license log_level prog_name",
            prog_type=Enum("BPF_PROG_TYPE_"),
            license=Text,
        ),
        "BPF_OBJ_PIN BPF_OBJ_GET": _attributes("pathname bpf_fd file_flags", pathname=Text),
        "BPF_PROG_ATTACH BPF_PROG_DETACH": _attributes(
            "target_fd attach_bpf_fd attach_type attach_flags", 2, attach_type=AttachType
        ),
        "BPF_PROG_TEST_RUN": _attributes("test.prog_fd test.data_size_in test.repeat", 1),
        "BPF_PROG_GET_NEXT_ID BPF_MAP_GET_NEXT_ID BPF_BTF_GET_NEXT_ID "
        "BPF_LINK_GET_NEXT_ID": _attributes("start_id"),
        "BPF_PROG_GET_FD_BY_ID": _attributes("prog_id"),
        "BPF_MAP_GET_FD_BY_ID": _attributes("map_id"),
        "BPF_OBJ_GET_INFO_BY_FD": _attributes("info.bpf_fd info.info_len", 1),
        "BPF_RAW_TRACEPOINT_OPEN": _attributes(
            "raw_tracepoint.name raw_tracepoint.prog_fd", name=Text
        ),
        "BPF_BTF_LOAD": _attributes("btf btf_size", btf=Address),
        "BPF_LINK_CREATE": _attributes(
            "link_create.prog_fd link_create.target_fd link_create.attach_type",
            1,
            attach_type=AttachType,
        ),
    },
    Hex,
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
)

SYSCALLS = [
    Syscall(
        "bpf",
        DESC | SYSTEM,
        cmd=Command,
        uattr=Attributes,
        size=UInt,
        returns=Switch("cmd", {_OPENING: NewFd}, Long),
        tentative=True,
    ),
    # The struct's first version: its size is inside it.
    Syscall(
        "perf_event_open",
        DESC | SYSTEM,
        attr_uptr=In(Sized(Counter, size=64)),
        pid=Pid,
        cpu=Index,
        group_fd=Fd,
        flags=Flags("PERF_FLAG_"),
        returns=NewFd,
    ),
]
