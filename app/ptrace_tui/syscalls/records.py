"""What is read from descriptors whose records the kernel defines."""
# ruff: noqa: F403, F405

from ptrace_tui.syscalls.families.common import *
from ptrace_tui.syscalls.families.paths import FanotifyEvents, WatchEvents

SignalRecord = Struct(
    "signalfd_siginfo",
    ssi_signo=Signal,
    ssi_errno=MemberSwitch("ssi_errno", {0: Int}, Errno),
    ssi_band=Hex32,
    ssi_ptr=Address,
    ssi_addr=Address,
    ssi_call_addr=Address,
    ssi_arch=Hex32,
)
WatchRecord = Struct("inotify_event", wd=Index, mask=WatchEvents)
FanotifyRecord = Struct("fanotify_event_metadata", mask=FanotifyEvents, fd=NewFd)
FanotifyInfo = Struct("fanotify_event_info_header", info_type=Enum("FAN_EVENT_INFO_TYPE_"))


def _only_for(events: str, kind: Type) -> MemberSwitch:
    return MemberSwitch("event", {events: kind}, Unused)


FaultRecord = Struct(
    "uffd_msg",
    event=Enum("UFFD_EVENT_"),
    flags=_only_for("UFFD_EVENT_PAGEFAULT", Flags("UFFD_PAGEFAULT_FLAG_")),
    address=_only_for("UFFD_EVENT_PAGEFAULT", Address),
    ptid=_only_for("UFFD_EVENT_PAGEFAULT", UInt),
    ufd=_only_for("UFFD_EVENT_FORK", NewFd),
    from_=_only_for("UFFD_EVENT_REMAP", Address),
    to=_only_for("UFFD_EVENT_REMAP", Address),
    len=_only_for("UFFD_EVENT_REMAP", U64),
    start=_only_for("UFFD_EVENT_REMOVE UFFD_EVENT_UNMAP", Address),
    end=_only_for("UFFD_EVENT_REMOVE UFFD_EVENT_UNMAP", Address),
)
