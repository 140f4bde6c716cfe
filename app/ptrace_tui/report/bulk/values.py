"""An argument's values in a group of rows. Each distinct one is decoded once, by decode/.

All that is known here is what a type's value depends on, and how the simplest are put together.
"""

from collections.abc import Callable
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np

from ptrace_tui.decode.arguments import descriptor, getter
from ptrace_tui.decode.buffers import has_records
from ptrace_tui.decode.packed import converter
from ptrace_tui.decode.structs import reader
from ptrace_tui.decode.values import Text, Value, pointer
from ptrace_tui.format.payload import CUT, FILE_FIELD, gather
from ptrace_tui.report.bulk.columns import Varied, varied
from ptrace_tui.report.bulk.groups import CallGroup, Copied, FileLabel
from ptrace_tui.syscalls import forms, memory, types
from ptrace_tui.syscalls.abi import Abi
from ptrace_tui.syscalls.plan import Op, Part, When
from ptrace_tui.syscalls.syscall import Syscall
from ptrace_tui.syscalls.types import ArgumentSite, Type, within


class GroupValues(NamedTuple):
    """A descriptor's name is kept apart from its number, since each of the two repeats more."""

    each: Varied[Value | None]
    names: Varied[FileLabel] | None = None


Decoder = Callable[[CallGroup], GroupValues | None]  # None for a group that it cannot take

_COPIED_AS_IT_IS = Op.FIXED, Op.COUNTED, Op.RETURNED
_WHOLE_IN_ITSELF = types.Unused, types.Unset, forms.Dirents, forms.OldDirents
_MADE_OF_ITS_PARTS = (
    *(types.Scalar, types.Richer, types.MemberSwitch),
    *(memory.Struct, memory.Indexed, memory.Array, memory.Sized),
)
_FILE_DTYPE = FILE_FIELD.dtype()


def _is_a_number(kind: Type) -> bool:
    """Whether its register alone tells its value."""
    if isinstance(kind, types.Descriptor | types.TaskId) or kind is types.IoctlCommand:
        return False
    return isinstance(kind, types.Scalar) or kind is types.Unused


def _numbers(convert: Callable[[int], Value], arg: int, rows: CallGroup) -> GroupValues:
    return GroupValues(varied(rows.register(arg)).map(convert))


def _task_ids(convert: Callable[[int], Value], arg: int, rows: CallGroup) -> GroupValues | None:
    is_foreign = any(field.part == Part.PROCESS for field in rows.fields)
    return None if is_foreign else _numbers(convert, arg, rows)


def _descriptors(
    kind: types.Descriptor, arg: int, file_arg: int, rows: CallGroup
) -> GroupValues | None:
    registers, ids = rows.register(arg), rows["file"]
    if arg != file_arg:
        fields = [field for field in rows.fields if field[:2] == (arg, Part.FILE)]
        if len(fields) > 1 or any((f.stop - f.start != FILE_FIELD.size).any() for f in fields):
            return None
        ids = np.zeros(len(rows), np.uint64)
        if fields:
            named = gather(rows.data, fields[0].start, _FILE_DTYPE)
            np.copyto(ids, named["id"], where=named["descriptor"] == registers.astype(np.int32))
    numbers: Varied[Value | None] = varied(registers).map(lambda raw: descriptor(kind, raw, None))
    return GroupValues(numbers, rows.labels_of(np.where(registers.astype(np.int32) < 0, 0, ids)))


def _texts(field: Copied, rows: CallGroup) -> GroupValues:
    copies, cut = rows.copies(field.start, field.stop), bool(field.flags & CUT)
    return GroupValues(Varied([Text(data, cut) for data in copies.values], copies.indexes))


def _strings(arg: int, rows: CallGroup) -> GroupValues:
    field = rows.find(arg, Part.STRING, False)
    return _texts(field, rows) if field else _numbers(pointer, arg, rows)


def is_self_contained(content: Type) -> bool:
    """Whether its own bytes tell its value."""
    return all(
        one in _WHOLE_IN_ITSELF
        or (isinstance(one, _MADE_OF_ITS_PARTS) and not isinstance(one, types.Descriptor))
        for one in within(content)
    )


def simply_copied(kind: Type, site: ArgumentSite) -> tuple[Type, Part, bool] | None:
    """Of a pointer that reads as its one copy: the content, its part, and whether it is output."""
    if not isinstance(kind, memory.In | memory.Out):
        return None
    slot = kind.slot(site, When.ENTRY)
    is_simple = slot.op in _COPIED_AS_IT_IS
    return (kind.content, slot.part, isinstance(kind, memory.Out)) if is_simple else None


def _pointers(kind: Type, site: ArgumentSite) -> Decoder:
    if not (copied := simply_copied(kind, site)):
        return lambda rows: None
    content, part, out = copied
    read = reader(content, site) if is_self_contained(content) else None
    is_buffer = isinstance(content, memory.Bytes) and not content.path

    def decode(rows: CallGroup) -> GroupValues | None:
        if not (field := rows.find(site.arg, part, out)):
            return _numbers(pointer, site.arg, rows)
        if read:
            cut, context = bool(field.flags & CUT), rows.some_context
            return GroupValues(
                rows.copies(field.start, field.stop).map(lambda b: read(b, cut, context))
            )
        if is_buffer and not any(has_records(file, out) for file in rows.files.values):
            return _texts(field, rows)
        return None

    return decode


def _shortcut(kind: Type, site: ArgumentSite, file_arg: int) -> Decoder:
    if isinstance(kind, types.Wide) and site.abi.word == 8:
        kind = kind.whole
    if isinstance(kind, types.Descriptor):
        return partial(_descriptors, kind, site.arg, file_arg)
    if isinstance(kind, types.TaskId):
        return partial(_task_ids, converter(kind, site.abi), site.arg)
    if isinstance(kind, types.Scalar) and _is_a_number(kind):
        return partial(_numbers, converter(kind, site.abi), site.arg)
    if isinstance(kind, memory.String):
        return partial(_strings, site.arg)
    return _pointers(kind, site)


@lru_cache(4096)
def decoder(
    kind: Type, syscall: Syscall, abi: Abi, place: int
) -> Callable[[CallGroup], GroupValues]:
    """For an argument or, at the last place, the result. Of a switch, give the group's case."""
    site, _ = syscall.sites(abi)[place]
    quick, get = _shortcut(kind, site, syscall.file_arg), getter(kind, site, syscall.file_arg)
    in_register = all(_is_a_number(one) or isinstance(one, types.Richer) for one in within(kind))

    def decode(rows: CallGroup) -> GroupValues:
        if found := quick(rows):
            return found
        contexts = rows.contexts_by(rows.register(site.arg)) if in_register else rows.contexts
        return GroupValues(contexts.map(get))

    return decode
