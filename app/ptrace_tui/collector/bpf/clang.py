"""Compiling bpf/ with bcc, against the running kernel's BTF instead of its headers."""

import contextlib
import ctypes
import os
import re
import secrets
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType

from ptrace_tui.collector.bpf.direct_reads import untyped_cast
from ptrace_tui.errors import TracingError
from ptrace_tui.resources import data_directory
from ptrace_tui.symbols.btf import VMLINUX, Btf, BtfKind
from ptrace_tui.system.linux import memfd_create

_INCLUDE = re.compile(r'^#include "(.+)"$', re.MULTILINE)
_MEMBER_USE = re.compile(r"(?<!#define )\b(OFFSET|LOAD|READ|HAS)\(\s*(\w+),\s*(\w+)")
_FUNCTION_USE = re.compile(r"(?<!#define )\bFUNCTION\((\w+)")
_LOG_LINES = 25


@dataclass(frozen=True)
class Compiled:
    """What bcc made of the source. It is plain data, so that it can be cached."""

    marker: int
    # By name: the descriptor by which programs refer to it, then its type, key size, value size,
    # most entries and flags.
    maps: dict[str, list[int]]
    programs: dict[str, str]  # instructions, in hexadecimal


def read_source(path: Path) -> str:
    def pasted(match: re.Match[str]) -> str:
        return f'#line 1 "{match[1]}"\n{read_source(path.parent / match[1])}'

    return _INCLUDE.sub(pasted, path.read_text())


def read_btf() -> bytes:
    try:
        return VMLINUX.read_bytes()
    except OSError as error:
        raise TracingError(
            f"cannot read {VMLINUX} ({error.strerror}); BPF tracing needs /sys mounted and a "
            "kernel built with CONFIG_DEBUG_INFO_BTF"
        ) from None


def _offsets(btf: Btf, source: str) -> dict[str, int]:
    uses = set(_MEMBER_USE.findall(source))
    offsets = {}
    for struct, member in {use[1:] for use in uses}:
        offset = btf.offset(struct, member)
        # The registers differ by machine, and each has its own branch in arch.h.
        optional = ("HAS", struct, member) in uses or struct in ("pt_regs", "thread_info")
        if offset is None and not optional:
            raise TracingError(
                f"this kernel's struct {struct} has no {member}; ptrace-tui needs Linux 5.15 or "
                "later, and if this is one, a newer ptrace-tui"
            )
        offsets[f"offset_{struct}__{member}"] = -1 if offset is None else offset
    return offsets


def _functions(btf: Btf, source: str) -> dict[str, int]:
    known = btf.named(BtfKind.FUNCTION)
    return {f"function_{name}": known.get(name, [0])[0] for name in _FUNCTION_USE.findall(source)}


@contextlib.contextmanager
def explained(what: str) -> Iterator[None]:
    """bcc raises bare exceptions and prints the reason; this makes one error of the two."""
    saved = os.dup(2)
    with open(memfd_create("bcc-log"), "r+", errors="replace") as log:
        os.dup2(log.fileno(), 2)
        try:
            yield
        except Exception as error:
            log.seek(0)
            tail = "\n".join(log.read().strip().splitlines()[-_LOG_LINES:])
            raise TracingError(f"cannot {what} ({error}); try --doctor\n{tail}") from None
        finally:
            os.dup2(saved, 2)
            os.close(saved)


def compile_source(bcc: ModuleType, source: str, settings: Mapping[str, int | str]) -> Compiled:
    btf = Btf(read_btf())
    defines = {"MARKER": secrets.randbits(30) | 1 << 30, **settings, **_offsets(btf, source)}
    defines |= _functions(btf, source)
    defines["UNTYPED_CAST"] = untyped_cast(btf)
    flags = ["-w", *(f"-D{name}={value}" for name, value in defines.items())]
    os.environ["BCC_KERNEL_SOURCE"] = str(data_directory("bpf") / "shim")
    with explained("compile the BPF programs"):
        bpf = bcc.BPF(text=source.encode(), cflags=flags)
    lib, module = bcc.lib, ctypes.c_void_p(bpf.module)
    lib.bpf_table_name.restype = ctypes.c_char_p
    maps = {}
    for number in map(ctypes.c_size_t, range(lib.bpf_num_tables(module))):
        facts = "fd", "type", "key_size", "leaf_size", "max_entries", "flags"
        getters = (lib[f"bpf_table_{fact}_id"] for fact in facts)
        maps[lib.bpf_table_name(module, number).decode()] = [get(module, number) for get in getters]
    names = (lib.bpf_function_name(module, n) for n in range(lib.bpf_num_functions(module)))
    programs = {name.decode(): bpf.dump_func(name).hex() for name in names}
    bpf.cleanup()
    return Compiled(int(defines["MARKER"]), maps, programs)
