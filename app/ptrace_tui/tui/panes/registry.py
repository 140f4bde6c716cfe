"""Every pane, in the order of the tabs. The first nine have the keys 1 to 9."""

from ptrace_tui.report.answers.registry import TABS, answer_named
from ptrace_tui.tui.panes.answer import pane_of
from ptrace_tui.tui.panes.base import Pane
from ptrace_tui.tui.panes.blocked import BlockedPane
from ptrace_tui.tui.panes.errors import ErrorsPane
from ptrace_tui.tui.panes.files import FilesPane
from ptrace_tui.tui.panes.flame import FlamePane
from ptrace_tui.tui.panes.processes import ProcessesPane
from ptrace_tui.tui.panes.stacks import StacksPane
from ptrace_tui.tui.panes.syscalls import SyscallsPane
from ptrace_tui.tui.panes.timeline import TimelinePane
from ptrace_tui.tui.panes.why import WhyPane

PANES: list[type[Pane]] = [
    SyscallsPane,
    ProcessesPane,
    FilesPane,
    ErrorsPane,
    TimelinePane,
    BlockedPane,
    *(pane_of(answer_named(name)) for name in TABS),
    WhyPane,
    FlamePane,
    StacksPane,
]
