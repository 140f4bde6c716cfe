"""Sessions made from a fuzzer's choices."""

import dataclasses
import functools
import typing

import numpy as np

from ptrace_tui.format.columns import COLUMNS, EventFlag, RawEvent
from ptrace_tui.format.kinds import Kind
from ptrace_tui.format.operations import Landed
from ptrace_tui.format.payload import OUT, Field, pack_fields
from ptrace_tui.format.probes import Probe, ValueShape, encode_shapes
from ptrace_tui.format.records import Count, End, Id, Name, Note, Resumed, Thread
from ptrace_tui.format.stacks import FrameRecord, SourceRecord, StackLinks, StackRecord
from ptrace_tui.format.stints import Outsider, SwitchedOn
from ptrace_tui.format.tracepoints import Tracepoint
from ptrace_tui.format.waits import Reason, Wait
from ptrace_tui.syscalls.abi import Abi, numbers
from ptrace_tui.syscalls.operations import FIXED_FILE, OTHER_FORM, opcodes, operation_of
from ptrace_tui.syscalls.plan import Op, Part, When
from ptrace_tui.syscalls.table import lookup
from tests.support.stack_builder import with_stacks
from tests.support.tracepoints import DESCRIPTION

_RECORDS = (
    Thread,
    Name,
    Count,
    Note,
    Resumed,
    End,
    Probe,
    Wait,
    FrameRecord,
    StackRecord,
    StackLinks,
    SourceRecord,
    Outsider,
    SwitchedOn,
    Landed,
    Tracepoint,
)
_BUSY_CALLS = "read", "write", "openat", "close", "connect", "accept4", "execve", "wait4", "futex"


def _fields(choose):
    return [
        Field(
            choose.below(7),
            choose.pick(list(Part)),
            choose.below(16),
            choose.below(4),
            choose.blob(),
        )
        for _ in range(choose.below(6))
    ]


@functools.cache
def all_plans(abi):
    """Each call with its plan, and again for each value that selects another plan."""
    plans = [(name, lookup(abi, n).plan(abi, 256)) for name, n in numbers(abi).items()]
    return [
        (name, chosen, plan.switch_arg, value)
        for name, plan in plans
        for value, chosen in [(None, plan), *plan.variants.items()]
    ]


def planned_fields(plan, choose):
    """Where an engine would put them, so that the decoders look inside."""
    for slot in plan.slots:
        data = choose.blob()
        if slot.op is Op.FIXED and choose.below(8):
            data = data.ljust(slot.unit, b"\0")[: slot.unit]
        yield Field(slot.arg, slot.part, 0 if slot.when & When.ENTRY else OUT, slot.indirect, data)
    for part in list(Part) if plan.vector else ():
        yield Field(plan.vector.arg, part, choose.below(4), 0, choose.blob())


def add_call(builder, choose, abi, planned):
    name, plan, switch_arg, value = planned
    args = [choose.number() for _ in range(6)]
    if value is not None:
        args[switch_arg] = value
    result, file = choose.number(), choose.below(3)
    fields = [*planned_fields(plan, choose), *_fields(choose)]
    builder.call(name, *args, abi=abi, result=result, fields=fields, file=file)


def _any_row(choose):
    columns = {
        name: choose.number(np.iinfo(dtype).bits, signed=np.iinfo(dtype).min < 0)
        for name, (dtype, *_) in COLUMNS.items()
    }
    args = tuple(columns.pop(f"arg{index}") for index in range(6))
    payload = pack_fields(_fields(choose)) if choose.below(4) else choose.blob()
    return RawEvent(**columns | {"kind": choose.below(len(Kind) + 1)}, args=args, payload=payload)


def _any_record(choose, kind):
    makers = {int: choose.number, bytes: choose.blob, str: choose.text}
    makers |= {Id: lambda: choose.number(signed=False), bool: lambda: bool(choose.below(2))}
    hints = typing.get_type_hints(kind, include_extras=True)
    return kind(*(makers[hints[field.name]]() for field in dataclasses.fields(kind)))


def _add_probe(builder, choose):
    styles = "signed", "unsigned", "hex", "bool", "float", "string", "other"
    result, *shapes = (
        ValueShape(
            choose.text(), choose.pick(styles), choose.number(), choose.number(), ((1, "ONE"),)
        )
        for _ in range(3)
    )
    builder.extra.append([Probe(1, choose.text(), "f", "f", encode_shapes(result, shapes))])
    builder.row(Kind.PROBE, number=1, result=choose.number(), fields=_fields(choose))


def _add_operation(builder, choose):
    number = choose.pick(list(opcodes())) | choose.pick([0, 0, OTHER_FORM])
    plan = operation_of(number).syscall.plan(Abi.X86_64, 256)
    fields = [*planned_fields(plan, choose), Field(255, Part.RING, 0, 0, choose.blob())]
    args = (choose.pick([3, FIXED_FILE, choose.number()]) for _ in range(6))
    columns = {"result": choose.number(), "file": choose.below(3), "dur": choose.number(32)}
    builder.row(Kind.IO_URING, *args, number=number, fields=fields, **columns)
    if not choose.below(4):
        builder.blocked.append(builder.events[-1]._replace(flags=EventFlag.UNFINISHED))


def _add_fault(builder, choose):
    args = choose.number(), choose.number(), choose.below(8)
    columns = {"file": choose.below(3), "tag": choose.below(5), "dur": choose.below(5000)}
    builder.row(Kind.FAULT, *args, number=choose.below(3), **columns)


def _add_tracepoint(builder, choose):
    at = choose.below(len(DESCRIPTION))
    description = DESCRIPTION[:at] + choose.text() + DESCRIPTION[at + choose.below(4) :]
    builder.extra.append([Tracepoint(7, choose.text(), description)])
    fields = [Field(0, Part.STRUCT, 0, 0, choose.blob()), *_fields(choose)]
    builder.row(Kind.TRACEPOINT, number=7, fields=fields)


def _add_wait(builder, choose):
    builder.blocked.append(builder.events[-1]._replace(flags=EventFlag.UNFINISHED))
    facts = {"tid": 100, "began_ns": builder.events[-1].end_ns, "reason": choose.pick(list(Reason))}
    builder.extra.append([dataclasses.replace(_any_record(choose, Wait), **facts)])


def _add_stints(builder, choose):
    """Near the rows in time, so that the two are looked at together."""
    builder.extra.append(
        [SwitchedOn(choose.below(2) * builder.now, o, choose.number()) for o in ("sched", "sample")]
    )
    builder.row(Kind.SAMPLE, tag=choose.below(5))
    for _ in range(choose.below(6)):
        times = np.cumsum(
            [
                max(builder.now - 50 * choose.below(200), 0),
                *(10 * choose.below(200) for _ in range(3)),
            ]
        )
        facts = choose.below(200), 0, choose.below(8), choose.below(8), choose.below(2)
        builder.stints.append((choose.below(4), choose.below(4), *times, *facts))


def nonsense(choose):
    """A well-formed session. Most rows are plausible, since one that is not spoils its chunk."""
    builder = with_stacks()
    busy = [planned for planned in all_plans(Abi.X86_64) if planned[0] in _BUSY_CALLS]
    builder.name(choose.blob())
    while choose:
        match choose.below(16):
            case 0:
                builder.extra.append([_any_record(choose, choose.pick(_RECORDS))])
            case 1:
                row = _any_row(choose)  # the builder adds up lost rows for the session's end
                args = tuple(arg % 2**56 for arg in row.args) if row.kind == Kind.LOST else row.args
                choose.pick([builder.events, builder.blocked]).append(row._replace(args=args))
            case 2:
                _add_probe(builder, choose)
            case 3:
                _add_wait(builder, choose)
            case 4 | 5:
                kind = choose.pick([Kind.SIGNAL, Kind.FORK, Kind.EXEC, Kind.EXIT])
                args, number = [choose.number() for _ in range(3)], choose.number(32)
                builder.row(kind, *args, number=number, fields=_fields(choose))
            case 6:
                builder.main = builder.thread(choose.number(32), choose.number(32), choose.blob())
            case 7:
                builder.events += builder.events[-3:] * 8
            case 8:
                _add_stints(builder, choose)
            case 9 | 10:
                _add_operation(builder, choose)
            case 11:
                choose.pick([_add_fault, _add_tracepoint])(builder, choose)
            case _:
                add_call(builder, choose, Abi.X86_64, choose.pick(busy))
    return builder
