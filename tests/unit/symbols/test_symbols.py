"""ELF, DWARF and call frame information, against binutils and pyelftools as witnesses."""

import contextlib
import io
import os
import random
import re
import shutil
import subprocess
import time

import pytest
from elftools.dwarf.callframe import FDE
from hypothesis import given
from hypothesis import strategies as st

from ptrace_tui.symbols.address_space import AddressSpace, Mapping
from ptrace_tui.symbols.cfi import FrameTable, How
from ptrace_tui.symbols.debug_files import DEBUG_PATH_VARIABLE
from ptrace_tui.symbols.dwarf import SourceMap
from ptrace_tui.symbols.elf import Elf, ElfError, open_elf
from ptrace_tui.symbols.modules import Module, Modules, Region
from ptrace_tui.symbols.symtab import demangle


@pytest.fixture(scope="module")
def program(build):
    return build("stacks", "-fomit-frame-pointer")


def output_of(*command):
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def test_versions_and_ifuncs(tmp_path):
    (tmp_path / "v.c").write_text(
        """
        int old(void) { return 1; }
        int new(void) { return 2; }
        __asm__(".symver old, f@V1\\n.symver new, f@@V2");
        static void *pick(void) { return new; }
        int chosen(void) __attribute__((ifunc("pick")));
        """
    )
    (tmp_path / "v.map").write_text("V1 { f; }; V2 { f; chosen; } V1;")
    for strip in ([], ["-s"]):
        flags = "-shared", "-fPIC", f"-Wl,--version-script={tmp_path}/v.map", *strip
        output_of("gcc", *flags, tmp_path / "v.c", "-o", tmp_path / "v.so")
        with open_elf(str(tmp_path / "v.so")) as elf:
            found = sorted((s.version, s.default) for s in elf.symbols.named("f"))
            assert found == [("V1", False), ("V2", True)]
            assert [s.ifunc for s in elf.symbols.named("chosen")] == [True]
            assert [s.source for s in elf.symbols.named("pick")] == ["v.c"] * (not strip)


def test_a_symbol_holds_its_own_addresses_only(program):
    with open_elf(str(program)) as elf:
        (third,) = elf.symbols.named("third")
        assert elf.symbols.at(third.address + third.size - 1) == third
        assert elf.symbols.at(third.address + third.size) != third
        assert elf.symbols.at(2**64 - 1) is None
        assert elf.address_of(elf.offset_of(third.address)) == third.address


@pytest.mark.parametrize(
    ("name", "plain"),
    [
        ("_ZN4shop4ringEl", "shop::ring(long)"),
        ("_ZN3std2io5stdio6_print17h0123456789abcdefE", "std::io::stdio::_print"),
        ("_ZN13_$LT$a..B$GT$1f17h0123456789abcdefE", "<a::B>::f"),
        ("_RNvC4shop4ring", "shop::ring"),
        ("_Zbroken", "_Zbroken"),
    ],
)
def test_demangling(name, plain):
    assert demangle(name) == plain


def test_a_debug_file_is_found_by_build_id_and_checked(program, build, tmp_path, monkeypatch):
    monkeypatch.setenv(DEBUG_PATH_VARIABLE, str(tmp_path))
    output_of("objcopy", "--strip-all", program, stripped := str(tmp_path / "stripped"))
    build_id = re.search(r"Build ID: (\w+)", output_of("readelf", "-n", program))[1]
    debug = tmp_path / ".build-id" / build_id[:2] / f"{build_id[2:]}.debug"
    debug.parent.mkdir(parents=True)
    for source, expected in ((build("storm"), []), (program, ["third"])):
        output_of("objcopy", "--only-keep-debug", source, debug)
        with open_elf(stripped) as elf:
            assert [symbol.name for symbol in elf.symbols.named("third")] == expected
            assert bool(elf.dwarf) == bool(expected)


def test_lines_and_inlined_calls_agree_with_addr2line(program):
    with open_elf(str(program)) as elf:
        functions = [elf.symbols.named(name)[0] for name in ("with_inlines", "tour", "main")]
        addresses = [at for f in functions for at in range(f.address, f.address + f.size)]
        answers = output_of("addr2line", "-afie", program, *map(hex, addresses)).split("\n0x")
        sources = SourceMap(elf)
        for address, answer in zip(addresses, answers, strict=True):
            _, *lines = [line.split(" (disc")[0] for line in answer.splitlines()]
            places = sources.places(address)
            assert [t for f, file, n in places for t in (f, f"{file.decode()}:{n}")] == lines


def test_frame_rules_agree_with_pyelftools(build):
    with open_elf(str(build("stacks", "-fomit-frame-pointer", "-static"))) as elf:
        table, compared = FrameTable(elf), 0
        for entry in elf.file.get_dwarf_info().EH_CFI_entries()[:400]:
            for row in entry.get_decoded().table if isinstance(entry, FDE) else ():
                if (
                    row["cfa"].expr
                    or row["pc"] == entry["initial_location"] + entry["address_range"]
                ):
                    continue
                rule = table.rule_at(row["pc"])
                saved = {n: r.arg for n, r in row.items() if type(n) is int and r.type == "OFFSET"}
                assert rule.frame == (row["cfa"].reg, row["cfa"].offset)
                assert {
                    n: v for n, (how, v) in rule.registers.items() if how is How.AT_OFFSET
                } == saved
                compared += 1
    assert compared > 1000


def test_files_that_are_no_programs(tmp_path, program):
    os.mkfifo(tmp_path / "fifo")
    (tmp_path / "script").write_text("#!/bin/sh\n")
    (tmp_path / "cut").write_bytes(program.read_bytes()[:100])
    reasons = {"fifo": "not a regular", "script": "not an ELF", "cut": "damaged", "no": "No such"}
    for name, reason in reasons.items():
        with pytest.raises(ElfError, match=reason):
            open_elf(str(tmp_path / name))


def test_damage_gives_a_message_or_fewer_names(program):
    whole, chance, problems = program.read_bytes(), random.Random(1), set()
    with open_elf(str(program)) as elf:
        offset = elf.offset_of(elf.symbols.named("with_inlines")[0].address + 8)
        spans = [(s["sh_offset"], s["sh_size"]) for s in elf.file.iter_sections() if s["sh_size"]]
        spans += [(0, 400), (elf.file["e_shoff"], len(whole) - elf.file["e_shoff"])] * 4
    for start, size in spans * 2:
        data = bytearray(whole)
        for _ in range(12):
            data[min(start + chance.randrange(size), len(data) - 1)] = chance.randrange(256)
        with contextlib.suppress(ElfError):
            Elf(io.BytesIO(data), "damaged").symbols.names()
        module = Module(b"[vdso]", io.BytesIO(data))
        module.rule_at(offset)
        assert module.places(offset)
        problems.add(module.problem)
    assert "its symbols or debug information are damaged" in problems


def test_a_sibling_link_that_leads_back_is_damage(program):
    data = bytearray(program.read_bytes())
    with open_elf(str(program)) as elf:
        offset = elf.offset_of(elf.symbols.named("with_inlines")[0].address + 8)
        top = next(elf.dwarf.iter_CUs()).get_top_DIE()
        die = next(die for die in top.iter_children() if "DW_AT_sibling" in die.attributes)
        at = elf.file.get_section_by_name(".debug_info")["sh_offset"]
        at += die.attributes["DW_AT_sibling"].offset
    data[at : at + 4] = die.offset.to_bytes(4, "little")
    module = Module(b"[vdso]", io.BytesIO(data))
    assert module.places(offset)[0].function == "with_inlines"
    assert "damaged" in module.problem


def test_another_file_at_the_mapped_path_gives_no_names(program, tmp_path):
    path = shutil.copy(program, tmp_path)
    with open_elf(path) as elf:
        offset = elf.offset_of(elf.symbols.named("third")[0].address)
    region = Region(0x1000, 0x2000, 0, 0, os.stat(path).st_ino, 0, path.encode())

    def find(region, when):
        return Modules().find(os.getpid(), region, when)

    assert find(region, time.time_ns()).places(offset)[0].function == "third"
    opened = find(region, time.time_ns())
    with open(path, "ab") as stream:
        stream.write(b"rewritten in place")
    for module in (opened, find(region, 1), find(region._replace(inode=1), time.time_ns())):
        assert module.places(offset)[0].function == ""
        assert module.problem


@given(st.lists(st.tuples(st.integers(0, 30), st.integers(1, 12)), max_size=12))
def test_the_latest_mapping_of_an_address_wins(spans):
    layout, expected = AddressSpace(), {}
    for number, (start, size) in enumerate(spans):
        layout = layout.with_mapping(Mapping(start, start + size, number, Module(b"")))
        expected |= dict.fromkeys(range(start, start + size), number)
    assert {at: m.bias for at in range(50) if (m := layout.at(at))} == expected
