"""Loading the table of io_uring's operations into the map of bpf/uring_state.h."""

from dataclasses import replace
from functools import partial

from ptrace_tui.collector.bpf.constants import DATA_ARG, OPERATION_FORMS
from ptrace_tui.collector.bpf.layouts import MEMBER, OPERATION_PLAN
from ptrace_tui.collector.bpf.plans import NamedPlan, cached_plans, fill_plans, pack_plan
from ptrace_tui.syscalls.abi import Abi, machine_abis
from ptrace_tui.syscalls.operations import OTHER_FORM, Operation, opcodes, operation_of
from ptrace_tui.syscalls.plan import NO_ARG, SLOT_COUNT, Part, Plan, Shape, When
from ptrace_tui.syscalls.selection import NameSet
from ptrace_tui.system.bpf import BpfMap


def _data_faults(plan: Plan) -> int:
    """A bit for each slot that copies the bytes to be written, and the next for a vector."""
    bits = [
        index
        for index, slot in enumerate(plan.slots)
        if slot.part is Part.DATA and slot.when & When.ENTRY and slot.arg == DATA_ARG
    ]
    if plan.vector and plan.vector.when & When.ENTRY and plan.vector.shape < Shape.MESSAGES:
        bits.append(SLOT_COUNT)
    return sum(1 << bit for bit in bits)


def _pack(operation: Operation, abi: Abi, data_limit: int) -> bytes:
    plan = operation.syscall.plan(abi, data_limit)
    if operation.buffer:  # its length is the kernel's choice too
        slots = (replace(s, length_arg=NO_ARG) if s.part is Part.DATA else s for s in plan.slots)
        plan = replace(plan, slots=tuple(slots))
    return OPERATION_PLAN.pack(
        pack_plan(plan),
        b"".join(map(MEMBER.pack_from, operation.members)),
        MEMBER.pack_from(operation.multishot_if),
        MEMBER.pack_from(operation.other_if),
        _data_faults(plan),
        NO_ARG if operation.request_arg is None else operation.request_arg,
        operation.buffer,
    )


def _every_plan(data_limit: int) -> list[NamedPlan]:
    plans = []
    unknown = operation_of(OPERATION_FORMS - 1)  # all such have one plan
    for narrow, abi in enumerate(machine_abis()):
        for number in range(OPERATION_FORMS):
            operation = operation_of(number) if number & ~OTHER_FORM in opcodes() else unknown
            packed = _pack(operation, abi, data_limit).hex()
            plans.append((narrow * OPERATION_FORMS + number, operation.syscall.name, packed))
    return plans


def load_operation_plans(table: BpfMap, wanted: NameSet, data_limit: int) -> None:
    plans = cached_plans("operations", data_limit, partial(_every_plan, data_limit))
    fill_plans(table, plans, wanted)
