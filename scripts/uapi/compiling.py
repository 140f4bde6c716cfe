"""Asking the C compiler of the ziglang package about a header, for any ABI."""

import io
import re
import struct
import subprocess
import sys
import tempfile
from pathlib import Path

from elftools.elf.elffile import ELFFile

from ptrace_tui.syscalls.abi import Abi

HERE = Path(__file__).resolve().parent
TARGETS = {
    Abi.X86_64: "x86_64-linux-musl",
    Abi.I386: "x86-linux-musl",
    Abi.AARCH64: "aarch64-linux-musl",
    Abi.ARM: "arm-linux-musleabi",
}


class Refused(Exception):
    """The headers themselves do not compile."""


def compiler(abi: Abi, headers: str, lines: list[str], *flags: str) -> tuple[bytes, str]:
    """Its output and its messages. `headers` has spaces between them."""
    with tempfile.TemporaryDirectory() as directory:
        source, output = Path(directory, "probe.c"), Path(directory, "output")
        includes = [f"#include <{header}>" for header in headers.split()]
        source.write_text("\n".join([*includes, '#line 1 "asked"', *lines, ""]))
        command = [sys.executable, "-m", "ziglang", "cc", "-target", TARGETS[abi], "-w", *flags]
        command += ["-ferror-limit=0", f"-I{HERE}", str(source), "-o", str(output)]
        done = subprocess.run(command, capture_output=True, text=True)
        return b"" if done.returncode else output.read_bytes(), done.stderr


def preprocessed(abi: Abi, headers: str) -> str:
    """With the definitions of macros left in."""
    text, messages = compiler(abi, headers, [], "-E", "-dD")
    if not text:
        raise Refused(messages)
    return text.decode()


def compile_lines(
    abi: Abi, headers: str, lines: dict[str, str], *flags: str
) -> tuple[ELFFile, list[str]]:
    """Compiles those lines that this ABI accepts, and says which they were."""
    while True:
        output, messages = compiler(abi, headers, list(lines.values()), "-c", "-g", "-O0", *flags)
        if output:
            return ELFFile(io.BytesIO(output)), list(lines)
        refused = {int(line) - 1 for line in re.findall(r"asked:(\d+):\d+: error", messages)}
        if not refused:
            raise Refused(messages)
        lines = {key: lines[key] for index, key in enumerate(lines) if index not in refused}


def evaluated(abi: Abi, headers: str, expressions: dict[str, str], *flags: str) -> dict[str, int]:
    """The value of each that is a constant in this ABI."""
    lines = {
        key: f'__attribute__((section("values"))) long long value_{index} = (long long)({text});'
        for index, (key, text) in enumerate(expressions.items())
    }
    elf, kept = compile_lines(abi, headers, lines, *flags)
    data = elf.get_section_by_name("values").data() if kept else b""
    return dict(zip(kept, struct.unpack(f"<{len(kept)}q", data), strict=True))
