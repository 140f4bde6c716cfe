"""Running the programs of tests/workloads/decode, which print the lines that they expect."""

import json
import re

from ptrace_tui.decode.rows import decode
from ptrace_tui.decode.values import json_object
from ptrace_tui.format.kinds import Kind
from ptrace_tui.store.opening import open_session
from tests.support.running import X86

FAMILIES = (
    "files",
    "descriptors",
    "sockets",
    "processes",
    "system",
    "edges",
    "values",
    "outputs",
    "records",
    "netlink",
    "devices",
    "commands",
    "options",
    "transfers",
)
WIDTHS = {"native": ()} | ({"i386": ("-m32",)} if X86 else {})
_EACH = (
    'while [ $# -gt 0 ]; do mkdir "$1.d"; (cd "$1.d" && exec "$2") > "$1" || exit; shift 2; done'
)


def trace_families(build, trace, engine, families=FAMILIES, widths=tuple(WIDTHS)):
    """For each family and width, pairs of the line expected and the line shown."""
    programs = {
        f"{family}-{width}": build(f"decode/{family}", *WIDTHS[width])
        for family in families
        for width in widths
    }
    words = [word for pair in programs.items() for word in pair]
    traced = trace("--engine", engine, "sh", "-c", _EACH, "sh", *words)
    assert traced.status == 0, traced.stderr
    session = open_session(str(traced.session))
    session.refresh()
    shown = {name: [] for name in programs}
    last = {}
    for row in session.rows(range(session.columns.stop)):
        if row.call.kind is Kind.SYSCALL:
            if row.call.name == "write" and row.raw.args[0] == 1:
                name = row.file.decode().rpartition("/")[2]
                shown[name].append(decode(session, last[row.thread.tid]))
            last[row.thread.tid] = row
    session.close()
    expected = {name: (traced.session.parent / name).read_text().splitlines() for name in programs}
    return {name: list(_pairs(expected[name], shown[name])) for name in programs}


def _pairs(lines, events):
    for line, event in zip(lines, events, strict=True):
        if line.startswith("json:"):
            yield line, "json:" + json.dumps(json_object(event.args))
        else:
            yield line, event.text()


def mismatches(pairs):
    def agree(expected, shown):
        return re.fullmatch(".*".join(map(re.escape, expected.split("\\@"))), shown)

    return "".join(f"\nexpected {e}\n   shown {s}" for e, s in pairs if not agree(e, s))
