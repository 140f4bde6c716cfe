"""The machine as a whole."""
# ruff: noqa: F403, F405

from ptrace_tui.syscalls.families.common import *

Identity = Struct("new_utsname", brief="sysname nodename release machine")
Statistics = Struct("sysinfo", brief="uptime totalram freeram procs")
Magic = Enum("LINUX_REBOOT_", r"MAGIC\w+")
Log = Switch(
    "type",
    {"SYSLOG_ACTION_READ SYSLOG_ACTION_READ_ALL SYSLOG_ACTION_READ_CLEAR": Out(Bytes(size=RESULT))},
    Unused,
)
HostName = In(Sized(Characters, size="len"))
KexecFlags = Flags(
    "KEXEC_",
    "ON_CRASH PRESERVE_CONTEXT UPDATE_ELFCOREHDR",
    fields={0xFFFF0000: Enum("KEXEC_", r"ARCH_(?!MASK)\w+")},
)

SYSCALLS = [
    Syscall("uname", SYSTEM, name=Out(Identity)),
    Syscall("sysinfo", SYSTEM, info=Out(Statistics)),
    Syscall("getrandom", SYSTEM, ubuf=Out(Bytes(size=RESULT)), len=Size, flags=Flags("GRND_")),
    Syscall("sethostname", SYSTEM, name=HostName, len=Int),
    Syscall("setdomainname", SYSTEM, name=HostName, len=Int),
    Syscall("syslog", SYSTEM, type=Enum("SYSLOG_ACTION_", r"\w+"), buf=Log, len=Int),
    Syscall(
        "reboot",
        SYSTEM,
        magic1=Magic,
        magic2=Magic,
        cmd=Enum("LINUX_REBOOT_CMD_"),
        arg=Switch("cmd", {"LINUX_REBOOT_CMD_RESTART2": Text}, Unused),
    ),
    Syscall("acct", FILE | SYSTEM, name=Path),
    Syscall("vhangup", SYSTEM),
    Syscall("iopl", SYSTEM, level=UIndex),
    Syscall("ioperm", SYSTEM, from_=Hex, num=Size, turn_on=Index),
    Syscall("init_module", SYSTEM, umod=Address, len=Size, uargs=Text),
    Syscall("finit_module", SYSTEM | DESC, fd=Fd, uargs=Text, flags=Flags("MODULE_INIT_")),
    Syscall("delete_module", SYSTEM, name_user=Text, flags=Flags("O_", "NONBLOCK TRUNC")),
    Syscall(
        "kexec_load",
        SYSTEM,
        entry=Address,
        nr_segments=Size,
        segments=In(Array(Struct("kexec_segment"), size="nr_segments")),
        flags=KexecFlags,
    ),
    Syscall(
        "kexec_file_load",
        SYSTEM | DESC,
        kernel_fd=Fd,
        initrd_fd=Fd,
        cmdline_len=Size,
        cmdline_ptr=Text,
        flags=Flags("KEXEC_FILE_"),
    ),
    Syscall(
        "lookup_dcookie",
        SYSTEM,
        cookie64=Wide(U64),
        buf=Out(Bytes(size=RESULT, path=True)),
        len=Size,
    ),
]
