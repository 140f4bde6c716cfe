"""Decoding the filters of seccomp and of sockets as instructions."""

import struct
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from ptrace_tui.decode.context import Context
from ptrace_tui.decode.opcodes import classic_code
from ptrace_tui.decode.packed import converter
from ptrace_tui.decode.scalars import joined, signed
from ptrace_tui.decode.structs import FormReader, number, reads
from ptrace_tui.decode.values import Composite, Constant, Items, Number, Value, pointer, word
from ptrace_tui.format.payload import whole_of
from ptrace_tui.syscalls import forms
from ptrace_tui.syscalls.abi import BY_AUDIT_ARCH, Abi, names
from ptrace_tui.syscalls.families.common import Architecture
from ptrace_tui.syscalls.types import ArgumentSite, Enum, Errno

_INSTRUCTION = struct.Struct("<HBBI")
_LD, _ALU, _JMP, _RET, _MISC = 0, 4, 5, 6, 7
_LOAD_WORD, _GOTO, _IF_EQUAL = 0x20, 0x05, 0x15
_NUMBER_AT, _ARCHITECTURE_AT = 0, 4
_WORDS = ["instruction_pointer", *(f"args[{index}]" for index in range(6))]
_CALL_DATA = {_NUMBER_AT: "nr", _ARCHITECTURE_AT: "arch"} | {
    8 + 8 * index + 4 * high: f"{name}{' >> 32' if high else ''}"
    for index, name in enumerate(_WORDS)
    for high in (0, 1)
}
_ACTION = Enum("SECCOMP_RET_", but=r"KILL ACTION\w* DATA", signed=False, base=16)
_ANCILLARY, _ANCILLARY_AT = Enum("SKF_AD_", but="OFF"), -0x1000


class _Known(NamedTuple):
    """On every way to an instruction."""

    loaded: int | None = None  # the offset whose word is in the accumulator
    abi: Abi | None = None


def _followed(program: list[tuple[int, ...]]) -> Iterator[_Known]:
    """Jumps only go forward, so one pass does."""
    ahead = {0: _Known()}

    def reach(place: int, known: _Known) -> None:
        before = ahead.get(place, known)
        loaded = known.loaded if known.loaded == before.loaded else None
        ahead[place] = _Known(loaded, known.abi if known.abi is before.abi else None)

    for place, (code, if_true, if_false, k) in enumerate(program):
        known, kind = ahead.pop(place, None), code & 7
        yield known or _Known()
        if known is None or kind == _RET:
            continue
        if code == _GOTO:
            reach(place + 1 + k, known)
        elif kind == _JMP:
            tests_abi = code == _IF_EQUAL and known.loaded == _ARCHITECTURE_AT
            reach(
                place + 1 + if_true,
                known._replace(abi=BY_AUDIT_ARCH.get(k)) if tests_abi else known,
            )
            reach(place + 1 + if_false, known)
        elif kind in (_LD, _ALU, _MISC):
            reach(place + 1, known._replace(loaded=k if code == _LOAD_WORD else None))
        else:
            reach(place + 1, known)


def _verdict(abi: Abi, k: int) -> Value:
    action, data = converter(_ACTION, abi)(k & ~0xFFFF), k & 0xFFFF
    if not isinstance(action, Constant):
        return Number(k, 16)
    detail = converter(Errno, abi)(data) if action.short == "ERRNO" else Number(data, 16)
    return joined([action, detail]) if data else action


def _operand_of_seccomp(abi: Abi, code: int, k: int, known: _Known) -> Value | None:
    """A call is named only where the filter has made sure of the ABI."""
    if code == _RET:
        return _verdict(abi, k)
    if code == _LOAD_WORD and k in _CALL_DATA:
        return word(_CALL_DATA[k])
    if code == _IF_EQUAL and known.loaded == _ARCHITECTURE_AT:
        return converter(Architecture, abi)(k)
    if code == _IF_EQUAL and known.loaded == _NUMBER_AT and known.abi is not None:
        return word(names(known.abi)[k]) if k in names(known.abi) else None
    return None


def _operand_of_socket(abi: Abi, code: int, k: int) -> Value | None:
    if code & 0xE7 != _LOAD_WORD or not _ANCILLARY_AT <= signed(k) < 0:
        return None
    found = converter(_ANCILLARY, abi)(signed(k) - _ANCILLARY_AT)
    return found if isinstance(found, Constant) else None


def _instructions(
    of_calls: bool, site: ArgumentSite, data: bytes, cut: bool, context: Context
) -> Value:
    program = list(_INSTRUCTION.iter_unpack(data[: len(data) & -_INSTRUCTION.size]))
    items: list[Value] = []
    for (code, if_true, if_false, k), known in zip(program, _followed(program), strict=True):
        named = (
            _operand_of_seccomp(site.abi, code, k, known)
            if of_calls
            else _operand_of_socket(site.abi, code, k)
        )
        jumps = code & 7 == _JMP and code != _GOTO
        members = [
            ("code", classic_code(code)),
            ("k", named or Number(k, 10 if code == _GOTO else 16, keep_zero=True)),
            ("jt", Number(if_true, keep_zero=jumps)),
            ("jf", Number(if_false, keep_zero=jumps)),
        ]
        items.append(Composite(members, sparse=True))
    return Items(items, cut or len(data) % _INSTRUCTION.size > 0)


def _copied_apart(
    read: FormReader, site: ArgumentSite, data: bytes, cut: bool, context: Context
) -> Value:
    whole = whole_of(context.fields)
    return read(site, *whole, context) if whole else pointer(number(data))


_of_socket = reads(forms.Instructions)(partial(_instructions, False))
_of_seccomp = reads(forms.CallInstructions)(partial(_instructions, True))
reads(forms.SocketFilter)(partial(_copied_apart, _of_socket))
reads(forms.CallFilter)(partial(_copied_apart, _of_seccomp))
