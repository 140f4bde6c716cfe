"""From a probed place to the plan that bpf/probes.h follows."""

from typing import NamedTuple

from ptrace_tui.collector.bpf.constants import COOKIE_RETURN, NO_REGISTER, FetchFlag, ProbeFlag
from ptrace_tui.collector.bpf.layouts import FETCH, HIT, HIT_KEY, PROBE, STEP
from ptrace_tui.probes.machines import GOROUTINE_REGISTERS
from ptrace_tui.probes.site import Fetch, Site
from ptrace_tui.system.machines import Machine


class Hit(NamedTuple):
    """A call that has been entered."""

    probe: int
    tid: int
    frame: int  # the stack pointer at its entry
    caller: int  # its return address, where probes on `ret`s stand in for a return probe

    @classmethod
    def unpack(cls, key: bytes, value: bytes = b"") -> "Hit":
        probe, tid, frame = HIT_KEY.unpack_from(key)
        return cls(probe, tid, frame, HIT.unpack_from(value)[0] if value else 0)


def cookie(probe: int, pid: int, returning: bool) -> int:
    """`pid` is 0 for a probe that is not scoped to a process."""
    return pid << 32 | probe | (COOKIE_RETURN if returning else 0)


def missed_returns(plan: bytes) -> int:
    """Those that the program itself has noticed."""
    return int(PROBE.unpack_from(plan)[-2])


def source_of(machine: Machine, register: int | None) -> int:
    """Where pt_regs has it."""
    return NO_REGISTER if register is None else machine.places[register] * 8


def _pack_fetch(machine: Machine, fetch: Fetch) -> bytes:
    flags = FetchFlag.STRING if fetch.shape.style == "string" else 0
    if fetch.late:
        flags |= FetchFlag.LATE
    if fetch.of_result:
        flags |= FetchFlag.RESULT
    steps = b"".join(STEP.pack(step.offset % 2**64, step.size) for step in fetch.steps)
    index, shift, size = fetch.index or (None, 0, 0)
    sources = source_of(machine, fetch.register), source_of(machine, index)
    return FETCH.pack(*sources, shift, size, flags, len(fetch.steps), steps)


def pack_plan(site: Site) -> bytes:
    machine, (fetches, result) = site.machine, site.values
    flags = {
        ProbeFlag.KERNEL: site.file is None,
        ProbeFlag.RETURNS: site.returns,
        ProbeFlag.AT_EXITS: bool(site.exits),
        ProbeFlag.COUNTS_MISSES: site.counts_misses,
        ProbeFlag.GOROUTINE: site.goroutine,
        ProbeFlag.SIGNED: result.style == "signed",
    }
    return PROBE.pack(
        sum(flag for flag, on in flags.items() if on),
        machine.abi,
        len(fetches),
        0 if result.style in ("none", "unread") else result.bits,
        machine.pushed,
        source_of(machine, machine.link) if machine.link else 0,
        source_of(machine, machine.sp),
        source_of(machine, machine.result),
        source_of(machine, GOROUTINE_REGISTERS[machine.abi] if site.goroutine else None),
        0,
        b"".join(_pack_fetch(machine, fetch) for fetch in fetches),
    )
