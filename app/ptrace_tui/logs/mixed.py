"""Finding a call again in a line that the traced program wrote into.

On standard error, strace writes what a call was given, the call runs, and the rest follows. So the
program's own output lands after the last of the inputs.
"""

import re
from collections.abc import Iterator

from ptrace_tui.logs.calls import CallEntry, entry_named, written_count
from ptrace_tui.logs.syntax import NOTE, inside, items
from ptrace_tui.syscalls.abi import Abi
from ptrace_tui.syscalls.roles import roles

_UNKNOWN = "?"
_WHOLE = re.compile(
    rf'(?:\w+=)?(?:[~@]?["\[{{].*["\]}}.]|[-\w|*]+(?:{NOTE})?)(?: /\*.*\*/)?'
).fullmatch
_SURE_START = re.compile(rf"(?:NULL|-1|\d(?:{NOTE})?)(?![\dx])|0x[0-9a-f]{{12}}(?![0-9a-f])").match
_OUTPUT_STARTS = re.compile(r'["\[{]|0x|NULL|, ').finditer
_TRIES = 8


def _size(text: str) -> int:
    return len(text.encode("utf-8", "surrogateescape"))


def _last_input(entry: CallEntry, texts: list[str]) -> str:
    """Digits that follow a number cannot be told from it, unless the call says what it wrote."""
    if entry.name == "write" and len(texts) == 3:
        return written_count(texts[1], texts[2])
    if entry.name == "writev" and len(texts) == 3 and texts[1].endswith("}]"):
        return str(len(inside(texts[1], "[]")[0]))
    if re.fullmatch(r'["\[{].*["\]}]', texts[-1]):
        return texts[-1]
    return found[0] if (found := _SURE_START(texts[-1])) else _UNKNOWN


class Interrupted:
    """The start of a call, without what came after its inputs."""

    def __init__(self, entry: CallEntry, name: str, rest: str) -> None:
        texts = items(rest)[: entry.inputs]
        whole = next((at for at, text in enumerate(texts) if not _WHOLE(text)), len(texts))
        del texts[whole + 1 :]
        self.has_outputs = whole == entry.inputs < len(entry.syscall.args)
        if texts and not (self.has_outputs and rest.startswith(", ".join([*texts, ""]))):
            texts[-1] = _last_input(entry, texts)
        self.text = f"{name}({', '.join(texts)}"
        self.rest = f"{name}({rest}".removeprefix(self.text)
        counted = entry.name == "write" and texts[2:] and texts[2].isdecimal()
        self.written = int(texts[2][:18]) if counted else 0  # bytes that may look like anything

    def passes(self, line: str) -> None:
        self.written -= _size(line) + 1

    def endings(self, line: str) -> Iterator[str]:
        """The ways in which this line may end the call, likeliest first."""
        if line.endswith("<unfinished ...>"):
            yield f"{self.text} <unfinished ...>"
            return
        if (at := line.rfind(" = ")) < 0 or not (before := line[:at].rstrip()).endswith(")"):
            return
        if 1 < _size(before) <= self.written:
            return
        comma = ", " if not self.text.endswith("(") else ""
        for _, start in zip(range(_TRIES * self.has_outputs), _OUTPUT_STARTS(before), strict=False):
            yield self.text + comma + line[start.start() :].removeprefix(", ")
        yield f"{self.text}){line[at:]}"


def interrupted(text: str, abi: Abi) -> Interrupted | None:
    name, bracket, rest = text.partition("(")
    return Interrupted(entry, name, rest) if bracket and (entry := entry_named(name, abi)) else None


def is_waiting(text: str, abi: Abi, *, may_be_cut: bool) -> bool:
    """Whether a last line is all the inputs of a call that can block, and not just cut."""
    name, _, rest = text.partition("(")
    if not (entry := entry_named(name, abi)):
        return False
    found, texts = roles(entry.syscall, Abi(entry.abi)), items(rest)
    if name == "restart_syscall":
        return rest.endswith("...>")
    if found.waits is None or not all(map(_WHOLE, texts)):
        return False
    if name in ("futex", "clock_nanosleep"):  # how many they show depends on one of them
        return len(texts) >= 4 if name == "futex" else len(texts) == 3 and rest.endswith(("}", " "))
    whole = not may_be_cut or not rest[-1:].isdecimal() or texts[-1] in ("0", "-1")
    return len(texts) == entry.inputs and whole
