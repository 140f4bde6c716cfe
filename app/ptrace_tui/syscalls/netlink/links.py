"""Links."""
# ruff: noqa: F403, F405

from dataclasses import replace

from ptrace_tui.syscalls.families.ioctls_of_interfaces import InterfaceFlags, LinkKind, TunnelFlags
from ptrace_tui.syscalls.netlink.common import *

_IP_COUNTERS_UNTIL_6_14 = """
    NUM INPKTS INOCTETS INDELIVERS OUTFORWDATAGRAMS OUTREQUESTS OUTOCTETS INHDRERRORS
    INTOOBIGERRORS INNOROUTES INADDRERRORS INUNKNOWNPROTOS INTRUNCATEDPKTS INDISCARDS OUTDISCARDS
    OUTNOROUTES REASMTIMEOUT REASMREQDS REASMOKS REASMFAILS FRAGOKS FRAGFAILS FRAGCREATES
    INMCASTPKTS OUTMCASTPKTS INBCASTPKTS OUTBCASTPKTS INMCASTOCTETS OUTMCASTOCTETS INBCASTOCTETS
    OUTBCASTOCTETS CSUMERRORS NOECTPKTS ECT1PKTS ECT0PKTS CEPKTS REASM_OVERLAPS OUTPKTS
"""
_INET_SETTINGS = listed("IPV4_DEVCONF_", "FORWARDING")
_INET = attributes(
    "IFLA_INET_",
    # A request names those that it sets; a reply has them all.
    {
        "CONF": ByEarlier(
            "direction", {"request": AttributeSet(_INET_SETTINGS)}, Indexed(Int, _INET_SETTINGS, 1)
        )
    },
)
_INET6 = attributes(
    "IFLA_INET6_",
    {
        "FLAGS": Flags("IF_", among="IF_READY"),
        "CONF": Indexed(Int, listed("DEVCONF_", "FORWARDING")),
        "STATS": SinceKernel(
            (6, 15),
            Indexed(U64, listed("IPSTATS_MIB_", "NUM")),
            tuple(f"IPSTATS_MIB_{name}" for name in _IP_COUNTERS_UNTIL_6_14.split()),
        ),
        "ICMP6STATS": Indexed(U64, listed("ICMP6_MIB_", "NUM")),
        "CACHEINFO": Struct("ifla_cacheinfo"),
        "TOKEN": InternetAddress,
        "ADDR_GEN_MODE": listed("IN6_ADDR_GEN_MODE_", "NONE", bits=8),
        "MCAST": Binary,
    },
)
_BRIDGE_ID = Struct("ifla_bridge_id", addr=HardwareAddress)
_BRIDGE_OPTIONS = Bits(listed("BR_BOOLOPT_", "NO_LL_LEARN"))
_BRIDGE = attributes(
    "IFLA_BR_",
    {
        "ROOT_ID BRIDGE_ID": _BRIDGE_ID,
        "GROUP_ADDR": HardwareAddress,
        "VLAN_PROTOCOL": EtherType,
        "MULTI_BOOLOPT": Struct(
            "br_boolopt_multi", optval=_BRIDGE_OPTIONS, optmask=_BRIDGE_OPTIONS
        ),
        "MCAST_QUERIER_STATE": named_only("BRIDGE_QUERIER_"),
        "STP_MODE": listed("BR_STP_MODE_", "AUTO"),
    },
)
_PORT = attributes(
    "IFLA_BRPORT_", {"ROOT_ID BRIDGE_ID": _BRIDGE_ID, "STATE": Enum("BR_STATE_", bits=8)}
)
_PEER = attributes("VETH_INFO_")
_KINDS: dict[str, Type] = {
    "bridge": _BRIDGE,
    "veth": _PEER,
    "vlan": attributes(
        "IFLA_VLAN_",
        {
            "FLAGS": Struct("ifla_vlan_flags"),
            "PROTOCOL": EtherType,
            "EGRESS_QOS INGRESS_QOS": AttributeList(Struct("ifla_vlan_qos_mapping")),
        },
    ),
    "macvlan macvtap": attributes(
        "IFLA_MACVLAN_",
        {
            "MODE": listed("MACVLAN_MODE_", "PRIVATE"),
            "MACADDR": HardwareAddress,
            "MACADDR_DATA": AttributeList(HardwareAddress),
            "BC_CUTOFF": Index,
        },
    ),
    "ipvlan ipvtap": attributes("IFLA_IPVLAN_", {"MODE": listed("IPVLAN_MODE_", "L2", bits=16)}),
    "vxlan": attributes(
        "IFLA_VXLAN_",
        {
            "GROUP LOCAL GROUP6 LOCAL6": InternetAddress,
            "PORT": NetworkShort,
            "PORT_RANGE": Struct("ifla_vxlan_port_range", low=NetworkShort, high=NetworkShort),
            "LABEL": FlowInfo,
            "RESERVED_BITS": Binary,
        },
    ),
    "tun": attributes("IFLA_TUN_", {"TYPE": replace(TunnelFlags, bits=8)}),
    "vrf": attributes("IFLA_VRF_"),
    "bond": attributes(
        "IFLA_BOND_",
        {
            "ARP_IP_TARGET NS_IP6_TARGET": AttributeList(InternetAddress),
            "AD_ACTOR_SYSTEM": HardwareAddress,
            "AD_INFO": named_only("IFLA_BOND_AD_INFO_"),
        },
    ),
    "netkit": named_only("IFLA_NETKIT_"),
    "geneve": named_only("IFLA_GENEVE_"),
}
_INFO = attributes(
    "IFLA_INFO_",
    {
        "KIND SLAVE_KIND": Characters,
        "DATA": ByEarlier("IFLA_INFO_KIND", _KINDS),
        "SLAVE_DATA": ByEarlier(
            "IFLA_INFO_SLAVE_KIND", {"bridge": _PORT, "bond": named_only("IFLA_BOND_SLAVE_")}
        ),
        "XSTATS": Binary,
    },
)
_BRIDGING = AttributeSet(
    listed("IFLA_BRIDGE_", "FLAGS"),
    {
        "FLAGS MODE": Natural,
        "VLAN_INFO": Struct("bridge_vlan_info", flags=Flags("BRIDGE_VLAN_INFO_")),
    },
    Binary,
)
_STATISTICS = Struct("rtnl_link_stats64")
_LINK = attributes(
    "IFLA_",
    {
        "ADDRESS BROADCAST PERM_ADDRESS": HardwareAddress,
        "IFNAME QDISC IFALIAS PHYS_PORT_NAME ALT_IFNAME": Characters,
        "PARENT_DEV_NAME PARENT_DEV_BUS_NAME": Characters,
        "LINK_NETNSID NEW_NETNSID IF_NETNSID NET_NS_FD": Index,
        "STATS": Struct("rtnl_link_stats"),
        "STATS64": _STATISTICS,
        "MAP": Struct("rtnl_link_ifmap"),
        "OPERSTATE": listed("IF_OPER_", "UP", bits=8),
        "LINKMODE": listed("IF_LINK_MODE_", "DEFAULT", bits=8),
        "EVENT": listed("IFLA_EVENT_", "NONE"),
        "EXT_MASK": Flags("RTEXT_FILTER_"),
        "LINKINFO": _INFO,
        "PROTINFO": ByEarlier("family", {"AF_BRIDGE": _PORT, "AF_INET6": _INET6}),
        "AF_SPEC": ByEarlier(
            "family",
            {"AF_BRIDGE": _BRIDGING},
            AttributeSet(Family, {"INET": _INET, "INET6": _INET6}, Binary),
        ),
        "XDP": attributes(
            "IFLA_XDP_",
            {
                "FD EXPECTED_FD": Index,
                "ATTACHED": listed("XDP_ATTACHED_", "NONE", bits=8),
                "FLAGS": Flags("XDP_FLAGS_", but="MODES"),
            },
        ),
        "PROP_LIST": AttributeList(Characters),
        "PROTO_DOWN_REASON": attributes("IFLA_PROTO_DOWN_REASON_"),
        "VFINFO_LIST": AttributeList(named_only("IFLA_VF_")),
        "COST PRIORITY WIRELESS VF_PORTS PORT_SELF": Binary,
        "PHYS_PORT_ID PHYS_SWITCH_ID DEVLINK_PORT DPLL_PIN": Binary,
    },
)
Link = Body(
    Struct(
        "ifinfomsg",
        ifi_family=Family,
        ifi_type=LinkKind,
        ifi_flags=InterfaceFlags,
        ifi_change=Hex32,
    ),
    _LINK,
)
_PEER.kinds["PEER"] = Link
LinkStatistics = Body(
    Struct("if_stats_msg", family=Family, filter_mask=Bits(listed("IFLA_STATS_"), 1)),
    AttributeSet(listed("IFLA_STATS_"), {"LINK_64": _STATISTICS}, Binary),
)
