"""Giving each target the probes of the TLS libraries that it has mapped, as soon as it has.

A program needs a few milliseconds from there to its first plain text. So the files that are likely
are read ahead, and any other between two looks at what has changed.
"""

import errno
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import BinaryIO

from ptrace_tui.collector.bpf.probes.breakpoints import Breakpoints
from ptrace_tui.collector.bpf.probes.events import SiteBatch
from ptrace_tui.collector.bpf.tls.files import CodeFile, FileKey, likely_files, mapped_files
from ptrace_tui.collector.bpf.tls.programs import TlsPrograms
from ptrace_tui.errors import TracingError
from ptrace_tui.probes.binaries import Owners
from ptrace_tui.probes.spec import ProbeError
from ptrace_tui.probes.tls_sites import TlsSites
from ptrace_tui.symbols.elf import Elf, ElfError
from ptrace_tui.system.procfs import is_alive, living_thread, proc_is_ours
from ptrace_tui.system.streams import readable
from ptrace_tui.units import counted

_FORBIDDEN = errno.EACCES, errno.EPERM
_REMEDY = "; --probe-everywhere sets them ahead"  # but not on a file that is yet to be read
_OTHER_LIBRARY = "a TLS library that --tls cannot read, as it reads only OpenSSL and GnuTLS"


@dataclass
class _Unread:
    file: CodeFile
    stream: BinaryIO
    waiting: dict[int, int | None] = field(default_factory=dict)  # pids, with `since_ns`


class Follower:
    """`since_ns` is the time from which a process may have lacked probes; None before tracing."""

    def __init__(self, programs: TlsPrograms, everywhere: bool) -> None:
        self._programs = programs
        self._everywhere = everywhere
        self._libraries: dict[FileKey, Breakpoints] = {}
        self._others: set[FileKey] = set()
        self._unread: dict[FileKey, _Unread] = {}
        self._late: set[int] = set()
        self._using: dict[int, set[FileKey]] = {}  # the files of processes that have moved records
        self._told_of_others = False
        self._refusals: set[str] = set()
        self.notes: list[str] = []

    def foresee(self, owners: Owners) -> None:
        for file in likely_files(owners):
            self._meet(file)
        self._read_all()

    def begin(self, pids: Iterable[int], workload: int | None) -> None:
        """A workload is yet to run its command, and gets the probes that were foreseen."""
        if workload:
            self._enter_all(workload, None)
        for pid in pids:
            if pid != workload:
                self.look_at(pid, None)
        self._read_all()

    def _meet(self, file: CodeFile) -> None:
        known = file.key in self._others or file.key in self._libraries or file.key in self._unread
        if not known and (stream := file.open()):
            self._unread[file.key] = _Unread(file, stream)

    def look_at(self, pid: int, since_ns: int | None) -> None:
        if not proc_is_ours():
            self._enter_all(pid, since_ns)
            return
        uses_tls = not self._told_of_others and self._programs.moved_records_since(pid, 0)
        files = list(mapped_files(pid))  # some or none, if it is exiting
        is_read = self._programs.came_to_a_probe(pid)
        if uses_tls and files and not is_read:
            self._using[pid] = {file.key for file in files}
        for file in files:
            self._meet(file)
            if file.key in self._unread:
                self._unread[file.key].waiting.setdefault(pid, since_ns)
            elif file.key in self._libraries:
                self._enter(self._libraries[file.key], pid, since_ns)
        if not files and not is_read:
            self._check_gap(pid, since_ns, f"; or else it has {_OTHER_LIBRARY}")

    def _check_libraries(self) -> None:
        """Once every file has been read."""
        unreadable = [
            pid for pid, files in self._using.items() if files.isdisjoint(self._libraries)
        ]
        self._using.clear()
        if unreadable:
            self._told_of_others = True
            self.notes.append(f"process {unreadable[0]} uses {_OTHER_LIBRARY}")

    def _enter_all(self, pid: int, since_ns: int | None) -> None:
        for library in self._libraries.values():
            self._enter(library, pid, since_ns)

    def _enter(
        self, library: Breakpoints, pid: int, since_ns: int | None, remedy: str = _REMEDY
    ) -> None:
        if self._everywhere or library.has(pid):
            return
        try:
            library.enter(pid)
        except OSError as error:
            self._refused(f"process {pid}", error, at_start=since_ns is None)
        else:
            self._check_gap(pid, since_ns, remedy)

    def _refused(self, what: str, error: OSError, *, at_start: bool) -> None:
        if at_start and error.errno in _FORBIDDEN:
            raise TracingError("--tls sets probes, which needs root or CAP_SYS_ADMIN")
        if (reason := error.strerror or "") not in self._refusals:
            self._refusals.add(reason)
            self.notes.append(f"--tls could not probe {what} ({reason})")

    def _check_gap(self, pid: int, since_ns: int | None, remedy: str = _REMEDY) -> None:
        if since_ns is None or not self._programs.moved_records_since(pid, since_ns):
            return
        if not self._late:
            self.notes.append(
                f"process {pid} used TLS before its probes were set, so plain text may be missing"
                + remedy
            )
        self._late.add(pid)

    def _read_all(self) -> None:
        while self._unread:
            self._read_next()

    def _read_next(self) -> None:
        unread = max(self._unread.values(), key=lambda one: one.file.is_named_for_tls)
        file = self._unread.pop(unread.file.key).file
        if not (library := self._library_in(unread)):
            self._others.add(file.key)
            unread.stream.close()
            return
        self._libraries[file.key] = library
        for pid, since_ns in unread.waiting.items():
            self._enter(library, pid, since_ns, remedy="")
            if self._everywhere:
                self._check_gap(pid, since_ns, remedy="")

    def _library_in(self, unread: _Unread) -> Breakpoints | None:
        name = unread.file.name
        try:
            file = Elf(unread.stream, name)
            found = list(TlsSites(file).find())
            sites = {self._programs.plan(hooked, site): site for hooked, site in found}
            if sites:
                library = Breakpoints(self._programs.attacher, self._everywhere)
                library.add_batch(min(sites), SiteBatch(file, sites), pids=())
                return library
        except ElfError:
            pass  # generated code may lie in any file
        except ProbeError as error:
            self.notes.append(f"--tls cannot read plain text from {name}: {error}")
        except OSError as error:
            self._refused(name, error, at_start=not any(unread.waiting.values()))
        return None

    def _hung_up(self, library: Breakpoints, pid: int) -> None:
        """The thread that held the probes has gone, though its process may not have."""
        if library.hand_over(pid):
            try:
                library.enter(pid)
            except OSError as error:
                self._refused(f"process {pid}", error, at_start=False)
            library.drop_spent(pid)
            return
        since_ns = self._programs.now()
        lives = proc_is_ours() and is_alive(living_thread(pid))
        library.leave(pid, wait=lives)
        if lives:
            self.look_at(pid, since_ns)

    def step(self, orders: int) -> bool:
        """Waits for something to do, and does it. True if that descriptor is readable."""
        sentinels = {
            descriptor: (library, pid)
            for library in self._libraries.values()
            for descriptor, pid in library.sentinels().items()
        }
        watched = orders, self._programs.descriptor, *sentinels
        ready = readable(watched, 0 if self._unread else None)
        for descriptor in sentinels.keys() & ready:
            self._hung_up(*sentinels[descriptor])
        for pid, since_ns in self._programs.changes().items():
            self.look_at(pid, since_ns)
        if self._unread:
            self._read_next()
        if not self._unread:
            self._check_libraries()
        return orders in ready

    def finish(self) -> None:
        """Looks at the last changes, since a gap may be among them."""
        for pid, since_ns in self._programs.changes().items():
            self.look_at(pid, since_ns)
        self._read_all()
        self._check_libraries()
        if early := self._programs.early_calls():
            calls = counted(early, "call")
            self.notes.append(f"--tls lacks the text of {calls} that began before the probes")
        if len(self._late) > 1:
            self.notes.append(f"{len(self._late):,} processes in all used TLS before their probes")

    def close(self) -> None:
        for library in self._libraries.values():
            library.close()
