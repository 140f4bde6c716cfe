"""Sockets."""
# ruff: noqa: F403, F405

from ptrace_tui.syscalls.families.common import *
from ptrace_tui.syscalls.families.socket_options import (
    Family,
    FoundName,
    FoundValue,
    GivenName,
    GivenValue,
    Level,
    SocketKind,
)

SocketFlags = Flags("SOCK_", "CLOEXEC NONBLOCK")
SocketType = Flags("SOCK_", "CLOEXEC NONBLOCK", fields={0xF: SocketKind})
IpProtocol = Enum("IPPROTO_", but="HOPOPTS")
NetlinkProtocol = Enum(
    "NETLINK_",
    "ROUTE USERSOCK FIREWALL SOCK_DIAG NFLOG XFRM SELINUX ISCSI AUDIT FIB_LOOKUP CONNECTOR "
    "NETFILTER IP6_FW DNRTMSG KOBJECT_UEVENT GENERIC SCSITRANSPORT ECRYPTFS RDMA CRYPTO SMC",
)
Protocol = Switch(
    "family",
    {"AF_INET AF_INET6": IpProtocol, "AF_NETLINK": NetlinkProtocol, "AF_PACKET": EtherType},
    Int,
)
MessageFlags = Flags(
    "MSG_",
    "OOB PEEK DONTROUTE CTRUNC PROXY TRUNC DONTWAIT EOR WAITALL FIN SYN CONFIRM RST ERRQUEUE "
    "NOSIGNAL MORE WAITFORONE BATCH ZEROCOPY FASTOPEN CMSG_CLOEXEC",
    role=Role.MESSAGE_FLAGS,
)
GivenAddress = In(Sized(SocketAddress, Part.ADDRESS, size=Length(Op.COUNTED)))
FoundAddress = Out(Sized(SocketAddress, Part.ADDRESS, size=Length(Op.SIZED)))
Room = InOut(Index)
NAMED_AFTER = Trait.NAMES_AT_EXIT

SYSCALLS = [
    Syscall("socket", NET, family=Family, type=SocketType, protocol=Protocol, returns=NewFd),
    Syscall("socketpair", NET, family=Family, type=SocketType, protocol=Protocol, usockvec=FdPair),
    Syscall("bind", NET, fd=Fd, umyaddr=GivenAddress, addrlen=Int, traits=NAMED_AFTER),
    Syscall("listen", NET, fd=Fd, backlog=Index, traits=NAMED_AFTER),
    Syscall(
        "connect",
        NET,
        fd=AwaitedFd,
        uservaddr=GivenAddress,
        addrlen=Int,
        traits=NAMED_AFTER,
        waits=Awaited.SERVER,
    ),
    Syscall(
        "accept",
        NET,
        fd=AwaitedFd,
        upeer_sockaddr=FoundAddress,
        upeer_addrlen=Room,
        returns=NewFd,
        waits=Awaited.CLIENT,
    ),
    Syscall(
        "accept4",
        NET,
        fd=AwaitedFd,
        upeer_sockaddr=FoundAddress,
        upeer_addrlen=Room,
        flags=SocketFlags,
        returns=NewFd,
        waits=Awaited.CLIENT,
    ),
    Syscall("getsockname", NET, fd=Fd, usockaddr=FoundAddress, usockaddr_len=Room),
    Syscall("getpeername", NET, fd=Fd, usockaddr=FoundAddress, usockaddr_len=Room),
    Syscall("shutdown", NET, fd=Fd, how=Enum("SHUT_")),
    Syscall(
        "send",
        NET,
        fd=DestinationFd,
        buff=In(Bytes(size="len")),
        len=Count,
        flags=MessageFlags,
        returns=Moved,
    ),
    Syscall(
        "recv",
        NET,
        fd=SourceFd,
        ubuf=Out(Bytes(size=RECEIVED)),
        size=Count,
        flags=MessageFlags,
        returns=Moved,
    ),
    Syscall(
        "sendto",
        NET,
        fd=DestinationFd,
        buff=In(Bytes(size="len")),
        len=Count,
        flags=MessageFlags,
        addr=GivenAddress,
        addr_len=Int,
        returns=Moved,
    ),
    Syscall(
        "recvfrom",
        NET,
        fd=SourceFd,
        ubuf=Out(Bytes(size=RECEIVED)),
        size=Count,
        flags=MessageFlags,
        addr=FoundAddress,
        addr_len=Room,
        returns=Moved,
    ),
    Syscall(
        "sendmsg",
        NET,
        fd=DestinationFd,
        msg=Scattered(Shape.MESSAGE),
        flags=MessageFlags,
        returns=Moved,
    ),
    Syscall(
        "recvmsg",
        NET,
        fd=SourceFd,
        msg=Scattered(Shape.MESSAGE, out=True, role=Role.MADE),
        flags=MessageFlags,
        returns=Moved,
    ),
    Syscall(
        "sendmmsg",
        NET,
        fd=DestinationFd,
        mmsg=Scattered(Shape.MESSAGES),
        vlen=UInt,
        flags=MessageFlags,
        returns=Messages,
    ),
    Syscall(
        "recvmmsg",
        NET,
        fd=SourceFd,
        mmsg=Scattered(Shape.MESSAGES, out=True, role=Role.MADE),
        vlen=UInt,
        flags=MessageFlags,
        timeout=InOut(Timespec),
        returns=Messages,
    ),
    Syscall(
        "setsockopt",
        NET,
        fd=Fd,
        level=Level,
        optname=GivenName,
        optval=InWithFilter(Sized(GivenValue, size="optlen", limit=512), whole=Whole.OPTION),
        optlen=Int,
        tentative=True,
    ),
    Syscall(
        "getsockopt",
        NET,
        fd=Fd,
        level=Level,
        optname=FoundName,
        optval=Out(Sized(FoundValue, size=Length(Op.OPTION), limit=512)),
        optlen=Room,
    ),
]
