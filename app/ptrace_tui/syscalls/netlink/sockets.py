"""The requests and replies of sock_diag."""
# ruff: noqa: F403, F405

from dataclasses import replace

from ptrace_tui.syscalls.families.network import IpProtocol, NetlinkProtocol
from ptrace_tui.syscalls.families.socket_options import (
    PacketVersion,
    SocketKind,
    SocketMemory,
    TcpInfo,
    TcpState,
)
from ptrace_tui.syscalls.netlink.common import *

_STATES = Bits(TcpState)
_INET = listed("INET_DIAG_", "NONE")


def _ends(family: str) -> MemberSwitch:
    def with_addresses(address: Form) -> Struct:
        ports = {"idiag_sport": NetworkShort, "idiag_dport": NetworkShort}
        return Struct(
            "inet_diag_sockid", only="", brief="", idiag_src=address, idiag_dst=address, **ports
        )

    return MemberSwitch(
        family, {"AF_INET": with_addresses(FirstIPv4)}, with_addresses(InternetAddress)
    )


_INET_REQUEST = Body(
    Struct(
        "inet_diag_req_v2",
        sdiag_family=Family,
        sdiag_protocol=IpProtocol,
        idiag_ext=Bits(_INET, 1),
        idiag_states=_STATES,
        id=_ends("sdiag_family"),
    ),
    AttributeSet(listed("INET_DIAG_REQ_", "NONE"), {"PROTOCOL": IpProtocol}, Binary),
)
_INET_REPLY = Body(
    Struct("inet_diag_msg", idiag_family=Family, idiag_state=TcpState, id=_ends("idiag_family")),
    AttributeSet(
        _INET,
        {
            "MEMINFO": Struct("inet_diag_meminfo"),
            "INFO": BySize(range(224, 360), TcpInfo),  # MPTCP's is smaller, and SCTP's larger
            "VEGASINFO": Struct("tcpvegas_info"),
            "DCTCPINFO": Struct("tcp_dctcp_info"),
            "BBRINFO": Struct("tcp_bbr_info"),
            "CONG": Characters,
            "SKMEMINFO": SocketMemory,
            "SOCKOPT": Struct("inet_diag_sockopt"),
            "PROTOCOL": replace(IpProtocol, signed=False, bits=8),
            "ULP_INFO": AttributeSet(listed("INET_ULP_INFO_"), {"NAME": Characters}, Binary),
            "LOCALS PEERS MD5SIG SK_BPF_STORAGES": Binary,
        },
    ),
)
REQUESTS = {
    "AF_INET": _INET_REQUEST,
    "AF_INET6": _INET_REQUEST,
    "AF_UNIX": Body(
        Struct(
            "unix_diag_req",
            sdiag_family=Family,
            udiag_states=_STATES,
            udiag_show=Flags("UDIAG_SHOW_"),
        )
    ),
    "AF_PACKET": Body(
        Struct("packet_diag_req", sdiag_family=Family, pdiag_show=Flags("PACKET_SHOW_"))
    ),
    "AF_NETLINK": Body(
        Struct(
            "netlink_diag_req",
            sdiag_family=Family,
            sdiag_protocol=MemberSwitch(
                "sdiag_protocol", {"NDIAG_PROTO_ALL": Enum("NDIAG_PROTO_", "ALL")}, NetlinkProtocol
            ),
            ndiag_show=Flags("NDIAG_SHOW_"),
        )
    ),
}
REPLIES = {
    "AF_INET": _INET_REPLY,
    "AF_INET6": _INET_REPLY,
    "AF_UNIX": Body(
        Struct("unix_diag_msg", udiag_family=Family, udiag_type=SocketKind, udiag_state=TcpState),
        attributes(
            "UNIX_DIAG_",
            {
                "NAME": UnixName,
                "VFS": Struct("unix_diag_vfs", udiag_vfs_dev=KernelDevice),
                "ICONS": Array(UInt, size=0),
                "RQLEN": Struct("unix_diag_rqlen"),
                "MEMINFO": SocketMemory,
            },
            "NAME",
        ),
    ),
    "AF_PACKET": Body(
        Struct(
            "packet_diag_msg", pdiag_family=Family, pdiag_type=SocketKind, pdiag_num=LinkProtocol
        ),
        attributes(
            "PACKET_DIAG_",
            {
                "INFO": Struct(
                    "packet_diag_info", pdi_version=PacketVersion, pdi_flags=Flags("PDI_")
                ),
                "MCLIST": Array(Struct("packet_diag_mclist", pdmc_addr=Binary), size=0),
                "RX_RING TX_RING": Struct("packet_diag_ring"),
                "MEMINFO": SocketMemory,
                "FILTER": Instructions,
            },
            "INFO",
        ),
    ),
    "AF_NETLINK": Body(
        Struct(
            "netlink_diag_msg",
            ndiag_family=Family,
            ndiag_type=SocketKind,
            ndiag_state=TcpState,
            ndiag_protocol=NetlinkProtocol,
        ),
        AttributeSet(
            listed("NETLINK_DIAG_", "MEMINFO"),
            {"MEMINFO": SocketMemory, "GROUPS": Array(Hex, size=0), "FLAGS": Flags("NDIAG_FLAG_")},
            Binary,
        ),
    ),
}
