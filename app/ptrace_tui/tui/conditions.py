"""The conditions that keys and panes add to the filter."""

import re

from ptrace_tui.analysis.wording import time_literal
from ptrace_tui.query.filter import quote


def equals(field: str, value: str | bytes, operator: str = "==") -> str:
    """A name goes without quotes where it can."""
    bare = isinstance(value, str) and re.fullmatch(r"(?!(and|or|not|in)$)\w+", value, re.ASCII)
    return f"{field} {operator} {str(value) if bare else quote(value)}"


def between(start_ns: int, stop_ns: int) -> str:
    return f"time >= {time_literal(start_ns)} and time < {time_literal(stop_ns)}"
