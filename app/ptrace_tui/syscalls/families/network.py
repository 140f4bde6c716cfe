"""Sockets."""
# ruff: noqa: F403, F405

from ptrace_tui.syscalls.families.common import *

Family = Enum("AF_", but="LOCAL FILE ROUTE")
SocketKind = Enum("SOCK_", "STREAM DGRAM RAW RDM SEQPACKET DCCP PACKET")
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
Level = Enum("SOL_")
Credentials = Struct("ucred", pid=Int, uid=Id, gid=Id)
_OPTION_NAMES = {
    "SOL_SOCKET": Enum("SO_", but=r"GET_FILTER EE_\w+ VM_SOCKETS_\w+"),
    "SOL_IP": Enum(
        "IP_ (?=MCAST_)",
        but=r"ORIGDSTADDR PMTUDISC_\w+ DEFAULT_\w+ MAX_\w+ RECVRETOPTS "
        r"MCAST_(IN|EX)CLUDE MSFILTER_SIZE",
    ),
    "SOL_IPV6": Enum(
        "IPV6_ (?=MCAST_)",
        but=r"(PMTUDISC|FL|FLOWINFO|PRIORITY|TLV|PREFER_SRC|SRCRT|OPT|RTHDR)_(?!SEND)\w+ MIN_MTU "
        r"ORIGDSTADDR MCAST_(IN|EX)CLUDE",
    ),
    "SOL_TCP": Enum(
        "TCP_",
        but=r"(BPF|FLAG|NLA|CA|MSS|REPAIR_O(N|FF))\w* "
        r"(MD5SIG_(FLAG|MAXKEYLEN)|AO_(KEYF|MAXKEYLEN)|RECEIVE_ZEROCOPY|ACCECN|ECN|AE)\w* "
        r"\w+_QUEUE(?<!REPAIR_QUEUE) QUEUES_NR RESERVED_BITS DATA_OFFSET CM_INQ",
    ),
    "SOL_UDP": Enum("UDP_", "CORK ENCAP NO_CHECK6_[TR]X SEGMENT GRO"),
    "SOL_NETLINK": Enum(
        "NETLINK_",
        r"\w+_MEMBERSHIPS? PKTINFO BROADCAST_ERROR NO_ENOBUFS LISTEN_ALL_NSID (CAP|EXT)_ACK "
        r"GET_STRICT_CHK",
    ),
    "SOL_PACKET": Enum(
        "PACKET_",
        r"\w+_MEMBERSHIP [RT]X_RING STATISTICS AUXDATA ORIGDEV VERSION HDRLEN RESERVE LOSS "
        r"VNET_HDR TIMESTAMP FANOUT QDISC_BYPASS IGNORE_OUTGOING",
    ),
}
GivenName = Switch("level", _OPTION_NAMES, Index)
_TO_GET = {"SOL_SOCKET": Enum("SO_", but=r"ATTACH_FILTER EE_\w+ VM_SOCKETS_\w+")}
FoundName = Switch("level", _OPTION_NAMES | _TO_GET, Index)
_SOCKET_VALUES: dict[str, Type] = {
    "SO_TYPE": SocketKind,
    "SO_DOMAIN": Family,
    "SO_ERROR": Errno,
    "SO_MARK": UIndex,
    "SO_COOKIE SO_NETNS_COOKIE": U64,
    "SO_LINGER": Struct("linger"),
    "SO_PEERCRED": Credentials,
    "SO_RCVTIMEO_OLD SO_SNDTIMEO_OLD": Timeval,
    "SO_RCVTIMEO_NEW SO_SNDTIMEO_NEW": Struct("__kernel_sock_timeval"),
    "SO_BINDTODEVICE SO_PEERSEC": Characters,
}
Membership = Struct("ip_mreqn", imr_multiaddr=InternetAddress, imr_address=InternetAddress)
_IP_VALUES = {
    "IP_MULTICAST_IF": MulticastInterface,
    "IP_UNICAST_IF": NetworkInt,
    "IP_OPTIONS": Binary,
    "IP_ADD_MEMBERSHIP IP_DROP_MEMBERSHIP": Membership,
}
_IPV6_VALUES = {
    "IPV6_UNICAST_IF": NetworkInt,
    "IPV6_ADD_MEMBERSHIP IPV6_DROP_MEMBERSHIP": Struct(
        "ipv6_mreq", ipv6mr_multiaddr=InternetAddress
    ),
}
_TCP_VALUES: dict[str, Type] = {
    "TCP_CONGESTION TCP_ULP": Characters,
    "TCP_INFO": Struct("tcp_info", brief="tcpi_state tcpi_rtt tcpi_snd_cwnd tcpi_total_retrans"),
}


def _option_value(socket_values: dict[str, Type]) -> Switch:
    levels = {
        "SOL_SOCKET": Switch("optname", _SOCKET_VALUES | socket_values, Plain),
        "SOL_IP": Switch("optname", _IP_VALUES, Plain),
        "SOL_IPV6": Switch("optname", _IPV6_VALUES, Plain),
        "SOL_TCP": Switch("optname", _TCP_VALUES, Plain),
    }
    return Switch("level", levels, Plain)


Instruction = Struct("sock_filter", code=Integer(base=16, keep_zero=True), k=Hex32)
GivenValue = _option_value({"SO_ATTACH_FILTER": Struct("sock_fprog")})
FoundValue = _option_value({"SO_PEERPIDFD": NewFd, "SO_GET_FILTER": Array(Instruction, size=0)})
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
        optval=In(Sized(GivenValue, size="optlen", limit=512)),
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
