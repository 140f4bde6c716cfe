"""Writes app/ptrace_tui/syscalls/data/ from the kernel's UAPI headers.

    pip install ziglang && python scripts/uapi/generate.py

The ziglang package is a C compiler for every ABI together with a recent kernel's headers. Each
constant and struct that the table mentions is compiled, and read back from the object file.
"""

import gc
import importlib
import io
import json
import re
import struct
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from elftools.elf.elffile import ELFFile

from ptrace_tui.syscalls.abi import Abi
from ptrace_tui.syscalls.families.narrow import RENAMED
from ptrace_tui.syscalls.memory import Struct
from ptrace_tui.syscalls.types import Choice, Named
from ptrace_tui.syscalls.uapi import DATA

HERE = Path(__file__).resolve().parent
TARGETS = {
    Abi.X86_64: "x86_64-linux-musl",
    Abi.I386: "x86-linux-musl",
    Abi.AARCH64: "aarch64-linux-musl",
    Abi.ARM: "arm-linux-musleabi",
}
PADDING = re.compile(r"(^|_)(pad|padding|spare|reserved|unused|resv)_?\d*$|^_f$", re.IGNORECASE)
ALIASES = ("DW_TAG_typedef", "DW_TAG_const_type", "DW_TAG_volatile_type")
DW_ATE_SIGNED = (5, 6)


def in_use(kind: type) -> list[Any]:
    """Every instance that the table and the decoders made when they were imported."""
    importlib.import_module("ptrace_tui.decode.rows")
    return [found for found in gc.get_objects() if isinstance(found, kind)]


def compiler(abi: Abi, header: str, lines: list[str], *flags: str) -> tuple[bytes, str]:
    """Its output and its messages. The first of `lines` is line 2."""
    with tempfile.TemporaryDirectory() as directory:
        source, output = Path(directory, "probe.c"), Path(directory, "output")
        source.write_text("\n".join([f'#include "{HERE / header}"', *lines, ""]))
        command = [sys.executable, "-m", "ziglang", "cc", "-target", TARGETS[abi], "-w", *flags]
        command += ["-ferror-limit=0", str(source), "-o", str(output)]
        done = subprocess.run(command, capture_output=True, text=True)
        return b"" if done.returncode else output.read_bytes(), done.stderr


def compile_lines(abi: Abi, header: str, lines: dict[str, str]) -> tuple[ELFFile, list[str]]:
    """Compiles those lines that this ABI accepts, and says which they were."""
    while True:
        output, messages = compiler(abi, header, list(lines.values()), "-c", "-g", "-O0")
        if output:
            return ELFFile(io.BytesIO(output)), list(lines)
        refused = {int(line) - 2 for line in re.findall(r"probe\.c:(\d+):\d+: error", messages)}
        if not refused:
            sys.exit(messages)
        lines = {key: lines[key] for index, key in enumerate(lines) if index not in refused}


def constants_of(abi: Abi, header: str, wanted: re.Pattern[str]) -> dict[str, int]:
    text, messages = compiler(abi, header, [], "-E", "-dD")
    if not text:
        sys.exit(messages)
    declared = r"^#define (\w+) |^\s*(?:enum \w* ?\{)?\s*(\w+)\s*(?:=|,|$)"
    names = [macro or member for macro, member in re.findall(declared, text.decode(), re.MULTILINE)]
    lines = {
        name: f'__attribute__((section("values"))) long long value_{name} = (long long)({name});'
        for name in filter(wanted.fullmatch, names)
    }
    elf, kept = compile_lines(abi, header, lines)
    values = struct.unpack(f"<{len(kept)}q", elf.get_section_by_name("values").data())
    return dict(zip(kept, values, strict=True))


def all_constants(abi: Abi) -> dict[str, int]:
    patterns = {kind.pattern().pattern.replace("?P<short>", "") for kind in in_use(Named)}
    keys = [key for choice in in_use(Choice) for key in choice.cases if isinstance(key, str)]
    wanted = re.compile("|".join([*patterns, *" ".join(keys).split()]))
    found = constants_of(abi, "kernel.h", wanted)
    return found | {n: v for n, v in constants_of(abi, "libc.h", wanted).items() if n not in found}


def attribute(die: Any, name: str, default: Any = None) -> Any:
    found = die.attributes.get(f"DW_AT_{name}")
    value = default if found is None else found.value
    return value.decode() if isinstance(value, bytes) else value


def type_of(die: Any) -> Any:
    die = die.get_DIE_from_attribute("DW_AT_type")
    return type_of(die) if die.tag in ALIASES else die


def members_of(abi: Abi, parent: Any, base: int, prefix: str, nested: list[Any]) -> Iterator[Any]:
    for die in parent.iter_children():
        if die.tag != "DW_TAG_member":
            continue
        name, kind, length = attribute(die, "name", ""), type_of(die), 0
        offset = base + attribute(die, "data_member_location", 0)
        if PADDING.search(name):
            continue
        if bits := attribute(die, "bit_size"):
            start = attribute(die, "data_bit_offset")
            if start is None:  # DWARF 4 counts from the most significant bit
                start = 8 * attribute(die, "byte_size") - attribute(die, "bit_offset") - bits
            yield [prefix + name, 8 * offset + start, bits, "bits"]
            continue
        if kind.tag == "DW_TAG_array_type":
            length, kind = attribute(next(kind.iter_children()), "count", 0), type_of(kind)
            if not length:
                continue
        compound = kind.tag in ("DW_TAG_structure_type", "DW_TAG_union_type")
        label = attribute(kind, "name")
        if compound and (not label or kind.tag == "DW_TAG_union_type"):
            yield from members_of(abi, kind, offset, f"{prefix}{name}." if name else prefix, nested)
            continue
        if compound:
            nested.append(kind)
        elif kind.tag == "DW_TAG_pointer_type":
            label = "pointer"
        elif not (length and label == "char"):
            label = "signed" if attribute(kind, "encoding") in DW_ATE_SIGNED else "unsigned"
        size = attribute(kind, "byte_size", abi.word) * (length or 1)
        yield [prefix + name, offset, size, label, *([length] if length else [])]


def all_layouts(abi: Abi) -> dict[str, Any]:
    names = {kind.name for kind in in_use(Struct)}
    names |= {name for _, structs in RENAMED.values() for name in structs.values()}
    lines = {
        f"{tag} {name}": f"{tag} {name} {tag}_{name} = {{}};"
        for name in sorted(names)
        for tag in ["union" if name == "bpf_attr" else "struct"]
    }
    elf, _ = compile_lines(abi, "kernel.h", lines)
    unit = next(elf.get_dwarf_info().iter_CUs())
    variables = [d for d in unit.get_top_DIE().iter_children() if d.tag == "DW_TAG_variable"]
    waiting, found = list(map(type_of, variables)), {}
    while waiting:
        die = waiting.pop()
        members = members_of(abi, die, 0, "", waiting)
        found[attribute(die, "name")] = [attribute(die, "byte_size"), *members]
    return dict(sorted(found.items()))


def write(name: str, by_abi: dict[Abi, dict[str, Any]]) -> None:
    """x86-64 whole, and what differs in the others, filled into lines."""
    first = by_abi[Abi.X86_64]
    sections = []
    for abi, table in by_abi.items():
        keys = [k for k in first | table if table is first or first.get(k) != table.get(k)]
        lines = [""]
        for key in keys:
            item = f'"{key}":{json.dumps(table.get(key), separators=(",", ":"))},'
            if len(lines[-1]) + len(item) > 100:
                lines.append("")
            lines[-1] += item
        sections.append(f'"{abi.label}":{{\n' + "\n".join(lines).strip().rstrip(",") + "\n}")
    (DATA / f"{name}.json").write_text("{" + ",\n".join(sections) + "}\n")


if __name__ == "__main__":
    write("constants", {abi: all_constants(abi) for abi in Abi})
    write("layouts", {abi: all_layouts(abi) for abi in Abi})
