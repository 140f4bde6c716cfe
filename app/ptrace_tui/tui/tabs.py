"""The tabs, and the panes that are their views. A pane's code loads when it is first opened."""

from typing import NamedTuple


class PaneKind(NamedTuple):
    id: str
    title: str
    help: str
    source: str  # `file.Class` in panes/, or the name of an answer


HOME = "summary"

TABS = {
    "Overview": (
        PaneKind(HOME, "Summary", "what is wrong, blocked and slow", "overview.OverviewPane"),
        PaneKind("findings", "Findings", "the problems among the filter's rows", "findings"),
    ),
    "Calls": (
        PaneKind("calls", "By name", "counts, errors and latency", "calls.CallsPane"),
        PaneKind("errors", "Errors", "failures by errno", "errors.ErrorsPane"),
    ),
    "Procs": (
        PaneKind("tree", "Tree", "processes and threads over time", "processes.ProcessesPane"),
        PaneKind("waits", "Waits", "blocked calls, and who waits on whom", "waits.WaitsPane"),
    ),
    "Files": (
        PaneKind("files", "Reads and writes", "calls, bytes and time by file", "files.FilesPane"),
        PaneKind("lookups", "Lookups", "each name searched for, and where", "lookups"),
        PaneKind("io_uring", "io_uring", "its operations by name", "calls.OperationsPane"),
        PaneKind("faults", "Page faults", "by file and by function", "faults"),
    ),
    "Net": (
        PaneKind("connections", "Connections", "calls and bytes by socket", "files.SocketsPane"),
        PaneKind("requests", "Requests", "the unanswered, and the slowest", "requests"),
        PaneKind("endpoints", "Endpoints", "requests by path, command or query", "endpoints"),
    ),
    "Time": (
        PaneKind("why", "Why", "what held up the run, a row or a request", "why.WhyPane"),
        PaneKind("timeline", "Timeline", "calls and failures over time", "timeline.TimelinePane"),
        PaneKind("gaps", "Gaps", "the longest times between two calls", "gaps.GapsPane"),
    ),
    "Code": (
        PaneKind("flame", "Flame graph", "time on or off a CPU by stack", "flame.FlamePane"),
        PaneKind("stacks", "Stacks", "calls by the stack that made them", "stacks.StacksPane"),
        PaneKind("probes", "Probes", "probes and tracepoints by name", "calls.ProbesPane"),
    ),
}
PANES = {kind.id: kind for kinds in TABS.values() for kind in kinds}


def tab_of(pane_id: str) -> str:
    return next(tab for tab, kinds in TABS.items() if PANES[pane_id] in kinds)
