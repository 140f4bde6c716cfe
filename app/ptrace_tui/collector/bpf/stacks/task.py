"""The worker for stacks. One thread empties the ring; the other reads DWARF, which is slow.

Without -k the second has a low priority, and unwinds too for as long as copies of the stacks fit in
memory. On a busy machine that work would otherwise be the very queue that is being measured.
"""

import os
import resource
import shutil
import sys
import time
from array import array
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from operator import itemgetter
from threading import Thread
from typing import cast

from ptrace_tui.collector.bpf.layouts import STACK_COUNTS
from ptrace_tui.collector.bpf.loader.linking import can_call_back
from ptrace_tui.collector.bpf.stacks.code_watch import Change
from ptrace_tui.collector.bpf.stacks.mappings import MappingChanges
from ptrace_tui.collector.bpf.stacks.ring import SnapshotRing
from ptrace_tui.format.records import Note
from ptrace_tui.format.writer import encode_records
from ptrace_tui.protocol import Target
from ptrace_tui.symbols.address_space import AddressSpace, Layouts
from ptrace_tui.symbols.modules import Modules
from ptrace_tui.symbols.naming import Namer, Sample
from ptrace_tui.symbols.python.frames import FoundFrames
from ptrace_tui.symbols.python.weaving import Weaver
from ptrace_tui.symbols.unwind import Backtrace, Snapshot, unwind
from ptrace_tui.system.bpf import BpfMap
from ptrace_tui.system.limits import raise_limit

_SWEEP_S = 2.0
_SWITCH_S = 0.0005
_BATCH_MAX = 1 << 18
_PASS_MS, _UNHURRIED_PASS_MS = 10, 60
_PUT_OFF_WORDS = 32 << 20
_UNHURRIED_NICE = 15
_OLD_KERNEL = (
    "ran Python code, whose frames need Linux 5.17 (6.0 on Arm) with net.core.bpf_jit_enable=1"
)

# A tag, the native stack or a snapshot that was put off, the kernel's addresses, Python's frames,
# the mappings and the pid
_Taken = tuple[int, Backtrace | Snapshot, bytes, FoundFrames | None, AddressSpace, int]


class Unwinding:
    """Unwinds each snapshot against the mappings that its process had at the time."""

    def __init__(
        self, target: Target, pids: list[int], descriptor: int, size: int, clock_offset: int
    ) -> None:
        """`pids` are the processes that are traced now."""
        raise_limit(resource.RLIMIT_NOFILE)
        self.unhurried = False
        self._samples: deque[_Taken] = deque()
        self._words_put_off = self._words_taken = 0  # each is counted by one thread
        self.problems: list[str] = []
        self.stopping = False
        self._ring = SnapshotRing(descriptor, size)
        modules = Modules()
        self._layouts = Layouts(modules)
        self._changes = MappingChanges(modules, self._layouts, clock_offset)
        self._waiting: deque[Change] = deque()
        self._no_user_stack, self._no_layout = Backtrace([], True), AddressSpace()
        self.weaver = Weaver() if can_call_back() else Weaver(_OLD_KERNEL)
        if program := target.command and shutil.which(target.command[0]):
            modules.expect(program)
        try:
            self._changes.follow([] if target.wide else pids)
        except OSError as error:
            self.problems.append(
                f"cannot follow mappings ({error.strerror}), so a process that ends quickly may "
                "have no stacks; raise ulimit -l and ulimit -n"
            )
        for pid in pids:
            self._layouts.load(pid)

    def run(self) -> None:
        self._read_changes()
        swept = time.monotonic()
        while not self.stopping:
            time.sleep((_UNHURRIED_PASS_MS if self.unhurried else _PASS_MS) / 1000)
            if self._pass() and time.monotonic() > swept + _SWEEP_S:
                self._layouts.sweep()
                swept = time.monotonic()
        self._pass()

    def _read_changes(self) -> None:
        if new := list(self._changes.read()):
            self._waiting = deque(sorted([*self._waiting, *new], key=itemgetter(0)))

    def _put_off(self, layout: AddressSpace, snapshot: Snapshot) -> Snapshot | None:
        """Not if a mapping is missing, which only the living process can tell of."""
        machine, words, _, _ = snapshot
        if not self.unhurried or self._words_put_off - self._words_taken > _PUT_OFF_WORDS:
            return None
        if layout.perishable or not layout.at(words[machine.places[machine.pc]]):
            return None
        self._words_put_off += len(words)
        return snapshot._replace(words=array("Q", bytes(cast(memoryview, words))))

    def take(self, most: int) -> Iterator[Sample]:
        """For the other thread."""
        for _ in range(min(len(self._samples), most)):
            tag, found, kernel, python, layout, pid = self._samples.popleft()
            if not isinstance(found, Backtrace):
                self._words_taken += len(found.words)
                found = unwind(layout, found)
            yield tag, self.weaver.weave(found, python, layout, pid), kernel

    def _pass(self) -> bool:
        """True if it caught up with the ring."""
        # Snapshots past `end` come after the changes of the first reading. Those before it need
        # no change that the second reading lacks.
        self._read_changes()
        passed_ns = self._waiting[-1][0] if self._waiting else 0
        end = self._ring.end()
        self._read_changes()
        waiting, layouts, asked = self._waiting, self._layouts, set[int]()
        for time_ns, pid, image, tag, kernel, python, snapshot in self._ring.read(end):
            while waiting and waiting[0][0] <= time_ns:
                waiting.popleft()[1]()
            # For a kernel thread, or a task amid exec or exit:
            found, layout = self._no_user_stack, self._no_layout
            if image[1]:
                layout = layouts.of(pid, image)
                if later := self._put_off(layout, snapshot):
                    self._samples.append((tag, later, kernel, python, layout, pid))
                    continue
                found = unwind(layout, snapshot)
            if found.strayed and pid not in asked:
                asked.add(pid)
                layout = layouts.complete(pid)
                found = unwind(layout, snapshot)
            self._samples.append((tag, found, kernel, python, layout, pid))
        if not self._ring.has_reached(end):
            return False
        while waiting and waiting[0][0] <= passed_ns:
            waiting.popleft()[1]()
        return True


class StackJob:
    def __init__(self, unwinding: Unwinding, counts: BpfMap, now: Callable[[], int]) -> None:
        self._unwinding = unwinding
        self._counts = counts
        self._now = now
        self._namer = Namer()
        self._unwound: Future[None] = Future()
        sys.setswitchinterval(_SWITCH_S)  # a file has to be opened before it is deleted
        Thread(target=self._unwind, daemon=True).start()
        if unwinding.unhurried:
            os.nice(_UNHURRIED_NICE)  # of this thread alone

    def _unwind(self) -> None:
        try:
            self._unwinding.run()
        except Exception as error:
            self._unwound.set_exception(error)
        else:
            self._unwound.set_result(None)

    def run(self, last: bool) -> Iterator[bytes]:
        self._unwinding.stopping = last
        if last or self._unwound.done():
            self._unwound.result()
        while batch := list(self._unwinding.take(_BATCH_MAX)):
            for records in self._namer.records(batch):
                yield from encode_records(records)
            if not last and len(batch) < _BATCH_MAX:
                break
        yield from encode_records([Note(self._now(), text) for text in self._news(last)])

    def _news(self, last: bool) -> Iterator[str]:
        while self._unwinding.problems:
            yield self._unwinding.problems.pop(0)
        yield from self._unwinding.weaver.new_problems()
        yield from self._namer.new_problems()
        if last and (lost := STACK_COUNTS.unpack_from(self._counts.get(0) or b"")[0]):
            yield (
                f"{lost:,} of the stacks were lost because unwinding fell behind; record fewer "
                "calls with -e, lower --sample-rate, or raise -m"
            )
