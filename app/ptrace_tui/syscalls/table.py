"""Looking up syscalls."""

from functools import cache, lru_cache

from ptrace_tui.syscalls.abi import Abi, names, numbers
from ptrace_tui.syscalls.families import (
    aio,
    attributes,
    bpf,
    control,
    counters,
    credentials,
    descriptors,
    ioctls,
    ipc,
    mappings,
    mounts,
    narrow,
    network,
    paths,
    polling,
    processes,
    scheduling,
    security,
    signals,
    system,
    time,
)
from ptrace_tui.syscalls.syscall import Class, Syscall
from ptrace_tui.syscalls.types import Hex

_FAMILIES = (
    *(aio, attributes, bpf, control, counters, credentials, descriptors, ioctls, ipc, mappings),
    *(mounts, narrow, network, paths, polling, processes, scheduling, security, signals, system),
    time,
)
_ENTRIES: dict[tuple[str, Abi | None], Syscall] = {
    (syscall.name, abi): syscall
    for family in _FAMILIES
    for syscall in family.SYSCALLS
    for abi in syscall.abis or [None]
}
_ENTRIES |= {
    (name, None): _ENTRIES[usual, None].renamed(name, structs)
    for name, (usual, structs) in narrow.RENAMED.items()
}
_RAW = {f"arg{index}": Hex for index in range(1, 7)}


def name_of(abi: Abi, number: int) -> str:
    return names(abi).get(number) or f"syscall_{number}"


@lru_cache(maxsize=4096)
def lookup(abi: Abi, number: int) -> Syscall:
    """The entry for any number. One that the table lacks has six raw arguments."""
    name = name_of(abi, number)
    if entry := _ENTRIES.get((name, abi)) or _ENTRIES.get((name, None)):
        return entry.in_registers(abi)
    unknown = Syscall(name, Class(0))
    unknown.args = dict(_RAW)
    return unknown


@cache
def all_names() -> frozenset[str]:
    """The name of every call in any ABI."""
    return frozenset(name for abi in Abi for name in numbers(abi))


@cache
def names_in_class(wanted: Class) -> frozenset[str]:
    return frozenset(entry.name for entry in _ENTRIES.values() if entry.classes & wanted)
