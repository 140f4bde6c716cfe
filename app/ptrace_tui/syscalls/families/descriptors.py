"""Reading, writing and managing open descriptors."""
# ruff: noqa: F403, F405

from ptrace_tui.syscalls.families.common import *

Whence = Enum("SEEK_")
Advice = Enum("POSIX_FADV_")
SpliceFlags = Flags("SPLICE_F_", "MOVE NONBLOCK MORE GIFT")
SyncFlags = Flags("SYNC_FILE_RANGE_", "WAIT_BEFORE WRITE WAIT_AFTER")
RangeEnd = Integer(keep_zero=True, role=Role.CLOSED)
Cursor = InOut(Offset64)
FdFlags = Flags("FD_", "CLOEXEC")
Seals = Flags("F_SEAL_")
LockType = Enum("F_", "RDLCK WRLCK UNLCK")
_LOCK: dict[str, Type] = {
    "l_type": LockType,
    "l_whence": Whence,
    "l_start": Offset,
    "l_len": Offset,
}
Lock, Lock64 = (
    Struct(name, only="l_type l_whence l_start l_len", brief="", **_LOCK)
    for name in ("flock", "flock64")
)
_HOLDER = _LOCK | {"l_pid": MemberSwitch("l_type", {"F_UNLCK": Unset}, Int)}
Holder, Holder64 = (Struct(name, only="", brief="", **_HOLDER) for name in ("flock", "flock64"))
Owner = Struct("f_owner_ex", type=Enum("F_OWNER_"))
FcntlCommand = Enum("F_", r"DUPFD\w* [GS]ET\w+ OFD_\w+ NOTIFY CANCELLK ADD_SEALS CREATED_QUERY")
FcntlArgument = Switch(
    "cmd",
    {
        "F_GETFD F_GETFL F_GETOWN F_GETSIG F_GETLEASE F_GETPIPE_SZ F_GET_SEALS "
        "F_CREATED_QUERY": Unused,
        "F_DUPFD F_DUPFD_CLOEXEC F_SETOWN F_SETPIPE_SZ": Index,
        "F_DUPFD_QUERY": Fd,
        "F_SETFD": FdFlags,
        "F_SETFL": OpenFlags,
        "F_SETLK F_SETLKW": In(Lock),
        "F_SETLK64 F_SETLKW64 F_OFD_SETLK F_OFD_SETLKW": In(Lock64),
        "F_GETLK": Filled(In(Lock, When.ENTRY), Out(Holder)),
        "F_GETLK64 F_OFD_GETLK": Filled(In(Lock64, When.ENTRY), Out(Holder64)),
        "F_SETSIG": Signal,
        "F_SETOWN_EX": In(Owner),
        "F_GETOWN_EX": Out(Owner),
        "F_SETLEASE": LockType,
        "F_NOTIFY": Flags("DN_"),
        "F_ADD_SEALS": Seals,
        "F_SET_RW_HINT F_SET_FILE_RW_HINT": In(Enum("RWH_WRITE_LIFE_", bits=64)),
        "F_GET_RW_HINT F_GET_FILE_RW_HINT": Out(Enum("RWH_WRITE_LIFE_", bits=64)),
    },
    Hex,
)
FcntlResult = Switch(
    "cmd",
    {
        "F_DUPFD F_DUPFD_CLOEXEC": NewFd,
        "F_GETFD": FdFlags,
        "F_GETFL": OpenFlags,
        "F_GETSIG": Signal,
        "F_GETLEASE": LockType,
        "F_GET_SEALS": Seals,
    },
    Long,
)

SYSCALLS = [
    Syscall("read", DESC, fd=SourceFd, buf=Out(Bytes(size=RESULT)), count=Count, returns=Moved),
    Syscall(
        "write", DESC, fd=DestinationFd, buf=In(Bytes(size="count")), count=Count, returns=Moved
    ),
    Syscall(
        "pread64",
        DESC,
        fd=SourceFd,
        buf=Out(Bytes(size=RESULT)),
        count=Count,
        pos=Position,
        returns=Moved,
    ),
    Syscall(
        "pwrite64",
        DESC,
        fd=DestinationFd,
        buf=In(Bytes(size="count")),
        count=Count,
        pos=Position,
        returns=Moved,
    ),
    Syscall("readv", DESC, fd=SourceFd, vec=ReadVector, vlen=Size, returns=Moved),
    Syscall("writev", DESC, fd=DestinationFd, vec=WriteVector, vlen=Size, returns=Moved),
    Syscall(
        "preadv",
        DESC,
        fd=SourceFd,
        vec=ReadVector,
        vlen=Size,
        pos_l=Offset,
        pos_h=Long,
        returns=Moved,
    ),
    Syscall(
        "pwritev",
        DESC,
        fd=DestinationFd,
        vec=WriteVector,
        vlen=Size,
        pos_l=Offset,
        pos_h=Long,
        returns=Moved,
    ),
    Syscall(
        "preadv2",
        DESC,
        fd=SourceFd,
        vec=ReadVector,
        vlen=Size,
        pos_l=Offset,
        pos_h=Long,
        flags=IoFlags,
        returns=Moved,
    ),
    Syscall(
        "pwritev2",
        DESC,
        fd=DestinationFd,
        vec=WriteVector,
        vlen=Size,
        pos_l=Offset,
        pos_h=Long,
        flags=IoFlags,
        returns=Moved,
    ),
    Syscall("lseek", DESC, fd=Fd, offset=Offset, whence=Whence),
    Syscall("close", DESC, fd=ClosedFd),
    Syscall(
        "close_range",
        DESC,
        fd=RangeEnd,
        max_fd=RangeEnd,
        flags=Flags("CLOSE_RANGE_"),
        tentative=True,
    ),
    Syscall("dup", DESC, fildes=Fd, returns=NewFd),
    Syscall("dup2", DESC, oldfd=Fd, newfd=ClosedFd, returns=NewFd),
    Syscall("dup3", DESC, oldfd=Fd, newfd=ClosedFd, flags=CloseOnExec, returns=NewFd),
    Syscall("pipe", DESC, fildes=FdPair),
    Syscall(
        "pipe2", DESC, fildes=FdPair, flags=Flags("O_", "CLOEXEC NONBLOCK DIRECT NOTIFICATION_PIPE")
    ),
    Syscall(
        "fcntl",
        DESC,
        fd=AwaitedFd,
        cmd=FcntlCommand,
        arg=FcntlArgument,
        returns=FcntlResult,
        waits=Sometimes(Awaited.LOCK, "cmd", "F_SETLKW F_SETLKW64 F_OFD_SETLKW"),
        tentative=True,
    ),
    Syscall("flock", DESC, fd=AwaitedFd, cmd=Flags("LOCK_", "SH EX NB UN"), waits=Awaited.LOCK),
    Syscall("fsync", DESC, fd=Fd),
    Syscall("fdatasync", DESC, fd=Fd),
    Syscall("syncfs", DESC, fd=Fd),
    Syscall("sync", SYSTEM),
    Syscall("sync_file_range", DESC, fd=Fd, offset=Position, nbytes=Position, flags=SyncFlags),
    Syscall("ftruncate", DESC, fd=Fd, length=Offset),
    Syscall(
        "fallocate",
        DESC,
        fd=Fd,
        mode=Flags("FALLOC_FL_", but="ALLOCATE_RANGE"),
        offset=Position,
        len=Position,
    ),
    Syscall("fadvise64", DESC, fd=Fd, offset=Position, len=Size, advice=Advice),
    Syscall("readahead", DESC, fd=Fd, offset=Position, count=Size),
    Syscall(
        "cachestat",
        DESC,
        fd=Fd,
        cstat_range=In(Struct("cachestat_range")),
        cstat=Out(Struct("cachestat")),
        flags=Reserved,
    ),
    Syscall(
        "sendfile",
        DESC | NET,
        out_fd=DestinationFd,
        in_fd=SourceFd,
        offset=InOut(Offset),
        count=Count,
        returns=Moved,
    ),
    Syscall(
        "sendfile64",
        DESC | NET,
        out_fd=DestinationFd,
        in_fd=SourceFd,
        offset=Cursor,
        count=Count,
        returns=Moved,
    ),
    Syscall(
        "splice",
        DESC,
        fd_in=SourceFd,
        off_in=Cursor,
        fd_out=DestinationFd,
        off_out=Cursor,
        len=Count,
        flags=SpliceFlags,
        returns=Moved,
    ),
    Syscall(
        "tee", DESC, fdin=SourceFd, fdout=DestinationFd, len=Count, flags=SpliceFlags, returns=Moved
    ),
    Syscall(
        "vmsplice",
        DESC,
        fd=Descriptor(role=Role.EITHER_END),
        # Whichever way they went, the bytes that the result covers are there at exit.
        uiov=Richer(ReadVector, In(Array(Ranges, size="nr_segs"))),
        nr_segs=Size,
        flags=SpliceFlags,
        returns=Moved,
    ),
    Syscall(
        "copy_file_range",
        DESC,
        fd_in=SourceFd,
        off_in=Cursor,
        fd_out=DestinationFd,
        off_out=Cursor,
        len=Count,
        flags=Reserved,
        returns=Moved,
        tentative=True,
    ),
    Syscall("eventfd", DESC, count=UInt, returns=NewFd),
    Syscall("eventfd2", DESC, count=UInt, flags=Flags("EFD_"), returns=NewFd),
    Syscall(
        "memfd_create",
        DESC,
        uname=Text,
        flags=Flags(
            "MFD_",
            but=r"HUGE_\w+",
            fields={HUGE_PAGE: Enum("MFD_", HUGE_SIZES, signed=False, base=16)},
        ),
        returns=NewFd,
    ),
    Syscall("memfd_secret", DESC, flags=CloseOnExec, returns=NewFd),
]
