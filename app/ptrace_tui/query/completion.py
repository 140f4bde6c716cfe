"""What could come next in a filter that is being typed."""

import heapq
import os
import re
from collections.abc import Iterable

import numpy as np

from ptrace_tui.format.faults import MEMORY_NAMES
from ptrace_tui.format.kinds import TYPES
from ptrace_tui.format.stacks import LANGUAGES
from ptrace_tui.query.fields import FIELDS
from ptrace_tui.query.parser import OPERATORS
from ptrace_tui.query.times import unit_of
from ptrace_tui.query.tokens import FilterError, Token, quote, tokenize
from ptrace_tui.requests.table import ENDING_NAMES, PROTOCOLS
from ptrace_tui.store.columns import Status
from ptrace_tui.store.session import Session
from ptrace_tui.store.stacks import known_frames
from ptrace_tui.syscalls.errnos import NUMBERS, errno_name
from ptrace_tui.syscalls.selection import CLASSES
from ptrace_tui.syscalls.table import all_names

_MOST = 50
_RECENT = 200_000  # rows and names looked at, so that a key is answered at once
_PLAIN = re.compile(rb"(?!(and|or)$)[\w./:@+-]+", re.IGNORECASE)
_OF_FRAMES = {
    "stack.function": "symbol",
    "stack.symbol": "symbol",
    "stack.file": "file",
    "stack.module": "module",
}
_TRUTHS = "major", "stack.folded", "unanswered", "error", "idle", "crash", "trigger", "injected"


def _texts(values: Iterable[bytes], typed: Token) -> list[str]:
    quoted = typed.shape == "open_string"
    try:
        prefix = typed._replace(text=typed.text[quoted:]).data
    except FilterError:
        return []
    found = heapq.nsmallest(_MOST, {value for value in values if value.startswith(prefix)} - {b""})
    return [v.decode() if not quoted and _PLAIN.fullmatch(v) else quote(v) for v in found]


def _in_frames(attribute: str, session: Session) -> Iterable[bytes]:
    """A path may be begun at its start, or at its file's name."""
    values = {getattr(frame, attribute) for frame in known_frames(session)[-_RECENT:]}
    return values if attribute == "symbol" else values | set(map(os.path.basename, values))


def _words(field: str, session: Session) -> Iterable[str]:
    """Values that the session has come first."""
    recent = session.resident.between(session.stop - _RECENT, session.stop)
    match field:
        case "name":
            return [*sorted(call.name for call in session.calls[:]), *sorted(all_names())]
        case "errno":
            seen = np.unique(-recent.result[recent.status == Status.FAILED]).tolist()
            return [*map(errno_name, seen), *sorted(NUMBERS)]
        case "pid" | "tid":
            return map(str, sorted({getattr(thread, field) for thread in session.threads[1:]}))
        case "fd" | "cpu":
            return (str(n) for n in np.unique(getattr(recent, field)).tolist() if n >= 0)
        case key if unit_of(key):
            return "100us", "1ms", "10ms", "100ms", "1s"
        case "stack.language" | "language":
            return LANGUAGES
        case key if key in _TRUTHS:
            return "true", "false"
        case "memory":
            return MEMORY_NAMES.values()
        case "protocol":
            return *PROTOCOLS[1:], "none"
        case "role":
            return "client", "server"
        case "ended":
            return ENDING_NAMES.values()
        case "type":
            return TYPES
    return ()


def _field_awaiting_value(before: list[Token]) -> str | None:
    keys = [token.key for token in before]
    if keys[-1:] in (["("], [","]):
        while keys and keys.pop() != "(":
            pass
        if keys[-1:] != ["in"]:
            return None
    if not keys or keys.pop() not in OPERATORS:
        return None
    return next((key for key in reversed(keys) if key != "not"), None)


def _grammar(before: list[Token]) -> Iterable[str]:
    last = before[-1].key if before else "("
    if last == "in":
        return ["("]
    if last in ("(", "and", "or", "not"):
        return [*FIELDS, "failed", "not", *(f"%{name}" for name in CLASSES)]
    if last in FIELDS and not _field_awaiting_value(before[:-1]):
        return FIELDS[last].operators
    return "and", "or"


def complete(text: str, cursor: int, session: Session) -> tuple[int, list[str]]:
    """Where the word under the cursor starts, and what could replace `text[start:cursor]`."""
    *before, typed = tokenize(text[:cursor])
    if before and before[-1].stop == typed.start and before[-1].shape in ("word", "open_string"):
        typed = before.pop()
    field = _field_awaiting_value(before) if before and before[-1].key != "in" else None
    if field == "file":
        return typed.start, _texts(session.files[-_RECENT:], typed)
    if field == "comm":
        return typed.start, _texts((thread.comm for thread in session.threads[:]), typed)
    if field in _OF_FRAMES:
        return typed.start, _texts(_in_frames(_OF_FRAMES[field], session), typed)
    words = _words(field, session) if field else _grammar(before)
    prefix = typed.text.lower().lstrip("\"'")
    fitting = dict.fromkeys(word for word in words if word.lower().startswith(prefix))
    safe = [w if not field or _PLAIN.fullmatch(w.encode()) else quote(w) for w in fitting]
    return typed.start, safe[:_MOST]
