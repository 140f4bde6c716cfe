"""Probes as perf events and BPF links. Unlike tracefs events, they end with their descriptors."""

import ctypes
import errno
import mmap
import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from ptrace_tui.collector.bpf.loader.compiler import Programs
from ptrace_tui.collector.bpf.probes.plans import cookie
from ptrace_tui.collector.perf_events import PerfEvent
from ptrace_tui.errors import TracingError
from ptrace_tui.probes.site import Site
from ptrace_tui.probes.spec import ProbeError
from ptrace_tui.symbols.elf import Elf
from ptrace_tui.system.bpf import (
    ATTACH_UPROBES,
    KPROBE_PROGRAM,
    attach_perf_event,
    attach_uprobes,
    recursion_misses,
)
from ptrace_tui.system.linux import kernel_version

_SOURCES = Path("/sys/bus/event_source/devices")
_SLEEPABLE = 1 << 4
_OPTIONAL = "touch_strings"  # it sleeps, which a uprobe's program may from Linux 6.0 on
_LINKS_SINCE = 6, 10  # before, a uprobe link for a pid missed the process's other threads
_LINKS_OUTLIVE_SINCE = 6, 12  # before, it fell silent when the process's first thread exited
_SEMAPHORE_SHIFT = 32  # in a uprobe event's config
_ENOTSUPP = 524
_UNFIT = (errno.EINVAL, errno.EILSEQ, errno.ENOENT, errno.EOPNOTSUPP, errno.EBUSY, _ENOTSUPP)


def supported(kind: str) -> bool:
    """`kind` is kprobe or uprobe."""
    return (_SOURCES / kind).exists()


def require(kind: str) -> None:
    if not supported(kind):
        remedy = "; probe a program or library with BINARY:FUNC" if kind == "kprobe" else ""
        raise ProbeError(
            f"this kernel has no {kind}s (it needs CONFIG_{kind.upper()}_EVENTS, and /sys mounted)"
            + remedy
        )


def _path(file: Elf) -> bytes:
    """Of the very file that was resolved."""
    return b"/proc/self/fd/%d" % file.stream.fileno()


class SiteBatch(NamedTuple):
    """Sites that are set and removed together, by one link where the kernel allows that."""

    file: Elf | None
    sites: dict[int, Site]  # by their ids


def batches_of(sites: dict[int, Site]) -> dict[int, SiteBatch]:
    """By the first id in each. A function's site stays alone, so that a refusal can name it."""
    batches: dict[int, SiteBatch] = {}
    last = None
    for probe, site in sites.items():
        if not (site.static and last and last.file is site.file):
            last = batches[probe] = SiteBatch(site.file, {})
        last.sites[probe] = site
    return batches


class _Point(NamedTuple):
    position: int
    semaphore: int  # the kernel raises it in a process for as long as the breakpoint is there
    cookie: int


class _Hook(NamedTuple):
    program: str
    points: list[_Point]
    trampoline: bool = False


def _hooks(batch: SiteBatch, pid: int) -> list[_Hook]:
    """Of those at one place, the kernel runs the latest first."""
    returns = _Hook("on_probe", [], trampoline=True)
    hits, strings = _Hook("on_probe", []), _Hook(_OPTIONAL, [])
    for probe, site in batch.sites.items():
        entry = _Point(site.position, site.semaphore, cookie(probe, pid, False))
        returning = cookie(probe, pid, True)
        hits.points.extend([*(_Point(position, 0, returning) for position in site.exits), entry])
        if site.returns and not site.exits:
            returns.points.append(entry._replace(cookie=returning))
        if site.file and any(fetch.shape.style == "string" for fetch in site.values.fetches):
            strings.points.append(entry)
    return [hook for hook in (returns, hits, strings) if hook.points]


def _event(file: Elf | None, point: _Point, trampoline: bool, tid: int) -> int:
    kind = int((_SOURCES / ("uprobe" if file else "kprobe") / "type").read_text())
    path = ctypes.create_string_buffer(_path(file) if file else b"")
    address = ctypes.addressof(path) if file else 0
    config = point.semaphore << _SEMAPHORE_SHIFT | trampoline
    # `inherit` stays clear: on a uprobe it makes the target's fork and pthread_create fail.
    probe = PerfEvent(kind, config, config1=address, config2=point.position)
    # Its program runs on every CPU, whichever the event is on.
    return probe.open(tid=tid) if tid else probe.open(cpu=0)


def _all_or_none(descriptors: Iterator[int]) -> list[int]:
    opened: list[int] = []
    try:
        opened.extend(descriptors)
    except OSError:
        for descriptor in opened:
            os.close(descriptor)
        raise
    return opened


def hold_breakpoints(batch: SiteBatch, tid: int) -> list[int]:
    """Events with no program, for a process whose first thread has exited.

    Its links still run at a breakpoint, but the kernel neither sets nor keeps one for their sake.
    """
    points = {point._replace(cookie=0) for hook in _hooks(batch, 0) for point in hook.points}
    return _all_or_none(_event(batch.file, point, False, tid) for point in points)


class Attacher:
    def __init__(self, module: Programs) -> None:
        self._module = module
        self._programs: dict[tuple[str, int], int | None] = {
            ("on_probe", 0): module.program("on_probe", KPROBE_PROGRAM)
        }
        self._version = kernel_version(os.uname().release)

    @property
    def links_outlive_threads(self) -> bool:
        """Whether a process's probes go on working, given `hold_breakpoints`, as its threads go."""
        recent = self._version >= _LINKS_OUTLIVE_SINCE
        return recent and self._program("on_probe", ATTACH_UPROBES) is not None

    def _program(self, name: str, attach_type: int) -> int | None:
        if (name, attach_type) not in self._programs:
            flags = _SLEEPABLE if name == _OPTIONAL else 0
            loaded = self._module.special_program(name, KPROBE_PROGRAM, flags, attach_type)
            self._programs[name, attach_type] = loaded
        return self._programs[name, attach_type]

    def _links(self, hook: _Hook, file: Elf | None, pid: int, tid: int) -> Iterator[int]:
        """A uprobe link is much quicker to remove than perf events, but follows a first thread."""
        by_link = self._version >= (_LINKS_SINCE if tid == pid else _LINKS_OUTLIVE_SINCE)
        if file and by_link and (program := self._program(hook.program, ATTACH_UPROBES)):
            yield attach_uprobes(program, _path(file), hook.points, hook.trampoline, pid)
            return
        if not (program := self._program(hook.program, 0)):
            return
        for point in hook.points:
            event = _event(file, point, hook.trampoline, tid)
            try:
                yield attach_perf_event(program, event, point.cookie)
            finally:
                os.close(event)

    def skipped(self) -> int:
        """Hits, by any process, for which the kernel did not run the program."""
        loaded = (program for (name, _), program in self._programs.items() if name != _OPTIONAL)
        return sum(map(recursion_misses, filter(None, loaded)))

    def attach(self, batch: SiteBatch, pid: int = 0, tid: int = 0) -> list[int]:
        """Links that keep it in place: in the process that has the thread, or everywhere."""
        file, hooks = batch.file, _hooks(batch, pid)
        return _all_or_none(link for hook in hooks for link in self._links(hook, file, pid, tid))


def refusal(site: Site, error: OSError) -> Exception:
    if error.errno in (errno.EACCES, errno.EPERM):
        return TracingError(
            f"may not probe {site.name}: that needs root or CAP_SYS_ADMIN, and for the kernel's "
            "functions, no lockdown"
        )
    if error.errno not in _UNFIT:
        return TracingError(f"cannot probe {site.name}: {error.strerror}")
    if site.static:
        return ProbeError(
            f"the kernel refuses to probe {site.name}: all who probe a site must agree on its "
            "semaphore, so end any other tracer or debugger that is there"
        )
    reason = "it cannot step over the instruction there; try another +OFFSET or :LINE"
    if not site.file:
        reason = "the function is barred from tracing or was freed, or no instruction starts there"
    return ProbeError(f"the kernel refuses to probe {site.place}: {reason}")


class Sentinel:
    """Hangs up when a thread's events stop working: at its exit, and at a setuid execve."""

    def __init__(self, tid: int) -> None:
        self.tid = tid
        self.descriptor = PerfEvent().open(tid=tid)
        try:  # an event with no buffer always polls as hung up
            self._buffer = mmap.mmap(self.descriptor, mmap.PAGESIZE)
        except OSError:
            os.close(self.descriptor)
            raise

    def close(self) -> None:
        self._buffer.close()
        os.close(self.descriptor)
