"""The ioctls of terminals, files, block devices and sockets."""
# ruff: noqa: F403, F405

from ptrace_tui.syscalls.families.common import *

IOCTL_NAMES = Enum(
    "",
    r"TC[GS]ET\w+ TCSBRKP? TCXONC TCFLSH TIOC[A-Z0-9]+ FIO[A-Z]+ SIOC[A-Z_]+ FS_IOC(32)?_\w+ "
    r"FI(BMAP|GETBSZ|FREEZE|THAW|TRIM|CLONE|CLONERANGE|DEDUPERANGE) BLK[A-Z]+(64)? "
    r"LOOP_([GS]ET|CLR|CHANGE|CTL)_\w+ LOOP_CONFIGURE TUN[A-Z]+ RND[A-Z]+ NS_GET_\w+ "
    r"PIDFD_GET_\w+ UFFDIO_[A-Z]+ PERF_EVENT_IOC_\w+ SECCOMP_IOCTL_\w+ PROCMAP_QUERY PAGEMAP_SCAN "
    r"USERFAULTFD_IOC_NEW NS_MNT_GET_(NEXT|PREV) KVM_CREATE_V(M|CPU)",
    but=r"TIOCINQ SIOC(IN|OUT)Q SIOCGSTAMP(NS)? SIOGIFINDEX",
)
Termios = Struct(
    "termios",
    brief="c_iflag c_oflag c_lflag",
    c_iflag=Flags(
        "",
        "IGNBRK BRKINT IGNPAR PARMRK INPCK ISTRIP INLCR IGNCR ICRNL IUCLC IX(ON|ANY|OFF) "
        "IMAXBEL IUTF8",
    ),
    c_oflag=Flags("", "OPOST OLCUC ONLCR OCRNL ONOCR ONLRET OFILL OFDEL XTABS"),
    c_cflag=Flags(
        "",
        "CSTOPB CREAD PARENB PARODD HUPCL CLOCAL CMSPAR CRTSCTS",
        fields={0o10017: Enum("", r"B\d+ BOTHER"), 0o60: Enum("", "CS[5-8]")},
    ),
    c_lflag=Flags(
        "", "ISIG ICANON XCASE ECHO(E|K|NL|CTL|PRT|KE)? NOFLSH TOSTOP FLUSHO PENDIN IEXTEN EXTPROC"
    ),
    c_cc=Binary,
)
Termios2 = Struct("termios2", only="", brief=" ".join(Termios.brief), **Termios.members)
WindowSize = Struct("winsize")
ModemLines = Flags("TIOCM_")
InodeFlags = Flags("FS_", r"\w+_FL", but="BTREE_FL")
FileAttributes = Struct("fsxattr", fsx_xflags=Flags("FS_XFLAG_"))
InterfaceFlags = Flags(
    "IFF_",
    "UP BROADCAST DEBUG LOOPBACK POINTOPOINT NOTRAILERS RUNNING NOARP PROMISC ALLMULTI MASTER "
    "SLAVE MULTICAST PORTSEL AUTOMEDIA DYNAMIC",
)
TunnelFlags = Flags("IFF_", "TUN TAP NAPI NO_PI ONE_QUEUE VNET_HDR TUN_EXCL MULTI_QUEUE")
Interface = Struct("ifreq", only="ifrn_name")


def _with(member: str, kind: Type) -> Struct:
    """The request with the member of its union that a command uses."""
    return Struct("ifreq", only=f"ifrn_name {member}", brief="", **{member: kind})


def _setting(name: str, member: str, kind: Type) -> dict[str, Type]:
    """The commands that get and set one thing about an interface."""
    request = _with(member, kind)
    return {f"SIOCGIF{name}": Filled(In(Interface), Out(request)), f"SIOCSIF{name}": In(request)}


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
        "SIOCGIFNAME": Out(_with("ifru_ivalue", Int)),
        "SIOCGIFINDEX": Filled(In(Interface), Out(_with("ifru_ivalue", Int))),
        **_setting("METRIC", "ifru_ivalue", Int),
        **_setting("TXQLEN", "ifru_ivalue", Int),
        **_setting("MTU", "ifru_mtu", Int),
        **_setting("FLAGS", "ifru_flags", InterfaceFlags),
        **_setting("ADDR", "ifru_addr", SocketAddress),
        **_setting("NETMASK", "ifru_netmask", SocketAddress),
        **_setting("BRDADDR", "ifru_broadaddr", SocketAddress),
        **_setting("DSTADDR", "ifru_dstaddr", SocketAddress),
        **_setting("HWADDR", "ifru_hwaddr", Struct("sockaddr", sa_data=Binary)),
        "SIOCETHTOOL": In(Interface),
        "SIOCGIFCONF": InOut(Struct("ifconf")),
        "TUNSETIFF": InOut(_with("ifru_flags", TunnelFlags)),
    },
    Hex,
)
_OPENING = (
    "TIOCGPTPEER NS_GET_USERNS NS_GET_PARENT SIOCGSKNS TUNGETDEVNETNS PIDFD_GET_CGROUP_NAMESPACE "
    "PIDFD_GET_IPC_NAMESPACE PIDFD_GET_MNT_NAMESPACE PIDFD_GET_NET_NAMESPACE "
    "PIDFD_GET_PID_NAMESPACE PIDFD_GET_PID_FOR_CHILDREN_NAMESPACE PIDFD_GET_TIME_NAMESPACE "
    "PIDFD_GET_TIME_FOR_CHILDREN_NAMESPACE PIDFD_GET_USER_NAMESPACE PIDFD_GET_UTS_NAMESPACE "
    "USERFAULTFD_IOC_NEW NS_MNT_GET_NEXT NS_MNT_GET_PREV KVM_CREATE_VM KVM_CREATE_VCPU"
)
IoctlResult = Switch("cmd", {_OPENING: NewFd}, Long)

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
