"""From the bytes of a log to its lines."""

import codecs
import io
import re

from ptrace_tui.logs.calls import entry_named, usual_abi
from ptrace_tui.logs.prefixes import LINE, PREFIX

LONGEST_LINE = 8 << 20  # characters
LOOKED_AT = 1 << 20  # bytes, within which a log has its first call

_FROM_A_WEB_PAGE = "\N{NO-BREAK SPACE}"  # strace itself writes nothing but ASCII
_RECORD = re.compile(
    r"(?:^|[\s\]])(?:<\.\.\. (\w{1,32}) resumed>|(\w{1,32})\()|\+\+\+ (?:exited with|killed by) "
    r"|--- SIG[A-Z_0-9]+ [{(]|strace: Process \d+ attached"
)
_ENDING = re.compile(r"\) += (?:-?\d|\?)|<(?:unfinished|detached) \.\.\.>")
_DIGIT = re.compile(r"\d")
_STARTED = re.compile(rf'{PREFIX}(\w{{1,32}})\(["\d\[{{A-Z-]').match


class LineSplitter:
    def __init__(self) -> None:
        decoder = codecs.getincrementaldecoder("utf-8-sig")("surrogateescape")
        self._decode = io.IncrementalNewlineDecoder(decoder, translate=True).decode
        self._parts: list[str] = []  # of the line that has not ended
        self._length = 0
        self.too_long = 0

    @property
    def last(self) -> str:
        return "".join(self._parts)

    def feed(self, data: bytes, *, final: bool = False) -> list[str]:
        *lines, rest = self._decode(data, final).replace(_FROM_A_WEB_PAGE, " ").split("\n")
        if lines:
            whole = self._length + len(lines[0]) <= LONGEST_LINE
            self.too_long += not whole and self._length <= LONGEST_LINE
            lines[0] = self.last + lines[0] if whole else ""
            self._parts, self._length = [], 0
        self.too_long += self._length <= LONGEST_LINE < self._length + len(rest)
        self._length += len(rest)
        self._parts = [*self._parts, rest] if self._length <= LONGEST_LINE else []
        return lines


def _is_of_strace(line: str) -> bool:
    for found in _RECORD.finditer(line[:256]):
        name = found[1] or found[2]
        if not name or (entry_named(name, usual_abi()) and _ENDING.search(line)):
            return True
    return False


def is_log(start: bytes) -> bool:
    """By the start of a file, in which anything may stand above the first call."""
    text = LineSplitter()
    lines = (re.sub(r"\x1b\[[0-9;]*m", "", line) for line in (*text.feed(start), text.last))
    last = _STARTED(text.last)
    return any(map(_is_of_strace, lines)) or bool(last and entry_named(last[5], usual_abi()))


def is_cut_at_its_start(first: str, second: str) -> bool:
    """Whether the first line of a log has lost some of what the second begins with."""
    one, other = LINE(first), LINE(second)
    if not other or second.startswith("[pid"):
        return False
    if not one:
        shape = _DIGIT.sub("0", second[: other.start(5)])
        return bool(_ENDING.search(first)) and shape not in _DIGIT.sub("0", first[:256])
    if any(other[group] and not one[group] for group in (1, 3, 4)):
        return True
    shorter = first[0].isdecimal() and one.start(5) < other.start(5) and not one[2]
    return shorter and (other[1] or "").endswith(one[1] or "")
