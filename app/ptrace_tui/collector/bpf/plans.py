"""Loading the syscall table's capture plans into the maps of bpf/plan.h."""

import os
from collections.abc import Callable, Iterable
from functools import cache, partial
from pathlib import Path
from typing import TypeVar

from ptrace_tui import __version__
from ptrace_tui.collector.bpf.constants import NUMBERS_PER_ABI
from ptrace_tui.collector.bpf.layouts import PLAN, SLOT, VARIANT_KEY, VECTOR
from ptrace_tui.collector.bpf.loader.cache import cached
from ptrace_tui.collector.bpf.loader.compiler import Programs
from ptrace_tui.protocol import Recording
from ptrace_tui.syscalls.abi import DATA, machine_abis, names, numbers
from ptrace_tui.syscalls.plan import Plan
from ptrace_tui.syscalls.selection import NameSet, parse_call_set
from ptrace_tui.syscalls.table import lookup, name_of
from ptrace_tui.system.bpf import BpfMap

T = TypeVar("T")
NamedPlan = tuple[int, str, str]  # its index in a map, the call's name, and its bytes in hex


def pack_plan(plan: Plan) -> bytes:
    """It is not traced yet."""
    counts = plan.arg_count, plan.file_arg, len(plan.slots)
    vector = VECTOR.pack_from(plan.vector) if plan.vector else b""
    slots = b"".join(map(SLOT.pack_from, plan.slots))
    choices = plan.switch_arg, plan.whole, plan.whole_arg, plan.switch_mask, plan.ids
    return PLAN.pack(False, plan.traits, *counts, *choices, vector, slots)


@cache
def _table_stamp() -> str:
    """Changes with anything that plans are made from."""
    folders = DATA, DATA.parent, DATA.parent / "families", Path(__file__).parent
    files = (entry for folder in folders for entry in os.scandir(folder) if entry.is_file())
    facts = sorted((file.path, file.stat().st_mtime_ns, file.stat().st_size) for file in files)
    return repr((__version__, facts, [numbers(abi) for abi in machine_abis()]))


def cached_plans(what: str, data_limit: int, make: Callable[[], T]) -> T:
    return cached(what, f"{_table_stamp()} {data_limit}".encode(), make)


def fill_plans(table: BpfMap, plans: Iterable[NamedPlan], wanted: NameSet) -> None:
    """A plan's first byte says whether it is traced."""
    table.fill(
        {
            index.to_bytes(4, "little"): bytes([name in wanted]) + bytes.fromhex(plan)[1:]
            for index, name, plan in plans
        }
    )


def _every_plan(data_limit: int) -> tuple[list[NamedPlan], dict[str, str]]:
    """And the variants, by their keys."""
    plans, variants = [], {}
    for abi in machine_abis():
        for number in range(NUMBERS_PER_ABI):
            index = abi * NUMBERS_PER_ABI + number
            plan = lookup(abi, number).plan(abi, data_limit) if number in names(abi) else Plan()
            plans.append((index, name_of(abi, number), pack_plan(plan).hex()))
            for value, variant in plan.variants.items():
                variants[VARIANT_KEY.pack(index, value).hex()] = pack_plan(variant).hex()
    return plans, variants


def load_plans(module: Programs, recording: Recording) -> None:
    limit = recording.string_limit
    plans, variants = cached_plans("plans", limit, partial(_every_plan, limit))
    wanted = NameSet(inverted=False) if recording.no_syscalls else parse_call_set(recording.calls)
    fill_plans(module.map("plans"), plans, wanted)
    module.map("variants").fill({bytes.fromhex(k): bytes.fromhex(v) for k, v in variants.items()})
