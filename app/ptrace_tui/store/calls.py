"""The distinct things that rows are: each syscall of each ABI, each probe, signal and so on."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ptrace_tui.format.cells import call_keys, distinct
from ptrace_tui.format.events import Events
from ptrace_tui.format.kinds import KINDS, Kind, RowKind
from ptrace_tui.format.tracepoints import Tracepoint
from ptrace_tui.syscalls.abi import Abi
from ptrace_tui.syscalls.operations import operation_of
from ptrace_tui.syscalls.syscall import Syscall
from ptrace_tui.syscalls.table import all_names, lookup

_MAX_CALLS = 65535


@dataclass(frozen=True)
class Call:
    kind: Kind
    name: str  # `openat`, a probe's function, `SIGTERM`, `fork`, `exec`, `exit` or `lost`
    abi: Abi
    number: int
    syscall: Syscall | None = None

    @property
    def about(self) -> RowKind:
        return KINDS[self.kind]

    @property
    def label(self) -> str:
        return label_of(self.kind, self.name)


def label_of(kind: Kind, name: str) -> str:
    """The name, with its type where a syscall may have that name too."""
    ambiguous = kind is Kind.IO_URING or (kind is Kind.PROBE and name in all_names())
    return f"{name} ({KINDS[kind].type})" if ambiguous else name


class Calls(list[Call]):
    """Grows as rows are read."""

    def __init__(self) -> None:
        super().__init__()
        self._codes: dict[tuple[int, int, int], int] = {}
        self.probe_names: dict[int, str] = {}
        self.tracepoints: dict[int, Tracepoint] = {}

    def chosen_names(self) -> list[str]:
        """Those of the probes and the tracepoints."""
        return [*self.probe_names.values(), *(one.name for one in self.tracepoints.values())]

    def codes(self, events: Events) -> tuple[list[int], NDArray[Any]]:
        """The indexes of the calls that occur, and for each row its place in that list."""
        found, inverse = distinct(call_keys(events))
        return list(map(self.code_of_key, found)), inverse

    def code_of_key(self, key: int) -> int:
        return self.code(key & 0xFF, key >> 8 & 0xFF, key >> 16)

    def code(self, kind: int, abi: int, number: int) -> int:
        """Raises ValueError for an ABI that there is not."""
        key = kind, abi, number
        if key not in self._codes:
            if len(self) >= _MAX_CALLS:
                raise ValueError("too many distinct calls")
            self.append(self._describe(Kind(kind), Abi(abi), number))
            self._codes[key] = len(self) - 1
        return self._codes[key]

    def counted(self) -> NDArray[np.bool_]:
        """Which of them count in summaries and limits."""
        return np.array([call.about.counted for call in self[:]], bool)

    def _describe(self, kind: Kind, abi: Abi, number: int) -> Call:
        if kind is Kind.SYSCALL:
            syscall = lookup(abi, number)
            return Call(kind, syscall.name, abi, number, syscall)
        if kind is Kind.IO_URING:
            syscall = operation_of(number).syscall
            return Call(kind, syscall.name, abi, number, syscall)
        if kind is Kind.PROBE:
            return Call(kind, self.probe_names.get(number, f"probe_{number}"), abi, number)
        if kind is Kind.TRACEPOINT:
            known = self.tracepoints.get(number)
            return Call(kind, known.name if known else f"tracepoint_{number}", abi, number)
        name_of = KINDS[kind].name_of
        return Call(kind, name_of(number) if name_of else kind.name.lower(), abi, number)
