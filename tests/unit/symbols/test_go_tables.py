"""Go's tables, for other machines and when they are damaged."""

import io
import os
import random
import subprocess

import pytest

from ptrace_tui.symbols.cfi import FrameTable
from ptrace_tui.symbols.elf import Elf
from ptrace_tui.symbols.modules import VDSO, Module
from tests.support.running import ROOT

SOURCE = ROOT / "tests" / "workloads" / "callers.go"


def built(directory, **settings):
    command = ["go", "build", "-o", directory / "program", SOURCE]
    subprocess.run(command, check=True, env=os.environ | settings)
    return (directory / "program").read_bytes()


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return built(tmp_path_factory.mktemp("go"))


def offsets_in(elf, name):
    (symbol,) = elf.symbols.named(name)
    first = elf.offset_of(symbol.address)
    return range(first, first + symbol.size, 4)


def test_on_arm_frame_sizes_and_lines_equal_dwarfs(tmp_path):
    data = built(tmp_path, GOARCH="arm64")
    elf, module = Elf(io.BytesIO(data), "program"), Module(VDSO, io.BytesIO(data))
    frames, inlined = FrameTable(elf), 0
    for offset in offsets_in(elf, "main.main"):
        if calls := module.go_calls(offset):
            assert module.rule_at(offset).frame == frames.rule_at(elf.address_of(offset)).frame
            assert calls[0].line == module.places(offset)[0].line
            inlined += len(calls) > 1
    assert inlined


def test_damage_gives_a_note_and_never_an_exception(program):
    elf, chance, problems = Elf(io.BytesIO(program), "program"), random.Random(1), set()
    offsets = offsets_in(elf, "main.main")
    table = elf.file.get_section_by_name(".gopclntab")
    runtime = elf.offset_of(min(elf.addresses_of("runtime.firstmoduledata")))
    spans = (
        (table["sh_offset"], table["sh_size"], 5000),
        (table["sh_offset"], 72, 2),
        (runtime, 320, 4),
    )
    for start, size, count in spans * 8:
        data = bytearray(program)
        for _ in range(count):
            data[start + chance.randrange(size)] = chance.randrange(256)
        module = Module(VDSO, io.BytesIO(data))
        module._frames = None  # DWARF's, which are slow to read, stand in for a broken table
        for offset in offsets[::4]:
            module.rule_at(offset)
            module.go_calls(offset)
        problems.add(module.problem)
    assert "its table of Go functions is damaged" in problems


def test_a_table_of_another_version_gives_a_note(program):
    data = bytearray(program)
    elf = Elf(io.BytesIO(program), "program")
    data[elf.file.get_section_by_name(".gopclntab")["sh_offset"]] = 0xFB
    module = Module(VDSO, io.BytesIO(data))
    assert module.go_calls(offsets_in(elf, "main.main")[0]) == []
    assert "older than 1.16" in module.problem
