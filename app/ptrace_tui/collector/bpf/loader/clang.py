"""Compiling bpf/ with bcc, against the running kernel's BTF instead of its headers."""

import json
import os
import re
import subprocess
from collections.abc import Mapping
from pathlib import Path
from typing import TypedDict

from ptrace_tui.collector.bpf.loader import bcc_script
from ptrace_tui.collector.bpf.loader.bcc_package import python_for
from ptrace_tui.collector.bpf.loader.direct_reads import untyped_cast
from ptrace_tui.collector.privileges import Obstacle
from ptrace_tui.errors import TracingError
from ptrace_tui.resources import data_directory
from ptrace_tui.shortages import address_space_limit, shortage_behind
from ptrace_tui.symbols.btf import Btf, BtfKind

_INCLUDE = re.compile(r'^#include "(.+)"$', re.MULTILINE)
_MEMBER_USE = re.compile(r"(?<!#define )\b(OFFSET|LOAD|READ|READ_BIT|HAS)\(\s*(\w+),\s*(\w+)")
_FUNCTION_USE = re.compile(r"(?<!#define )\bFUNCTION\((\w+)")
_TRACEPOINT_USE = re.compile(r"(?<!#define )\bARGUMENTS\((\w+)")
_LOG_LINES = 25
_ROOM_FOR_LLVM = 600_000 << 10


class Compiled(TypedDict):
    """What bcc made of the source."""

    marker: int
    # By name: the descriptor by which programs refer to it, then its type, key size, value size,
    # most entries and flags.
    maps: dict[str, list[int]]
    programs: dict[str, str]  # instructions, in hexadecimal


def read_source(path: Path) -> str:
    text = _INCLUDE.sub(lambda match: read_source(path.parent / match[1]), path.read_text())
    return f'#line 1 "{path.name}"\n{text}'


def _offsets(btf: Btf, source: str) -> dict[str, int]:
    uses = set(_MEMBER_USE.findall(source))
    offsets = {}
    for struct, member in {use[1:] for use in uses}:
        offset = btf.offset(struct, member)
        # The registers differ by machine, and each has its own branch in arch.h.
        optional = ("HAS", struct, member) in uses or struct in ("pt_regs", "thread_info")
        if offset is None and not optional:
            raise TracingError(
                f"this kernel's struct {struct} has no {member}; use --engine ptrace, or a newer "
                "ptrace-tui"
            )
        offsets[f"offset_{struct}__{member}"] = -1 if offset is None else offset
        if ("READ_BIT", struct, member) in uses:
            offsets[f"bit_{struct}__{member}"] = (btf.bit_offset(struct, member) or 0) % 8
    return offsets


def _functions(btf: Btf, source: str) -> dict[str, int]:
    known = btf.named(BtfKind.FUNCTION)
    return {f"function_{name}": known.get(name, [0])[0] for name in _FUNCTION_USE.findall(source)}


def _argument_counts(btf: Btf, source: str) -> dict[str, int]:
    counts = {}
    for name in _TRACEPOINT_USE.findall(source):
        counts[f"arguments_{name}"] = 0
        for number in btf.named(BtfKind.TYPEDEF).get(f"btf_trace_{name}", ()):
            handler = btf.type(btf.underlying(number).size_or_type)
            counts[f"arguments_{name}"] = len(handler.extra) // 2 - 1  # the first is its own data
    return counts


def failure(what: str, log: str) -> TracingError:
    """With the end of the compiler's or the verifier's log, where the reason is."""
    tail = log.strip().splitlines()[-_LOG_LINES:]
    text = "\n".join([f"cannot {what}; try --engine ptrace", *tail])
    return TracingError(shortage_behind(RuntimeError(text)) or text)


def compile_source(
    package: Path, btf: Btf, source: str, settings: Mapping[str, int | str]
) -> Compiled:
    """`package` is bcc's directory."""
    defines = {
        "MARKER": int.from_bytes(os.urandom(4)) >> 2 | 1 << 30,
        **settings,
        **_offsets(btf, source),
    }
    defines |= _functions(btf, source) | _argument_counts(btf, source)
    defines["UNTYPED_CAST"] = untyped_cast(btf)
    flags = ["-w", *(f"-D{name}={value}" for name, value in defines.items())]
    done = subprocess.run(
        [python_for(package), "-I", "-B", bcc_script.__file__],
        input=json.dumps({"package": str(package), "source": source, "flags": flags}),
        env=os.environ | {"BCC_KERNEL_SOURCE": str(data_directory("bpf") / "shim")},
        capture_output=True,
        errors="replace",
    )
    if done.returncode and (limit := address_space_limit()) and limit < _ROOM_FOR_LLVM:
        raise Obstacle("bcc has too little memory", f"raise ulimit -v to {_ROOM_FOR_LLVM >> 10}")
    if done.returncode:
        raise failure(f"compile the BPF programs with the bcc in {package}", done.stderr)
    made = json.loads(done.stdout)
    return Compiled(marker=int(defines["MARKER"]), maps=made["maps"], programs=made["programs"])
