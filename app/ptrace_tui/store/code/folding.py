"""Which native frames are a runtime's own, and say nothing beside those of the code it runs."""

import os
import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import filterfalse

from ptrace_tui.store.code.frame import StackFrame

# The files that hold nothing but a runtime, or the few lines that start one.
_RUNTIME = re.compile(
    rb"(platform-)?python[\d.]*[dmt]*(-dbg)?|libpython[\d.]*[dmt]*\.so[\d.]*"
    rb"|node(js)?[-\d.]*|lib(node|uv)\.so[\d.]*|java|lib(jvm|jli)\.so"
)
# In a program that embeds one, its frames are told from the program's by these.
_ITS_SYMBOL = re.compile(
    rb"_?Py[A-Z_].*|pymain_\w+|pyrun_\w+|run_(mod|eval_code_obj)\b.*"
    rb"|(c?function|method|object|partial|type|slot_tp|wrap)_(vector|fast)?call\w*\b.*"
    rb"|slot_(tp|nb|sq|mp|am)_.*|gen_(send|iternext|throw).*|do_call_core.*|call_function\b.*"
    rb"|builtin_(exec|eval|print|next|sorted|sum|__\w+__)(_impl)?\b.*|_io_[A-Z_].*|os_\w+_impl\b.*"
    rb"|(v8|node)::.*|Builtins_\w+"
)
_ITS_SOURCE = re.compile(
    rb"(^|\./|/c?[Pp]ython[^/]*/)(Python|Objects|Modules|Parser|Include)/|(^|/)deps/(v8|uv)/"
)
_UNNAMED_METHOD = b"Interpreter"  # the JVM's: it stands for a method, perhaps the user's


@lru_cache(1024)
def is_runtime(module: bytes) -> bool:
    return bool(_RUNTIME.fullmatch(os.path.basename(module).removesuffix(b" (deleted)")))


@lru_cache(1 << 14)
def _is_recognised(symbol: bytes, file: bytes) -> bool:
    return bool(_ITS_SYMBOL.fullmatch(symbol) or _ITS_SOURCE.search(file))


def _with_their_callees(frames: Sequence[StackFrame], folded: list[bool], host: bytes) -> None:
    """Where a program's own frames have lines, one that has none and that the runtime called is
    the runtime's too: it came from an archive."""
    pairs = zip(frames, folded, strict=True)
    with_lines = {gone for f, gone in pairs if f.line and f.module == host and not f.interpreted}
    if with_lines != {False}:
        return
    for depth in reversed(range(len(frames) - 1)):
        frame, in_runtime = frames[depth], folded[depth + 1] or frames[depth + 1].interpreted
        if in_runtime and frame.module == host and not frame.line and not frame.interpreted:
            folded[depth] = True


def folded_away(frames: Sequence[StackFrame]) -> list[bool]:
    """For each frame. With no interpreted frame to show in their place, none folds."""
    distinct = set(frames)
    hosts = {frame.module for frame in distinct if frame.interpreted}
    if not hosts:
        return [False] * len(frames)
    its_own = {
        frame
        for frame in distinct
        if not frame.interpreted
        and frame.symbol != _UNNAMED_METHOD
        and (
            is_runtime(frame.module)
            or (frame.module in hosts and _is_recognised(frame.symbol, frame.file))
        )
    }
    folded = list(map(its_own.__contains__, frames))
    for host in filterfalse(is_runtime, hosts):
        _with_their_callees(frames, folded, host)
    return folded
