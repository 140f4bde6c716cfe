"""The ioctls of terminals, files, block devices, sockets and namespaces."""
# ruff: noqa: F403, F405

from ptrace_tui.syscalls.families.common import *
from ptrace_tui.syscalls.families.ioctls_of_devices import BLOCK_REQUESTS, MEMORY_REQUESTS
from ptrace_tui.syscalls.families.ioctls_of_interfaces import INTERFACE_REQUESTS

# The requests that ordinary programs make. All the others are in data/ioctls.json.
IOCTL_NAMES = Enum(
    "",
    r"TC[GS]ET\w+ TCSBRKP? TCXONC TCFLSH TIOC[A-Z0-9]+ FIO[A-Z]+ SIOC[A-Z_]+ FS_IOC(32)?_\w+ "
    r"FI(BMAP|GETBSZ|FREEZE|THAW|TRIM|CLONE|CLONERANGE|DEDUPERANGE) BLK[A-Z]+(64)? "
    r"LOOP_([GS]ET|CLR|CHANGE|CTL)_\w+ LOOP_CONFIGURE TUN[A-Z]+ RND[A-Z]+ NS_GET_\w+ "
    r"PIDFD_GET_\w+ UFFDIO_[A-Z]+ PERF_EVENT_IOC_\w+ SECCOMP_IOCTL_\w+ PROCMAP_QUERY PAGEMAP_SCAN "
    r"USERFAULTFD_IOC_NEW NS_MNT_GET_(NEXT|PREV) KVM_CREATE_V(M|CPU)",
    but=r"TIOCINQ SIOC(IN|OUT)Q SIOCGSTAMP(NS)? SIOGIFINDEX",
)
_CONTROL_CHARACTERS = Enum(
    "V", "INTR QUIT W?ERASE KILL EO[FL] EOL2 TIME MIN SWTC START STOP SUSP REPRINT DISCARD LNEXT"
)
Termios = Struct(
    "termios",
    brief="c_iflag c_oflag c_cflag c_lflag",
    c_iflag=Flags(
        "",
        "IGNBRK BRKINT IGNPAR PARMRK INPCK ISTRIP INLCR IGNCR ICRNL IUCLC IX(ON|ANY|OFF) "
        "IMAXBEL IUTF8",
    ),
    c_oflag=Flags(
        "", "OPOST OLCUC ONLCR OCRNL ONOCR ONLRET OFILL OFDEL XTABS NL1 CR[1-3] TAB[12] BS1 VT1 FF1"
    ),
    c_cflag=Flags(
        "",
        "CSTOPB CREAD PARENB PARODD HUPCL CLOCAL CMSPAR CRTSCTS",
        fields={0o10017: Enum("", r"B\d+ BOTHER"), 0o60: Enum("", "CS[5-8]")},
    ),
    c_lflag=Flags(
        "", "ISIG ICANON XCASE ECHO(E|K|NL|CTL|PRT|KE)? NOFLSH TOSTOP FLUSHO PENDIN IEXTEN EXTPROC"
    ),
    c_line=Richer(Enum("N_", "TTY SLIP MOUSE PPP AX25 HDLC HCI SLCAN PPS GSM0710 NULL"), UInt),
    c_cc=Richer(Indexed(Integer(base=16, bits=8), _CONTROL_CHARACTERS), Binary),
)
Termios2 = Struct("termios2", only="", brief=" ".join(Termios.brief), **Termios.members)
WindowSize = Struct("winsize")
ModemLines = Flags("TIOCM_")
InodeFlags = Flags("FS_", r"\w+_FL", but="BTREE_FL")
FileAttributes = Struct("fsxattr", fsx_xflags=Flags("FS_XFLAG_"))
_OTHERS: dict[str, Type] = {
    "TIOCGLCKTRMIOS": Out(Termios),
    "TIOCSLCKTRMIOS": In(Termios),
    "TIOCGEXCL TIOCGSOFTCAR TIOCGPKT": Out(Index),
    "TIOCGDEV": Out(Device),
    "TIOCSIG": long(Signal),
    "NS_GET_NSTYPE SIOCGSKNS FIFREEZE FITHAW": Unused,
    "NS_GET_OWNER_UID": Out(Id),
    "NS_GET_MNTNS_ID NS_GET_ID": Out(U64),
    "NS_GET_PID_FROM_PIDNS NS_GET_TGID_FROM_PIDNS NS_GET_PID_IN_PIDNS NS_GET_TGID_IN_PIDNS": Offset,
    "NS_MNT_GET_INFO NS_MNT_GET_NEXT NS_MNT_GET_PREV": Out(Struct("mnt_ns_info")),
    "FS_IOC_GETFSLABEL": Out(Sized(Characters, size=256)),
    "FS_IOC_SETFSLABEL": Text,
    "FS_IOC_GETVERSION": Out(UIndex),
    "PERF_EVENT_IOC_ENABLE PERF_EVENT_IOC_DISABLE PERF_EVENT_IOC_RESET": Flags(
        "PERF_IOC_FLAG_", bits=None
    ),
    "PERF_EVENT_IOC_SET_OUTPUT PERF_EVENT_IOC_SET_BPF": Fd,
    "PERF_EVENT_IOC_SET_FILTER": Text,
    "PERF_EVENT_IOC_ID": Out(U64),
    "SECCOMP_IOCTL_NOTIF_RECV": Out(
        Struct(
            "seccomp_notif",
            data=Struct(
                "seccomp_data", arch=Architecture, nr=Index, instruction_pointer=Address, args=Hex
            ),
        )
    ),
    "SECCOMP_IOCTL_NOTIF_SEND": In(
        Struct("seccomp_notif_resp", error=CountOrErrno, flags=Flags("SECCOMP_USER_NOTIF_FLAG_"))
    ),
}
IoctlArgument = Switch(
    "cmd",
    {
        "FIOCLEX FIONCLEX TIOCNOTTY TIOCEXCL TIOCNXCL TIOCCONS TIOCSBRK TIOCCBRK TIOCVHANGUP "
        "BLKRRPART BLKFLSBUF LOOP_CLR_FD LOOP_CTL_GET_FREE NS_GET_USERNS NS_GET_PARENT": Unused,
        "TCGETS": Out(Termios),
        "TCSETS TCSETSW TCSETSF": In(Termios),
        "TCGETS2": Out(Termios2),
        "TCSETS2 TCSETSW2 TCSETSF2": In(Termios2),
        "TIOCGWINSZ": Out(WindowSize),
        "TIOCSWINSZ": In(WindowSize),
        "TCFLSH": Enum("", "TC(I|O|IO)FLUSH", bits=None),
        "TCXONC": Enum("", "TC[IO](OFF|ON)", bits=None),
        "TCSBRK TCSBRKP": Offset,
        "TIOCSCTTY": Index,
        "TIOCGPTPEER": OpenFlags,
        "TIOCMGET": Out(ModemLines),
        "TIOCMSET TIOCMBIS TIOCMBIC": In(ModemLines),
        "TIOCSTI": In(Bytes(size=1)),
        "FIONREAD TIOCOUTQ TIOCGPGRP TIOCGSID TIOCGPTN TIOCGETD TIOCGPTLCK FIGETBSZ FIOGETOWN "
        "SIOCGPGRP SIOCATMARK SIOCOUTQNSD BLKSSZGET BLKPBSZGET BLKROGET RNDGETENTCNT": Out(Index),
        "FIONBIO FIOASYNC TIOCSPGRP TIOCSPTLCK TIOCSETD TIOCPKT FIOSETOWN SIOCSPGRP BLKROSET": In(
            Index
        ),
        "BLKGETSIZE64 FIOQSIZE": Out(Offset64),
        "BLKGETSIZE": Out(Offset),
        "FICLONE LOOP_SET_FD": Fd,
        "FICLONERANGE": Naming(
            In(Struct("file_clone_range", src_fd=Fd)), Shape.DESCRIPTORS, When.INPUT, 1
        ),
        "FITRIM": InOut(Struct("fstrim_range")),
        "FS_IOC_GETFLAGS": Out(InodeFlags),
        "FS_IOC_SETFLAGS": In(InodeFlags),
        "FS_IOC_FSGETXATTR": Out(FileAttributes),
        "FS_IOC_FSSETXATTR": In(FileAttributes),
        **INTERFACE_REQUESTS,
        **richer(_OTHERS | BLOCK_REQUESTS | MEMORY_REQUESTS, Hex),
    },
    Richer(Requested(), Hex),
)
_OPENING = (
    "TIOCGPTPEER NS_GET_USERNS NS_GET_PARENT SIOCGSKNS TUNGETDEVNETNS PIDFD_GET_CGROUP_NAMESPACE "
    "PIDFD_GET_IPC_NAMESPACE PIDFD_GET_MNT_NAMESPACE PIDFD_GET_NET_NAMESPACE "
    "PIDFD_GET_PID_NAMESPACE PIDFD_GET_PID_FOR_CHILDREN_NAMESPACE PIDFD_GET_TIME_NAMESPACE "
    "PIDFD_GET_TIME_FOR_CHILDREN_NAMESPACE PIDFD_GET_USER_NAMESPACE PIDFD_GET_UTS_NAMESPACE "
    "USERFAULTFD_IOC_NEW NS_MNT_GET_NEXT NS_MNT_GET_PREV KVM_CREATE_VM KVM_CREATE_VCPU"
)
IoctlResult = Switch("cmd", {_OPENING: NewFd, "NS_GET_NSTYPE": NamespaceFlags}, Long)

SYSCALLS = [
    Syscall(
        "ioctl",
        DESC,
        fd=Fd,
        cmd=IoctlCommand,
        arg=IoctlArgument,
        returns=IoctlResult,
        tentative=True,
    )
]
