"""The options of sockets."""
# ruff: noqa: F403, F405

from ptrace_tui.syscalls.families.common import *

Family = Enum("AF_", but="LOCAL FILE ROUTE")
SocketKind = Enum("SOCK_", "STREAM DGRAM RAW RDM SEQPACKET DCCP PACKET")
Level = Enum("SOL_")
Credentials = Struct("ucred", pid=Int, uid=Id, gid=Id)
_OPTION_NAMES: dict[str, Type] = {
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
for _level, _name in ("SOL_IP", "SO_ORIGINAL_DST"), ("SOL_IPV6", "IP6T_SO_ORIGINAL_DST"):
    _of_netfilter = {_name: Richer(Enum("", _name), Index)}
    _OPTION_NAMES[_level] = Switch("optname", _of_netfilter, _OPTION_NAMES[_level])
_OPTION_NAMES["SOL_RAW"] = Richer(Enum("", "ICMP_FILTER IPV6_CHECKSUM"), Index)
_OPTION_NAMES["SOL_ICMPV6"] = Richer(Enum("", "ICMPV6_FILTER"), Index)
GivenName = Switch("level", _OPTION_NAMES, Index)
_TO_GET = {"SOL_SOCKET": Enum("SO_", but=r"ATTACH_FILTER EE_\w+ VM_SOCKETS_\w+")}
FoundName = Switch("level", _OPTION_NAMES | _TO_GET, Index)
Timestamping = Flags("SOF_TIMESTAMPING_")
SocketMemory = Indexed(UInt, listed("SK_MEMINFO_", "RCVBUF"))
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
    **richer(
        {
            "SO_TIMESTAMPING_OLD SO_TIMESTAMPING_NEW": Struct(
                "so_timestamping", flags=Timestamping
            ),
            "SO_TXTIME": Struct(
                "sock_txtime", clockid=Clock, flags=Flags("SOF_TXTIME_", but=r"FLAGS_\w+")
            ),
            "SO_MEMINFO": SocketMemory,
            "SO_PEERGROUPS": Array(Id, size=0),
            "SO_PEERNAME": SocketAddress,
        },
        Plain,
    ),
}
Membership = Struct("ip_mreqn", imr_multiaddr=InternetAddress, imr_address=InternetAddress)
_MULTICAST = richer(
    {
        "MCAST_JOIN_GROUP MCAST_LEAVE_GROUP": Struct("group_req", gr_group=SocketAddress),
        "MCAST_JOIN_SOURCE_GROUP MCAST_LEAVE_SOURCE_GROUP "
        "MCAST_BLOCK_SOURCE MCAST_UNBLOCK_SOURCE": Struct(
            "group_source_req", gsr_group=SocketAddress, gsr_source=SocketAddress
        ),
    },
    Plain,
)
_SOURCE_MEMBERSHIP = Struct(
    "ip_mreq_source",
    imr_multiaddr=InternetAddress,
    imr_interface=InternetAddress,
    imr_sourceaddr=InternetAddress,
)
PacketInfo = Struct("in_pktinfo", ipi_spec_dst=InternetAddress, ipi_addr=InternetAddress)
PacketInfo6 = Struct("in6_pktinfo", ipi6_addr=InternetAddress)
_IP_VALUES = {
    "IP_MULTICAST_IF": MulticastInterface,
    "IP_UNICAST_IF": NetworkInt,
    "IP_OPTIONS": Binary,
    "IP_ADD_MEMBERSHIP IP_DROP_MEMBERSHIP": Membership,
    **_MULTICAST,
    **richer(
        {
            "IP_ADD_SOURCE_MEMBERSHIP IP_DROP_SOURCE_MEMBERSHIP "
            "IP_BLOCK_SOURCE IP_UNBLOCK_SOURCE": _SOURCE_MEMBERSHIP,
            "IP_MTU_DISCOVER": Enum("IP_PMTUDISC_"),
            "SO_ORIGINAL_DST": SocketAddress,
        },
        Plain,
    ),
}
_MEMBERSHIP6 = Struct("ipv6_mreq", ipv6mr_multiaddr=InternetAddress)
_IPV6_VALUES = {
    "IPV6_UNICAST_IF": NetworkInt,
    "IPV6_ADD_MEMBERSHIP IPV6_DROP_MEMBERSHIP": _MEMBERSHIP6,
    **_MULTICAST,
    **richer(
        {
            "IPV6_JOIN_ANYCAST IPV6_LEAVE_ANYCAST": _MEMBERSHIP6,
            "IPV6_PKTINFO": PacketInfo6,
            "IPV6_MTU_DISCOVER": Enum("IPV6_PMTUDISC_"),
            "IP6T_SO_ORIGINAL_DST": SocketAddress,
        },
        Plain,
    ),
}
PacketVersion = listed("TPACKET_", "V1")
_FANOUT = Flags(
    "PACKET_FANOUT_FLAG_",
    bits=16,
    fields={0xFF: Enum("PACKET_FANOUT_", "HASH LB CPU ROLLOVER RND QM CBPF EBPF")},
)
_PACKET_VALUES: dict[str, Type] = {
    "PACKET_ADD_MEMBERSHIP PACKET_DROP_MEMBERSHIP": Struct(
        "packet_mreq",
        mr_type=Enum("PACKET_MR_"),
        mr_address=MemberSwitch("mr_alen", {0: Unused, 6: EthernetAddress}, Binary),
    ),
    "PACKET_RX_RING PACKET_TX_RING": Struct("tpacket_req3"),
    "PACKET_STATISTICS": Struct("tpacket_stats_v3"),
    "PACKET_VERSION": PacketVersion,
    "PACKET_FANOUT": Struct("fanout_args", type_flags=_FANOUT),
    "PACKET_TIMESTAMP": Timestamping,
}
TcpState = listed("TCP_", "ESTABLISHED")
TcpInfo = Struct(
    "tcp_info",
    brief="tcpi_state tcpi_rtt tcpi_snd_cwnd tcpi_total_retrans",
    tcpi_state=Richer(TcpState, UInt),
    tcpi_ca_state=Richer(listed("TCP_CA_", "Open"), UInt),
    tcpi_options=Richer(Flags("TCPI_OPT_"), UInt),
)
_TCP_VALUES: dict[str, Type] = {
    "TCP_CONGESTION TCP_ULP": Characters,
    "TCP_INFO": TcpInfo,
}


def _option_value(socket_values: dict[str, Type]) -> Switch:
    levels = {
        "SOL_SOCKET": Switch("optname", _SOCKET_VALUES | socket_values, Plain),
        "SOL_IP": Switch("optname", _IP_VALUES, Plain),
        "SOL_IPV6": Switch("optname", _IPV6_VALUES, Plain),
        "SOL_TCP": Switch("optname", _TCP_VALUES, Plain),
        "SOL_PACKET": Switch("optname", richer(_PACKET_VALUES, Plain), Plain),
        "SOL_RAW": Switch("optname", {"ICMP_FILTER": Richer(IcmpFilter, Plain)}, Plain),
        "SOL_ICMPV6": Switch("optname", {"ICMPV6_FILTER": Richer(IcmpFilter, Plain)}, Plain),
    }
    return Switch("level", levels, Plain)


Instruction = Struct("sock_filter", code=Integer(base=16, keep_zero=True), k=Hex32)
_PROGRAM = Struct("sock_fprog", filter=Richer(SocketFilter, Address))
GivenValue = _option_value(
    {"SO_ATTACH_FILTER": _PROGRAM, "SO_ATTACH_REUSEPORT_CBPF": Richer(_PROGRAM, Plain)}
)
FoundValue = _option_value(
    {"SO_PEERPIDFD": NewFd, "SO_GET_FILTER": Richer(Instructions, Array(Instruction, size=0))}
)
