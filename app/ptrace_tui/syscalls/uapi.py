"""Constants and struct layouts, as scripts/uapi/generate.py took them from the kernel's headers."""

import json
from functools import cache
from typing import Any, NamedTuple

from ptrace_tui.syscalls.abi import DATA, Abi


class StructMember(NamedTuple):
    """Members of a union or of an unnamed struct are listed in their parent, as `outer.inner`."""

    name: str
    offset: int  # in bits for a bit field, like its size
    size: int
    kind: str  # signed, unsigned, pointer, char, bits, or the name of a struct
    length: int = 0  # elements, if it is an array; `size` covers them all

    @property
    def short(self) -> str:
        return self.name.rpartition(".")[2]


class Layout(NamedTuple):
    size: int
    members: tuple[StructMember, ...]


@cache
def _load(name: str, abi: Abi) -> dict[str, Any]:
    """Each file has x86-64 whole, and of the others what differs; null for what they lack."""
    by_abi = _parse(name)
    merged = by_abi[Abi.X86_64.label] | by_abi[abi.label]
    return {key: value for key, value in merged.items() if value is not None}


@cache
def _parse(name: str) -> Any:
    return json.loads((DATA / f"{name}.json").read_bytes())


def constants(abi: Abi) -> dict[str, int]:
    """Values by name, in the order of the headers."""
    return _load("constants", abi)


def enumerators(member: str) -> dict[str, int]:
    """The whole of the C enum that has this member."""
    found: dict[str, int] = _parse("enums")[member]
    return found


def ioctl_requests(abi: Abi) -> dict[str, int]:
    """The number of every request, by `header:NAME`."""
    return _load("ioctls", abi)


@cache
def layout(abi: Abi, struct: str) -> Layout:
    size, *members = _load("layouts", abi)[struct]
    return Layout(size, tuple(StructMember(*member) for member in members))
