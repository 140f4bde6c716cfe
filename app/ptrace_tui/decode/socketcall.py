"""Decoding socketcall's array as the arguments of the call that it stands for."""

import struct
from dataclasses import replace

from ptrace_tui.decode.context import Context, Getter
from ptrace_tui.decode.structs import number
from ptrace_tui.decode.values import Composite, Twofold, Value, pointer
from ptrace_tui.format.payload import CUT, OUT, Field
from ptrace_tui.syscalls.plan import LENGTH_IN_MEMORY, Op, Part, Slot, When, option_unit
from ptrace_tui.syscalls.socketcall import SPREAD, ArgumentsOf
from ptrace_tui.syscalls.types import ArgumentSite


def _true_length(field: Field, slot: Slot, args: list[int], fields: list[Field]) -> Field:
    """The field as the call itself would have had it copied."""
    if slot.op is Op.FIXED:
        return field
    length, flags = args[slot.length_arg], field.flags
    if slot.op in LENGTH_IN_MEMORY:
        rooms = [number(other.data) for other in fields if other.arg == slot.length_arg]
        length = min(rooms) if len(rooms) == 2 else 0
    if slot.op is Op.OPTION:
        length *= option_unit(args)
    if slot.when & When.ENTRY:
        flags &= ~OUT
    if slot.op is not Op.RECEIVED and length > len(field.data):
        flags |= CUT
    return field._replace(flags=flags, data=field.data[:length])


def unpacked(kind: ArgumentsOf, site: ArgumentSite, getters: list[Getter]) -> Getter:
    words = struct.Struct(f"<{len(kind.call.args)}I")
    slots = {slot.arg: slot for slot in reversed(kind.call.plan(site.abi, 0).slots)}

    def get(context: Context) -> Value:
        array = context.find(site.arg, Part.STRUCT, False)
        if not array or len(array.data) != words.size:
            return pointer(context.args[site.arg])
        args = [*words.unpack(array.data), 0, 0, 0, 0, 0, 0][:6]
        own = [field for field in context.fields if field.arg == site.arg]
        copies = [field._replace(arg=field.item // 4, item=0) for field in own if field.item]
        fields = [field._replace(arg=0) for field in own if field.part == Part.FILE]
        fields += [_true_length(f, slots[f.arg], args, copies) for f in copies if f.arg in slots]
        plain = replace(context, args=[*args, context.raw.result], fields=fields, file=b"")
        fields = fields + [f._replace(arg=1) for f in context.fields if f.arg == 1 + SPREAD]
        fields += [field for field in context.fields if field.part == Part.WHOLE]
        rich = replace(plain, fields=fields, file=context.named(site.arg))
        members: list[tuple[str, Value]] = []
        for name, getter in zip(kind.call.args, getters, strict=False):
            if value := getter(rich):
                # JSON has a message as its address, and netlink's as bytes.
                is_data = len(members) == 1 and kind.call.name.startswith(("send", "recv"))
                members.append((name, Twofold(getter(plain) or value, value) if is_data else value))
        return Composite(members, sparse=True)

    return get
