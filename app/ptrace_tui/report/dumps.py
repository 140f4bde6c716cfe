"""The bytes that a call moved, in hex, as `-e read=` and `-e write=` ask."""

from collections.abc import Iterator

from ptrace_tui.format.payload import CUT, LATE, parse_fields
from ptrace_tui.store.row import Row
from ptrace_tui.syscalls.plan import Part
from ptrace_tui.syscalls.selection import NameSet

_WIDTH = 16
_SHOWN = bytes(byte if 32 <= byte < 127 else ord(".") for byte in range(256))


def _lines(data: bytes) -> Iterator[str]:
    for at in range(0, len(data), _WIDTH):
        part = data[at : at + _WIDTH]
        halves = f"{part[:8].hex(' '):23}  {part[8:].hex(' '):23}"
        yield f" | {at:05x}  {halves}  {part.translate(_SHOWN).decode():16} |"


def dump_lines(row: Row, reads: NameSet, writes: NameSet) -> Iterator[str]:
    roles = row.roles
    arg, chosen = (roles.source, reads) if roles.reads else (roles.destination, writes)
    if arg is None or roles.data is None or str(row.raw.args[arg] & 0xFFFFFFFF) not in chosen:
        return
    fields = [field for field in parse_fields(row.raw.payload) if field.arg == roles.data]
    fields = [field for field in fields if field.flags & LATE] or fields
    scattered = any(field.part == Part.VECTOR for field in fields)
    for field in fields:
        if field.part == Part.DATA and (field.data or field.flags & CUT):
            if scattered:
                yield f" * {len(field.data)} bytes in buffer {field.item}"
            yield from _lines(field.data)
            if field.flags & CUT:
                yield f" | {len(field.data):05x}  {'... the rest was not recorded':66} |"
