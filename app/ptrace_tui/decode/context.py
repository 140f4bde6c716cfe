"""What the decoders of one row share, and the shapes of those decoders."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from ptrace_tui.decode.values import ForeignId, NamedFd, Number, Twofold, Value
from ptrace_tui.format.columns import RawEvent
from ptrace_tui.format.header import Header
from ptrace_tui.format.payload import FILE_FIELD, OUT, PROCESS_FIELD, Field
from ptrace_tui.format.records import Name
from ptrace_tui.syscalls.plan import Part

_FILE, _PROCESS = int(Part.FILE), int(Part.PROCESS)


@dataclass(slots=True)
class Context:
    raw: RawEvent
    args: Sequence[int]  # the six registers, then the result
    fields: list[Field]
    names: Mapping[int, Name]
    file: bytes
    header: Header

    def find(self, arg: int, part: int, out: bool, item: int = 0) -> Field | None:
        """The last copy, since one made late replaces one made at entry."""
        for field in reversed(self.fields):
            if field[0] == arg and field[1] == part and field[3] == item and field[2] & OUT == out:
                return field
        return None

    def descriptor(self, arg: int, number: int) -> NamedFd:
        """A descriptor that this argument is or holds, with its name if that was recorded."""
        for field in self.fields:
            if field[1] == _FILE and field[0] == arg and len(field[4]) == FILE_FIELD.size:
                found, identity = FILE_FIELD.unpack_from(field[4])
                if found == number and (name := self.names.get(identity)):
                    return NamedFd(number, name.text, name.deleted)
        return NamedFd(number)

    def named(self, arg: int) -> bytes:
        """The name of the first descriptor that this argument holds; empty if there is none."""
        field = next((f for f in self.fields if f[:2] == (arg, _FILE)), None)
        number = int.from_bytes(field.data[:4], "little") if field else -1
        return self.descriptor(arg, number).name

    def task(self, plain: Number) -> Value:
        """An id, with ours beside it if the caller has a PID namespace of its own."""
        for field in self.fields:
            if field[1] == _PROCESS and len(field[4]) == PROCESS_FIELD.size:
                there, here = PROCESS_FIELD.unpack_from(field[4])
                if there == abs(plain.value):
                    return Twofold(
                        plain, ForeignId(plain.value, here if plain.value > 0 else -here)
                    )
        return plain


# Each is made once for a type in its place, and then run for every row.
Converter = Callable[[int], Value]  # a number
Reader = Callable[[bytes, bool, Context], Value]  # memory, and whether it was cut short
Getter = Callable[[Context], Value | None]  # an argument; None if the kernel ignores it
