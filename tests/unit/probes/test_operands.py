"""What the operands in a static probe's note mean, on each machine."""

import pytest

from ptrace_tui.probes.debuginfo.types import Location
from ptrace_tui.probes.site import Index
from ptrace_tui.probes.static.operands import (
    Operand,
    SiteContext,
    UnreadableError,
    parse_operand,
    split_operands,
)
from ptrace_tui.system.machines import AARCH64, I386, X86_64

SITE = 0x1000
SYMBOLS = {"table": 0x5010, "_GLOBAL_OFFSET_TABLE_": 0x5000}


def parse(machine, text, movable=True):
    return parse_operand(text, SiteContext(machine, SITE, movable, SYMBOLS.__getitem__))


def memory(register, offset):
    return Location(register, offset, True)


@pytest.mark.parametrize(
    ("machine", "text", "expected"),
    [
        (X86_64, "-4@%esi", Operand("signed", 4, Location(4))),
        (X86_64, "1@%r9b", Operand("unsigned", 1, Location(9))),
        (X86_64, "1@%dh", Operand("unsigned", 1, Location(1), shift=8)),
        (X86_64, "8@%ebx", Operand("unsigned", 8, Location(3))),
        (X86_64, "4f@%edx", Operand("float", 4, Location(1))),
        (X86_64, "%cx", Operand("unknown", 2, Location(2))),
        (X86_64, "-8@$-0x10", Operand("signed", 8, Location(None, -16))),
        (X86_64, "2@-6(%rbp,%r8,8)", Operand("unsigned", 2, memory(6, -6), Index(8, 3))),
        (X86_64, "4@8+table(%rip)", Operand("unsigned", 4, memory(16, 0x4018))),
        (X86_64, "4@table-4(%rip)", Operand("unsigned", 4, memory(16, 0x400C))),
        (I386, "4@%ecx", Operand("unsigned", 4, Location(1))),
        (I386, "-8@12(%esp)", Operand("signed", 8, memory(4, 12))),
        (I386, "4@table@GOTOFF(%ebx,%edx,4)", Operand("unsigned", 4, memory(3, 16), Index(2, 2))),
        (AARCH64, "-4@x19", Operand("signed", 4, Location(19))),
        (AARCH64, "8@xzr", Operand("unsigned", 8, Location(None))),
        (AARCH64, "-4@-3", Operand("signed", 4, Location(None, -3))),
        (AARCH64, "8@[sp]", Operand("unsigned", 8, memory(31, 0))),
        (AARCH64, "8f@[x29, #-24]", Operand("float", 8, memory(29, -24))),
        (AARCH64, "1@[x0, x1]", Operand("unsigned", 1, memory(0, 0), Index(1))),
        (AARCH64, "8@[x0, x1, lsl 3]", Operand("unsigned", 8, memory(0, 0), Index(1, 3))),
        (AARCH64, "4@[x3, w4, sxtw 2]", Operand("unsigned", 4, memory(3, 0), Index(4, 2, -4))),
        (AARCH64, "1@[x3, w4, uxtw]", Operand("unsigned", 1, memory(3, 0), Index(4, 0, 4))),
        (AARCH64, "4@[x6, #:lo12:table+4]", Operand("unsigned", 4, memory(6, 0x14))),
    ],
)
def test_an_operand_gives_its_type_and_place(machine, text, expected):
    assert parse(machine, text) == expected


def test_a_fixed_program_has_absolute_addresses():
    assert parse(I386, "4@table+4", movable=False).location == memory(None, 0x5014)
    indexed = parse(X86_64, "4@table(,%rdi,4)", movable=False)
    assert (indexed.location, indexed.added) == (memory(None, 0x5010), Index(5, 2))


@pytest.mark.parametrize(
    ("machine", "text", "reason"),
    [
        (X86_64, "8f@%xmm1", "general registers"),
        (X86_64, "4@%fs:-4", "thread-local"),
        (X86_64, "16f@(%rsp)", "16 bytes long"),
        (X86_64, "4@8(%rip)", "not understood"),
        (X86_64, "4@(%eax)", "not understood"),
        (X86_64, "8@rdi", "not understood"),
        (X86_64, "4@5", "not understood"),
        (X86_64, "4@DWORD PTR [rsp+4]", "not understood"),
        (X86_64, "4@", "not understood"),
        (I386, "-8@%eax", "only one of the registers"),
        (I386, "4@%r8d", "general registers"),
        (AARCH64, "4f@s0", "general registers"),
        (AARCH64, "4@[x0, w1]", "not understood"),
        (AARCH64, "4@[x0, 8]!", "not understood"),
    ],
)
def test_nothing_is_guessed(machine, text, reason):
    with pytest.raises(UnreadableError, match=reason):
        parse(machine, text)


def test_spaces_inside_an_operand_do_not_end_it():
    operands = ["8@[x0, x1, lsl 3]", "4@(%rax, %rbx)", "4@DWORD PTR [rsp+4]", "-4@$1"]
    assert split_operands(" ".join(operands)) == operands
