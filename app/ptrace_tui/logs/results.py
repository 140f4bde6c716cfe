"""What follows the arguments of a logged call."""

import re
from functools import lru_cache
from typing import NamedTuple

from ptrace_tui.format.columns import EventFlag
from ptrace_tui.logs.numbers import literal
from ptrace_tui.logs.syntax import NOTE
from ptrace_tui.syscalls.errnos import MAX_ERRNO, NUMBERS

_RESULT = re.compile(
    rf"\) += (-?\w+|\?)(?:({NOTE})(\(deleted\))?)?(?: (E[A-Z0-9_]+))?( [(</].*[)>/])?"
).fullmatch
_ERRNO_BY_NUMBER = re.compile(r"(?:errno |ERRNO_|Unknown error )(\d{1,4})\b").search
_OUR_ID = re.compile(r"/\* (\d{1,7})\S* in strace's PID NS").search
_NO_RESULT = int(EventFlag.NO_RESULT)
_FORGED, _DELAYED = (int(EventFlag.INJECTED | f) for f in (EventFlag.FORGED, EventFlag.DELAYED))


class LoggedResult(NamedTuple):
    value: int
    flags: int
    succeeded: bool
    note: str  # what -y says of it
    remark: str  # poll and select show their outputs here

    @property
    def task(self) -> int:
        """The id that a fork returned, as the lines of the log have it."""
        return int(found[1]) if (found := _OUR_ID(self.remark)) else self.value


@lru_cache(4096)
def outcome(text: str) -> LoggedResult | None:
    """Of `) = 3`. None if it is no result."""
    if not (found := _RESULT(text)):
        return None
    word, note, deleted, errno, remark = found.groups("")
    flags = _FORGED * ("(INJECTED)" in remark) | _DELAYED * ("(DELAYED)" in remark)
    flags |= int(EventFlag.INJECTED) * ("(INJECTED:" in remark)
    if word in ("-1", "?") and (errno or remark):
        numbered = _ERRNO_BY_NUMBER(errno + remark)
        code = NUMBERS.get(errno) or (int(numbered[1]) if numbered else 0)
        if 0 < code <= MAX_ERRNO:
            return LoggedResult(-code, flags, False, "", remark)
    value = literal(word)
    if value is None and word != "?":
        return None
    value = None if value is None else (value + (1 << 63)) % (1 << 64) - (1 << 63)
    if value is None or -MAX_ERRNO <= value < 0:  # which would read as an errno
        return LoggedResult(0, flags | _NO_RESULT, False, "", remark)
    return LoggedResult(value, flags, True, note[1:-1] + (" (deleted)" if deleted else ""), remark)
