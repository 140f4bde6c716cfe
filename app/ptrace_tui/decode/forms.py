"""Decoding memory that is no plain struct: text, sets of bits, directory entries."""

from functools import lru_cache

from ptrace_tui.decode.context import Context
from ptrace_tui.decode.packed import converter, signal
from ptrace_tui.decode.scalars import REMEMBERED, joined, positions, signed
from ptrace_tui.decode.structs import number, read_as, reads
from ptrace_tui.decode.values import (
    Brief,
    Changed,
    Composite,
    Constant,
    Items,
    Number,
    Shown,
    Text,
    Value,
    pointer,
)
from ptrace_tui.syscalls import forms
from ptrace_tui.syscalls.families.bpf import OBJECT_INFOS
from ptrace_tui.syscalls.families.control import Capability
from ptrace_tui.syscalls.plan import Part
from ptrace_tui.syscalls.types import ArgumentSite

_PRESENT = Shown(("constant", "set"), True)
_CAPABILITY_VERSION_1 = 0x19980330  # has one set of three words; later versions have two


@reads(forms.Characters)
def _characters(site: ArgumentSite, data: bytes, cut: bool, context: Context) -> Value:
    text, end, _ = data.partition(b"\0")
    return Text(text, cut and not end)


@reads(forms.Binary)
def _binary(site: ArgumentSite, data: bytes, cut: bool, context: Context) -> Value:
    return Text(data, cut)


@reads(forms.Plain)
def _plain(site: ArgumentSite, data: bytes, cut: bool, context: Context) -> Value:
    return Number(signed(number(data)), keep_zero=True) if len(data) == 4 else Text(data, cut)


@reads(forms.Natural)
def _natural(site: ArgumentSite, data: bytes, cut: bool, context: Context) -> Value:
    if cut or len(data) not in (0, 1, 2, 4, 8):
        return Text(data, cut)
    return Number(number(data), keep_zero=True) if data else _PRESENT


@reads(forms.StoredResult)
def _stored_result(site: ArgumentSite, data: bytes, cut: bool, context: Context) -> Value:
    """Memory would not do: a new thread may have cleared it by the time of the exit."""
    result = context.raw.result
    return (
        Changed(pointer(number(data)), context.task(Number(result)))
        if result > 0
        else pointer(number(data))
    )


@reads(forms.ObjectInfo)
def _object_info(site: ArgumentSite, data: bytes, cut: bool, context: Context) -> Value:
    return read_as(
        OBJECT_INFOS.get(context.named(site.arg), forms.Binary), site, data, context, cut=cut
    )


@reads(forms.Names)
def _names(site: ArgumentSite, data: bytes, cut: bool, context: Context) -> Value:
    return Items([Text(name) for name in data.split(b"\0")[:-1]], cut)


@lru_cache(REMEMBERED)
def _signals(data: bytes) -> Value:
    """A line shows a set that is mostly full by what it lacks."""
    bits, everything = number(data), (1 << 8 * len(data)) - 1
    members = Items([signal(position + 1) for position in positions(bits)])
    if bits.bit_count() <= 6 * len(data):
        return members
    lacking = Items([signal(position + 1) for position in positions(everything & ~bits)])
    return Brief(Constant("~" + lacking.text(True), "~" + lacking.text()), lambda: members)


@reads(forms.SigSet)
@reads(forms.OldSigSet)
def _signal_set(site: ArgumentSite, data: bytes, cut: bool, context: Context) -> Value:
    return _signals(data)


def _counted_bits(site: ArgumentSite, data: bytes, context: Context, count: str) -> int:
    """The last byte may reach past the bits that the call was told of."""
    if count not in site.positions:
        return number(data)
    return number(data) & (1 << min(context.args[site.positions[count]] & 0xFFFFFFFF, 1 << 16)) - 1


@reads(forms.BitList)
def _bit_list(site: ArgumentSite, data: bytes, cut: bool, context: Context) -> Value:
    bits = _counted_bits(site, data, context, "maxnode")
    return Items([Number(position) for position in positions(bits)], cut)


@reads(forms.FdSet)
def _descriptor_set(site: ArgumentSite, data: bytes, cut: bool, context: Context) -> Value:
    bits = _counted_bits(site, data, context, "n")
    named_under = site.positions["inp"]
    return Items([context.descriptor(named_under, fd) for fd in positions(bits)], cut)


@reads(forms.Capabilities)
def _capabilities(site: ArgumentSite, data: bytes, cut: bool, context: Context) -> Value:
    header = context.find(0, Part.STRUCT, out=False)
    if not header or number(header.data[:4]) == _CAPABILITY_VERSION_1:
        data = data[:12]
    name = converter(Capability, site.abi)
    sets: list[tuple[str, Value]] = []
    counts: list[tuple[str, Value]] = []
    for at, label in ((0, "effective"), (4, "permitted"), (8, "inheritable")):
        bits = number(data[at : at + 4] + data[at + 12 : at + 16])
        members = list(map(name, positions(bits)))
        sets.append((label, Items(members)))
        counts.append((label, joined(members) if 0 < len(members) <= 4 else Number(bits, 16)))
    return Brief(Composite(counts), lambda: Composite(sets))
