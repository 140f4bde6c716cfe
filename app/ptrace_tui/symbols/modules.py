"""The files behind executable mappings, opened early and kept, so that deleting one is harmless."""

import contextlib
import ctypes
import fcntl
import io
import itertools
import os
import threading
from collections import OrderedDict
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial
from typing import BinaryIO, NamedTuple
from weakref import WeakValueDictionary

from ptrace_tui.symbols.cfi import FrameTable, How, UnwindRule
from ptrace_tui.symbols.dwarf import SourceLine, SourceMap
from ptrace_tui.symbols.elf import Elf, ElfError, open_regular
from ptrace_tui.symbols.go.locating import UnknownGoError, is_written_in_go
from ptrace_tui.symbols.go.table import GoCall, GoTable
from ptrace_tui.symbols.symtab import demangle
from ptrace_tui.system import procfs
from ptrace_tui.system.maps import mapped_file, maps_of
from ptrace_tui.system.memory import read_memory

VDSO = b"[vdso]"

_KEPT = 256  # files that no process maps any more
_PARENTS_KEPT = 1 << 16
_ANCESTORS_ASKED = 3
_GET_GENERATION = 0x80087601
_DELETED = b" (deleted)"
_GO_DAMAGED = "its table of Go functions is damaged"
# The kernel's return from a signal handler on aarch64 (`mov x8, #139; svc #0`) has no call frame
# information. The interrupted registers lie in its struct rt_sigframe.
_ARM_SIGRETURN = bytes.fromhex("681180d2 010000d4")
_ARM_SIGNAL_FRAME = UnwindRule(
    (31, 0), {n: (How.AT_OFFSET, 312 + 8 * n) for n in range(33)}, 32, True
)


class Region(NamedTuple):
    """An executable mapping, as the kernel describes it."""

    start: int
    stop: int
    offset: int
    device: int
    inode: int  # 0 if no file is behind it
    generation: int  # 0 if unknown
    path: bytes


def _version(stream: BinaryIO) -> tuple[int, int]:
    facts = os.fstat(stream.fileno())
    return facts.st_mtime_ns, facts.st_size


class Module:
    """Offsets are in the file. Without a readable file, nothing is known of any offset."""

    _serials = itertools.count()

    def __init__(
        self,
        path: bytes,
        stream: BinaryIO | None = None,
        roots: Callable[[], Sequence[str]] = lambda: [""],
    ) -> None:
        """`roots` is asked when the file is first read: a root is reached through a thread."""
        self.serial = next(self._serials)
        self.path = path
        self.stream = stream
        self.anonymous = path.startswith(b"[anon")  # no file is behind it, so it was generated
        self.problem = ""  # why its frames lack names or lines, if that is not plain
        self._roots = roots
        self._version = _version(stream) if stream and path != VDSO else None
        self._symbols: dict[int, bytes] = {}
        self._rules: dict[tuple[int, int], UnwindRule | None] = {}

    @property
    def modified_ns(self) -> int:
        """Of its file, when that was opened; 0 if it has none."""
        return self._version[0] if self._version else 0

    def overwritten(self) -> bool:
        return bool(self.stream and self._version and self._version != _version(self.stream))

    @cached_property
    def _elf(self) -> Elf | None:
        if not self.stream:
            return None
        try:
            elf = Elf(self.stream, os.fsdecode(self.path), self._roots())
        except ElfError:  # a compiler's code, in a file of its own
            return None
        with contextlib.suppress(ElfError):  # `places` tells of damage
            elf.open_debug_files()
        return elf

    def _address(self, offset: int) -> int | None:
        if self.overwritten():
            self.problem = "it was overwritten before it could be read"
            return None
        return self._elf.address_of(offset) if self._elf else None

    @cached_property
    def _go(self) -> GoTable | None:
        try:
            is_go = self._elf and is_written_in_go(self._elf)
        except ElfError:  # `places` tells of that
            return None
        try:
            return GoTable(self._elf) if self._elf and is_go else None
        except UnknownGoError as error:
            self.problem = str(error)
        except ElfError:
            self.problem = _GO_DAMAGED
        return None

    def _go_rule(self, address: int) -> UnwindRule | None:
        try:
            return self._go.rule_at(address) if self._go else None
        except ElfError:
            self.problem = _GO_DAMAGED
            return None

    def go_calls(self, offset: int) -> list[GoCall]:
        """As `places`, but none unless the code is Go's."""
        address = self._address(offset)
        try:
            return self._go.calls_at(address) if address is not None and self._go else []
        except ElfError:
            self.problem = _GO_DAMAGED
            return []

    @cached_property
    def _frames(self) -> FrameTable | None:
        try:
            return FrameTable(self._elf, debug_frame=not self._go) if self._elf else None
        except ElfError:
            self.problem = "its call frame information is damaged"
            return None

    def rule_at(self, offset: int, slack: int = 0) -> UnwindRule | None:
        """The first call reads the file; `places` may then run in another thread."""
        if (offset, slack) not in self._rules:
            address, rule = self._address(offset), None
            if address is not None:
                frames, rule = self._frames, self._go_rule(address)
                with contextlib.suppress(ElfError):
                    rule = rule or (frames.rule_at(address, slack) if frames else None)
            if self.path == VDSO and self._returns_from_signal(offset):
                rule = _ARM_SIGNAL_FRAME
            self._rules[offset, slack] = rule
        return self._rules[offset, slack]

    def _returns_from_signal(self, offset: int) -> bool:
        image = self.stream.getvalue() if isinstance(self.stream, io.BytesIO) else b""
        return _ARM_SIGRETURN in image[max(offset - 7, 0) : offset + 9]

    @cached_property
    def _sources(self) -> SourceMap | None:
        return SourceMap(self._elf) if self._elf else None

    @property
    def has_lines(self) -> bool:
        with contextlib.suppress(ElfError):
            return bool(
                self._elf and (self._elf.debug_file or self._elf).has_section(".debug_info")
            )
        return False

    def symbol_at(self, offset: int) -> bytes:
        """Empty if there is none."""
        if self.stream and offset not in self._symbols:
            self._symbols[offset] = os.fsencode(self.places(offset, quickly=True)[-1].function)
        return self._symbols.get(offset, b"")

    def places(self, offset: int, *, quickly: bool = False) -> list[SourceLine]:
        """The functions at an offset, innermost first. `quickly` leaves the DWARF unread."""
        address, places, symbol = self._address(offset), [], None
        if address is not None and self._elf:
            try:
                symbol = self._elf.symbols.at(address)
                with self._elf.parsing():
                    places = self._sources.places(address) if not quickly and self._sources else []
                self.problem = self.problem or self._elf.dwarf_problem
            except ElfError:
                self.problem = "its symbols or debug information are damaged"
        *inlined, outer = places or [SourceLine("", b"", 0)]
        return [*inlined, outer._replace(function=demangle(symbol.name)) if symbol else outer]


class Modules:
    def __init__(self) -> None:
        self._mapped: WeakValueDictionary[tuple[object, ...], Module] = WeakValueDictionary()
        self._recent: OrderedDict[tuple[object, ...], Module] = OrderedDict()
        self._lock = threading.Lock()
        self._expected: list[BinaryIO] = []
        self._parents: OrderedDict[int, int] = OrderedDict()

    def forked(self, parent: int, child: int) -> None:
        self._parents[child] = parent
        self._parents.move_to_end(child)
        if len(self._parents) > _PARENTS_KEPT:
            self._parents.popitem(last=False)

    def _roots(self, pid: int) -> list[str]:
        """Where a process's paths may lead. Once it has gone, its container is its parent's."""
        family = [pid]
        while len(family) <= _ANCESTORS_ASKED and family[-1] in self._parents:
            family.append(self._parents[family[-1]])
        return [*(procfs.path_of(member, "root") for member in family), ""]

    def expect(self, path: str) -> None:
        """Holds on to a program that is about to run, in case it is gone at once."""
        with contextlib.suppress(OSError):
            self._expected.append(open_regular(path))

    def find(self, pid: int, region: Region, mapped_at_ns: int) -> Module:
        """`mapped_at_ns` is Unix time. Any thread may ask."""
        with self._lock:
            return self._find(pid, region, mapped_at_ns)

    def _find(self, pid: int, region: Region, mapped_at_ns: int) -> Module:
        path = region.path.removesuffix(_DELETED)
        if not region.inode and path != VDSO:
            path = path if path.startswith(b"[") else b"[anonymous]"
        narrow_vdso = path == VDSO and region.start < 2**32
        key = path, region.device, region.inode, region.generation, narrow_vdso
        module = self._mapped.get(key)
        if not module or module.overwritten() or (module.problem and not module.stream):
            stream: BinaryIO | None = None
            if path == VDSO:
                stream = _vdso_of(pid) if narrow_vdso else _own_vdso()
            elif region.inode:
                stream = self._open(pid, region, mapped_at_ns)
            module = self._mapped[key] = Module(path, stream, partial(self._roots, pid))
            if not stream and (region.inode or path == VDSO):
                module.problem = "it was gone or out of reach before it could be read"
        self._recent[key] = module
        self._recent.move_to_end(key)
        if len(self._recent) > _KEPT:
            self._recent.popitem(last=False)
        return module

    def _ways_to(self, pid: int, region: Region) -> Iterator[str]:
        yield mapped_file(pid, region.start, region.stop)
        yield from (root + os.fsdecode(region.path) for root in self._roots(pid))
        yield procfs.path_of(pid, "exe")
        yield from (f"/proc/self/fd/{stream.fileno()}" for stream in self._expected)

    def _open(self, pid: int, region: Region, mapped_at_ns: int) -> BinaryIO | None:
        for candidate in self._ways_to(pid, region):
            with contextlib.suppress(OSError):
                stream = open_regular(candidate)
                if _is_mapped_file(stream, region, mapped_at_ns):
                    return stream
                stream.close()
        return None


def _is_mapped_file(stream: BinaryIO, region: Region, mapped_at_ns: int) -> bool:
    """Devices are not compared: on overlayfs and btrfs, stat gives another than the mapping's."""
    facts = os.fstat(stream.fileno())
    if facts.st_ino != region.inode or min(facts.st_mtime_ns, facts.st_ctime_ns) > mapped_at_ns:
        return False
    try:
        generation = int.from_bytes(fcntl.ioctl(stream, _GET_GENERATION, bytes(8))[:4], "little")
    except OSError:
        return True
    return region.generation in (0, generation)


def read_regions(pid: int) -> list[Region]:
    """A process's executable mappings now; none if it has gone."""
    return [
        Region(found.start, found.stop, found.offset, found.device, found.inode, 0, found.path)
        for found in maps_of(pid)
        if found.executable
    ]


def _vdso_of(pid: int) -> BinaryIO | None:
    for found in maps_of(pid):
        if found.path == VDSO and (data := read_memory(pid, found.start, found.stop - found.start)):
            return io.BytesIO(data)
    return None


def _own_vdso() -> BinaryIO | None:
    """Every 64-bit process has the same."""
    for found in maps_of(procfs.own_pid()):
        if found.path == VDSO:
            return io.BytesIO(ctypes.string_at(found.start, found.stop - found.start))
    return None
