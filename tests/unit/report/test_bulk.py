"""Calls that are printed by groups read exactly as the tree of values has them."""

import io
import random
import struct

import numpy as np
import pytest

from ptrace_tui.decode.rows import decode
from ptrace_tui.decode.values import Brief, Items, NamedFd, Number, Text
from ptrace_tui.format.columns import EventFlag
from ptrace_tui.format.kinds import Kind
from ptrace_tui.format.payload import CUT, FILE_FIELD, OUT, PROCESS_FIELD, Field
from ptrace_tui.report.bulk import groups
from ptrace_tui.report.jsonl import JsonWriter
from ptrace_tui.report.text import TextWriter
from ptrace_tui.report.writer import Look
from ptrace_tui.spans import plain
from ptrace_tui.store import ahead
from ptrace_tui.syscalls.abi import Abi
from ptrace_tui.syscalls.plan import RESULT_ARG, Op, Part
from tests.fuzz.choices import Choices
from tests.fuzz.sessions import all_plans, planned_fields
from tests.support.builder import SessionBuilder

GROUP = 3
NAMES = (
    b"/etc/x",
    b".../deep",
    b"/caf\xc3\xa9/\xff\n%s",
    b"anon_inode:[eventfd]",
    b"TCP:[1.2.3.4:5]",
)
WRITERS = [
    (TextWriter, Look()),
    (TextWriter, Look(full_constants=True, comms=False, wall_clock=True)),
    (JsonWriter, Look()),
    (JsonWriter, Look(wall_clock=True)),
]


def fields_of(plan, choose, args, result, whole):
    """As an engine sends them: descriptors have names, and structs mostly their full size."""
    for slot, field in zip(plan.slots, planned_fields(plan, choose), strict=False):
        if slot.op in (Op.DESCRIPTOR, Op.DIRECTORY):
            number = (result if slot.arg == RESULT_ARG else args[slot.arg]) + (not choose.below(6))
            named = FILE_FIELD.pack((number + 2**31) % 2**32 - 2**31, choose.below(len(NAMES) + 2))
            yield field._replace(part=Part.FILE, data=named)
        elif slot.op is Op.FIXED and whole:
            yield field._replace(data=field.data.ljust(slot.unit, b"\1")[: slot.unit])
        else:
            yield field


def add_group(builder, choose, abi, planned, threads):
    """Rows of one shape, which differ in all else."""
    name, plan, switch_arg, value = planned
    outcome, copied, whole = choose.below(6), choose.below(6), choose.below(4)
    cut, flags = CUT * (not choose.below(4)), EventFlag.NO_RESULT * (outcome == 2)
    foreign = [Field(0, Part.PROCESS, 0, 0, PROCESS_FIELD.pack(1, 77))] * (not choose.below(4))
    usual = [choose.number() for _ in range(6)]
    for _ in range(GROUP):
        args = [choose.number() if choose.below(2) else one for one in usual]
        if value is not None:
            args[switch_arg] = value
        result = [-1 - choose.below(40), -512 - choose.below(3), 0][min(outcome, 2)]
        result = abs(choose.number(63)) if outcome > 2 else result
        fields = [*fields_of(plan, choose, args, result, whole), *foreign] if copied else []
        builder.call(
            *(name, *args),
            abi=abi,
            result=result,
            flags=flags,
            fields=[field._replace(flags=field.flags & OUT | cut) for field in fields],
            file=choose.below(len(NAMES) + 1),
            thread=choose.pick(threads),
            cpu=choose.pick([0, 1, 0xFFFF]),
            dur=choose.pick([-1, 0, 500, 1500, 2500, 123_456_789]),
            gap=choose.pick([0, 1, 500, 1000, 10**10]),
        )


def every_call(abi, seed):
    builder, choose = (
        SessionBuilder(wall_ns=10**18),
        Choices(random.Random(seed).randbytes(1 << 23)),
    )
    threads = [
        builder.main,
        builder.thread(7, 8, b'\xff%s"\xe2\x82\xac'),
        builder.thread(0, 0, b""),
    ]
    for name in NAMES:
        builder.name(name)
    builder.names[0].deleted = True
    for planned in all_plans(abi):
        add_group(builder, choose, abi, planned, threads)
        if not choose.below(50):
            builder.row(Kind.LOST, 3, 1)
    assert choose
    return builder


def written(kind, look, session, how):
    """Its lines, and how many of them came by groups."""
    grouped = []

    class Counting(kind):
        def group_lines(self, rows):
            grouped.append(len(rows))
            return super().group_lines(rows)

    how(Counting(session, out := io.BytesIO(), look))
    return out.getvalue().decode().split("\n"), sum(grouped)


def check(session, numbers, writers=WRITERS):
    """Gives the share of the rows that came by groups."""
    for kind, look in writers:
        by_rows, _ = written(kind, look, session, lambda w: w.rows(session.rows(numbers)))
        by_groups, grouped = written(kind, look, session, lambda w: w.numbered(numbers))
        assert len(by_rows) == len(numbers) + 1
        for one, other in zip(by_groups, by_rows, strict=True):
            assert one == other
    return grouped / len(numbers)


@pytest.mark.parametrize("abi", Abi)
def test_every_call_of_the_table(abi, tmp_path, monkeypatch):
    monkeypatch.setattr(groups, "FEWEST", 1)
    session = every_call(abi, seed=abi.value).open(tmp_path / "s.ptui")
    assert check(session, np.arange(session.stop), WRITERS[abi.value % 2 :: 2]) > 0.95


def test_chosen_rows_that_are_not_in_memory(tmp_path, monkeypatch):
    monkeypatch.setattr(groups, "FEWEST", 2)
    monkeypatch.setattr(ahead, "NEAR_ROWS", 200)
    monkeypatch.setattr(ahead, "LAST_ROWS", 100)
    session = every_call(Abi.X86_64, seed=9).open(tmp_path / "s.ptui", rows_per_chunk=100)
    assert session.resident.start > session.stop // 2
    numbers = np.flatnonzero(np.random.default_rng(1).random(session.stop) < 0.8)
    assert check(session, numbers, WRITERS[::2]) > 0.5


@pytest.mark.parametrize("first_ns", [-(10**9), 0, 999_999_000, 10**12, 2**50 - 10**6, 2**57])
def test_times_are_rounded_alike(first_ns, tmp_path):
    builder = SessionBuilder()
    builder.now = first_ns
    for _ in range(2000):
        builder.call("getppid", dur=0, gap=250)
    session = builder.open(tmp_path / "s.ptui")
    assert check(session, np.arange(2000), WRITERS[:1]) == 1


@pytest.mark.parametrize(
    "value",
    [
        *(Number(number, base) for number in (0, 9, -9) for base in (8, 10, 16)),
        *(Text(b'a"\xff', cut) for cut in (False, True)),
        *(Items([NamedFd(3, b"/a")] * count, cut) for count in range(3) for cut in (False, True)),
        Brief(Number(1), lambda: Number(2)),
    ],
)
def test_a_quick_text_is_that_of_the_spans(value):
    value.write(spans := [], False)
    assert value.text() == plain(spans)


def test_a_directorys_quick_json_is_that_of_its_tree(tmp_path):
    entries = struct.pack("<QqHB5s", 7, -1, 24, 4, b"a\xff") * 6
    builder = SessionBuilder()
    builder.call(
        "getdents64", 3, 1, 512, result=144, fields=[Field(1, Part.STRUCT, OUT, 0, entries)]
    )
    session = builder.open(tmp_path / "s.ptui")
    directory = dict(decode(session, session.row(0)).args)["dirent"]
    assert len(directory.json()) == 6
    assert directory.json() == directory.whole().json()


def test_large_payloads_come_a_few_at_a_time(tmp_path):
    builder = SessionBuilder()
    for number in range(1500):
        builder.call("write", 1, 1, 9000, fields=[Field(1, Part.DATA, 0, 0, b"%9000d" % number)])
    session, numbers = builder.open(tmp_path / "s.ptui", rows_per_chunk=100), np.arange(1500)
    assert [len(batch) for batch in session.batches(numbers)] == [500] * 3
    assert check(session, numbers, WRITERS[:1]) == 1
