"""Line tables and strings, against each Python's own reading of them."""

import json
import subprocess
from functools import partial

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ptrace_tui.symbols.python.layouts import LAYOUTS
from ptrace_tui.symbols.python.lines import line_at
from ptrace_tui.symbols.python.objects import UNREAD, Content, read_object
from tests.support.pythons import KNOWN, python

# For each instruction of a real module, the line that the interpreter itself works out.
OWN_LINES = """
import argparse, ctypes, json, sys
ask = ctypes.pythonapi.PyCode_Addr2Line
ask.argtypes = ctypes.py_object, ctypes.c_int
far = "def far():\\n  a = (b +" + "\\n" * 5000 + "c)\\n  " + "d();" * 300 + "\\n  return a"
codes, found = [compile(far + "\\n" + open(argparse.__file__).read(), "", "exec")], []
for code in codes:
    codes += [value for value in code.co_consts if hasattr(value, "co_code")]
    table = code.co_lnotab if sys.version_info < (3, 10) else code.co_linetable
    lines = [max(ask(code, at), 0) for at in range(0, len(code.co_code), 2)]
    found.append([table.hex(), code.co_firstlineno, lines])
print(json.dumps([sys.version_info[1], found]))
"""


@pytest.mark.parametrize("name", KNOWN)
def test_every_instruction_has_the_line_that_python_gives_it(name):
    minor, codes = json.loads(subprocess.check_output([python(name), "-c", OWN_LINES]))
    unit = 2 if minor == 9 else 1
    assert len(codes) > 100
    for table, first, lines in codes:
        some = range(0, len(lines), 1 + len(lines) // 100)
        line = partial(line_at, minor, bytes.fromhex(table), True, first)
        assert [line(unit * at) for at in some] == [lines[at] for at in some]
    table, first, lines = codes[0]
    cut = partial(line_at, minor, bytes.fromhex(table)[:41], False, first)
    assert all(cut(unit * at) in (0, line) for at, line in enumerate(lines))
    assert cut(unit * (len(lines) - 1)) == 0


@given(st.sampled_from([9, 10, 11]), st.binary(), st.booleans(), st.integers(), st.integers())
def test_any_table_gives_a_line_or_none(minor, table, whole, first, instruction):
    assert line_at(minor, table, whole, first, instruction) >= 0


@given(st.sampled_from(LAYOUTS), st.binary(min_size=80, max_size=200), st.booleans())
def test_any_memory_gives_text_or_none(layout, memory, text):
    def read(address, size):
        return memory[address : address + size] if address + size <= len(memory) else None

    assert isinstance(read_object(read, layout, 0, text=text).text(), bytes)


def test_a_path_keeps_the_bytes_that_python_could_not_decode():
    assert (
        Content("/é\udcff".encode("utf-16-le", "surrogatepass"), 2, True).text() == b"/\xc3\xa9\xff"
    )
    assert Content(b"a name that was cut", 1, False).text() == UNREAD.text() == b""


def test_no_two_layouts_could_be_taken_for_each_other():
    assert len({layout.type_size for layout in LAYOUTS}) == len(LAYOUTS)
