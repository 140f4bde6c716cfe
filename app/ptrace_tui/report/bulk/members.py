"""Named values of a group of rows, as they stand on a line and in JSON."""

from functools import lru_cache
from json.encoder import encode_basestring_ascii as json_string
from operator import attrgetter
from typing import NamedTuple

from ptrace_tui.decode.structs import ABSENT, Placed, StructShape
from ptrace_tui.decode.values import Twofold, Value, json_object
from ptrace_tui.format.payload import gather
from ptrace_tui.report.bulk.columns import Piece, Varied, decimal, listed
from ptrace_tui.report.bulk.groups import CallGroup, Copied
from ptrace_tui.report.bulk.values import GroupValues, decoder, is_self_contained, simply_copied
from ptrace_tui.report.values import to_json
from ptrace_tui.syscalls import memory, types
from ptrace_tui.syscalls.abi import Abi
from ptrace_tui.syscalls.plan import Part
from ptrace_tui.syscalls.syscall import Syscall
from ptrace_tui.syscalls.types import Type


class Wanted(NamedTuple):
    full: bool  # constants keep their prefixes
    json: bool


class Members(NamedTuple):
    """Each item begins with its comma, and is empty where it is left out."""

    line: list[Piece]
    json: list[Piece]
    cut: list[Piece]  # the JSON names of those that were recorded in part


def names_after(values: GroupValues) -> Piece:
    return values.names.shown(attrgetter("text")) if values.names else ""


def _on_the_line(name: str, values: GroupValues, full: bool, *, sparse: bool = True) -> list[Piece]:
    label = f", {name}: "
    texts = [
        "" if value is None or (sparse and value.is_zero()) else label + value.text(full)
        for value in values.each.values
    ]
    return [values.each.piece(texts), names_after(values)]


def _in_json(name: str, values: GroupValues) -> Piece:
    label = f",{json_string(name)}:"

    def member(value: Value | None) -> str:
        if value is None:
            return ""
        if type(value) is Twofold:
            return f",{to_json(json_object([(name, value)]))[1:-1]}"
        plain = value.json()
        if type(plain) is str:
            return label + json_string(plain)
        return f"{label}{plain if type(plain) is int else to_json(plain)}"

    return values.each.shown(member)


def where_cut(name: str, values: GroupValues) -> Piece:
    label = f",{json_string(name)}"
    if values.names:
        return values.names.piece([label * file.is_cut for file in values.names.values])
    each = values.each
    return each.piece([label if value and value.is_cut() else "" for value in each.values])


@lru_cache(1024)
def _flat_struct(
    kind: Type, syscall: Syscall, abi: Abi, place: int
) -> tuple[StructShape, Part, bool] | None:
    """If the argument leads to a struct that holds all of its own value."""
    site, _ = syscall.sites(abi)[place]
    if not (copied := simply_copied(kind, site)) or not isinstance(copied[0], memory.Struct):
        return None
    return (StructShape(copied[0], site), *copied[1:]) if is_self_contained(copied[0]) else None


def _struct(shape: StructShape, field: Copied, rows: CallGroup, wanted: Wanted) -> Members:
    """Without its name. A member at a time, since few of them differ from row to row."""
    known: dict[Placed, GroupValues] = {}

    def values(member: Placed) -> GroupValues:
        _, start, stop, read = member
        if member not in known:
            copies = rows.copies(field.start + start, field.start + stop)
            found = (read(data, False, rows.some_context) for data in copies.values)
            present = [None if one is ABSENT else one for one in found]
            known[member] = GroupValues(Varied(present, copies.indexes))
        return known[member]

    line: list[Piece] = []
    for member in shape.line:
        line += _on_the_line(member[0], values(member), wanted.full, sparse=shape.sparse)
    json: list[Piece] = []
    by_name = {member[0]: member for member in shape.members}  # stat64 has st_ino twice
    for member in by_name.values() if wanted.json else ():
        if code := shape.codes.get(member):
            numbers = gather(rows.data, field.start + member[1], f"<{code}")
            json += f",{json_string(member[0])}:", decimal(numbers)
        else:
            json.append(_in_json(member[0], values(member)))
    line = listed([*line, ", ..." if shape.partial else ""], ", ", len(rows))
    return Members(["{", *line, "}"], ["{", *listed(json, ",", len(rows)), "}"], [])


def case_of(kind: Type, rows: CallGroup) -> Type:
    """What a switch comes to in this group; any other type itself."""
    if not isinstance(kind, types.Switch):
        return kind
    assert rows.call.syscall
    on = list(rows.call.syscall.args).index(kind.on)
    return _cases(kind, rows.call.abi).get(int(rows.register(on)[0]) & kind.mask, kind.default)


_cases = lru_cache(256)(types.Switch.by_value)


def arguments(rows: CallGroup, wanted: Wanted) -> Members:
    syscall, abi, found = rows.call.syscall, rows.call.abi, Members([], [], [])
    assert syscall
    for place, (name, declared) in enumerate(syscall.args.items()):
        kind = case_of(declared, rows)
        flat = _flat_struct(kind, syscall, abi, place)
        field = flat and rows.find(place, *flat[1:])
        if flat and field and (field.stop - field.start >= flat[0].size).all():
            line, json, _ = _struct(flat[0], field, rows, wanted)
            found.line.extend([f", {name}: ", *line])
            found.json.extend([f",{json_string(name)}:", *json])
            continue
        values = decoder(kind, syscall, abi, place)(rows)
        found.line.extend(_on_the_line(name, values, wanted.full))
        if wanted.json:
            found.json.append(_in_json(name, values))
            found.cut.append(where_cut(name, values))
    return found


def results(rows: CallGroup) -> GroupValues:
    """Of calls that succeeded."""
    syscall = rows.call.syscall
    assert syscall
    return decoder(case_of(syscall.returns, rows), syscall, rows.call.abi, -1)(rows)
