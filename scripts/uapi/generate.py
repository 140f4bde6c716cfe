"""Writes app/ptrace_tui/syscalls/data/ from the kernel's UAPI headers.

    pip install ziglang && python scripts/uapi/generate.py [constants] [ioctls] ...

The ziglang package is a C compiler for every ABI together with a recent kernel's headers. Each
constant and struct that the table mentions is compiled, and read back from the object file.
"""

import gc
import importlib
import json
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from compiling import compile_lines, evaluated, preprocessed
from ioctls import all_requests

from ptrace_tui.syscalls.abi import DATA, Abi, living
from ptrace_tui.syscalls.families.narrow import RENAMED
from ptrace_tui.syscalls.memory import Struct
from ptrace_tui.syscalls.types import Choice, Named

PADDING = re.compile(r"(^|_)(pad|padding|spare|reserved|unused|resv)_?\d*$|^_f$", re.IGNORECASE)
# Headers that are read for one prefix. Their other names would pass for other things.
APART = {"linux/elf.h": "NT_", "sys/socket.h linux/ethtool.h": "ETHTOOL_"}
ALIASES = ("DW_TAG_typedef", "DW_TAG_const_type", "DW_TAG_volatile_type")
DW_ATE_SIGNED = (5, 6)


def in_use(kind: type) -> list[Any]:
    """Every instance that the table and the decoders made when they were imported."""
    for module in ("rows", "netlink.messages"):
        importlib.import_module(f"ptrace_tui.decode.{module}")
    return [found for found in gc.get_objects() if isinstance(found, kind)]


def constants_of(abi: Abi, header: str, wanted: re.Pattern[str]) -> dict[str, int]:
    declared = r"^#define (\w+) |^\s*(?:enum \w* ?\{)?\s*(\w+)\s*(?:=|,|$)"
    found = re.findall(declared, preprocessed(abi, header), re.MULTILINE)
    names = filter(wanted.fullmatch, (macro or member for macro, member in found))
    return evaluated(abi, header, {name: name for name in names})


def all_constants(abi: Abi) -> dict[str, int]:
    named = (kind for kind in in_use(Named) if not kind.among)
    patterns = {kind.pattern().replace("?P<short>", "") for kind in named}
    keys = [key for choice in in_use(Choice) for key in choice.cases if isinstance(key, str)]
    wanted = re.compile("|".join([*patterns, *" ".join(keys).split()]))
    found = constants_of(abi, "kernel.h", wanted)
    for header, prefix in APART.items():
        found |= constants_of(abi, header, re.compile(f"(?={prefix})(?:{wanted.pattern})"))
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


def all_enums() -> dict[str, dict[str, int]]:
    """The C enums that tables name by one of their members. They are the same in every ABI."""
    wanted = {kind.among for kind in in_use(Named)}
    elf, _ = compile_lines(Abi.X86_64, "enums.h", {}, "-fno-eliminate-unused-debug-types")
    found = {}
    for die in next(elf.get_dwarf_info().iter_CUs()).iter_DIEs():
        if die.tag == "DW_TAG_enumeration_type":
            values = {
                attribute(d, "name"): attribute(d, "const_value") for d in die.iter_children()
            }
            public = {name: value for name, value in values.items() if not name.startswith("_")}
            found |= dict.fromkeys(wanted & values.keys(), public)
    return dict(sorted(found.items()))


def removed_calls(abi: Abi) -> dict[str, int]:
    """Those that the headers still number, and the `system-calls` package does not."""
    found = constants_of(abi, "asm/unistd.h", re.compile("__NR_[a-z_][a-z0-9_]*"))
    taken = living(abi).values()
    return {
        n.removeprefix("__NR_"): v
        for n, v in found.items()
        if v not in taken and n != "__NR_syscalls"
    }


def filled(items: Iterable[tuple[str, Any]]) -> str:
    """A JSON object, filled into lines."""
    lines = [""]
    for key, value in items:
        if isinstance(value, dict):
            lines += f'"{key}":{filled(value.items())},', ""
            continue
        item = f'"{key}":{json.dumps(value, separators=(",", ":"))},'
        if len(lines[-1]) + len(item) > 100:
            lines.append("")
        lines[-1] += item
    return "{\n" + "\n".join(filter(None, lines)).rstrip(",") + "\n}"


def write(name: str, table: dict[str, Any]) -> None:
    (DATA / f"{name}.json").write_text(filled(table.items()) + "\n")


def by_abi(table_of: Callable[[Abi], dict[str, Any]]) -> dict[str, Any]:
    """x86-64 whole, and what differs in the others."""
    first, *others = map(table_of, Abi)
    changes = [{k: t.get(k) for k in first | t if first.get(k) != t.get(k)} for t in others]
    return {abi.label: table for abi, table in zip(Abi, [first, *changes], strict=True)}


MAKERS: dict[str, Callable[[], dict[str, Any]]] = {
    "removed": lambda: {abi.label: removed_calls(abi) for abi in Abi},
    "constants": lambda: by_abi(all_constants),
    "layouts": lambda: by_abi(all_layouts),
    "enums": all_enums,
    "ioctls": lambda: by_abi(all_requests),
}

if __name__ == "__main__":
    for chosen in sys.argv[1:] or MAKERS:
        write(chosen, MAKERS[chosen]())
