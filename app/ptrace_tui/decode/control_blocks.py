"""Decoding the blocks of io_submit."""

from ptrace_tui.decode.context import Context, Getter
from ptrace_tui.decode.structs import read_as
from ptrace_tui.decode.values import Composite, Items, Text, Value, pointer
from ptrace_tui.decode.vectors import parts_of
from ptrace_tui.format.payload import CUT
from ptrace_tui.syscalls.families.common import Ranges
from ptrace_tui.syscalls.memory import Array, ControlBlocks
from ptrace_tui.syscalls.plan import Part
from ptrace_tui.syscalls.types import ArgumentSite

_IOVECS = Array(Ranges, size=0)


def control_blocks(kind: ControlBlocks, site: ArgumentSite) -> Getter:
    def get(context: Context) -> Value:
        blocks: list[Composite] = []
        for field in parts_of(context, site.arg, out=False):
            cut = bool(field.flags & CUT)
            if field.part == Part.STRUCT:
                members = read_as(kind.block, site, field.data, context).children()
                blocks.append(Composite(members, sparse=True, cut=cut))
            elif blocks:
                buffer: Value = Text(field.data, cut)
                if field.part == Part.VECTOR:
                    buffer = read_as(_IOVECS, site, field.data, context, cut=cut)
                blocks[-1].members = list((dict(blocks[-1].members) | {"aio_buf": buffer}).items())
        if not blocks:
            return pointer(context.args[site.arg])
        return Items(list(blocks), len(blocks) < context.args[site.arg - 1])

    return get
