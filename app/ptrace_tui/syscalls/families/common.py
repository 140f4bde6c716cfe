"""The words in which entries are written, and the types that several families share."""
# ruff: noqa: F403, F405

from ptrace_tui.syscalls.abi import Abi as Abi
from ptrace_tui.syscalls.forms import *
from ptrace_tui.syscalls.memory import *
from ptrace_tui.syscalls.plan import COPY_MAX as COPY_MAX
from ptrace_tui.syscalls.plan import Op as Op
from ptrace_tui.syscalls.plan import Part as Part
from ptrace_tui.syscalls.plan import Shape as Shape
from ptrace_tui.syscalls.plan import Trait as Trait
from ptrace_tui.syscalls.plan import When as When
from ptrace_tui.syscalls.plan import Whole as Whole
from ptrace_tui.syscalls.syscall import Awaited as Awaited
from ptrace_tui.syscalls.syscall import Class as Class
from ptrace_tui.syscalls.syscall import Sometimes as Sometimes
from ptrace_tui.syscalls.syscall import Syscall as Syscall
from ptrace_tui.syscalls.types import *

FILE, DESC, NET, STAT = Class.FILE, Class.DESC, Class.NET, Class.STAT
PROCESS, SIGNAL, MEMORY, IPC = Class.PROCESS, Class.SIGNAL, Class.MEMORY, Class.IPC
CREDS, CLOCK, TIMER, SCHED = Class.CREDS, Class.CLOCK, Class.TIMER, Class.SCHED
FUTEX, TASK, AIO, SECURITY = Class.FUTEX, Class.TASK, Class.AIO, Class.SECURITY
SYSTEM = Class.SYSTEM
MOVES_NAMES = Trait.MOVES_NAMES
NARROW = (Abi.I386, Abi.ARM)

OpenFlags = Flags(
    "O_",
    "CREAT EXCL NOCTTY TRUNC APPEND NONBLOCK D?SYNC ASYNC DIRECT LARGEFILE DIRECTORY NOFOLLOW "
    "NOATIME CLOEXEC PATH TMPFILE EMPTYPATH",
    fields={0o3: Enum("O_", "RDONLY WRONLY RDWR ACCMODE")},
)
HUGE_PAGE, HUGE_SIZES = 0x3F << 26, r"HUGE_\d+[KMG]B"  # the bits of flags that give its size
CloseOnExec = Flags("O_", "CLOEXEC")
AtFlags = Flags("AT_", "SYMLINK_NOFOLLOW EMPTY_PATH")
FileMode = Flags(
    "S_",
    "IS[UG]ID ISVTX",
    bits=16,
    fields={0o170000: Enum("S_", "IF(REG|DIR|LNK|CHR|BLK|IFO|SOCK)"), 0o777: Mode},
)
IoFlags = Flags("RWF_", but=r"SUPPORTED WRITE_LIFE_\w+")
NamespaceFlags = Flags("CLONE_", r"NEW\w+")
Architecture = Enum("AUDIT_ARCH_", "X86_64 I386 AARCH64 ARM", signed=False, base=16)
LinkProtocol = Enum("ETH_P_", r"\w+", but="802_3_MIN")
FileSystem = Enum("", r"\w+_SUPER_MAGIC (\w+FS|\w+_FS|SELINUX|SMACK|SECRETMEM|DMA_BUF)_MAGIC")
Timespec = Struct("timespec")
Timespec64 = Struct("timespec64")
Timeval = Struct("timeval")
Rusage = Struct("rusage", brief="ru_utime ru_stime ru_maxrss")
SigEvent = Struct(
    "sigevent",
    only="sigev_notify sigev_signo sival_ptr _tid",
    sigev_notify=Enum("SIGEV_", "SIGNAL NONE THREAD THREAD_ID"),
    sigev_signo=MemberSwitch("sigev_notify", {"SIGEV_NONE": Unset, "SIGEV_THREAD": Index}, Signal),
    _tid=MemberSwitch("sigev_notify", {"SIGEV_THREAD_ID": Int}, Unset),
)
Ranges = Struct("iovec")
FdPair = Naming(Out(Array(NewFd, size=2)), Shape.DESCRIPTORS, When.SUCCESS, 2)
ReadVector = Scattered(Shape.IOVEC, out=True)
WriteVector = Scattered(Shape.IOVEC)
