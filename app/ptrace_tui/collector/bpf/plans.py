"""Loading the syscall table's capture plans into the maps of bpf/plan.h."""

from ptrace_tui.collector.bpf.constants import NUMBERS_PER_ABI
from ptrace_tui.collector.bpf.layouts import PLAN, SLOT, VARIANT_KEY, VECTOR
from ptrace_tui.collector.bpf.loader.compiler import Programs
from ptrace_tui.protocol import Recording
from ptrace_tui.syscalls.abi import machine_abis, names
from ptrace_tui.syscalls.plan import Plan
from ptrace_tui.syscalls.selection import parse_call_set
from ptrace_tui.syscalls.table import lookup, name_of


def pack_plan(plan: Plan, traced: bool) -> bytes:
    counts = plan.arg_count, plan.file_arg, len(plan.slots)
    vector = VECTOR.pack_from(plan.vector) if plan.vector else b""
    slots = b"".join(map(SLOT.pack_from, plan.slots))
    choices = plan.switch_arg, plan.whole, plan.whole_arg, plan.switch_mask, plan.ids
    return PLAN.pack(traced, plan.traits, *counts, *choices, vector, slots)


def load_plans(module: Programs, recording: Recording) -> None:
    plans, variants = {}, {}
    wanted = () if recording.no_syscalls else parse_call_set(recording.calls)
    for abi in machine_abis():
        known = names(abi)
        unknown = {traced: pack_plan(Plan(), traced) for traced in (False, True)}
        for number in range(NUMBERS_PER_ABI):
            index, traced = abi * NUMBERS_PER_ABI + number, name_of(abi, number) in wanted
            key = index.to_bytes(4, "little")
            if number not in known:
                plans[key] = unknown[traced]
                continue
            plan = lookup(abi, number).plan(abi, recording.string_limit)
            plans[key] = pack_plan(plan, traced)
            for value, variant in plan.variants.items() if traced else ():
                variants[VARIANT_KEY.pack(index, value)] = pack_plan(variant, traced)
    module.map("plans").fill(plans)
    module.map("variants").fill(variants)
