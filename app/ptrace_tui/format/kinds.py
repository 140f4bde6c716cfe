"""The kinds of row. Text, JSON, exports, filters and summaries all follow this table."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from enum import IntEnum
from typing import Literal

from ptrace_tui.format.faults import fault_name
from ptrace_tui.format.tls import tls_name
from ptrace_tui.syscalls.signals import signal_name


class Kind(IntEnum):
    """As stored. docs/format.md says what the columns of each hold."""

    SYSCALL = 0
    PROBE = 1
    SIGNAL = 2
    FORK = 3
    EXEC = 4
    EXIT = 5
    LOST = 6
    SAMPLE = 7
    IO_URING = 8
    FAULT = 9
    TRACEPOINT = 10
    TLS = 11


@dataclass(frozen=True)
class RowKind:
    type: str  # as JSON, exports and filters have it; decode/kinds/ has a file of this name
    since: int  # the first format version that may hold it
    is_call: bool = False  # it reads `name(args) = result`
    counted: bool = False  # in summaries and limits
    timed: bool = False  # it has a duration
    overlaps: bool = False  # which runs beside its thread's calls, or within one
    stacked: bool = False  # each may have a stack; of signals, only a crash has one
    name_of: Callable[[int], str] | None = None  # from its `number`; by default the kind's own
    registers: Mapping[str, str] = field(default_factory=dict)  # names arg0 on, for filters too
    # For a row that is no call:
    name_key: str = ""  # the JSON member that has its name
    mark: str = "---"  # stands on both sides of its text
    style: Literal["signal", "process", "lost", "comment"] = "signal"  # of the theme


def _call(type: str, since: int) -> RowKind:
    return RowKind(type, since, is_call=True, counted=True, timed=True, stacked=True)


def _process(**registers: str) -> RowKind:
    return RowKind("process", 1, registers=registers, name_key="event", mark="+++", style="process")


KINDS: dict[int, RowKind] = {
    Kind.SYSCALL: _call("syscall", since=1),
    Kind.PROBE: _call("probe", since=1),
    Kind.SIGNAL: RowKind("signal", since=1, name_of=signal_name, name_key="signal"),
    Kind.FORK: _process(child_pid="the process of a fork's child", child_tid="a fork's child"),
    Kind.EXEC: _process(),
    Kind.EXIT: _process(),
    Kind.LOST: RowKind("lost", since=1, mark="!!!", style="lost"),
    Kind.SAMPLE: RowKind("sample", since=2, stacked=True, mark="...", style="comment"),
    Kind.IO_URING: replace(_call("io_uring", since=2), overlaps=True),
    Kind.FAULT: RowKind(
        "fault",
        since=2,
        counted=True,
        timed=True,
        overlaps=True,
        stacked=True,
        name_of=fault_name,
        registers={"address": "the address of a page fault"},
        name_key="name",
    ),
    Kind.TRACEPOINT: replace(_call("tracepoint", since=2), timed=False),
    Kind.TLS: replace(_call("tls", since=2), overlaps=True, name_of=tls_name),
}

TYPES = tuple(dict.fromkeys(about.type for about in KINDS.values()))
CALLS = frozenset(kind for kind, about in KINDS.items() if about.is_call)
COUNTED = frozenset(kind for kind, about in KINDS.items() if about.counted)
PROCESS_KINDS = frozenset(kind for kind, about in KINDS.items() if about.type == "process")

# Release 0.1.0 takes a row of an unknown kind for damage, so any later kind is `since` 2. Readers
# of version 2 skip such rows, and further kinds need no version of their own.
VERSION = max(about.since for about in KINDS.values())
