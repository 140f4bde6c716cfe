"""Decoding the numbers that have an encoding of their own; and `converter`, for any number."""

import os
from collections.abc import Callable
from functools import cache, lru_cache, partial

from ptrace_tui.decode import scalars
from ptrace_tui.decode.context import Converter
from ptrace_tui.decode.opcodes import extended_code
from ptrace_tui.decode.scalars import REMEMBERED, joined, positions, signed
from ptrace_tui.decode.values import Composite, Constant, Items, Number, Value, word
from ptrace_tui.syscalls import types
from ptrace_tui.syscalls.abi import Abi
from ptrace_tui.syscalls.errnos import NAMES
from ptrace_tui.syscalls.families.common import LinkProtocol
from ptrace_tui.syscalls.signals import signal_name
from ptrace_tui.syscalls.types import Enum, Flags, Integer, Packed, Scalar

_CLOCKS = Enum("CLOCK_", but="SGI_CYCLE AUX_LAST")
_IO_CLASSES = Enum("IOPRIO_CLASS_", "NONE RT BE IDLE")
_PTRACE_EVENTS = Enum("PTRACE_EVENT_")
_QUOTA_COMMANDS = Enum("Q_", r"SYNC QUOTA(ON|OFF) [GS]ET\w+")
_QUOTA_KINDS = Enum("", "(USR|GRP|PRJ)QUOTA")
_WAKE_CHANGES = Enum("FUTEX_OP_", "SET ADD OR ANDN XOR")
_WAKE_TESTS = Enum("FUTEX_OP_CMP_")
_CACHE_PARTS = {
    "cache": types.listed("PERF_COUNT_HW_CACHE_", "L1D"),
    "op": types.listed("PERF_COUNT_HW_CACHE_OP_", "READ"),
    "result": types.listed("PERF_COUNT_HW_CACHE_RESULT_", "MISS"),
}
_TRUE = Number(1)


def _plain(number: int) -> Number:
    return Number(number, keep_zero=True)


def signal(number: int, bits: int = 32) -> Value:
    if not 0 < number <= 64:
        return _plain(signed(number, bits))
    name = signal_name(number)
    return Constant(name, name.removeprefix("SIG"))


def _signal_mask(abi: Abi, bits: int, raw: int) -> Value:
    return Items([signal(position + 1) for position in positions(raw)])


def _wait_status(abi: Abi, bits: int, raw: int) -> Value:
    low, high = raw & 0x7F, raw >> 8 & 0xFF
    if raw == 0xFFFF:
        return Composite([("continued", _TRUE)])
    if not low:
        return Composite([("exited", _plain(high))])
    if low != 0x7F:
        return Composite(
            [("killed", signal(low)), ("core_dumped", Number(raw >> 7 & 1))], sparse=True
        )
    members = [("stopped", signal(high & 0x7F))]
    if high & 0x80:
        members.append(("syscall", _TRUE))
    if raw >> 16:
        members.append(("event", converter(_PTRACE_EVENTS, abi)(raw >> 16)))
    return Composite(members)


def _device(abi: Abi, bits: int, raw: int) -> Value:
    low = raw & 0xFFFFFFFF  # the kernel's own numbers have 32 bits
    if raw != low or not raw:
        return Number(raw, 16)
    return word(f"{os.major(low)}:{os.minor(low)}")


def _identity(abi: Abi, bits: int, raw: int) -> Value:
    return _plain(-1 if raw == (1 << bits) - 1 else raw)


def _limit(abi: Abi, bits: int, raw: int) -> Value:
    return Constant("RLIM_INFINITY", "INFINITY") if raw == (1 << bits) - 1 else _plain(raw)


def _clock(abi: Abi, bits: int, raw: int) -> Value:
    """A negative id stands for a descriptor, or for the CPU time of a process or thread."""
    number = signed(raw)
    if number >= 0:
        return converter(_CLOCKS, abi)(raw)
    if number & 7 == 3:
        return Composite([("fd", _plain(~(number >> 3)))])
    kind = word(("PROF", "VIRT", "SCHED", "3")[number & 3])
    return Composite(
        [("tid" if number & 4 else "pid", _plain(~(number >> 3))), ("cpu_clock", kind)]
    )


def _io_priority(abi: Abi, bits: int, raw: int) -> Value:
    kind = converter(_IO_CLASSES, abi)(raw >> 13)
    return Composite([("class", kind), ("level", _plain(raw & 0x1FFF))])


def _wake_operation(abi: Abi, bits: int, raw: int) -> Value:
    change = converter(_WAKE_CHANGES, abi)(raw >> 28 & 7)
    if raw >> 31:
        change = joined([change, Constant("FUTEX_OP_OPARG_SHIFT", "OPARG_SHIFT")])
    test = converter(_WAKE_TESTS, abi)(raw >> 24 & 0xF)
    operand, compared = _plain(signed(raw >> 12, 12)), _plain(signed(raw, 12))
    return Composite([("op", change), ("oparg", operand), ("cmp", test), ("cmparg", compared)])


def _swapped(raw: int, bits: int = 16) -> int:
    return int.from_bytes((raw & (1 << bits) - 1).to_bytes(bits // 8, "little"), "big")


def _link_protocol(abi: Abi, bits: int, raw: int) -> Value:
    return converter(LinkProtocol, abi)(_swapped(raw))


def _quota_command(abi: Abi, bits: int, raw: int) -> Value:
    command, kind = converter(_QUOTA_COMMANDS, abi), converter(_QUOTA_KINDS, abi)
    return Composite([("cmd", command(raw >> 8)), ("type", kind(raw & 0xFF))])


def _cache_event(abi: Abi, bits: int, raw: int) -> Value:
    parts = zip(_CACHE_PARTS.items(), raw.to_bytes(8, "little"), strict=False)
    members = [(name, converter(kind, abi)(byte)) for (name, kind), byte in parts]
    return Composite([*members, ("rest", Number(raw & ~0xFFFFFF, 16))], sparse=True)


def _count_or_errno(abi: Abi, bits: int, raw: int) -> Value:
    value = signed(raw, bits)
    return word(f"-{NAMES[-value]}") if -value in NAMES else _plain(value)


_PACKED: dict[Packed, Callable[[Abi, int, int], Value]] = {
    types.Signal: lambda abi, bits, raw: signal(raw, bits),
    types.Errno: lambda abi, bits, raw: word(NAMES[raw]) if raw in NAMES else _plain(signed(raw)),
    types.NetworkShort: lambda abi, bits, raw: _plain(_swapped(raw)),
    types.NetworkInt: lambda abi, bits, raw: _plain(_swapped(raw, 32)),
    types.FlowInfo: lambda abi, bits, raw: Number(_swapped(raw, 32), 16),
    types.EtherType: _link_protocol,
    types.SignalMask: _signal_mask,
    types.WaitStatus: _wait_status,
    types.Device: _device,
    types.Id: _identity,
    types.Id16: _identity,
    types.Limit: _limit,
    types.Clock: _clock,
    types.IoPriority: _io_priority,
    types.WakeOperation: _wake_operation,
    types.QuotaCommand: _quota_command,
    types.CacheEvent: _cache_event,
    types.CountOrErrno: _count_or_errno,
    types.ExtendedCode: lambda abi, bits, raw: extended_code(raw),
    types.KernelDevice: lambda abi, bits, raw: word(f"{raw >> 20}:{raw & 0xFFFFF}"),
    types.KernelVersion: lambda abi, bits, raw: (
        word(f"{raw >> 16}.{raw >> 8 & 255}.{raw & 255}") if raw else Number(0)
    ),
}
_BY_NAME = {kind.name: convert for kind, convert in _PACKED.items()}


@cache
def converter(kind: Scalar, abi: Abi, bits: int = 0) -> Converter:
    """`bits` is the width of a struct's member, which overrides the type's own."""
    bits = bits or scalars.width(kind, abi)
    if isinstance(kind, Integer):
        return scalars.integer(kind, bits)
    if isinstance(kind, Enum):
        return scalars.enum(kind, abi, bits)
    if isinstance(kind, Flags):
        fields = {mask: converter(field, abi) for mask, field in kind.fields.items()}
        return scalars.flags(kind, abi, bits, fields)
    if isinstance(kind, types.Bits):
        name, first, held = converter(kind.names, abi), kind.first, (1 << bits) - 1
        return lambda raw: Items([name(first + place) for place in positions(raw & held)])
    assert isinstance(kind, Packed)
    convert, mask = partial(_BY_NAME[kind.name], abi, bits), (1 << bits) - 1
    return lru_cache(REMEMBERED)(lambda raw: convert(raw & mask))
