"""The layouts of bpf/probes.h."""

import struct
from enum import IntFlag
from typing import NamedTuple

from ptrace_tui.probes.machines import GOROUTINE_REGISTERS, Machine
from ptrace_tui.probes.site import Fetch, Site
from ptrace_tui.probes.spec import ARGUMENTS_MAX, STEPS_MAX

PROBES_MAX = 1024

_PROBE = struct.Struct("=6B3HI")
_FETCH = struct.Struct("=HHI")
_STEP = struct.Struct("=QQ")
_FETCH_SIZE = _FETCH.size + STEPS_MAX * _STEP.size
_HIT_KEY = struct.Struct("=II8xQ")
_NO_REGISTER = 0xFFFF
_COOKIE_RETURN = 0x80000000
_FETCH_STRING, _FETCH_LATE, _FETCH_RESULT = 1, 2, 4


class _Flag(IntFlag):
    KERNEL = 1
    RETURNS = 2
    AT_EXITS = 4
    COUNTS_MISSES = 8
    GOROUTINE = 16
    SIGNED = 32


class Hit(NamedTuple):
    """A call that has been entered."""

    probe: int
    tid: int
    frame: int  # the stack pointer at its entry
    caller: int  # its return address, where probes on `ret`s stand in for a return probe

    @classmethod
    def unpack(cls, key: bytes, value: bytes = b"") -> "Hit":
        probe, tid, frame = _HIT_KEY.unpack(key)
        return cls(probe, tid, frame, int.from_bytes(value[:8], "little"))


def cookie(probe: int, pid: int, returning: bool) -> int:
    """`pid` is 0 for a probe that is not scoped to a process."""
    return pid << 32 | probe | (_COOKIE_RETURN if returning else 0)


def missed_returns(plan: bytes) -> int:
    """Those that the program itself has noticed."""
    return int(_PROBE.unpack_from(plan)[-1])


def _source(machine: Machine, register: int | None) -> int:
    return _NO_REGISTER if register is None else machine.slots[register] * 8


def _pack_fetch(machine: Machine, fetch: Fetch) -> bytes:
    flags = _FETCH_STRING if fetch.shape.style == "string" else 0
    if fetch.late:
        flags |= _FETCH_LATE
    if fetch.of_result:
        flags |= _FETCH_RESULT
    head = _FETCH.pack(_source(machine, fetch.register), flags, len(fetch.steps))
    steps = b"".join(_STEP.pack(step.offset % 2**64, step.size) for step in fetch.steps)
    return (head + steps).ljust(_FETCH_SIZE, b"\0")


def pack_plan(site: Site) -> bytes:
    machine, (fetches, result) = site.machine, site.values
    flags = {
        _Flag.KERNEL: site.file is None,
        _Flag.RETURNS: site.returns,
        _Flag.AT_EXITS: bool(site.exits),
        _Flag.COUNTS_MISSES: site.counts_misses,
        _Flag.GOROUTINE: site.goroutine,
        _Flag.SIGNED: result.style == "signed",
    }
    head = _PROBE.pack(
        sum(flag for flag, on in flags.items() if on),
        machine.abi,
        len(fetches),
        0 if result.style in ("none", "unread") else result.bits,
        machine.pushed,
        _source(machine, machine.link) if machine.link else 0,
        _source(machine, machine.stack),
        _source(machine, machine.result),
        _source(machine, GOROUTINE_REGISTERS[machine.abi] if site.goroutine else None),
        0,
    )
    body = b"".join(_pack_fetch(machine, fetch) for fetch in fetches)
    return head + body.ljust(ARGUMENTS_MAX * _FETCH_SIZE, b"\0")
