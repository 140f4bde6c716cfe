"""Loading the syscall table's capture plans into the maps of bpf/plan.h."""

import struct

from ptrace_tui.collector.bpf.loader.compiler import Programs
from ptrace_tui.protocol import Recording
from ptrace_tui.syscalls.abi import machine_abis
from ptrace_tui.syscalls.plan import SLOT_COUNT, Plan
from ptrace_tui.syscalls.selection import parse_call_set
from ptrace_tui.syscalls.table import lookup

NUMBERS_PER_ABI = 1024

_PLAN = struct.Struct("=6B2xI")
_VECTOR = struct.Struct("=4BHH")
_SLOT = struct.Struct("=6BHI")


def pack_plan(plan: Plan, traced: bool) -> bytes:
    counts = plan.arg_count, plan.file_arg, len(plan.slots)
    parts = [_PLAN.pack(traced, plan.traits, *counts, plan.switch_arg, plan.switch_mask)]
    if v := plan.vector:
        parts.append(_VECTOR.pack(v.shape, v.arg, v.when, v.length_arg, v.count, v.stride))
    else:
        parts.append(bytes(_VECTOR.size))
    parts += [
        _SLOT.pack(s.op, s.arg, s.when, s.part, s.length_arg, s.indirect, s.unit, s.limit)
        for s in plan.slots
    ]
    return b"".join(parts) + bytes(_SLOT.size * (SLOT_COUNT - len(plan.slots)))


def load_plans(module: Programs, recording: Recording) -> None:
    plans, variants = module.map("plans"), module.map("variants")
    wanted = parse_call_set(recording.calls)
    for abi in machine_abis():
        for number in range(NUMBERS_PER_ABI):
            syscall = lookup(abi, number)
            traced = syscall.name in wanted and not recording.no_syscalls
            plan = syscall.plan(abi, recording.string_limit)
            index = abi * NUMBERS_PER_ABI + number
            plans[index] = pack_plan(plan, traced)
            for value, variant in plan.variants.items() if traced else ():
                variants[struct.pack("=II", index, value)] = pack_plan(variant, traced)
