"""The conditions that keys and panes add to the filter."""

import re

from ptrace_tui.analysis.wording import time_literal
from ptrace_tui.format.kinds import KINDS, Kind
from ptrace_tui.query.filter import conjoin, quote
from ptrace_tui.store.code.frame import StackFrame
from ptrace_tui.store.session import Session


def equals(field: str, value: str | bytes, operator: str = "==") -> str:
    """A name goes without quotes where it can."""
    bare = isinstance(value, str) and re.fullmatch(r"(?!(and|or|not|in)$)\w+", value, re.ASCII)
    return f"{field} {operator} {str(value) if bare else quote(value)}"


def between(start_ns: int, stop_ns: int) -> str:
    return f"time >= {time_literal(start_ns)} and time < {time_literal(stop_ns)}"


def in_frame(frame: StackFrame) -> str:
    """For the rows that have its function in their stack. Many interpreted ones have one name."""
    if not frame.symbol:
        return equals("stack.module", frame.module)
    function = equals("stack.function", frame.symbol)
    return conjoin(
        function, equals("stack.file", frame.file) if frame.interpreted and frame.file else ""
    )


def on_line(frame: StackFrame) -> str:
    return f"{equals('stack.file', frame.file)} and stack.line == {frame.line}"


def call_is(session: Session, name: str, kind: Kind, *, negated: bool = False) -> str:
    """A condition. It tells the type too where rows of another type have that name."""
    if all(call.kind is kind for call in session.calls[:] if call.name == name):
        return equals("name", name, "!=" if negated else "==")
    both = f"{equals('name', name)} and type == {KINDS[kind].type}"
    return f"not ({both})" if negated else both
