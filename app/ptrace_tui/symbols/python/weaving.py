"""Putting Python frames among the native ones, once the interpreter's file has vouched for them."""

from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import pairwise
from weakref import WeakKeyDictionary

from ptrace_tui.escape import printable
from ptrace_tui.format.stacks import PYTHON
from ptrace_tui.symbols.address_space import AddressSpace
from ptrace_tui.symbols.modules import Module
from ptrace_tui.symbols.python.frames import FoundFrame, FoundFrames
from ptrace_tui.symbols.python.interpreter import Interpreter, interpreter_in
from ptrace_tui.symbols.python.lines import line_at
from ptrace_tui.symbols.python.objects import Content
from ptrace_tui.symbols.unwind import Backtrace, CodeSite, ScriptSite

_REMEMBERED_MAX = 1 << 14
_NOTES_MAX = 20
_CLEANUP = b"__init__"  # the name and the file of a frame that 3.13 slips under a constructor
_UNKNOWN = "is {}, and Python frames are read from the usual 64-bit builds of CPython 3.9 to 3.14"
_NOT_FOUND = "ran Python code whose frames were not found, so some stacks have its native ones only"
_line_at = lru_cache(1 << 14)(line_at)


def _places_by_address(native: Backtrace, frames: Sequence[FoundFrame]) -> list[int]:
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
            places += [site] * (count - len(places))
    return places


def _places_by_count(native: Backtrace, evaluations: list[int], count: int) -> list[int]:
    """Before 3.11 each frame has an evaluation of its own, which is there a moment before it."""
    if not native.complete:
        return (evaluations + [len(native.sites)] * count)[:count]
    return (evaluations[:1] * count + evaluations)[-count:] or [len(native.sites)] * count


class Weaver:
    def __init__(self, unfound: str = _NOT_FOUND) -> None:
        """`unfound` is said of an interpreter that is seen at work with no frames."""
        self._unfound = unfound
        self._interpreters: WeakKeyDictionary[Module, Interpreter | None] = WeakKeyDictionary()
        self._woven: dict[tuple[Backtrace, FoundFrames | None, int], Backtrace] = {}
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
            woven = self._woven[key] = self._weave(native, python, space, pid)
        return woven

    def _weave(
        self, native: Backtrace, python: FoundFrames | None, space: AddressSpace, pid: int
    ) -> Backtrace:
        if not (found := self.interpreter_of(native, space if python else None)):
            return native
        module, interpreter = found
        if not interpreter.layout:
            version = interpreter.version
            what = (
                f"a build of Python {version[0]}.{version[1]} that is not known"
                if version
                else "an old Python"
            )
            self._note(module, _UNKNOWN.format(what))
            return native
        evaluations = [
            index
            for index, site in enumerate(native.sites)
            if site.module is module
            and isinstance(site, CodeSite)
            and interpreter.evaluates_at(site.instruction)
        ]
        if not python or python.layout != interpreter.layout:
            # A sample may fall just before a thread's first frame, or just after its last.
            interrupted = any(isinstance(s, CodeSite) and s.exact for s in native.sites[:1])
            if len(evaluations) > interrupted:
                self._note(module, self._unfound)
            return native

        def content(given: Content | int, text: bool = True) -> Content:
            if isinstance(given, Content):
                return given
            return interpreter.static_object(space, module, given, text)

        frames = python.frames
        if python.layout.bytecode:
            places = _places_by_address(native, frames)
        else:
            places = _places_by_count(native, evaluations, len(frames))
        before: dict[int, list[ScriptSite]] = {}
        for frame, place in zip(frames, places, strict=True):
            name, file = content(frame.name).text(), content(frame.file).text()
            table, _, whole = content(frame.lines, text=False)
            line = _line_at(python.layout.minor, table, whole, frame.first_line, frame.instruction)
            if not name == file == _CLEANUP:
                before.setdefault(place, []).append(
                    ScriptSite(module, PYTHON, name, file, line, pid)
                )
        woven = Backtrace(list(_joined(native.sites, before)), native.complete and python.complete)
        woven.run, woven.moment = native.run, native.moment
        return woven


def _joined(
    native: Sequence[CodeSite | ScriptSite], before: dict[int, list[ScriptSite]]
) -> Iterator[CodeSite | ScriptSite]:
    for index, site in enumerate(native):
        yield from before.get(index, ())
        yield site
    yield from before.get(len(native), ())
