"""The families of generic netlink, and what the kernel adds to any acknowledgement."""
# ruff: noqa: F403, F405

from dataclasses import replace

from ptrace_tui.syscalls.netlink.common import *

_POLICY = AttributeSet(
    listed("NL_POLICY_TYPE_ATTR_"),
    {"TYPE": listed("NL_ATTR_TYPE_", "INVALID"), "MIN_VALUE_S MAX_VALUE_S": Offset64},
)
Acknowledgement = attributes(
    "NLMSGERR_ATTR_", {"MSG": Characters, "COOKIE": Binary, "POLICY": _POLICY}, "MSG"
)

_METRICS = attributes(
    "TCP_METRICS_ATTR_",
    {
        "ADDR_IPV4 ADDR_IPV6 SADDR_IPV4 SADDR_IPV6": InternetAddress,
        "VALS FOPEN_COOKIE": Binary,
    },
)
_ALLOWED = attributes(
    "WGALLOWEDIP_A_", {"FAMILY": replace(Family, bits=16), "IPADDR": InternetAddress}
)
_PEER = attributes(
    "WGPEER_A_",
    {
        "PUBLIC_KEY PRESHARED_KEY": Binary,
        "ENDPOINT": SocketAddress,
        "LAST_HANDSHAKE_TIME": Timespec,
        "ALLOWEDIPS": AttributeList(_ALLOWED),
    },
)
_WIREGUARD = attributes(
    "WGDEVICE_A_",
    {"IFNAME": Characters, "PRIVATE_KEY PUBLIC_KEY": Binary, "PEERS": AttributeList(_PEER)},
)
_DEVLINK = named_only("DEVLINK_ATTR_")
_DEVLINK.kinds["BUS_NAME DEV_NAME"] = Characters
_WIRELESS = named_only("NL80211_ATTR_")
_WIRELESS.kinds |= {
    "WIPHY IFINDEX IFTYPE WDEV WIPHY_FREQ": Natural,
    "WIPHY_NAME IFNAME": Characters,
    "MAC": HardwareAddress,
}
_CONTROLLER = attributes("CTRL_ATTR_")

# The commands and the attributes of each, by its name.
_FAMILIES: dict[str, tuple[Enum, Type]] = {
    "nlctrl": (listed("CTRL_CMD_"), _CONTROLLER),
    "tcp_metrics": (listed("TCP_METRICS_CMD_"), _METRICS),
    "wireguard": (listed("WG_CMD_", "GET_DEVICE"), _WIREGUARD),
    "nl80211": (listed("NL80211_CMD_"), _WIRELESS),
    "devlink": (listed("DEVLINK_CMD_"), _DEVLINK),
    "IPVS": (listed("IPVS_CMD_"), named_only("IPVS_CMD_ATTR_")),
    "TASKSTATS": (
        listed("TASKSTATS_CMD_"),
        ByEarlier(
            "direction",
            {
                "request": attributes(
                    "TASKSTATS_CMD_ATTR_", {"REGISTER_CPUMASK DEREGISTER_CPUMASK": Characters}
                )
            },
            named_only("TASKSTATS_TYPE_"),
        ),
    ),
}
_COMMANDS = {name: commands for name, (commands, _) in _FAMILIES.items()}
_OPERATION = attributes(
    "CTRL_ATTR_OP_",
    {
        "ID": ByEarlier("CTRL_ATTR_FAMILY_NAME", _COMMANDS, Natural),
        "FLAGS": Flags("GENL_", r"(UNS_)?ADMIN_PERM CMD_CAP_\w+"),
    },
)
_CONTROLLER.kinds |= {
    "FAMILY_NAME": Characters,
    "OPS": AttributeList(_OPERATION),
    "MCAST_GROUPS": AttributeList(attributes("CTRL_ATTR_MCAST_GRP_", {"NAME": Characters})),
    "POLICY OP_POLICY": Binary,
}


def _body(commands: Type, kind: Type) -> Body:
    return Body(Struct("genlmsghdr", cmd=commands), kind)


FAMILIES = {name: _body(*known) for name, known in _FAMILIES.items()}
Unnamed = AttributeSet(Enum("", ""), default=Binary)
# Its commands are numbered apart in the two directions.
ETHTOOL = {
    "request": _body(listed("ETHTOOL_MSG_", "STRSET_GET"), Unnamed),
    "reply": _body(listed("ETHTOOL_MSG_", "STRSET_GET_REPLY"), Unnamed),
}
OtherFamily = _body(UIndex, Binary)  # it may have a head of its own before its attributes
