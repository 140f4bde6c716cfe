"""From what a runtime calls its code to what the programmer did."""

import re
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import unquote_to_bytes

from ptrace_tui.format.stacks import JAVA, JAVASCRIPT, NATIVE

# The kind of code, then a mark for the compiler that made it.
_SCRIPT = re.compile(
    rb"(?:JS|LazyCompile|Function|InterpretedFunction|Script|Eval):(?:[~^]|o?[*+]'?)?(.*)",
    re.DOTALL,
)
_POSITION = re.compile(rb":(\d{1,9})(?::\d{1,9})?\Z")
# Both a name and a path may have spaces.
_FILE = re.compile(rb" (?=/|node:|[a-z][-+a-z]{1,20}://)")
_UNNAMED = b"(anonymous)"
_METHOD = re.compile(rb"\S+ ([^\s(]+\.[^(]+)\([^()]*\)")  # void a.Shop.save(int)
_HIDDEN_CLASS = re.compile(rb"[/+]0x[0-9a-f]{8,16}(?=\.[^.]*\Z)")


class JitName(NamedTuple):
    language: str  # native, for the runtime's stubs
    symbol: bytes
    file: bytes = b""
    line: int = 0  # on which the function begins


def _script_name(text: bytes) -> JitName:
    if not (position := _POSITION.search(text)):  # WebAssembly has none
        return JitName(JAVASCRIPT, text.strip() or _UNNAMED)
    text = text[: position.start()]
    space = found.start() if (found := _FILE.search(text)) else text.rfind(b" ")
    symbol, file = text[: max(space, 0)], text[space + 1 :]
    if file.startswith(b"file:///"):
        file = unquote_to_bytes(re.split(rb"[?#]", file.removeprefix(b"file://"))[0])
    return JitName(JAVASCRIPT, symbol or _UNNAMED, file, int(position[1]) if file else 0)


def is_interpreted(text: bytes) -> bool:
    """Of a name in V8's map."""
    return text.partition(b":")[2].startswith(b"~") or text.startswith(b"InterpretedFunction:")


def java_name(method: bytes) -> JitName:
    """Of `a/Shop.save` or `a.Shop.save`. A lambda's class loses the address that ends its name."""
    return JitName(JAVA, _HIDDEN_CLASS.sub(b"", method).replace(b"/", b"."))


@lru_cache(1 << 14)
def parse_name(text: bytes, *, java: bool) -> JitName:
    """A name in a perf map."""
    if java:
        method = _METHOD.fullmatch(text)
        return java_name(method[1]) if method else JitName(NATIVE, text)
    script = _SCRIPT.fullmatch(text)
    return _script_name(script[1]) if script else JitName(NATIVE, text)
