"""Asynchronous I/O: io_uring, and the older kind."""
# ruff: noqa: F403, F405

from ptrace_tui.syscalls.families.common import *

_SETUP = Flags("IORING_SETUP_")
Asked = Struct(
    "io_uring_params", only="cq_entries flags sq_thread_cpu sq_thread_idle", flags=_SETUP
)
Granted = Struct(
    "io_uring_params",
    brief="sq_entries cq_entries flags",
    flags=_SETUP,
    features=Flags("IORING_FEAT_"),
)
_OPCODE = 0x7FFFFFFF
Opcode = Flags(
    "IORING_REGISTER_",
    "USE_REGISTERED_RING",
    fields={
        _OPCODE: Enum(
            "IORING_",
            r"(UN)?REGISTER_\w+",
            but=r"REGISTER_(LAST|USE_REGISTERED_RING|FILES_SKIP|SRC_REGISTERED|DST_REPLACE)",
        )
    },
)
_OPERATION = Enum("IORING_OP_", but="LAST", among="IORING_OP_NOP")
_SUPPORTED = Struct("io_uring_probe_op", op=_OPERATION, flags=Flags("IO_URING_OP_"))
_PROBE = Struct(
    "io_uring_probe",
    only="last_op ops_len",
    brief="last_op ops_len",
    ops=Trailing(Out(Array(_SUPPORTED, size="nr_args")), "ops_len"),
)


def _resources(name: str, item: Type, **members: Type) -> Type:
    """With what its `data` points to."""
    return In(
        Struct(
            name, only="", brief="", data=In(Array(item, size=held("nr"))), tags=Address, **members
        )
    )


_SPARSE = Flags("IORING_RSRC_REGISTER_")
_RING = Struct("io_uring_rsrc_update", offset=UIndex)
_RESTRICTION = Struct(
    "io_uring_restriction",
    opcode=Enum("IORING_RESTRICTION_"),
    register_op=MemberSwitch("opcode", {"IORING_RESTRICTION_REGISTER_OP": Opcode}, Unused),
    sqe_op=MemberSwitch("opcode", {"IORING_RESTRICTION_SQE_OP": _OPERATION}, Unused),
    sqe_flags=MemberSwitch(
        "opcode",
        {"IORING_RESTRICTION_REGISTER_OP IORING_RESTRICTION_SQE_OP": Unused},
        Flags("IOSQE_", but=r"\w+_BIT"),
    ),
)
_MORE_TO_REGISTER: dict[str, Type] = {
    "IORING_REGISTER_FILES2": _resources("io_uring_rsrc_register", Index, flags=_SPARSE),
    "IORING_REGISTER_BUFFERS2": _resources("io_uring_rsrc_register", Ranges, flags=_SPARSE),
    "IORING_REGISTER_FILES_UPDATE2": _resources("io_uring_rsrc_update2", Index),
    "IORING_REGISTER_BUFFERS_UPDATE": _resources("io_uring_rsrc_update2", Ranges),
    "IORING_REGISTER_FILES_UPDATE": In(
        Struct("io_uring_files_update", offset=UIndex, fds=In(Array(Index, size="nr_args")))
    ),
    "IORING_REGISTER_RING_FDS": InOut(Array(_RING, size="nr_args")),
    "IORING_UNREGISTER_RING_FDS": In(Array(_RING, size="nr_args")),
    "IORING_REGISTER_RESTRICTIONS": In(Array(_RESTRICTION, size="nr_args")),
    "IORING_REGISTER_IOWQ_AFF": In(Sized(BitList, size="nr_args")),
    "IORING_REGISTER_SYNC_CANCEL": In(
        Struct("io_uring_sync_cancel_reg", addr=Hex, flags=Flags("IORING_ASYNC_CANCEL_", r"\w+"))
    ),
    "IORING_REGISTER_FILE_ALLOC_RANGE": In(Struct("io_uring_file_index_range")),
    "IORING_REGISTER_PBUF_STATUS": InOut(Struct("io_uring_buf_status")),
    "IORING_REGISTER_NAPI": InOut(Struct("io_uring_napi")),
    "IORING_UNREGISTER_NAPI": Out(Struct("io_uring_napi")),
    "IORING_REGISTER_CLOCK": In(Struct("io_uring_clock_register", clockid=Clock)),
    "IORING_REGISTER_CLONE_BUFFERS": In(Struct("io_uring_clone_buffers")),
    "IORING_REGISTER_RESIZE_RINGS": Filled(In(Asked, When.ENTRY), Out(Granted)),
}
Registered = Switch(
    "opcode",
    {
        "IORING_REGISTER_BUFFERS": In(Array(Ranges, size="nr_args")),
        "IORING_REGISTER_FILES": Naming(
            In(Array(Fd, size="nr_args")), Shape.DESCRIPTORS, When.INPUT, "nr_args"
        ),
        "IORING_REGISTER_EVENTFD IORING_REGISTER_EVENTFD_ASYNC": In(Fd),
        "IORING_REGISTER_PROBE": Out(_PROBE),
        "IORING_REGISTER_PBUF_RING IORING_UNREGISTER_PBUF_RING": In(
            Struct("io_uring_buf_reg", ring_addr=Address)
        ),
        "IORING_REGISTER_IOWQ_MAX_WORKERS": InOut(Array(UInt, size=2)),
        **richer(_MORE_TO_REGISTER, Hex),
    },
    Hex,
    _OPCODE,
)
# With IORING_ENTER_REGISTERED_RING the first argument is an index, and no descriptor.
_REGISTERED_RING, _EXT_ARG, _EXT_ARG_REG = 0x10, 0x8, 0x40
_ENTER = _REGISTERED_RING | _EXT_ARG | _EXT_ARG_REG
_WAIT = In(Struct("io_uring_getevents_arg", sigmask=In(SigSet), ts=In(Timespec64)))
Ring = Switch(
    "flags",
    {_REGISTERED_RING | rest: Index for rest in (0, _EXT_ARG, _EXT_ARG | _EXT_ARG_REG)},
    AwaitedFd,
    _ENTER,
)
WaitArgument = Switch(
    "flags",
    {
        0: In(SigSet),
        _REGISTERED_RING: In(SigSet),
        _EXT_ARG: _WAIT,
        _EXT_ARG | _REGISTERED_RING: _WAIT,
    },
    Hex,
    _ENTER,
)
Context = Hex
Completion = Struct("io_event", data=Hex, obj=Address, res=Richer(CountOrErrno, Offset64))
Completions = Out(Array(Completion, size=Length(Op.RETURNED, "nr")))
ControlBlock = Struct(
    "iocb",
    aio_data=Hex,
    aio_rw_flags=Richer(IoFlags, Int),
    aio_lio_opcode=Enum("IOCB_CMD_"),
    aio_fildes=Fd,
    aio_buf=Address,
    aio_flags=Richer(Flags("IOCB_FLAG_"), UInt),
)

SYSCALLS = [
    Syscall(
        "io_uring_setup",
        AIO | DESC,
        entries=UInt,
        params=Filled(In(Asked, When.ENTRY), Out(Granted)),
        returns=NewFd,
        tentative=True,
    ),
    Syscall(
        "io_uring_enter",
        AIO | DESC,
        fd=Ring,
        to_submit=UInt,
        min_complete=UInt,
        flags=Flags("IORING_ENTER_"),
        argp=WaitArgument,
        argsz=Size,
        waits=Awaited.COMPLETIONS,
    ),
    Syscall("io_uring_register", AIO | DESC, fd=Fd, opcode=Opcode, arg=Registered, nr_args=UInt),
    Syscall("io_setup", AIO, nr_events=UInt, ctxp=Out(Context)),
    Syscall("io_destroy", AIO, ctx=Context),
    Syscall(
        "io_submit",
        AIO,
        ctx_id=Context,
        nr=Long,
        iocbpp=Richer(ControlBlocks(ControlBlock), Address),
    ),
    Syscall("io_cancel", AIO, ctx_id=Context, iocb=In(ControlBlock), result=Address),
    Syscall(
        "io_getevents",
        AIO,
        ctx_id=Context,
        min_nr=Long,
        nr=Long,
        events=Completions,
        timeout=In(Timespec),
        waits=Awaited.COMPLETIONS,
    ),
    Syscall(
        "io_pgetevents",
        AIO,
        ctx_id=Context,
        min_nr=Long,
        nr=Long,
        events=Completions,
        timeout=In(Timespec),
        usig=In(Struct("sigset_argument", sigmask=In(SigSet))),
        waits=Awaited.COMPLETIONS,
    ),
]
