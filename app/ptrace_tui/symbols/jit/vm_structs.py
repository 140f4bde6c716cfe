"""A running HotSpot's memory, by the layouts that it exports for debuggers. None is assumed here.

Whatever cannot be read, or makes no sense, raises LookupError.
"""

import re
from collections.abc import Callable, Iterator
from functools import cache

from ptrace_tui.system.memory import READ_MAX, read_bytes, read_memory, read_string

_TABLE_MAX, _TEXT_MAX, _COUNTERS_MAX = 8192, 256, 1 << 21
_COUNTER_NAME_MAX = 64


class VmStructs:
    """For one thread. A field goes by its class, or several that have had it, and then its name."""

    def __init__(self, tid: int, exported: Callable[[str], int]) -> None:
        """`exported` gives the address of a symbol of libjvm's."""
        self.tid, self._exported = tid, exported
        text = cache(self.string)
        self._fields = {
            (text(kind), text(name)): address if static % 2**32 else offset
            for kind, name, static, offset, address in self._table(
                "Struct", "TypeName", "FieldName", "IsStatic", "Offset", "Address"
            )
        }
        self._sizes = {text(name): size for name, size in self._table("Type", "TypeName", "Size")}

    def read(self, address: int, size: int) -> bytes:
        fits = 0 < address < 1 << 63 and size <= READ_MAX
        if not fits or (data := read_bytes(self.tid, address, size)) is None:
            raise LookupError
        return data

    def number(self, address: int, size: int = 8) -> int:
        return int.from_bytes(self.read(address, size), "little")

    def string(self, address: int) -> bytes:
        if (text := read_string(self.tid, address, _TEXT_MAX)) is None:
            raise LookupError
        return text

    def _table(self, kind: str, *columns: str) -> Iterator[list[int]]:
        def setting(name: str) -> int:
            return self.number(self._exported(f"gHotSpotVM{kind}{name}"))

        start, stride = setting("s"), setting("EntryArrayStride")
        places = [setting(f"Entry{column}Offset") for column in columns]
        for index in range(_TABLE_MAX):
            entry = self.read(start + index * stride, stride)
            row = [int.from_bytes(entry[at : at + 8], "little") for at in places]
            if not row[0]:
                return
            yield row

    def has(self, kind: str, name: str) -> bool:
        return (kind.encode(), name.encode()) in self._fields

    def field(self, *names: str) -> int:
        """Its offset, or the address of a static one."""
        for kind in names[:-1]:
            if (place := self._fields.get((kind.encode(), names[-1].encode()))) is not None:
                return place
        raise LookupError

    def size(self, kind: str) -> int:
        return self._sizes[kind.encode()]

    def member(self, address: int, *names: str, size: int = 8) -> int:
        """`address` is 0 for a static one."""
        return self.number(address + self.field(*names), size)

    def switched_on(self, wanted: tuple[bytes, ...]) -> Iterator[bytes]:
        kind = "JVMFlag" if self.has("JVMFlag", "flags") else "Flag"
        first, count = (self.member(0, kind, name) for name in ("flags", "numFlags"))
        for index in range(min(count, _TABLE_MAX)):
            flag = first + index * self.size(kind)
            name = self.string(text) if (text := self.member(flag, kind, "_name")) else b""
            if name in wanted and self.number(self.member(flag, kind, "_addr"), 1):
                yield name

    def counters(self, wanted: re.Pattern[bytes]) -> Iterator[int]:
        """The addresses of performance counters, by their names. None under -XX:-UsePerfData."""
        start, top = (self.member(0, "PerfMemory", name) for name in ("_start", "_top"))
        data = read_memory(self.tid, start, top - start) if 0 < top - start < _COUNTERS_MAX else b""

        def number(at: int, *names: str) -> int:
            at += self.field(*names)
            return int.from_bytes(data[at : at + 4], "little")

        entry = number(0, "PerfDataPrologue", "entry_offset")
        while length := number(entry, "PerfDataEntry", "entry_length"):
            name = entry + number(entry, "PerfDataEntry", "name_offset")
            if wanted.fullmatch(data[name : name + _COUNTER_NAME_MAX].partition(b"\0")[0]):
                yield start + entry + number(entry, "PerfDataEntry", "data_offset")
            entry += length
