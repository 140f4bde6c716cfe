"""The operation codes of BPF, classic and extended: a class, and two fields that depend on it."""

from functools import cache

from ptrace_tui.decode.values import Constant, Number, Value


def _named(names: str, step: int) -> dict[int, str]:
    return {index * step: name for index, name in enumerate(names.split()) if name != "-"}


_Fields = tuple[tuple[int, dict[int, str]], ...]  # each with its mask

_SOURCE = 0x08, _named("K X", 8)
_ARITHMETIC = "ADD SUB MUL DIV OR AND LSH RSH NEG MOD XOR"
_JUMPS = "JA JEQ JGT JGE JSET"
_MEMORY: _Fields = (0x18, _named("W H B", 8)), (0xE0, _named("IMM ABS IND MEM LEN MSH", 0x20))
_CLASSIC: list[tuple[str, _Fields]] = [
    ("LD", _MEMORY),
    ("LDX", _MEMORY),
    ("ST", ()),
    ("STX", ()),
    ("ALU", ((0xF0, _named(_ARITHMETIC, 0x10)), _SOURCE)),
    ("JMP", ((0xF0, _named(_JUMPS, 0x10)), _SOURCE)),
    ("RET", ((0x18, _named("K X A", 8)),)),
    ("MISC", ((0xF8, _named("TAX TXA", 0x80)),)),
]
_WIDE_MEMORY: _Fields = (
    (0x18, _named("W H B DW", 8)),
    (0xE0, _named("IMM ABS IND MEM MEMSX - ATOMIC", 0x20)),
)
_WIDE_ARITHMETIC: _Fields = (0xF0, _named(f"{_ARITHMETIC} MOV ARSH END", 0x10)), _SOURCE
_WIDE_JUMPS: _Fields = (
    (0xF0, _named(f"{_JUMPS} JNE JSGT JSGE CALL EXIT JLT JLE JSLT JSLE JCOND", 0x10)),
    _SOURCE,
)
_EXTENDED: list[tuple[str, _Fields]] = [
    *((name, _WIDE_MEMORY) for name in ("LD", "LDX", "ST", "STX")),
    ("ALU", _WIDE_ARITHMETIC),
    ("JMP", _WIDE_JUMPS),
    ("JMP32", _WIDE_JUMPS),
    ("ALU64", _WIDE_ARITHMETIC),
]


def _code(classes: list[tuple[str, _Fields]], code: int) -> Value:
    """One that is not valid as a whole is a number."""
    kind, fields = classes[code & 7]
    names = [kind, *(known.get(code & mask, "") for mask, known in fields)]
    if not all(names) or code & ~sum((mask for mask, _ in fields), 7):
        return Number(code, 16)
    return Constant("|".join(f"BPF_{name}" for name in names), "|".join(names))


@cache
def classic_code(code: int) -> Value:
    return _code(_CLASSIC, code)


def extended_code(code: int) -> Value:
    return _code(_EXTENDED, code)
