"""No registers and no payload make a decoder raise, or let unprintable text through."""

import json
import random
from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ptrace_tui.decode.rows import decode
from ptrace_tui.decode.values import json_object
from ptrace_tui.format.columns import RawEvent
from ptrace_tui.format.header import Header
from ptrace_tui.format.kinds import Kind
from ptrace_tui.format.payload import Field, pack_fields
from ptrace_tui.format.records import Name, Thread
from ptrace_tui.format.tracepoints import Tracepoint
from ptrace_tui.store.calls import Call, Calls
from ptrace_tui.store.columns import Status
from ptrace_tui.store.row import Row
from ptrace_tui.syscalls.abi import Abi, numbers
from ptrace_tui.syscalls.operations import OTHER_FORM, opcodes, operation_of
from ptrace_tui.syscalls.plan import Part
from ptrace_tui.syscalls.table import lookup
from ptrace_tui.syscalls.types import Switch
from tests.support.tracepoints import DESCRIPTION

SESSION = SimpleNamespace(names={1: Name(1, b"\x1b\xff", 0, 0, True)}, calls=Calls())
SESSION.header = Header(
    kernel="7.0", netlink_families={"\x1b\ud800": 17, "nl80211": 20, "ethtool": 24}
)
SESSION.calls.tracepoints = {n: Tracepoint(n, "a:b", DESCRIPTION) for n in range(0, 70, 2)}
THREAD = Thread(1, 1, 1, 1, b"garbage")
CALLS = [(abi, n) for abi in Abi for name, n in numbers(abi).items() if name != "restart_syscall"]
# Families, lengths and levels that lead a decoder on.
LIKELY = [0, 1, 2, 4, 8, 10, 16, 17, 20, 24, 40, 41, 0x7F, 0x80, 0xFFFF, 2**31, 2**32 - 1]


def check(kind, abi, number, args, result, payload, file=b""):
    syscall = lookup(abi, number) if kind is Kind.SYSCALL else None
    if kind is Kind.IO_URING:
        syscall = operation_of(number).syscall
    raw = RawEvent(kind, 0, abi=abi, file=1, result=result, args=tuple(args), payload=payload)
    row = Row(0, Call(kind, "name", abi, number, syscall), THREAD, file, Status.OK, 0, raw)
    event = decode(SESSION, row)
    assert event.text().isprintable()
    waiting = [value for _, value in event.args]
    json.dumps([json_object(event.args), *(value.is_cut() for value in waiting)])
    while waiting:
        value = waiting.pop()
        if not (children := value.children()):
            assert value.text(True).isprintable()
        waiting += [child for _, child in children[:3]]


def noise(chance, size):
    if chance.random() < 0.3:
        return chance.randbytes(size)
    words = (chance.choice(LIKELY).to_bytes(4, "little") for _ in range(size // 4 + 1))
    return b"".join(word if chance.random() < 0.6 else bytes(4) for word in words)[:size]


def planned_fields(chance, plan):
    """The fields that the plan would give, with any content, and often the wrong size."""
    places = [(s.arg, s.part, s.indirect, min(s.unit, 300)) for s in plan.slots]
    places += [(255, Part.WHOLE, 0, 64)] * bool(plan.whole) + [(255, Part.PROCESS, 0, 8)] * bool(
        plan.ids
    )
    if vector := plan.vector:
        places += [(vector.arg + (part >= Part.ENVIRONMENT), part, 0, 64) for part in Part]
    return [
        Field(arg, part, flags | chance.choice([0, 0, 2, 4, 12]), item, noise(chance, size))
        for arg, part, item, usual in places
        for flags in (0, 1)
        for size in [chance.choice([usual, usual, 12, 64, chance.randrange(130)])]
        if chance.random() < 0.9
    ]


def cases(kind, abi, names):
    """The arguments that lead to each case of each switch, also of one within another."""
    if not isinstance(kind, Switch):
        return {found for part in kind.parts() for found in cases(part, abi, names)}
    return {
        ((names.index(kind.on), value), *more)
        for value, case in kind.by_value(abi).items()
        for more in {(), *cases(case, abi, names)}
    }


@pytest.mark.parametrize("abi", Abi)
def test_every_call_and_command_takes_any_content(abi):
    chance = random.Random(int(abi))
    for number in [number for its_abi, number in CALLS if its_abi is abi]:
        call = lookup(abi, number)
        plan, names = call.plan(abi, 256), list(call.args)
        commands = {
            c for kind in (*call.args.values(), call.returns) for c in cases(kind, abi, names)
        }
        for command in [None, *sorted(commands)] * (8 if plan.slots or plan.vector else 2):
            args = [chance.choice([*LIKELY, chance.getrandbits(64)]) for _ in range(6)]
            chosen = plan
            for arg, value in command or ():
                args[arg] = value
                chosen = plan.variants.get(value, plan) if arg == plan.switch_arg else chosen
            payload = pack_fields(planned_fields(chance, chosen))
            result = chance.choice([*LIKELY, chance.getrandbits(64) - 2**63])
            file = chance.choice([b"", b"NETLINK:[ROUTE:1]"])
            check(Kind.SYSCALL, abi, number, args, result, payload, file)


def test_every_operation_takes_any_content():
    chance = random.Random(8)
    for number in [*opcodes(), *(opcode | OTHER_FORM for opcode in opcodes())] * 6:
        abi = chance.choice(list(Abi))
        fields = planned_fields(chance, operation_of(number).syscall.plan(abi, 256))
        payload = pack_fields([*fields, Field(255, Part.RING, 0, 0, noise(chance, 24))])
        args = [chance.choice([*LIKELY, chance.getrandbits(64)]) for _ in range(6)]
        check(Kind.IO_URING, abi, number, args, chance.choice(LIKELY), payload)


REGISTERS = st.lists(st.integers(0, 2**64 - 1), min_size=6, max_size=6)
FIELDS = st.builds(
    Field, st.integers(0, 7), st.integers(0, 11), st.integers(0, 15), st.integers(0, 2), st.binary()
)
PAYLOADS = st.binary() | st.lists(FIELDS, max_size=12).map(pack_fields)


@settings(max_examples=150)
@given(st.sampled_from(CALLS), REGISTERS, st.integers(-(2**63), 2**63 - 1), PAYLOADS)
def test_any_payload_decodes(call, args, result, payload):
    check(Kind.SYSCALL, *call, args, result, payload)


@settings(max_examples=100)
@given(
    st.sampled_from([kind for kind in Kind if kind > Kind.PROBE]),
    st.sampled_from(Abi),
    st.integers(-1, 70),
    st.integers(0, 9) | st.integers(2**64 - 9, 2**64 - 1),
    REGISTERS,
    PAYLOADS,
)
def test_any_notice_decodes(kind, abi, number, code, args, payload):
    check(kind, abi, number, [code, *args[1:]], 0, payload)
    check(kind, abi, number, args, 0, payload)


@pytest.mark.parametrize(
    "file", [b"[signalfd]", b"[eventfd]", b"[fanotify]", b"[userfaultfd]", b"inotify"]
)
def test_records_take_any_content(file):
    chance = random.Random(file)
    for name in ("read", "readv") * 150:
        number = numbers(Abi.X86_64)[name]
        fields = [Field(1, Part.VECTOR, 1, 0, bytes(48))]
        for item in range(3):
            data = noise(chance, chance.randrange(300))
            fields.append(Field(1, Part.DATA, chance.choice([1, 1, 3]), item, data))
        payload = pack_fields(fields)
        check(
            Kind.SYSCALL, Abi.X86_64, number, [3, 1, 3, 0, 0, 0], 1, payload, b"anon_inode:" + file
        )
