"""The twins and constants, as far as no compiler is needed."""

from ptrace_tui.collector.bpf.constants import Aside
from ptrace_tui.collector.bpf.layouts import SNAPSHOT, TWINS, with_assertions
from ptrace_tui.format.cstruct import CStruct
from ptrace_tui.format.kinds import Kind
from ptrace_tui.symbols import unwind
from tests.support.running import ROOT


def test_the_compiler_checks_every_twin():
    source = with_assertions("".join(path.read_text() for path in ROOT.glob("bpf/*.[ch]")))
    assert len(TWINS) > 20
    assert [name for name, twin in TWINS.items() if source.count(twin.assertions()) != 1] == []


def test_the_unwinder_counts_words_as_a_snapshot_has_them():
    ends = [SNAPSHOT.offsets[name] for name in ("trampoline", "return_count", "returns")]
    words = [(end - SNAPSHOT.offsets["registers"]) // 8 for end in (*ends, SNAPSHOT.size)]
    assert words == [
        unwind.TRAMPOLINE_AT,
        unwind.RETURN_COUNT_AT,
        unwind.RETURNS_AT,
        unwind.STACK_AT,
    ]


def test_no_kind_of_row_is_taken_for_an_aside():
    assert max(Kind) < min(Aside)


def test_a_twin_packs_unpacks_and_names_its_members():
    twin = CStruct("sample", "B head.kind, 3x, i number, Q args[0]")
    data = twin.pack(7, -2, 9)
    assert (len(data), twin.unpack_from(data)) == (16, (7, -2, 9))
    assert {name: at for name, (_, at) in twin.dtype().fields.items()} == {
        "kind": 0,
        "number": 4,
        "arg0": 8,
    }
