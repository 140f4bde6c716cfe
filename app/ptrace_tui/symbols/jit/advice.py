"""What to run a program with, so that its generated code has names."""

from collections.abc import Iterator

from ptrace_tui.symbols.jit.generated import FRAME_POINTERS, MAP_AT_EXIT, GeneratedCode, Runtime
from ptrace_tui.symbols.jit.hotspot import INTERPRETER

_NODE_FRAMES = "--interpreted-frames-native-stack"
_NODE_INTERPRETER, _NODE_BUILTIN = b"InterpreterEntryTrampoline", b"Builtins_"
_HEADINGS = {
    Runtime.NODE: "JavaScript frames lack names",
    Runtime.JVM: "Java stacks may lack frames or names",
    None: "generated code lacks names",
}


def _for_node(code: GeneratedCode, symbol: bytes) -> Iterator[str]:
    has_frames = code.names_interpreted or code.has_option(_NODE_FRAMES)
    if code.has_map and symbol.endswith(_NODE_INTERPRETER) and not has_frames:
        yield f"a function that is not compiled yet has one only with {_NODE_FRAMES}"
    elif not code.has_map and (not symbol or symbol.startswith(_NODE_BUILTIN)):
        yield (
            f"{code.refusal or 'there is no perf map'}; run node with --perf-basic-prof "
            f"{_NODE_FRAMES}, or put those in NODE_OPTIONS"
        )


def _for_jvm(code: GeneratedCode, symbol: bytes) -> Iterator[str]:
    if not code.has_option(FRAME_POINTERS):
        yield f"a compiled method hides its callers without {FRAME_POINTERS}"
    will_have_map = code.has_option(MAP_AT_EXIT) and not code.refusal
    if not (code.has_map or will_have_map) or not (code.jvm or symbol):
        lack = "the perf map is out of date" if code.has_map else "there is no perf map"
        yield (
            f"{code.refusal or lack}, so methods have names only while the JVM's memory can be "
            f"read (from Java 16, add -XX:+UnlockDiagnosticVMOptions {MAP_AT_EXIT}, or run "
            "jcmd PID Compiler.perfmap)"
        )
    if symbol == INTERPRETER.symbol:
        yield "a perf map names no method that is still interpreted (-Xcomp compiles them all)"


def _for_others(code: GeneratedCode, _: bytes) -> Iterator[str]:
    if code.refusal:
        yield code.refusal


_POINTS = {Runtime.NODE: _for_node, Runtime.JVM: _for_jvm, None: _for_others}


class Advice:
    """Each thing is said once, and what comes up together is said in one note."""

    def __init__(self) -> None:
        self._said: set[str] = set()
        self._frames: dict[tuple[GeneratedCode, bytes], None] = {}

    def consider(self, code: GeneratedCode, symbol: bytes) -> None:
        """`symbol` is what a frame of that code was named, if anything."""
        self._frames[code, symbol] = None

    def take(self) -> list[str]:
        new: dict[Runtime | None, list[str]] = {}
        for code, symbol in self._frames:
            for point in _POINTS[code.runtime](code, symbol):
                if point not in self._said:
                    self._said.add(point)
                    new.setdefault(code.runtime, []).append(point)
        self._frames = {}
        return [f"{_HEADINGS[runtime]}: {'; '.join(points)}" for runtime, points in new.items()]
