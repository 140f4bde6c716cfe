"""The calling conventions that a row can be in, and their syscall numbers."""

import importlib
import json
import os
from enum import IntEnum
from functools import cache
from pathlib import Path

from ptrace_tui.errors import TracingError

DATA = Path(__file__).parent / "data"  # written by scripts/uapi/generate.py


class Abi(IntEnum):
    """The numbers are stored in sessions."""

    X86_64 = 0
    I386 = 1
    AARCH64 = 2
    ARM = 3

    @property
    def label(self) -> str:
        return self.name.lower()

    @property
    def word(self) -> int:
        """Bytes in a pointer or a long."""
        return 4 if self in (Abi.I386, Abi.ARM) else 8

    @property
    def audit_arch(self) -> int:
        """What seccomp and ptrace call it."""
        return (0xC000003E, 0x40000003, 0xC00000B7, 0x40000028)[self]


BY_AUDIT_ARCH = {abi.audit_arch: abi for abi in Abi}


def machine_abis() -> tuple[Abi, Abi]:
    """This machine's own ABI, then the 32-bit one that it can also run."""
    machine = os.uname().machine
    if machine == "x86_64":
        return Abi.X86_64, Abi.I386
    if machine == "aarch64":
        return Abi.AARCH64, Abi.ARM
    raise TracingError(f"tracing needs x86-64 or aarch64, not {machine}; -i still opens sessions")


def living(abi: Abi) -> dict[str, int]:
    """The numbers of the calls that Linux has today, by name."""
    table = "arm64" if abi is Abi.AARCH64 else abi.label
    module = importlib.import_module(f"system_calls.tables.{table}")
    return dict(getattr(module, f"syscalls_{table}"))


@cache
def numbers(abi: Abi) -> dict[str, int]:
    """Syscall numbers by name, with those of calls that were removed or never written."""
    removed: dict[str, int] = json.loads((DATA / "removed.json").read_bytes())[abi.label]
    return removed | living(abi)


@cache
def names(abi: Abi) -> dict[int, str]:
    """Syscall names by number."""
    return {number: name for name, number in numbers(abi).items()}
