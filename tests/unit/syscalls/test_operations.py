"""The table of io_uring's operations, and how -e chooses among them and tracepoints."""

import pytest

from ptrace_tui.syscalls.abi import Abi
from ptrace_tui.syscalls.operations import BY_NAME, opcodes
from ptrace_tui.syscalls.selection import parse_call_set
from ptrace_tui.syscalls.uapi import constants


def test_every_opcode_of_the_headers_has_an_entry():
    known = {name for name in constants(Abi.X86_64) if name.startswith("IORING_OP_")}
    assert known - {f"IORING_OP_{name.upper()}" for name in BY_NAME} <= {"IORING_OP_LAST"}
    assert len(opcodes()) == len(BY_NAME)


@pytest.mark.parametrize(
    ("options", "calls", "operations", "tracepoints"),
    [
        ([], "read close", "read recv op_120", ()),
        (["read"], "read", "read", ()),
        (["%net"], "", "recv", ()),
        (["io_uring"], "", "read recv op_120", ()),
        (["!io_uring"], "read close", "", ()),
        (["!read"], "close", "recv op_120", ()),
        (["Sched:*"], "", "", ("sched:*",)),
        (["close,a:b"], "close", "", ("a:b",)),
        (["all", "a:b"], "read close", "read recv op_120", ("a:b",)),
        (["a:*,!a:b"], "", "", ("a:*",)),
    ],
)
def test_what_a_set_chooses(options, calls, operations, tracepoints):
    chosen = parse_call_set(options)
    assert [name for name in ("read", "close") if name in chosen] == calls.split()
    assert [n for n in ("read", "recv", "op_120") if n in chosen.operations] == operations.split()
    assert chosen.tracepoints == tracepoints
