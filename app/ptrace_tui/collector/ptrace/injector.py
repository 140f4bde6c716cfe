"""Tampering with the calls that `-e inject` names.

No seccomp filter is used, and on x86 a call's result is in place before the call is called off. So
however and whenever the tracer ends, the target is left with nothing that needs it.
"""

import contextlib
import os
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache

from ptrace_tui.collector.capture.payload import signed_int
from ptrace_tui.collector.ptrace import requests
from ptrace_tui.format.columns import EventFlag
from ptrace_tui.format.paths import absolute
from ptrace_tui.protocol import Recording
from ptrace_tui.syscalls.abi import Abi, numbers
from ptrace_tui.syscalls.injection import Injection, parse_injection
from ptrace_tui.syscalls.plan import AT_FDCWD, CWD_ARG, PATH_MAX
from ptrace_tui.syscalls.roles import roles
from ptrace_tui.syscalls.table import lookup
from ptrace_tui.syscalls.types import Descriptor, Switch
from ptrace_tui.system.memory import read_string
from ptrace_tui.system.procfs import status_of

_NO_CALL = -1


def flags_of(injection: Injection) -> int:
    forged, delayed = (
        injection.result is not None,
        injection.delay_enter_ns or injection.delay_exit_ns,
    )
    return EventFlag.INJECTED | EventFlag.FORGED * forged | EventFlag.DELAYED * bool(delayed)


def _link(tid: int, fd: int) -> bytes:
    with contextlib.suppress(OSError):
        return os.readlink(b"/proc/%d/" % tid + (b"cwd" if fd == AT_FDCWD else b"fd/%d" % fd))
    return b""


def _files_named(tid: int, abi: Abi, number: int, args: list[int]) -> Iterator[bytes]:
    """Each path as it is written and whole, and what each descriptor refers to."""
    syscall = lookup(abi, number)
    paths = roles(syscall, abi, args).paths
    for directory, arg in paths:
        start = _link(tid, AT_FDCWD if directory == CWD_ARG else signed_int(args[directory]))
        path = read_string(tid, args[arg], PATH_MAX) if args[arg] else b""
        if path is not None:
            yield from (path, absolute(start, path))
    for arg, kind in enumerate(syscall.args.values()):
        usual = kind.default if isinstance(kind, Switch) else kind
        if isinstance(usual, Descriptor) and not (usual.directory and paths):
            yield _link(tid, signed_int(args[arg]))


class Injector:
    def __init__(self, recording: Recording) -> None:
        self._injections = [parse_injection(text) for text in reversed(recording.inject)]
        paths = list(map(os.fsencode, recording.inject_paths))
        self._paths = {*paths, *(os.path.realpath(p) for p in paths if p.startswith(b"/"))}
        self._find = lru_cache(4096)(self._last_for)

    def _last_for(self, name: str) -> Injection | None:
        return next((each for each in self._injections if name in each.calls), None)

    def due(
        self, tid: int, abi: Abi, number: int, args: list[int], turns: Counter[str]
    ) -> Injection | None:
        """At a call's entry. `turns` counts its thread's calls that could have been chosen."""
        name = lookup(abi, number).name
        if not (injection := self._find(name)):
            return None
        if self._paths and self._paths.isdisjoint(_files_named(tid, abi, number, args)):
            return None
        turns[name] += 1
        return injection if injection.turns.has(turns[name]) else None


def call_off(tid: int, abi: Abi, injection: Injection) -> None:
    """A target's own seccomp policy may kill it for a call with no number, so it gets another."""
    assert injection.result is not None
    stand_in = injection.stand_in or ("getpid" if status_of(tid).get("Seccomp") == "2" else "")
    requests.replace_call(tid, abi, numbers(abi).get(stand_in, _NO_CALL), injection.result)
