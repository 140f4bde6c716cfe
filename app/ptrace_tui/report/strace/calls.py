"""A call as strace writes it."""

import contextlib
from typing import NamedTuple

from ptrace_tui.report.strace.arguments import SpelledCall
from ptrace_tui.report.strace.constants import hexadecimal
from ptrace_tui.report.strace.exceptions import ADJUSTED
from ptrace_tui.report.strace_style import StraceStyle
from ptrace_tui.store.row import Row
from ptrace_tui.store.session import Session


class CallText(NamedTuple):
    """The three make a line, once the result is put in its column."""

    start: str  # what is known before it returns
    rest: str  # up to the closing bracket
    result: str


def _undecoded(call: SpelledCall) -> CallText:
    args = ", ".join(map(hexadecimal, call.raw.args[: len(call.syscall.args)]))
    result = hexadecimal(call.raw.result % 2**64) if call.succeeded else call.result()
    return CallText(f"{call.syscall.name}({args}", ")", result)


def call_text(session: Session, row: Row, style: StraceStyle) -> CallText:
    call = SpelledCall(session, row, style)
    name = call.syscall.name
    if name in style.raw:
        return _undecoded(call)
    if adjust := ADJUSTED.get(name):
        with contextlib.suppress(KeyError):  # memory that was not recorded whole
            adjust(call)
    texts = [call.logged.get(name, text) for name, text in call.args.items()]
    given, later = ", ".join(texts[: call.inputs]), ", ".join(texts[call.inputs :])
    comma = ", " * bool(given and later)
    if later and call.event.result is None and not call.event.errno:
        later = " <unfinished ...>"
    if name == "clone" and later:
        return CallText(f"{name}({given}", f", {later})", call.result())
    return CallText(f"{name}({given}{comma}", f"{later})", call.result())
