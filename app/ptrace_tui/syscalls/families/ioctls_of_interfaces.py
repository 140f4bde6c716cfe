"""The ioctls of network interfaces."""
# ruff: noqa: F403, F405

from ptrace_tui.syscalls.families.common import *

InterfaceFlags = Flags(
    "IFF_",
    "UP BROADCAST DEBUG LOOPBACK POINTOPOINT NOTRAILERS RUNNING NOARP PROMISC ALLMULTI MASTER "
    "SLAVE MULTICAST PORTSEL AUTOMEDIA DYNAMIC LOWER_UP DORMANT ECHO",
)
TunnelFlags = Flags("IFF_", "TUN TAP NAPI NO_PI ONE_QUEUE VNET_HDR TUN_EXCL MULTI_QUEUE")
LinkKind = Enum("ARPHRD_", but="NETROM")
Interface = Struct("ifreq", only="ifrn_name")
_LINK_ADDRESS = Struct(
    "sockaddr",
    sa_family=Richer(LinkKind, UInt),
    sa_data=MemberSwitch(
        "sa_family", {"ARPHRD_ETHER ARPHRD_LOOPBACK": Richer(EthernetAddress, Binary)}, Binary
    ),
)
_ETHTOOL_COMMAND = Enum(
    "ETHTOOL_", r"[GS][A-Z]+ [GS]ET_(TS_INFO|DUMP\w*) NWAY_RST PHYS_ID TEST RESET", "STRINGSET"
)


def _with(member: str, kind: Type) -> Struct:
    """The request with the member of its union that a command uses."""
    return Struct("ifreq", only=f"ifrn_name {member}", brief="", **{member: kind})


def _setting(name: str, member: str, kind: Type) -> dict[str, Type]:
    """The commands that get and set one thing about an interface."""
    request = _with(member, kind)
    return {f"SIOCGIF{name}": Filled(In(Interface), Out(request)), f"SIOCSIF{name}": In(request)}


_LISTED = Sized(
    Array(_with("ifru_addr", SocketAddress), size=0), size=held("ifc_len"), limit=COPY_MAX
)
INTERFACE_REQUESTS: dict[str, Type] = {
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
    **_setting("HWADDR", "ifru_hwaddr", _LINK_ADDRESS),
    "SIOCETHTOOL": In(_with("ifru_data", In(_ETHTOOL_COMMAND, When.ENTRY))),
    "SIOCGIFCONF": Richer(Out(Struct("ifconf", ifcu_buf=Out(_LISTED))), InOut(Struct("ifconf"))),
    "TUNSETIFF": InOut(_with("ifru_flags", TunnelFlags)),
    **richer(
        {
            **_setting("MAP", "ifru_map", Struct("ifmap")),
            "SIOCSIFNAME": In(_with("ifru_newname", Characters)),
            "SIOCADDMULTI SIOCDELMULTI": In(_with("ifru_hwaddr", _LINK_ADDRESS)),
            "SIOCBRADDBR SIOCBRDELBR": String(most=16),
            "SIOCBRADDIF SIOCBRDELIF": In(_with("ifru_ivalue", Int)),
            "SIOCGSTAMP_OLD": Out(Timeval),
            "SIOCGSTAMPNS_OLD": Out(Timespec),
            "TUNGETIFF": Out(_with("ifru_flags", TunnelFlags)),
            "TUNGETFEATURES": Out(TunnelFlags),
            "TUNSETPERSIST TUNSETOWNER TUNSETGROUP": Offset,
            "TUNSETOFFLOAD": Flags("TUN_F_", bits=None),
            "TUNSETVNETHDRSZ TUNSETSNDBUF": In(Index),
        },
        Hex,
    ),
}
