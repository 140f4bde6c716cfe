"""Traffic control: queues, their classes, and filters."""
# ruff: noqa: F403, F405

from ptrace_tui.syscalls.netlink.common import *

_HANDLE = Enum("TC_H_", "ROOT INGRESS", signed=False, base=16)  # `1:10` is 0x10010
_BASIC = Struct("gnet_stats_basic")
_STATISTICS = attributes(
    "TCA_STATS_",
    {
        "BASIC BASIC_HW": _BASIC,
        "RATE_EST": Struct("gnet_stats_rate_est"),
        "RATE_EST64": Struct("gnet_stats_rate_est64"),
        "QUEUE": Struct("gnet_stats_queue"),
        "APP": Binary,
    },
)
_QUEUES: dict[str, Type] = {
    "pfifo bfifo pfifo_head_drop": Struct("tc_fifo_qopt"),
    "prio pfifo_fast": Struct("tc_prio_qopt"),
    "netem": Body(Struct("tc_netem_qopt"), named_only("TCA_NETEM_")),
    "htb": attributes(
        "TCA_HTB_",
        {"PARMS": Struct("tc_htb_opt"), "INIT": Struct("tc_htb_glob"), "CTAB RTAB": Binary},
    ),
    "tbf": attributes("TCA_TBF_", {"PARMS": Struct("tc_tbf_qopt"), "RTAB PTAB": Binary}),
    "fq_codel": attributes("TCA_FQ_CODEL_"),
    "fq": attributes("TCA_FQ_", {"PRIOMAP WEIGHTS": Binary}),
}
_FILTERS: dict[str, Type] = {
    "u32": attributes(
        "TCA_U32_",
        {
            "CLASSID": _HANDLE,
            "HASH LINK": Hex32,
            "INDEV": Characters,
            "SEL POLICE ACT PCNT MARK": Binary,
        },
    ),
    "bpf": attributes(
        "TCA_BPF_",
        {"CLASSID": _HANDLE, "NAME": Characters, "OPS": Instructions, "ACT POLICE TAG": Binary},
    ),
    "flower": named_only("TCA_FLOWER_"),
    "matchall": named_only("TCA_MATCHALL_"),
}


def _body(options: dict[str, Type], handle: Type) -> Body:
    kinds: dict[str, Type] = {
        "KIND EXT_WARN_MSG": Characters,
        "OPTIONS": ByEarlier("TCA_KIND", options),
        "STATS": Struct("tc_stats"),
        "STATS2": _STATISTICS,
        "RATE": Struct("tc_estimator"),
        "STAB": named_only("TCA_STAB_"),
        "XSTATS DUMP_FLAGS": Binary,
    }
    head = Struct(
        "tcmsg",
        only="tcm_family tcm_ifindex tcm_handle tcm_parent tcm_info",
        tcm_family=Family,
        tcm_handle=handle,
        tcm_parent=_HANDLE,
        tcm_info=Hex32,
    )
    return Body(head, attributes("TCA_", kinds))


Queueing = _body(_QUEUES, _HANDLE)
TrafficFilter = _body(_FILTERS, Hex32)
