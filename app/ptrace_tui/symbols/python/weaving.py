"""Putting Python frames among the native ones, once the interpreter's file has vouched for them."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache, partial
from itertools import pairwise
from weakref import WeakKeyDictionary

from ptrace_tui.escape import printable
from ptrace_tui.format.stacks import PYTHON
from ptrace_tui.symbols.address_space import AddressSpace
from ptrace_tui.symbols.modules import Module
from ptrace_tui.symbols.python.frames import FoundFrame, FoundFrames
from ptrace_tui.symbols.python.interpreter import Interpreter, interpreter_in
from ptrace_tui.symbols.python.layouts import LAYOUTS
from ptrace_tui.symbols.python.lines import line_at
from ptrace_tui.symbols.python.objects import Content
from ptrace_tui.symbols.unwind import Backtrace, CodeSite, ScriptSite

_REMEMBERED_MAX = 1 << 14
_NOTES_MAX = 20
_CLEANUP = b"__init__"  # the name and the file of a frame that 3.13 slips under a constructor
# These versions link a _PyCFrame before they fill it, within so many bytes of the evaluation's
# start. A sample that falls there may find an old frame.
_UNSAFE_BYTES = {11: 144, 12: 256}
_NOT_FOUND = "ran Python code whose frames were not found, so some stacks have its native ones only"
_line_at = lru_cache(1 << 14)(line_at)


def places_by_address(native: Backtrace, module: Module, frames: Sequence[FoundFrame]) -> list[int]:
    """For each frame, the index of the native site that runs it, or else one past the last."""
    spans = list(pairwise(native.stack_pointers))
    places: list[int] = []
    site = 0
    for count, frame in enumerate(frames, 1):
        if frame.entered or count == len(frames):
            holders = (
                n for n in range(site, len(spans)) if spans[n][0] <= frame.entered < spans[n][1]
            )
            site = next(holders, len(native.sites))
            # Frame pointers pass over callers that keep none, the interpreter's among them.
            passed_over = site < len(native.sites) and native.sites[site].module is not module
            places += [site + passed_over] * (count - len(places))
    return places


def _places_by_count(native: Backtrace, evaluations: list[int], count: int) -> list[int]:
    """Before 3.11 each frame has an evaluation of its own, which is there a moment before it."""
    if not native.complete:
        return (evaluations + [len(native.sites)] * count)[:count]
    return (evaluations[:1] * count + evaluations)[-count:] or [len(native.sites)] * count


def _evaluations(native: Backtrace, module: Module, interpreter: Interpreter) -> dict[int, int]:
    """By the index of each site that runs bytecode, how far it is into that function."""
    depths = (
        (index, interpreter.into_evaluation(site.instruction))
        for index, site in enumerate(native.sites)
        if site.module is module and isinstance(site, CodeSite)
    )
    return {index: depth for index, depth in depths if depth is not None}


def _described(
    frame: FoundFrame, minor: int, static: Callable[[int, bool], Content]
) -> tuple[bytes, bytes, int]:
    """Its function, file and line."""
    name, file, lines = (
        given if isinstance(given, Content) else static(given, is_text)
        for given, is_text in ((frame.name, True), (frame.file, True), (frame.lines, False))
    )
    line = _line_at(minor, lines.data, lines.whole, frame.first_line, frame.instruction)
    return name.text(), file.text(), line


def _joined(
    native: Sequence[CodeSite | ScriptSite], before: dict[int, list[ScriptSite]]
) -> Iterator[CodeSite | ScriptSite]:
    for index, site in enumerate(native):
        yield from before.get(index, ())
        yield site
    yield from before.get(len(native), ())


def _unknown(version: tuple[int, int] | None) -> str:
    what = (
        f"a build of Python {version[0]}.{version[1]} that is not known"
        if version
        else "an old Python"
    )
    known = f"CPython 3.{LAYOUTS[0].minor} to 3.{LAYOUTS[-1].minor}"
    return (
        f"is {what}, so stacks have its native frames only; Python's are read from 64-bit {known}"
    )


class Weaver:
    def __init__(self, unfound: str = _NOT_FOUND) -> None:
        """`unfound` is said of an interpreter that is seen at work with no frames."""
        self._unfound = unfound
        self._interpreters: WeakKeyDictionary[Module, Interpreter | None] = WeakKeyDictionary()
        self._woven: dict[tuple[Backtrace, FoundFrames | None, int], Backtrace] = {}
        self._readable: set[tuple[Module, int]] = set()  # by pid: its frames have been found
        self._notes: list[str] = []
        self._notes_told = 0

    def new_problems(self) -> list[str]:
        """Sentences for the user. Each is given once."""
        told, self._notes_told = self._notes_told, len(self._notes)
        return self._notes[told:]

    def _note(self, module: Module, problem: str) -> None:
        text = f"{printable(module.path)} {problem}"
        if text not in self._notes and len(self._notes) < _NOTES_MAX:
            self._notes.append(text)

    def _first_of(self, modules: Iterable[Module]) -> tuple[Module, Interpreter] | None:
        for module in modules:
            if module not in self._interpreters:
                self._interpreters[module] = interpreter_in(module)
            if interpreter := self._interpreters[module]:
                return module, interpreter
        return None

    def interpreter_of(
        self, native: Backtrace, space: AddressSpace | None
    ) -> tuple[Module, Interpreter] | None:
        """The one in the stack. If that is cut, then one in `space`."""
        found = self._first_of(site.module for site in native.sites)
        if found or native.complete or not space:
            return found
        return self._first_of(mapping.module for mapping in space.mappings)

    def weave(
        self, native: Backtrace, python: FoundFrames | None, space: AddressSpace, pid: int
    ) -> Backtrace:
        key = native, python, pid if python else 0
        if not (woven := self._woven.get(key)):
            if len(self._woven) >= _REMEMBERED_MAX:
                self._woven.clear()
                self._readable.clear()
            woven = self._woven[key] = self._weave(native, python, space, pid)
        return woven

    def _weave(
        self, native: Backtrace, python: FoundFrames | None, space: AddressSpace, pid: int
    ) -> Backtrace:
        if not (found := self.interpreter_of(native, space if python else None)):
            return native
        module, interpreter = found
        if not (layout := interpreter.layout):
            self._note(module, _unknown(interpreter.version))
            return native
        evaluations = _evaluations(native, module, interpreter)
        innermost = native.sites[0] if 0 in evaluations else None
        interrupted = isinstance(innermost, CodeSite) and innermost.exact
        if not python or python.layout != layout:
            # The outermost evaluation has no frame left while it frees that one's locals.
            may_have_none = len(evaluations) == 1 and (module, pid) in self._readable
            if interrupted or may_have_none:
                return native.with_sites(native.sites, False)
            if evaluations:
                self._note(module, self._unfound)
            return native
        self._readable.add((module, pid))
        if layout.bytecode:
            places = places_by_address(native, module, python.frames)
        else:
            places = _places_by_count(native, list(evaluations), len(python.frames))
        if (
            interrupted
            and places[:1] == [0]
            and evaluations[0] < _UNSAFE_BYTES.get(layout.minor, 0)
        ):
            return native.with_sites(native.sites, False)
        static = partial(interpreter.static_object, space, module)
        before: dict[int, list[ScriptSite]] = {}
        for frame, place in zip(python.frames, places, strict=True):
            name, file, line = _described(frame, layout.minor, static)
            if not name == file == _CLEANUP:
                before.setdefault(place, []).append(
                    ScriptSite(module, PYTHON, name, file, line, pid)
                )
        return native.with_sites(list(_joined(native.sites, before)), python.complete)
