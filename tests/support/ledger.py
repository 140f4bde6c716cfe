"""Running tests/workloads/ledger.c, and reading what it says that it did."""

import os
from typing import NamedTuple

import numpy as np

from ptrace_tui.syscalls.abi import machine_abis, names
from tests.support.running import wait_until

PROBE = "step"
_ENTRY = np.dtype([(n, "i4") for n in ("number", "tag", "result", "source", "destination", "size")])
_PAGE = np.dtype(
    [("tid", "i4"), ("count", "i4"), ("first_tid", "i4", 2), ("entries", _ENTRY, 65536)]
)
_LEDGER = np.dtype([("ready", "i4"), ("go", "i4"), ("pages", _PAGE, 8)])


class Entry(NamedTuple):
    name: str
    tag: int
    result: int
    source: int
    destination: int
    size: int


class Ledger:
    def __init__(self, spawn, program, directory, seed, threads, steps):
        path = directory / "ledger"
        self._shared = np.memmap(path, _LEDGER, "w+", shape=1)
        self.process = spawn(program, path, seed, threads, steps)
        wait_until(lambda: self._shared["ready"][0] == threads, "the threads to start")
        self._pages = self._shared["pages"][0, :threads]
        self.tids = self._pages["first_tid"][:, 0].tolist()
        descriptors = f"/proc/{self.process.pid}/fd"
        self.links = {int(fd): os.readlink(f"{descriptors}/{fd}") for fd in os.listdir(descriptors)}

    def finish(self):
        self._shared["go"] = 1
        assert self.process.wait() == 0

    def entries(self, tid):
        page = self._pages[self.tids.index(tid)]
        known = names(machine_abis()[0]) | {-1: PROBE}
        made = page["entries"][: page["count"]].tolist()
        return [Entry(known[number], *rest) for number, *rest in made]
