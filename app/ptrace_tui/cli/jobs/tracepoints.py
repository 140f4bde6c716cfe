"""--tracepoint-list."""

from ptrace_tui.collector.tracepoint_catalog import describe, every_tracepoint, matching
from ptrace_tui.escape import printable
from ptrace_tui.format.tracepoints import record_fields


def list_tracepoints(glob: str) -> int:
    """Each with its fields. A glob with no system is looked for anywhere in the names."""
    names = matching([glob if ":" in glob else f"*{glob}*"], every_tracepoint())
    width = max(map(len, names))
    for name in names:
        fields = " ".join(field.name for field in record_fields(describe(name).description))
        print(printable(f"{name:{width}}  {fields}".rstrip()))
    return 0
