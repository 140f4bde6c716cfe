"""System V IPC and POSIX message queues."""
# ruff: noqa: F403, F405

from ptrace_tui.syscalls.families.common import *

Key = Enum("IPC_", "PRIVATE")
_MODE = {0o777: Integer(base=8)}
SegmentFlags = Flags(
    "IPC_ SHM_",
    "CREAT EXCL HUGETLB NORESERVE",
    fields={**_MODE, HUGE_PAGE: Enum("SHM_", HUGE_SIZES, signed=False, base=16)},
)
GetFlags = Flags("IPC_", "CREAT EXCL NOWAIT", fields=_MODE)
ReceiveFlags = Flags("IPC_ MSG_", "NOWAIT NOERROR EXCEPT COPY")
Permissions = Struct("ipc64_perm", key=Key, mode=Mode)
_GENERAL = "IPC_(RMID|SET|STAT|INFO)"


def _command(words: str) -> Flags:
    return Flags("", "IPC_64", fields={0xFF: Enum("", f"{_GENERAL} {words}")})


def _status(struct: Struct, readers: str, others: dict[str, Type]) -> Switch:
    cases = {"IPC_SET": In(struct), f"IPC_STAT {readers}": Out(struct), "IPC_RMID": Unused}
    return Switch("cmd", cases | others, Hex, mask=0xFF)


Segment = _status(
    Struct("shmid64_ds", brief="shm_segsz shm_nattch", shm_perm=Permissions),
    "SHM_STAT SHM_STAT_ANY",
    {"SHM_LOCK SHM_UNLOCK": Unused},
)
Queue = _status(
    Struct("msqid64_ds", brief="msg_qnum msg_qbytes", msg_perm=Permissions),
    "MSG_STAT MSG_STAT_ANY",
    {},
)
Semaphores = _status(
    Struct("semid64_ds", brief="sem_nsems", sem_perm=Permissions),
    "SEM_STAT SEM_STAT_ANY",
    {"SETVAL": Index},
)
Operations = In(Array(Struct("sembuf", sem_flg=Flags("IPC_ SEM_", "NOWAIT UNDO")), size="nsops"))
SentMessage = In(Struct("message_type", mtext=Trailing(In(Bytes(size="msgsz")))))
ReceivedMessage = Out(Struct("message_type", mtext=Trailing(Out(Bytes(size=RESULT)))))
QueueAttributes = Struct("mq_attr", mq_flags=Flags("O_", "NONBLOCK"))
_CREATING = 0o100

SYSCALLS = [
    Syscall("shmget", IPC, key=Key, size=Size, shmflg=SegmentFlags),
    Syscall(
        "shmat",
        IPC | MEMORY,
        shmid=Index,
        shmaddr=Address,
        shmflg=Flags("SHM_", "RDONLY RND REMAP EXEC"),
        returns=Address,
    ),
    Syscall("shmdt", IPC | MEMORY, shmaddr=Address),
    Syscall(
        "shmctl",
        IPC,
        shmid=Index,
        cmd=_command("SHM_(LOCK|UNLOCK|STAT|INFO|STAT_ANY)"),
        buf=Segment,
    ),
    Syscall("semget", IPC, key=Key, nsems=Int, semflg=GetFlags),
    Syscall("semop", IPC, semid=Index, tsops=Operations, nsops=UInt, waits=Awaited.SEMAPHORE),
    Syscall(
        "semtimedop",
        IPC,
        semid=Index,
        tsops=Operations,
        nsops=UInt,
        timeout=In(Timespec),
        waits=Awaited.SEMAPHORE,
    ),
    Syscall(
        "semctl",
        IPC,
        semid=Index,
        semnum=Index,
        cmd=_command("[GS]ET(VAL|ALL) GET(PID|NCNT|ZCNT) SEM_(STAT|INFO|STAT_ANY)"),
        arg=Semaphores,
    ),
    Syscall("msgget", IPC, key=Key, msgflg=GetFlags),
    Syscall(
        "msgsnd",
        IPC,
        msqid=DestinationId,
        msgp=SentMessage,
        msgsz=Count,
        msgflg=Flags("IPC_", "NOWAIT"),
    ),
    Syscall(
        "msgrcv",
        IPC,
        msqid=SourceId,
        msgp=ReceivedMessage,
        msgsz=Count,
        msgtyp=Long,
        msgflg=ReceiveFlags,
        returns=Moved,
    ),
    Syscall("msgctl", IPC, msqid=Index, cmd=_command("MSG_(STAT|INFO|STAT_ANY)"), buf=Queue),
    Syscall(
        "mq_open",
        IPC | DESC,
        u_name=Text,
        oflag=OpenFlags,
        mode=Switch("oflag", {0: Unused}, Mode, _CREATING),
        u_attr=Switch("oflag", {0: Unused}, In(QueueAttributes), _CREATING),
        returns=NewFd,
    ),
    Syscall("mq_unlink", IPC, u_name=Text),
    Syscall(
        "mq_timedsend",
        IPC | DESC,
        mqdes=DestinationFd,
        u_msg_ptr=In(Bytes(size="msg_len")),
        msg_len=Count,
        msg_prio=UInt,
        u_abs_timeout=In(Timespec),
    ),
    Syscall(
        "mq_timedreceive",
        IPC | DESC,
        mqdes=SourceFd,
        u_msg_ptr=Out(Bytes(size=RESULT)),
        msg_len=Count,
        u_msg_prio=Out(UInt),
        u_abs_timeout=In(Timespec),
        returns=Moved,
    ),
    Syscall("mq_notify", IPC | DESC, mqdes=Fd, u_notification=In(SigEvent)),
    Syscall(
        "mq_getsetattr",
        IPC | DESC,
        mqdes=Fd,
        u_mqstat=In(QueueAttributes),
        u_omqstat=Out(QueueAttributes),
    ),
]
