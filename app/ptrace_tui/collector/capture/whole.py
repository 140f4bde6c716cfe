"""What is too long for a slot: netlink's messages, and filters. Mirrors bpf/whole.h."""

import socket
from collections.abc import Sequence

from ptrace_tui.collector.capture.payload import Payload, signed_int
from ptrace_tui.syscalls.plan import (
    COPY_MAX,
    FILTER_INSTRUCTION,
    NO_ARG,
    WHOLE_MAX,
    Part,
    Plan,
    Shape,
    Whole,
)
from ptrace_tui.system.memory import read_bytes, read_number

_TAKE_A_FILTER = 26, 51  # SO_ATTACH_FILTER and SO_ATTACH_REUSEPORT_CBPF


def _filter(payload: Payload, program: int) -> tuple[int, int]:
    count = read_number(payload.tid, program, 2) or 0
    return payload.read_word(program + payload.word) or 0, count * FILTER_INSTRUCTION


def _buffer(payload: Payload, plan: Plan, address: int, length: int) -> tuple[int, int]:
    if not plan.vector:
        return address, length
    if plan.vector.shape is Shape.MESSAGE:
        address = payload.read_word(address + 2 * payload.word) or 0
    return payload.read_word(address) or 0, payload.read_word(address + payload.word) or 0


def _range(
    payload: Payload, plan: Plan, args: Sequence[int], result: int, file: int
) -> tuple[int, int]:
    """Its address and its length."""
    arg = plan.whole_arg
    if plan.whole is Whole.FILTER:
        return _filter(payload, args[arg])
    if plan.whole is Whole.OPTION:
        level, name = map(signed_int, args[arg - 2 : arg])
        is_filter = level == socket.SOL_SOCKET and name in _TAKE_A_FILTER
        return _filter(payload, args[arg]) if is_filter else (0, 0)
    if not payload.has_cut_buffer:
        return 0, 0
    names, descriptor = payload.names, signed_int(args[arg - 1])
    if (file or names.of_descriptor(payload.tid, descriptor)) not in names.decoded_netlink:
        return 0, 0
    address, length = _buffer(payload, plan, args[arg], args[arg + 1])
    return address, length if plan.whole is Whole.SENT else min(length, result)


def copy_whole(payload: Payload, plan: Plan, args: Sequence[int], result: int, file: int) -> None:
    """`file` is the id of the row's own descriptor, if it has one."""
    address, length = _range(payload, plan, args, result, file)
    for at in range(0, min(length, WHOLE_MAX), COPY_MAX):
        if not (data := read_bytes(payload.tid, address + at, min(length - at, COPY_MAX))):
            return
        payload.add(NO_ARG, Part.WHOLE, data, cut=at + len(data) < length)
