"""The operations of io_uring. Each is written as the syscall that it stands for, together with the
member of a submission that gives each argument."""
# ruff: noqa: F403, F405

from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cache
from typing import NamedTuple

from ptrace_tui.syscalls.abi import numbers
from ptrace_tui.syscalls.families.common import *
from ptrace_tui.syscalls.families.network import MessageFlags
from ptrace_tui.syscalls.families.polling import PollEvents
from ptrace_tui.syscalls.table import lookup
from ptrace_tui.syscalls.uapi import constants

OTHER_FORM = 0x80  # in a row's number, beside the opcode
FIXED_FILE = 0x80000000  # in place of a descriptor: the rest is a slot of the ring's own table
FIXED_SLOTS = 1 << 20


class EntryMember(NamedTuple):
    """Of struct io_uring_sqe. As a condition, it holds if any bit of the mask is set."""

    offset: int
    mask: int

    def bits(self, mask: int) -> "EntryMember":
        return self._replace(mask=mask)


_BYTE, _SHORT, _INT, _LONG = (2**bits - 1 for bits in (8, 16, 32, 64))
NEVER, ALWAYS = EntryMember(0, 0), EntryMember(0, _BYTE)
IOPRIO, FD = EntryMember(2, _SHORT), EntryMember(4, _INT)
OFF, ADDR = EntryMember(8, _LONG), EntryMember(16, _LONG)
LEN, FLAGS, BUFFER = EntryMember(24, _INT), EntryMember(28, _INT), EntryMember(40, _SHORT)
INDEX, ADDR_LEN, ADDR3 = EntryMember(44, _INT), EntryMember(44, _SHORT), EntryMember(48, _LONG)
SELECTS_BUFFER = EntryMember(1, 1 << 5)


class Buffer(IntEnum):
    """Where the kernel keeps the address of a buffer that it chose."""

    NONE = 0
    OF_READ = 1
    OF_RECEIVE = 2


@dataclass(frozen=True, eq=False)
class Operation:
    """`other` is its form when `other_if` holds: with a buffer that the kernel chooses, or with a
    slot of the ring's table for a result. One whose submission was not seen has that form too."""

    syscall: Syscall
    members: tuple[EntryMember, ...]
    stands_for: str = ""
    multishot_if: EntryMember = NEVER
    other_if: EntryMember = NEVER
    other: "Operation | None" = None
    buffer: Buffer = Buffer.NONE
    options: Scalar = Hex32  # what its `ioprio` holds

    @property
    def request_arg(self) -> int | None:
        """The descriptor that may be a fixed file."""
        kinds = enumerate(self.syscall.args.values())
        own = (i for i, kind in kinds if isinstance(kind, Descriptor) and not kind.directory)
        return next((arg for arg in own if self.members[arg] == FD), None)


Argument = EntryMember | tuple[EntryMember, Type]


def _like(name: str, call: str, returns: Type | None = None, /, **args: Argument) -> Operation:
    """An argument that is given no type has the syscall's."""
    model = lookup(Abi.X86_64, numbers(Abi.X86_64)[call]) if call else Syscall(name, AIO)
    entry = model.renamed(name, {})
    entry.returns, entry.classes = returns or model.returns, model.classes | AIO
    entry.args, members = {}, []
    for key, given in args.items():
        member, kind = (given, model.args[key]) if isinstance(given, EntryMember) else given
        entry.args[key] = kind.whole if isinstance(kind, Wide) else kind
        members.append(member)
    return Operation(entry, tuple(members), call)


def _own(name: str, /, **args: Argument) -> Operation:
    return _like(name, "", **args)


def _making(name: str, call: str, /, **args: Argument) -> Operation:
    """With a `file_index`, what it opens gets no descriptor."""
    direct = _like(name, call, Long, **args)
    return replace(_like(name, call, **args), other_if=INDEX, other=direct)


Chosen = Out(Bytes(size=RESULT))
SocketOptions = Flags("IORING_", r"RECVSEND_\w+ RECV_MULTISHOT SEND_(ZC_REPORT_USAGE|VECTORIZED)")
TimeoutFlags = Flags("IORING_", r"(LINK_)?TIMEOUT_\w+", but=r"\w+_MASK")
PollFlags = Flags("IORING_POLL_")
SubmissionFlags = Flags("IOSQE_", but=r"\w+_BIT")
CompletionFlags = Flags("IORING_CQE_F_")
Opcodes = Enum("IORING_OP_")  # so that the generated constants have them
_WHERE: dict[str, Argument] = {"pos": (OFF, Offset64), "flags": (FLAGS, IoFlags)}
_RECEIVES_AGAIN, _BUNDLE = IOPRIO.bits(2), IOPRIO.bits(16)


def _reading(name: str, *, vector: bool = False) -> Operation:
    chosen = _like(name, "read", fd=FD, buf=(ADDR, Chosen), count=LEN, **_WHERE)
    usual = _like(name, "readv", fd=FD, vec=ADDR, vlen=LEN, **_WHERE) if vector else chosen
    other = replace(chosen, buffer=Buffer.OF_READ, options=IoPriority)
    return replace(usual, other_if=SELECTS_BUFFER, other=other, options=IoPriority)


def _writing(name: str, *, vector: bool = False) -> Operation:
    data = {"vec": ADDR, "vlen": LEN} if vector else {"buf": ADDR, "count": LEN}
    entry = _like(name, "writev" if vector else "write", fd=FD, **data, **_WHERE)
    return replace(entry, options=IoPriority)


def _sending(name: str) -> Operation:
    entry = _like(
        name, "sendto", fd=FD, buff=ADDR, len=LEN, flags=FLAGS, addr=OFF, addr_len=ADDR_LEN
    )
    hidden = _like(name, "sendto", fd=FD, buff=(ADDR, Opaque), len=LEN, flags=FLAGS)
    # With SEND_VECTORIZED, the address is that of iovecs.
    return replace(
        entry,
        options=SocketOptions,
        multishot_if=_BUNDLE,
        other_if=IOPRIO.bits(32),
        other=replace(hidden, options=SocketOptions),
    )


def _sending_message(name: str) -> Operation:
    return replace(_like(name, "sendmsg", fd=FD, msg=ADDR, flags=FLAGS), options=SocketOptions)


def _receiving(usual: Operation, chosen: Operation) -> Operation:
    other = replace(chosen, options=SocketOptions)
    return replace(
        usual,
        multishot_if=_RECEIVES_AGAIN,
        other_if=SELECTS_BUFFER,
        other=other,
        options=SocketOptions,
    )


def _accepting() -> Operation:
    entry = _making("accept", "accept4", fd=FD, upeer_sockaddr=ADDR, upeer_addrlen=OFF, flags=FLAGS)
    options = Flags("IORING_ACCEPT_")
    assert entry.other
    return replace(
        entry,
        multishot_if=IOPRIO.bits(1),
        options=options,
        other=replace(entry.other, options=options),
    )


def _timeout(name: str) -> Operation:
    def taking(time: Type) -> Operation:
        entry = _own(name, ts=(ADDR, time), count=(OFF, U64), flags=(FLAGS, TimeoutFlags))
        entry.syscall.classes |= TIMER
        entry.syscall.waits = Awaited.TIME
        return entry

    repeats, immediate = FLAGS.bits(1 << 6), FLAGS.bits(1 << 7)
    return replace(
        taking(In(Timespec64)), multishot_if=repeats, other_if=immediate, other=taking(U64)
    )


def _command(name: str) -> Operation:
    entry = _own(name, fd=(FD, Fd), cmd_op=(OFF.bits(_INT), Hex32), flags=(FLAGS, Hex32))
    return replace(entry, multishot_if=FLAGS.bits(2))


Key = Integer(base=16, bits=64, keep_zero=True)  # another operation's user_data
_XATTR: dict[str, Argument] = {"name": ADDR, "value": OFF, "size": LEN}
_TWO_PATHS: dict[str, Argument] = {"olddfd": FD, "oldname": ADDR, "newdfd": LEN, "newname": OFF}
_SPLICE_FLAGS = FLAGS.bits(0x7FFFFFFF)  # the last bit makes the input a fixed file

_OPERATIONS = [
    *map(_own, ("nop", "nop128")),
    *map(_reading, ("read", "read_fixed")),
    *(_reading(name, vector=True) for name in ("readv", "readv_fixed")),
    replace(_reading("read_multishot"), multishot_if=ALWAYS),
    *map(_writing, ("write", "write_fixed")),
    *(_writing(name, vector=True) for name in ("writev", "writev_fixed")),
    _like("fsync", "fsync", fd=FD, flags=(FLAGS, Flags("IORING_FSYNC_"))),
    _like("sync_file_range", "sync_file_range", fd=FD, offset=OFF, nbytes=LEN, flags=FLAGS),
    _like("fallocate", "fallocate", fd=FD, mode=LEN, offset=OFF, len=ADDR),
    _like("ftruncate", "ftruncate", fd=FD, length=(OFF, Offset64)),
    _like("fadvise", "fadvise64", fd=FD, offset=OFF, len=LEN, long_len=(ADDR, U64), advice=FLAGS),
    _like("madvise", "madvise", start=ADDR, len_in=LEN, long_len=(OFF, U64), behavior=FLAGS),
    _like(
        "splice",
        "splice",
        fd_in=INDEX,
        off_in=(ADDR, Offset64),
        fd_out=FD,
        off_out=(OFF, Offset64),
        len=LEN,
        flags=_SPLICE_FLAGS,
    ),
    _like("tee", "tee", fdin=INDEX, fdout=FD, len=LEN, flags=_SPLICE_FLAGS),
    _making("openat", "openat", dfd=FD, filename=ADDR, flags=FLAGS, mode=LEN),
    _making("openat2", "openat2", dfd=FD, filename=ADDR, how=OFF, usize=LEN),
    _like("close", "close", fd=FD),
    replace(
        _like("pipe", "pipe2", fildes=ADDR, flags=FLAGS),
        other_if=INDEX,
        other=_like("pipe", "pipe2", fildes=(ADDR, Out(Array(Index, size=2))), flags=FLAGS),
    ),
    _like("statx", "statx", dfd=FD, filename=ADDR, flags=FLAGS, mask=LEN, buffer=OFF),
    _like("renameat", "renameat2", **_TWO_PATHS, flags=FLAGS),
    _like("linkat", "linkat", **_TWO_PATHS, flags=FLAGS),
    _like("unlinkat", "unlinkat", dfd=FD, pathname=ADDR, flag=FLAGS),
    _like("mkdirat", "mkdirat", dfd=FD, pathname=ADDR, mode=LEN),
    _like("symlinkat", "symlinkat", oldname=ADDR, newdfd=FD, newname=OFF),
    _like("fsetxattr", "fsetxattr", fd=FD, **_XATTR, flags=FLAGS),
    _like("setxattr", "setxattr", pathname=ADDR3, **_XATTR, flags=FLAGS),
    _like("fgetxattr", "fgetxattr", fd=FD, **_XATTR),
    _like("getxattr", "getxattr", pathname=ADDR3, **_XATTR),
    _making("socket", "socket", family=FD, type=OFF, protocol=LEN),
    _like("bind", "bind", fd=FD, umyaddr=ADDR, addrlen=OFF),
    _like("listen", "listen", fd=FD, backlog=LEN),
    _like("connect", "connect", fd=FD, uservaddr=ADDR, addrlen=OFF),
    _accepting(),
    _like("shutdown", "shutdown", fd=FD, how=LEN),
    *map(_sending, ("send", "send_zc")),
    *map(_sending_message, ("sendmsg", "sendmsg_zc")),
    _receiving(
        _like("recv", "recvfrom", fd=FD, ubuf=ADDR, size=LEN, flags=FLAGS),
        replace(
            _like("recv", "recvfrom", fd=FD, ubuf=(ADDR, Chosen), size=LEN, flags=FLAGS),
            buffer=Buffer.OF_RECEIVE,
        ),
    ),
    _receiving(
        _like("recvmsg", "recvmsg", fd=FD, msg=ADDR, flags=FLAGS),
        # The result may count a header too, so the bytes are known only to be some.
        _like("recvmsg", "recvmsg", Messages, fd=FD, msg=(ADDR, Opaque), flags=FLAGS),
    ),
    replace(
        _like("recv_zc", "recvfrom", fd=FD, size=LEN, flags=(FLAGS, MessageFlags)),
        multishot_if=_RECEIVES_AGAIN,
        options=SocketOptions,
    ),
    replace(
        _like(
            "poll_add",
            "poll",
            PollEvents,
            fd=(FD, AwaitedFd),
            events=(FLAGS, PollEvents),
            flags=(LEN, PollFlags),
        ),
        multishot_if=LEN.bits(1),
    ),
    _own(
        "poll_remove",
        key=(ADDR, Key),
        new_key=(OFF, U64),
        events=(FLAGS, PollEvents),
        flags=(LEN, PollFlags),
    ),
    _like("epoll_ctl", "epoll_ctl", epfd=FD, op=LEN, fd=OFF, event=ADDR),
    _like("epoll_wait", "epoll_wait", epfd=FD, events=ADDR, maxevents=LEN),
    *map(_timeout, ("timeout", "link_timeout")),
    _own("timeout_remove", key=(ADDR, Key), ts=(OFF, In(Timespec64)), flags=(FLAGS, TimeoutFlags)),
    _own(
        "async_cancel",
        key=(ADDR, Key),
        flags=(FLAGS, Flags("IORING_ASYNC_CANCEL_", r"\w+")),
        of_fd=(FD, Int),
    ),
    _like("waitid", "waitid", which=LEN, upid=FD, infop=OFF, options=INDEX),
    _like("futex_wait", "futex_wait", uaddr=ADDR, val=OFF, mask=ADDR3, flags=FD),
    _like("futex_wake", "futex_wake", uaddr=ADDR, mask=ADDR3, nr=OFF, flags=FD),
    _like("futex_waitv", "futex_waitv", waiters=ADDR, nr_futexes=LEN),
    _own(
        "files_update", fds=(ADDR, In(Array(Index, size="nr"))), nr=(LEN, UInt), offset=(OFF, Index)
    ),
    _like("fixed_fd_install", "", NewFd, fd=(FD, Fd), flags=(FLAGS, Hex32)),
    _own(
        "provide_buffers",
        addr=(ADDR, Address),
        len=(LEN, UInt),
        nr=(FD, UInt),
        bgid=(BUFFER, UIndex),
        bid=(OFF, UIndex),
    ),
    _own("remove_buffers", nr=(FD, UInt), bgid=(BUFFER, UIndex)),
    _own(
        "msg_ring",
        fd=(FD, Fd),
        command=(ADDR, Enum("IORING_MSG_", "DATA SEND_FD")),
        len=(LEN, UInt),
        data=(OFF, Key),
        flags=(FLAGS, Hex32),
    ),
    *map(_command, ("uring_cmd", "uring_cmd128")),
]
BY_NAME = {operation.syscall.name: operation for operation in _OPERATIONS}


@cache
def opcodes() -> dict[int, Operation]:
    known = constants(Abi.X86_64)
    return {known[f"IORING_OP_{name.upper()}"]: entry for name, entry in BY_NAME.items()}


@cache
def operation_of(number: int) -> Operation:
    """For any row's number. One that the table lacks has the members as they are."""
    opcode = number & ~OTHER_FORM
    if not (entry := opcodes().get(opcode)):
        raw = {"fd": (FD, Int), "off": (OFF, Hex), "addr": (ADDR, Hex), "len": (LEN, UInt)}
        return _own(f"op_{opcode}", **raw, flags=(FLAGS, Hex32))
    return entry.other if number & OTHER_FORM and entry.other else entry
