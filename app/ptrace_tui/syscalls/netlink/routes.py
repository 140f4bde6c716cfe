"""Addresses, routes, rules and neighbours; and which body each message of NETLINK_ROUTE has."""
# ruff: noqa: F403, F405

from dataclasses import replace

from ptrace_tui.syscalls.families.network import IpProtocol
from ptrace_tui.syscalls.netlink.common import *
from ptrace_tui.syscalls.netlink.links import Link, LinkStatistics
from ptrace_tui.syscalls.netlink.traffic import Queueing, TrafficFilter

_SCOPE = listed("RT_SCOPE_", "HOST")
_TABLE = listed("RT_TABLE_")
_KIND = listed("RTN_")
_ORIGIN = Enum("RTPROT_", signed=False, bits=8)
_ADDRESS_FLAGS = Flags("IFA_F_")
_HOP_FLAGS = Flags("RTNH_F_")
_TRANSPORT = replace(IpProtocol, signed=False, bits=8)

_ADDRESS = Body(
    Struct("ifaddrmsg", ifa_family=Family, ifa_flags=_ADDRESS_FLAGS, ifa_scope=_SCOPE),
    attributes(
        "IFA_",
        {
            "ADDRESS LOCAL BROADCAST ANYCAST MULTICAST": AnyAddress,
            "LABEL": Characters,
            "CACHEINFO": Struct("ifa_cacheinfo"),
            "FLAGS": _ADDRESS_FLAGS,
            "TARGET_NETNSID": Index,
            "PROTO": Enum("IFAPROT_", signed=False, bits=8),
        },
    ),
)
_WAY = attributes(
    "RTA_",
    {
        "DST SRC GATEWAY PREFSRC": AnyAddress,
        "METRICS": attributes("RTAX_", {"CC_ALGO": Characters, "LOCK": Bits(listed("RTAX_"))}),
        "CACHEINFO": Struct("rta_cacheinfo"),
        "TABLE": _TABLE,
        "MFC_STATS": Struct("rta_mfc_stats"),
        "IP_PROTO": _TRANSPORT,
        "SPORT DPORT": NetworkShort,
        "FLOWLABEL": FlowInfo,
        "PROTOINFO SESSION VIA NEWDST ENCAP": Binary,
    },
)
_WAY.kinds["MULTIPATH"] = Chained(Body(Struct("rtnexthop", rtnh_flags=_HOP_FLAGS), _WAY))
_ROUTE = Body(
    Struct(
        "rtmsg",
        rtm_family=Family,
        rtm_table=_TABLE,
        rtm_protocol=_ORIGIN,
        rtm_scope=_SCOPE,
        rtm_type=_KIND,
        rtm_flags=Flags("RTM_F_ RTNH_F_"),
    ),
    _WAY,
)
_RULE = Body(
    Struct(
        "fib_rule_hdr",
        only="family dst_len src_len tos table action flags",
        family=Family,
        table=_TABLE,
        action=listed("FR_ACT_"),
        flags=Flags("FIB_RULE_", but="DEV_DETACHED"),
    ),
    attributes(
        "FRA_",
        {
            "DST SRC": AnyAddress,
            "IIFNAME OIFNAME": Characters,
            "TABLE": _TABLE,
            "PROTOCOL": _ORIGIN,
            "IP_PROTO": _TRANSPORT,
            "UID_RANGE": Struct("fib_rule_uid_range"),
            "SPORT_RANGE DPORT_RANGE": Struct("fib_rule_port_range"),
            "FLOWLABEL FLOWLABEL_MASK": FlowInfo,
            "TUN_ID": Binary,
        },
    ),
)
_STATE = Flags("NUD_", bits=16)
_NEIGHBOUR = Body(
    Struct(
        "ndmsg",
        ndm_family=Family,
        ndm_state=_STATE,
        ndm_flags=Flags("NTF_", but=r"EXT_(?!LEARNED)\w+"),
        ndm_type=_KIND,
    ),
    attributes(
        "NDA_",
        {
            "DST": AnyAddress,
            "LLADDR": HardwareAddress,
            "CACHEINFO": Struct("nda_cacheinfo"),
            "PORT": NetworkShort,
            "LINK_NETNSID": Index,
            "PROTOCOL": _ORIGIN,
            "NDM_STATE_MASK": _STATE,
            "FDB_EXT_ATTRS": attributes("NFEA_"),
        },
    ),
)
_NEIGHBOUR_TABLE = Body(
    Struct("ndtmsg", ndtm_family=Family),
    attributes(
        "NDTA_",
        {
            "NAME": Characters,
            "CONFIG": Struct("ndt_config"),
            "STATS": Struct("ndt_stats"),
            "PARMS": attributes("NDTPA_"),
        },
    ),
)
_NEXT_HOP = Body(
    Struct(
        "nhmsg",
        only="nh_family nh_scope nh_protocol nh_flags",
        nh_family=Family,
        nh_scope=_SCOPE,
        nh_protocol=_ORIGIN,
        nh_flags=_HOP_FLAGS,
    ),
    attributes(
        "NHA_",
        {
            "GATEWAY": AnyAddress,
            "GROUP": Array(Struct("nexthop_grp", only="id weight weight_high"), size=0),
            "ENCAP RES_GROUP RES_BUCKET GROUP_STATS": Binary,
        },
    ),
)
OnlyFamily = Struct("rtgenmsg", rtgen_family=Family)

# By what follows RTM_NEW, RTM_DEL, RTM_GET or RTM_SET.
BODIES = {
    **dict.fromkeys(("LINK", "LINKPROP"), Link),
    **dict.fromkeys(("ADDR", "MULTICAST", "ANYCAST"), _ADDRESS),
    **dict.fromkeys(("QDISC", "TCLASS"), Queueing),
    **dict.fromkeys(("TFILTER", "CHAIN"), TrafficFilter),
    "ROUTE": _ROUTE,
    "RULE": _RULE,
    "NEIGH": _NEIGHBOUR,
    "NEIGHTBL": _NEIGHBOUR_TABLE,
    "NEXTHOP": _NEXT_HOP,
    "STATS": LinkStatistics,
    "ADDRLABEL": Body(
        Struct("ifaddrlblmsg", ifal_family=Family),
        attributes("IFAL_", {"ADDRESS": AnyAddress}, "LABEL"),
    ),
    "NETCONF": Body(
        Struct("netconfmsg", ncm_family=Family), AttributeSet(listed("NETCONFA_"), default=Index)
    ),
    "NSID": Body(OnlyFamily, AttributeSet(listed("NETNSA_", "NONE"), default=Index)),
    "MDB": Body(
        Struct("br_port_msg", family=Family), ByEarlier("direction", {"reply": named_only("MDBA_")})
    ),
    "ACTION": Body(Struct("tcamsg", only="tca_family", tca_family=Family), named_only("TCA_ROOT_")),
}
