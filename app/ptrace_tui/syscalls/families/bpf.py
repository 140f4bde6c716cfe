"""The commands of bpf."""
# ruff: noqa: F403, F405

from ptrace_tui.syscalls.families.common import *


def _attributes(only: str, descriptors: int = 0, line: str = "", /, **members: Type) -> Type:
    """So many of the first members are descriptors. `line` lists those that a line shows."""
    members = {name.rpartition(".")[2]: Fd for name in only.split()[:descriptors]} | members
    given = In(Sized(Struct("bpf_attr", only=only, brief=line, **members), size="size"))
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
MapType = Enum("BPF_MAP_TYPE_", but=r"\w+_DEPRECATED")
MapFlags = Flags("BPF_F_", among="BPF_F_NO_PREALLOC")
ProgramType = Enum("BPF_PROG_TYPE_")
_REGISTER = listed("BPF_REG_", "0")
_INSTRUCTION = Struct("bpf_insn", code=ExtendedCode, dst_reg=_REGISTER, src_reg=_REGISTER)
_LOAD_FLAGS = Flags(
    "BPF_F_", r"(STRICT|ANY)_ALIGNMENT TEST_(RND_HI32|STATE_FREQ|REG_INVARIANTS) SLEEPABLE XDP_\w+"
)
_ATTACH_FLAGS = Flags("BPF_F_", r"ALLOW_\w+ REPLACE BEFORE AFTER ID PREORDER LINK")
_ACCESS = Flags("BPF_F_", "RDONLY WRONLY PATH_FD")
# By the name of the descriptor that is asked about.
OBJECT_INFOS = {
    b"anon_inode:bpf-map": Struct(
        "bpf_map_info", type=MapType, map_flags=MapFlags, netns_dev=Device
    ),
    b"anon_inode:bpf-prog": Struct(
        "bpf_prog_info", brief="type id name", type=ProgramType, tag=Binary, netns_dev=Device
    ),
    b"anon_inode:bpf_link": Struct(
        "bpf_link_info", only="type id prog_id", type=Enum("BPF_LINK_TYPE_")
    ),
    b"anon_inode:btf": Struct("bpf_btf_info", btf=Address, name=Address),
}


def _answering(given: str, more: str, **members: Type) -> Type:
    """The kernel fills in `more`."""
    before, after = (
        Struct("bpf_attr", only=only, brief="", **members) for only in (given, f"{given} {more}")
    )
    return Filled(In(Sized(before, size="size")), Out(Sized(after, size="size")))


_ELEMENT_FLAGS = Flags("BPF_", "NOEXIST EXIST F_LOCK")
_ELEMENT = _attributes(
    "map_fd key value flags",
    1,
    key=Address,
    value=Address,
    flags=Richer(Flags("BPF_", "ANY NOEXIST EXIST F_LOCK"), _ELEMENT_FLAGS),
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
            "map_type key_size value_size max_entries map_flags inner_map_fd numa_node map_name "
            "map_ifindex btf_fd btf_key_type_id btf_value_type_id btf_vmlinux_value_type_id "
            "map_extra",
            map_type=MapType,
            map_flags=MapFlags,
        ),
        "BPF_MAP_LOOKUP_ELEM BPF_MAP_UPDATE_ELEM BPF_MAP_LOOKUP_AND_DELETE_ELEM": _ELEMENT,
        "BPF_MAP_DELETE_ELEM": _attributes("map_fd key", 1, key=Address),
        "BPF_MAP_GET_NEXT_KEY": _attributes(
            "map_fd key next_key", 1, key=Address, next_key=Address
        ),
        "BPF_MAP_FREEZE": _attributes("map_fd", 1),
        "BPF_MAP_LOOKUP_BATCH BPF_MAP_UPDATE_BATCH BPF_MAP_DELETE_BATCH "
        "BPF_MAP_LOOKUP_AND_DELETE_BATCH": _attributes(
            "batch.map_fd batch.count in_batch out_batch keys values elem_flags",
            in_batch=Address,
            out_batch=Address,
            keys=Address,
            values=Address,
            elem_flags=_ELEMENT_FLAGS,
        ),
        "BPF_PROG_LOAD": _attributes(
            "prog_type insn_cnt insns license log_level log_size log_buf kern_version prog_flags "
            "prog_name prog_ifindex expected_attach_type prog_btf_fd func_info_rec_size func_info "
            "func_info_cnt line_info_rec_size line_info line_info_cnt attach_btf_id attach_prog_fd "
            "core_relo_cnt fd_array core_relos core_relo_rec_size log_true_size",
            0,
            "prog_type insn_cnt license log_level prog_flags prog_name attach_btf_id",
            prog_type=ProgramType,
            insns=In(Array(_INSTRUCTION, size=held("insn_cnt"))),
            license=Text,
            kern_version=KernelVersion,
            prog_flags=_LOAD_FLAGS,
            expected_attach_type=AttachType,
            **dict.fromkeys(
                ("log_buf", "func_info", "line_info", "fd_array", "core_relos"), Address
            ),
        ),
        "BPF_OBJ_PIN BPF_OBJ_GET": _attributes(
            "pathname bpf_fd file_flags", pathname=Text, file_flags=Richer(_ACCESS, UInt)
        ),
        "BPF_PROG_ATTACH BPF_PROG_DETACH": _attributes(
            "target_fd attach_bpf_fd target_ifindex attach_type attach_flags",
            2,
            target_fd=TargetFd,
            target_ifindex=TargetDevice,
            attach_type=AttachType,
            attach_flags=Richer(_ATTACH_FLAGS, UInt),
        ),
        "BPF_PROG_TEST_RUN": Naming(
            _answering(
                "test.prog_fd test.data_size_in test.repeat",
                "retval data_size_out duration",
                prog_fd=Fd,
                retval=UIndex,
            ),
            Shape.DESCRIPTORS,
            When.INPUT,
            1,
        ),
        "BPF_PROG_GET_NEXT_ID BPF_MAP_GET_NEXT_ID BPF_BTF_GET_NEXT_ID "
        "BPF_LINK_GET_NEXT_ID": _answering("start_id", "next_id"),
        "BPF_PROG_GET_FD_BY_ID": _attributes("prog_id"),
        "BPF_MAP_GET_FD_BY_ID": _attributes("map_id"),
        "BPF_BTF_GET_FD_BY_ID": _attributes("btf_id"),
        "BPF_LINK_GET_FD_BY_ID": _attributes("link_id"),
        "BPF_OBJ_GET_INFO_BY_FD": _attributes(
            "info.bpf_fd info.info_len info.info",
            1,
            info=Out(Sized(ObjectInfo, size=held("info_len"))),
        ),
        "BPF_RAW_TRACEPOINT_OPEN": _attributes(
            "raw_tracepoint.name raw_tracepoint.prog_fd", name=Text
        ),
        "BPF_BTF_LOAD": _attributes("btf btf_size btf_log_size btf_log_level", btf=Address),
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
        **richer(
            {
                "BPF_PROG_QUERY": _answering(
                    "query.target_fd query.attach_type query_flags prog_ids prog_attach_flags",
                    "query.attach_flags prog_cnt",
                    attach_type=AttachType,
                    query_flags=Flags("BPF_F_QUERY_"),
                    attach_flags=_ATTACH_FLAGS,
                    prog_ids=Address,
                    prog_attach_flags=Address,
                    prog_cnt=UIndex,
                ),
                "BPF_TASK_FD_QUERY": _answering(
                    "task_fd_query.pid task_fd_query.fd",
                    "task_fd_query.prog_id fd_type probe_offset probe_addr",
                    fd_type=Enum("BPF_FD_TYPE_"),
                    probe_addr=Address,
                ),
                "BPF_LINK_UPDATE": _attributes(
                    "link_update.link_fd new_prog_fd link_update.flags old_prog_fd",
                    2,
                    flags=_ATTACH_FLAGS,
                ),
                "BPF_LINK_DETACH": _attributes("link_detach.link_fd", 1),
                "BPF_ITER_CREATE": _attributes("iter_create.link_fd", 1),
                "BPF_PROG_BIND_MAP": _attributes("prog_bind_map.prog_fd prog_bind_map.map_fd", 2),
                "BPF_ENABLE_STATS": _attributes("enable_stats.type", type=Enum("BPF_STATS_")),
                "BPF_TOKEN_CREATE": _attributes("token_create.bpffs_fd"),
            },
            Hex,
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
]
