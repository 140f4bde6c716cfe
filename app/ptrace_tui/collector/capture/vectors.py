"""Arguments that lead to more memory or to descriptors. Mirrors bpf/vectors.h and bpf/exec.h."""

import socket
import struct
from collections.abc import Sequence

from ptrace_tui.collector.capture.payload import WANTED_MAX, Payload
from ptrace_tui.syscalls.plan import NO_ARG, Part, Shape, Vector
from ptrace_tui.system.memory import read_bytes, read_string

LIST_BYTES_MAX = 131072  # of argv, and of the environment
IOVEC_MAX = 32
MESSAGES_MAX = 8
ADDRESS_MAX = 128
CONTROL_MAX = 1280
BLOCKS_MAX, BLOCK_IOVECS = 32, 4
_BLOCK = struct.Struct("<16xH2xiQQ24x")  # an iocb: opcode, descriptor, buffer and length
_PWRITE, _VECTORED = 1, (7, 8)
_PASSING = (socket.SOL_SOCKET, socket.SCM_RIGHTS), (socket.SOL_SOCKET, 4)  # and SCM_PIDFD
_SET_BITS = 1024
_U32 = 0xFFFFFFFF
_EVERYTHING = 2**64


def copy_vector(
    payload: Payload, vector: Vector, args: Sequence[int], result: int | None, data_limit: int
) -> None:
    """`result` is None at entry."""
    arg, address = vector.arg, args[vector.arg]
    count = 0 if vector.length_arg == NO_ARG else args[vector.length_arg] & _U32
    total = _EVERYTHING if result is None else result % _EVERYTHING
    match vector.shape:
        case Shape.STRINGS:
            _copy_strings(payload, arg, Part.ARGV, address)
            _copy_strings(payload, arg + 1, Part.ENVIRONMENT, args[arg + 1])
        case Shape.DESCRIPTORS:
            for index in range(min(vector.count or count, WANTED_MAX)):
                descriptor = payload.read_int(address + index * vector.stride)
                payload.name(arg, -1 if descriptor is None else descriptor)
        case Shape.DESCRIPTOR_SETS:
            _name_sets(payload, arg, args[1:4], min(count, _SET_BITS))
        case Shape.CONTROL_BLOCKS if address:
            _copy_blocks(payload, arg, address, count, data_limit)
        case Shape.IOVEC if address:
            _copy_iovecs(payload, arg, address, count, total, data_limit)
        case Shape.MESSAGE if address:
            discarded = result is not None and payload.discards(args[arg - 1], args[arg + 1])
            _copy_message(payload, vector, 0, address, total, None if discarded else data_limit)
        case Shape.MESSAGES if address:
            discarded = result is not None and payload.discards(args[arg - 1], args[arg + 2])
            limit = None if discarded else data_limit
            for index in range(min(count if result is None else total, MESSAGES_MAX)):
                _copy_message(payload, vector, index, address, total, limit)


def add_total(payload: Payload, arg: int, array: int, count: int) -> None:
    """Adds up the lengths that the call left in so many mmsghdrs."""
    total = 0
    for index in range(count):
        if (length := payload.read_int(array + (8 * index + 7) * payload.word)) is None:
            return
        total += length
    payload.add(arg, Part.TOTAL, total.to_bytes(8, "little"))


def _words(payload: Payload, data: bytes) -> tuple[int, ...]:
    return struct.unpack_from(f"={len(data) // payload.word}{'IQ'[payload.word // 8]}", data)


def _copy_iovecs(
    payload: Payload, arg: int, array: int, count: int, total: int, data_limit: int | None
) -> None:
    """`total` bytes of the buffers are valid, or none if there is no `data_limit`."""
    entry = 2 * payload.word
    iovecs = payload.copy(arg, Part.VECTOR, 0, array, (count & _U32) * entry, IOVEC_MAX * entry)
    if data_limit is None:
        return
    words = _words(payload, iovecs or b"")
    for index, (base, size) in enumerate(zip(words[::2], words[1::2], strict=False)):
        length = min(size, total)
        total -= length
        payload.copy(arg, Part.DATA, index, base, length, data_limit)


def _copy_message(
    payload: Payload, vector: Vector, index: int, array: int, total: int, data_limit: int | None
) -> None:
    arg, several = vector.arg, vector.shape is Shape.MESSAGES
    size = (8 if several else 7) * payload.word
    header = payload.copy(arg, Part.STRUCT, index, array + index * size, size, size)
    if header is None or len(header) < size:
        return
    name, name_length, iovecs, count, control, control_length, *rest = _words(payload, header)
    if name:
        payload.copy(arg, Part.ADDRESS, index, name, name_length & _U32, ADDRESS_MAX)
        if total == _EVERYTHING:
            payload.name_socket_directory(arg, name)
    if control:
        messages = payload.copy(arg, Part.CONTROL, index, control, control_length, CONTROL_MAX)
        _name_passed(payload, arg, messages or b"")
    if several and total != _EVERYTHING:
        total = rest[1] & _U32
    _copy_iovecs(payload, arg, iovecs, count, total, data_limit)


def _copy_blocks(payload: Payload, arg: int, array: int, count: int, data_limit: int) -> None:
    word, named = payload.word, None
    for index in range(min(count, BLOCKS_MAX)):
        address = payload.read_word(array + index * word) or 0
        block = payload.copy(arg, Part.STRUCT, index, address, _BLOCK.size, _BLOCK.size)
        if block is None or len(block) < _BLOCK.size:
            return
        opcode, descriptor, buffer, length = _BLOCK.unpack(block)
        if descriptor != named:
            payload.name(arg, named := descriptor)
        if opcode == _PWRITE:
            payload.copy(arg, Part.DATA, index, buffer, length, data_limit)
        elif opcode in _VECTORED:
            size = (length & _U32) * 2 * word
            payload.copy(arg, Part.VECTOR, index, buffer, size, BLOCK_IOVECS * 2 * word)


def _name_passed(payload: Payload, arg: int, control: bytes) -> None:
    word, at = payload.word, 0
    while at + word + 8 <= len(control):
        size = int.from_bytes(control[at : at + word], "little")
        if not word + 8 <= size <= len(control) - at:
            return
        level, kind, *descriptors = struct.unpack_from(
            f"={(size - word) // 4}i", control, at + word
        )
        if (level, kind) in _PASSING:
            for descriptor in descriptors:
                payload.name(arg, descriptor)
        at += (size + word - 1) & -word


def _name_sets(payload: Payload, arg: int, sets: Sequence[int], bits: int) -> None:
    members = 0
    for address in filter(None, sets):
        members |= int.from_bytes(
            read_bytes(payload.tid, address, (bits + 7) // 8) or b"", "little"
        )
    for descriptor in range(min(bits, members.bit_length())):
        if members >> descriptor & 1:
            payload.name(arg, descriptor)


def _copy_strings(payload: Payload, arg: int, part: Part, array: int) -> None:
    strings = bytearray()
    address: int | None = 0
    while array and (address := payload.read_word(array)):
        text = read_string(payload.tid, address, LIST_BYTES_MAX - len(strings))
        if text is None:
            break
        strings += text
        if len(strings) >= LIST_BYTES_MAX:
            break
        strings.append(0)
        array += payload.word
    add_list(payload, arg, part, bytes(strings), whole=address == 0)


def add_list(payload: Payload, arg: int, part: Part, strings: bytes, *, whole: bool) -> None:
    if strings:
        payload.add(arg, part, strings)
    if whole:
        payload.add(arg, Part.END, b"")
