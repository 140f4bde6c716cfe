"""Frames as members of JSON objects."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

from ptrace_tui.escape import unicode
from ptrace_tui.report.values import to_json
from ptrace_tui.store.stacks import Stack


def own_frame_object(stack: Stack | None) -> dict[str, Any] | None:
    return stack.own_frame.json() if stack and stack.own_frame else None


def code_members(stack: Stack | None) -> dict[str, Any]:
    """The user's innermost function, and the frame of its line, which may be inlined into it."""
    frames = stack.own_frames() if stack else []
    symbol = unicode(frames[-1].symbol) if frames else ""
    return {"symbol": symbol or None, "frame": own_frame_object(stack)}


def stack_encoder() -> Callable[[Stack], str]:
    """Many rows have one stack, and it may be long."""
    return lru_cache(256)(lambda stack: to_json(stack.json()))
