"""BPF maps and programs by descriptor, through the bpf() call itself."""

import contextlib
import ctypes
import errno
import os
import struct
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

from ptrace_tui.system.linux import syscall

KPROBE_PROGRAM, TRACEPOINT_PROGRAM, PERF_EVENT_PROGRAM, RAW_TRACEPOINT_PROGRAM = 2, 5, 7, 17

_CREATE, _LOOKUP, _UPDATE, _DELETE, _NEXT_KEY = 0, 1, 2, 3, 4
_ARRAY, _MAPPABLE = 2, 1 << 10
_TEST_RUN, _GET_INFO, _RAW_TRACEPOINT_OPEN, _LINK_CREATE = 10, 15, 17, 28
_PROGRAM_LOAD, _BTF_LOAD = 5, 18
_ON_CPU = 1
_ATTACH_PERF_EVENT, ATTACH_UPROBES = 41, 48
_LOG_BYTES = 1 << 24
_RECURSION_MISSES_AT = 208  # in struct bpf_prog_info
_UPDATE_BATCH = 26


def _bpf(command: int, layout: str, *values: "int | bytes | ctypes.Array[ctypes.c_char]") -> int:
    words = [v if isinstance(v, int | bytes) else ctypes.addressof(v) for v in values]
    attributes = ctypes.create_string_buffer(struct.pack(layout, *words), 128)
    return syscall("bpf", command, attributes, len(attributes))


def _buffer(data: bytes) -> "ctypes.Array[ctypes.c_char]":
    return ctypes.create_string_buffer(data, len(data))


@dataclass
class BpfMap:
    """Keys and values are bytes, or integers of the map's sizes."""

    descriptor: int
    key_size: int
    value_size: int

    def _key(self, key: bytes | int) -> "ctypes.Array[ctypes.c_char]":
        return _buffer(key.to_bytes(self.key_size, "little") if isinstance(key, int) else key)

    def __setitem__(self, key: bytes | int, value: bytes | int) -> None:
        data = value.to_bytes(self.value_size, "little") if isinstance(value, int) else value
        if len(data) != self.value_size:
            raise ValueError(f"the map holds {self.value_size} bytes a value, not {len(data)}")
        _bpf(_UPDATE, "=I4xQQ", self.descriptor, self._key(key), _buffer(data))

    def fill(self, entries: Mapping[bytes, bytes]) -> None:
        """All in one call."""
        if entries:
            keys, values = _buffer(b"".join(entries)), _buffer(b"".join(entries.values()))
            if len(keys) + len(values) != len(entries) * (self.key_size + self.value_size):
                raise ValueError("the entries do not have the map's sizes")
            _bpf(_UPDATE_BATCH, "=16xQQII", keys, values, len(entries), self.descriptor)

    def _try(self, command: int, key: bytes | int | None, size: int) -> bytes | None:
        out = ctypes.create_string_buffer(size)
        given = 0 if key is None else self._key(key)
        try:
            _bpf(command, "=I4xQQ", self.descriptor, given, out if size else 0)
        except OSError as error:
            if error.errno != errno.ENOENT:
                raise
            return None
        return out.raw

    def get(self, key: bytes | int) -> bytes | None:
        return self._try(_LOOKUP, key, self.value_size)

    def discard(self, key: bytes | int) -> None:
        self._try(_DELETE, key, 0)

    def __iter__(self) -> Iterator[bytes]:
        """The keys. The kernel starts again from the first when the current one is deleted."""
        seen: set[bytes] = set()
        key = None
        while (key := self._try(_NEXT_KEY, key, self.key_size)) is not None:
            if key not in seen:
                seen.add(key)
                yield key


def create_map(
    name: str, kind: int, key_size: int, value_size: int, entries: int, flags: int
) -> int:
    return _bpf(_CREATE, "=5I8x15s", kind, key_size, value_size, entries, flags, name.encode())


def create_mappable(size: int) -> int:
    """An array of one value, which mmap can share with programs."""
    return create_map("", _ARRAY, 4, size, 1, _MAPPABLE)


def attach_raw_tracepoint(program: int, name: str) -> int:
    """A descriptor that keeps the program attached until it is closed."""
    return _bpf(_RAW_TRACEPOINT_OPEN, "=QI", _buffer(name.encode() + b"\0"), program)


def attach_perf_event(program: int, event: int, cookie: int) -> int:
    """A link, as above. The program reads the cookie with bpf_get_attach_cookie."""
    return _bpf(_LINK_CREATE, "=IIIIQ", program, event, _ATTACH_PERF_EVENT, 0, cookie)


def attach_uprobes(
    program: int, path: bytes, points: Sequence[tuple[int, int, int]], flags: int, pid: int
) -> int:
    """One link for several offsets in a file, each given with its semaphore's and its cookie."""
    arrays = (struct.pack(f"={len(column)}Q", *column) for column in zip(*points, strict=True))
    places = [_buffer(data) for data in (path + b"\0", *arrays)]
    layout = "=I4xI4xQQQQIII"
    return _bpf(_LINK_CREATE, layout, program, ATTACH_UPROBES, *places, len(points), flags, pid)


class Subprogram(NamedTuple):
    start: int  # an instruction
    is_callback: bool  # or else a function of one number, which is verified by itself


@cache
def _function_types() -> int:
    """A descriptor of BTF, without which there can be no subprograms.

    Its types are `u64`, `u64 (void)`, a static function of that type, `u64 (u64)` and a global one.
    """
    number, prototype, function = 1 << 24, 13 << 24, 12 << 24
    entries = [(1, number, 8, 64), (0, prototype, 1), (1, function, 2)]
    entries += [(0, prototype | 1, 1, 1, 1), (1, function | 1, 4)]
    types = b"".join(struct.pack(f"={len(entry)}I", *entry) for entry in entries)
    strings = b"\0f\0"
    header = struct.pack("=HBB5I", 0xEB9F, 1, 0, 24, 0, len(types), len(types), len(strings))
    data = header + types + strings
    return _bpf(_BTF_LOAD, "=Q8xI", _buffer(data), len(data))


def load_program(
    kind: int,
    code: bytes,
    flags: int,
    attach_type: int,
    name: str = "",
    subprograms: Sequence[Subprogram] = (),
    log: "ctypes.Array[ctypes.c_char] | None" = None,
) -> int:
    program = kind, len(code) // 8, _buffer(code), _buffer(b"GPL\0")
    logging = (1, len(log), log) if log else (0, 0, 0)
    starts = b"".join(
        struct.pack("=II", at, 3 if static else 5) for at, static in [(0, True), *subprograms]
    )
    functions = (
        (_function_types(), 8, _buffer(starts), len(starts) // 8) if subprograms else (0,) * 4
    )
    values: list[Any] = [*program, *logging, flags, name.encode(), attach_type, *functions]
    while True:
        with contextlib.suppress(BlockingIOError):  # a signal interrupted the verifier
            return _bpf(_PROGRAM_LOAD, "=IIQQIIQ4xI15s5xIIIQI", *values)


def verifier_log(kind: int, code: bytes, subprograms: Sequence[Subprogram]) -> str:
    """Why `load_program` refused it."""
    log = ctypes.create_string_buffer(_LOG_BYTES)
    with contextlib.suppress(OSError):
        os.close(load_program(kind, code, 0, 0, subprograms=subprograms, log=log))
    return log.value.decode(errors="replace")


def run_once(program: int, argument: int = 0, *, on_cpu: int | None = None) -> int:
    """Runs a raw tracepoint program, in the calling thread or on a CPU, and gives its result."""
    context = _buffer(argument.to_bytes(8, "little"))
    where = (0, 0) if on_cpu is None else (_ON_CPU, on_cpu)
    fields = struct.pack("=I36xI4xQ8xII", program, len(context), ctypes.addressof(context), *where)
    attributes = ctypes.create_string_buffer(fields, 128)
    syscall("bpf", _TEST_RUN, attributes, len(attributes))
    return int.from_bytes(attributes.raw[4:8], "little")


def recursion_misses(program: int) -> int:
    """How often the kernel skipped the program because a CPU was busy with it, or with a map."""
    info = ctypes.create_string_buffer(_RECURSION_MISSES_AT + 8)
    _bpf(_GET_INFO, "=IIQ", program, len(info), info)
    return int.from_bytes(info.raw[_RECURSION_MISSES_AT:], "little")
