"""The words in which netlink's tables are written."""
# ruff: noqa: F403, F405

from ptrace_tui.syscalls.families.common import *
from ptrace_tui.syscalls.families.socket_options import Family as Family
from ptrace_tui.syscalls.netlink.types import *

AnyAddress = ByEarlier("family", {"AF_INET AF_INET6 AF_BRIDGE": InternetAddress})


def attributes(
    prefix: str, kinds: dict[str, Type] | None = None, member: str = "UNSPEC"
) -> AttributeSet:
    """Those of a C enum. Each that `kinds` does not list is a number, or a mere mark."""
    return AttributeSet(listed(prefix, member), kinds or {})


def named_only(prefix: str, member: str = "UNSPEC") -> AttributeSet:
    """Their contents stay bytes."""
    return AttributeSet(listed(prefix, member), default=Binary)
