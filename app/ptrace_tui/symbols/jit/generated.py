"""The code that one run of a program generates: who made it, and where its names are."""

import contextlib
import os
import re
import threading
import time
from collections.abc import Callable
from enum import Enum, auto
from functools import lru_cache
from typing import NamedTuple

from ptrace_tui.format.stacks import JAVA
from ptrace_tui.symbols.elf import ElfError, open_elf
from ptrace_tui.symbols.jit.hotspot import INTERPRETER, Hotspot
from ptrace_tui.symbols.jit.moment import Moment
from ptrace_tui.symbols.jit.names import JitName, is_interpreted, parse_name
from ptrace_tui.symbols.jit.perf_map import MapRefusedError, PerfMap, open_map, path_of_map
from ptrace_tui.symbols.jit.vm_structs import VmStructs
from ptrace_tui.symbols.modules import Module
from ptrace_tui.symbols.runs import ProgramRun
from ptrace_tui.system import procfs

FRAME_POINTERS, MAP_AT_EXIT = "-XX:+PreserveFramePointer", "-XX:+DumpPerfMapAtExit"

_JVM_SWITCH = "-XX:+"
_OPTIONS_VARIABLE = re.compile(rb"(?:^|\0)(?:NODE|JAVA_TOOL|JDK_JAVA|_JAVA)_OPTIONS=([^\0]*)")
_WORDS_MAX = 1 << 18
_SEEKING_S = 0.1  # between looks for a map
_ENTERING_S = 0.005  # before the second try at a JVM's memory; it then doubles
_MOMENT_NS = 500_000_000  # the longest, in a JVM
_DUMP_NS = 5 * 10**9  # a JVM's map is believed for so long before and after it was written
_FILE_CLOCK_NS = 10**7
_NODE = re.compile(rb"node(js)?[-\d.]*|libnode\.so[\d.]*")


class Runtime(Enum):
    NODE = auto()
    JVM = auto()


@lru_cache(1024)
def runtime_in(path: bytes) -> Runtime | None:
    name = os.path.basename(path)
    return Runtime.JVM if name == b"libjvm.so" else Runtime.NODE if _NODE.fullmatch(name) else None


def _options_of(pid: int) -> set[bytes]:
    if not (command := procfs.read(pid, "cmdline", _WORDS_MAX)):
        return set()
    variables = _OPTIONS_VARIABLE.findall(procfs.read(pid, "environ", _WORDS_MAX))
    return set(b" ".join([command, *variables]).replace(b"\0", b" ").replace(b"_", b"-").split())


class GeneratedCode:
    """Any thread may `poll`. `refresh` and `name_of` are for the one that names stacks."""

    def __init__(self, run: ProgramRun, program: Module | None) -> None:
        self.run = run
        self.runtime: Runtime | None = None
        self.host = program  # the runtime's file, or else the program's
        self.refusal = ""  # why its map is not used, if it has one
        self.names_interpreted = False  # its map has named a function that V8 interprets
        self.jvm: Hotspot | None = None  # if it is one, and its memory can be read
        self._bias = 0
        self._options: set[bytes] = set()
        self._map: PerfMap | None = None
        self._refreshed: PerfMap | None = None
        self._lock = threading.Lock()
        self._moment = Moment(run.began_ns)
        self._sought_at = self._next_try = 0.0
        self._pause = _ENTERING_S
        self._dump_ns = self._size = 0  # of the map, at the last refresh

    def mapped(self, module: Module, bias: int) -> None:
        """`bias` is an address of its code less its offset in the file."""
        if runtime := runtime_in(module.path):
            self.runtime, self.host, self._bias = runtime, module, bias
        if self.runtime and not self._options:  # they are not there until the exec is over
            self._options = _options_of(self.run.pid)

    def has_option(self, option: str) -> bool:
        """A JVM knows. Otherwise it is sought on the command line, and in the environment."""
        if option.startswith(_JVM_SWITCH) and self.jvm:
            return option.removeprefix(_JVM_SWITCH).encode() in self.jvm.switched_on
        return option.encode() in self._options

    def owns(self, module: Module) -> bool:
        """Whether code there that has no call frame information is generated. V8's builtins are."""
        return module.anonymous or (module is self.host and self.runtime is Runtime.NODE)

    def enter_jvm(self) -> None:
        """It fails in one that is only just starting."""
        stream = self.host.stream if self.host and self.runtime is Runtime.JVM else None
        if self.jvm or not stream or time.monotonic() < self._next_try:
            return
        path = f"/proc/self/fd/{stream.fileno()}"
        with contextlib.suppress(ElfError, LookupError), open_elf(path) as elf:
            code = [segment for segment in elf.segments if segment.executable]
            base = self._bias + code[0].offset - code[0].address
            if elf.word_size == 8:
                thread = procfs.living_thread(self.run.pid)
                self.jvm = Hotspot(VmStructs(thread, lambda name: base + elf.exported(name)[0]))
        self._next_try, self._pause = time.monotonic() + self._pause, 2 * self._pause

    def site(self, address: int, moment: Moment, method: Callable[[], int]) -> "GeneratedSite":
        """`method` gives what the frame holds if a JVM interprets it, or 0."""
        self.enter_jvm()
        if not self.jvm:
            return GeneratedSite(self, address, None, self._keeps_frame_pointers)
        seen = self.jvm.code_at(address, moment)
        has_frame = bool(seen and seen.language != JAVA) or self._keeps_frame_pointers
        if seen == INTERPRETER and (pointer := method()):
            seen = self.jvm.method_at(pointer, moment) or seen
        return GeneratedSite(self, address, seen, has_frame)

    @property
    def _keeps_frame_pointers(self) -> bool:
        return self.runtime is Runtime.NODE or self.has_option(FRAME_POINTERS)

    def _find_map(self) -> PerfMap | None:
        """It is kept open, in case it is deleted."""
        if not self._map or self._map.rewritten:
            try:  # Node and the JVM take long to start
                self._map = open_map(self.run, 0 if self.runtime else _FILE_CLOCK_NS)
                is_closed = self.runtime and not self.run.root
                self.refusal = "the process's files are out of our reach" if is_closed else ""
            except MapRefusedError as error:
                self._map, self.refusal = None, f"{path_of_map(self.run)} is not used: {error}"
        return self._map

    @property
    def is_measured(self) -> bool:
        return bool(self.jvm or self._map)

    def poll(self) -> tuple[Moment, Moment] | None:
        """If there is news: what held since the last poll, and what holds from now on."""
        with self._lock:
            earlier = self._moment
            now = self._jvm_moment() if self.runtime is Runtime.JVM else self._map_moment()
            if not now:
                return None
            self._moment = now
        return now._replace(before=earlier.before if earlier.map is now.map else 0), now

    def _jvm_moment(self) -> Moment | None:
        earlier, now_ns = self._moment, time.time_ns()
        purges = self.jvm.purges() if self.jvm else None
        if purges in (None, earlier.after) and now_ns < earlier.began_ns + _MOMENT_NS:
            return None
        if purges is None:
            return earlier._replace(began_ns=now_ns)
        return Moment(now_ns, purges, purges)

    def _map_moment(self) -> Moment | None:
        if not self._map or self._map.rewritten:
            if time.monotonic() < self._sought_at + _SEEKING_S:
                return None
            self._sought_at = time.monotonic()
        found = self._find_map()
        size = found.measure() if found else 0
        now = Moment(0, size, size, found) if found and not found.rewritten else Moment()
        return now if now[1:] != self._moment[1:] else None

    def refresh(self) -> None:
        """Before naming stacks, and after they were taken. A JVM writes its map anew each time."""
        if self.runtime is Runtime.JVM and self._map and self._map.modified_ns != self._dump_ns:
            self._map = None
        self._refreshed = found = self._find_map()
        if found:
            self._dump_ns, self._size = found.modified_ns, found.measure()

    @property
    def has_map(self) -> bool:
        return self._refreshed is not None

    def _dump_holds(self, moment: Moment) -> bool:
        """Not if the JVM is known to have freed anything since."""
        near = abs(self._dump_ns - moment.began_ns) < _DUMP_NS
        if not self.jvm:
            return near
        is_later = self._dump_ns > moment.began_ns - _MOMENT_NS
        return near and is_later and self.jvm.last_purges == moment.before

    def name_of(self, site: "GeneratedSite", moment: Moment) -> JitName | None:
        """None if there is any doubt."""
        found, java = moment.map or self._refreshed, self.runtime is Runtime.JVM
        if site.seen or not found or (java and not self._dump_holds(moment)):
            return site.seen
        after = self._size if java or moment.after is None else moment.after
        texts = found.names_at(site.address, 0 if java else moment.before, after)
        names = {parse_name(text, java=java) for text in texts}
        self.names_interpreted |= any(map(is_interpreted, texts))
        return names.pop() if len(names) == 1 and all(texts) else None


class GeneratedSite(NamedTuple):
    code: GeneratedCode
    address: int  # within the instruction
    seen: JitName | None  # in a JVM's memory
    has_frame: bool  # it is sure to keep a frame pointer while it calls
