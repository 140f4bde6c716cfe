"""What only the 32-bit ABIs have."""
# ruff: noqa: F403, F405

from ptrace_tui.syscalls.families import network
from ptrace_tui.syscalls.families.attributes import Statfs
from ptrace_tui.syscalls.families.common import *
from ptrace_tui.syscalls.families.descriptors import Advice, SyncFlags, Whence
from ptrace_tui.syscalls.families.mappings import MapFlags, Protection
from ptrace_tui.syscalls.socketcall import ArgumentsOf

_TIME64 = {"timespec": "timespec64", "itimerspec": "itimerspec64", "timex": "__kernel_timex"}
_STAT64, _OLD_STAT = {"stat": "stat64"}, {"stat": "__old_kernel_stat"}
_WITH_64 = (
    "clock_adjtime clock_gettime clock_settime timer_gettime timer_settime timerfd_gettime "
    "timerfd_settime"
)
_WITH_TIME64 = (
    "clock_getres clock_nanosleep futex io_pgetevents mq_timedreceive mq_timedsend ppoll pselect6 "
    "recvmmsg rt_sigtimedwait sched_rr_get_interval semtimedop utimensat"
)
# Calls that are another call but for their structs.
RENAMED: dict[str, tuple[str, dict[str, str]]] = {
    **{f"{name}64": (name, _TIME64) for name in _WITH_64.split()},
    **{f"{name}_time64": (name, _TIME64) for name in _WITH_TIME64.split()},
    **{f"{name}64": (name, _STAT64) for name in ("stat", "lstat", "fstat")},
    **{f"old{name}": (name, _OLD_STAT) for name in ("stat", "lstat", "fstat")},
    "fstatat64": ("newfstatat", _STAT64),
    "olduname": ("uname", {"new_utsname": "old_utsname"}),
    "oldolduname": ("uname", {"new_utsname": "oldold_utsname"}),
    "fcntl64": ("fcntl", {}),
    "ugetrlimit": ("getrlimit", {}),
    "_newselect": ("select", {}),
}

_STATFS = Statfs.content
assert isinstance(_STATFS, Struct)
Statfs64 = Out(Struct("statfs64", only="", brief=" ".join(_STATFS.brief), **_STATFS.members))
Mapping = Struct("mmap_arguments", prot=Protection, flags=MapFlags)
SocketCall = Enum(
    "SYS_", r"SOCKET\w* BIND CONNECT LISTEN ACCEPT4? [GS]ET\w+ SEND\w* RECV\w* SHUTDOWN"
)
SocketArguments = Switch(
    "call", {f"SYS_{call.name.upper()}": ArgumentsOf(call) for call in network.SYSCALLS}, Hex
)
SocketResult = Switch("call", {"SYS_SOCKET SYS_ACCEPT SYS_ACCEPT4": NewFd}, Long)
IpcCall = Enum("", "SEM(OP|GET|CTL|TIMEDOP) MSG(SND|RCV|GET|CTL) SHM(AT|DT|GET|CTL)")

SYSCALLS = [
    Syscall("mmap", MEMORY, arg=In(Mapping), returns=Address, abis=[Abi.I386]),
    Syscall(
        "select", DESC, arg=In(Struct("select_arguments")), abis=[Abi.I386], waits=Awaited.EVENTS
    ),
    Syscall("socketcall", NET, call=SocketCall, args=SocketArguments, returns=SocketResult),
    Syscall("ipc", IPC, call=IpcCall, first=Index, second=Size, third=Hex, ptr=Opaque, fifth=Long),
    Syscall(
        "_llseek",
        DESC,
        fd=Fd,
        offset_high=Long,
        offset_low=Integer(keep_zero=True),
        result=Out(Offset64),
        whence=Whence,
    ),
    Syscall("truncate64", FILE, path=Path, length=Position),
    Syscall("ftruncate64", DESC, fd=Fd, length=Position),
    Syscall("fadvise64_64", DESC, fd=Fd, offset=Position, len=Position, advice=Advice),
    Syscall("statfs64", FILE | STAT, pathname=Path, sz=Size, buf=Statfs64),
    Syscall("fstatfs64", DESC | STAT, fd=Fd, sz=Size, buf=Statfs64),
    Syscall("readdir", DESC, fd=Fd, dirent=Opaque, count=UInt),
    Syscall("vm86old", TASK, user_vm86=Opaque),
    Syscall("vm86", TASK, cmd=Size, arg=Opaque),
    Syscall("arm_fadvise64_64", DESC, fd=Fd, advice=Advice, offset=Position, len=Position),
    Syscall("sync_file_range2", DESC, fd=Fd, flags=SyncFlags, offset=Position, nbytes=Position),
]
