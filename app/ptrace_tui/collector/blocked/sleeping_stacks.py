"""The stacks of threads that were already blocked at an attach, read from their live memory."""

from collections.abc import Iterator
from functools import cached_property

from ptrace_tui.collector.blocked.registers import RegisterReader, SavedRegisters
from ptrace_tui.format.records import Note
from ptrace_tui.format.stacks import FIRST_SLEEPING_TAG
from ptrace_tui.format.writer import encode_records
from ptrace_tui.symbols.address_space import AddressSpace, Layouts
from ptrace_tui.symbols.modules import Modules
from ptrace_tui.symbols.naming import Namer, Sample
from ptrace_tui.symbols.python.live import sleeping_frames
from ptrace_tui.symbols.python.weaving import Weaver
from ptrace_tui.symbols.unwind import STACK_AT, Backtrace, Snapshot, walk
from ptrace_tui.syscalls.abi import Abi
from ptrace_tui.system.machines import MACHINES, Machine
from ptrace_tui.system.memory import read_number

_FIRST_ID = 1 << 30  # clear of those that the snapshots' worker gives out


class _LiveWords(dict[int, int]):
    """A snapshot whose stack is read a word at a time, as it is needed."""

    def __init__(self, tid: int, base: int) -> None:
        self._tid = tid
        self._base = base

    def __missing__(self, index: int) -> int:
        address = self._base + 8 * (index - STACK_AT)
        if index < STACK_AT or (word := read_number(self._tid, address, 8)) is None:
            raise LookupError
        return word


class SleepingStacks:
    """Without BPF only two registers are known, and unwinding ends where it needs another."""

    def __init__(self) -> None:
        self._layouts = Layouts(Modules())
        self._loaded: dict[int, AddressSpace] = {}
        self._namer = Namer(_FIRST_ID)
        self._weaver = Weaver()
        self._samples: list[Sample] = []
        self._tag = FIRST_SLEEPING_TAG

    @cached_property
    def _reader(self) -> RegisterReader | None:
        try:
            return RegisterReader()
        except OSError:
            return None

    def _registers(self, tid: int, machine: Machine, sp: int, pc: int) -> SavedRegisters | None:
        saved = self._reader.of(tid) if self._reader else None
        places = machine.places[machine.sp], machine.places[machine.pc]
        return saved if saved and [saved.words[at] for at in places] == [sp, pc] else None

    def _space(self, pid: int) -> AddressSpace:
        if pid not in self._loaded:
            self._loaded[pid] = self._layouts.load(pid)
        return self._loaded[pid]

    def _add(self, found: Backtrace) -> int:
        self._tag += 1
        self._samples.append((self._tag, found, b""))
        return self._tag

    def take(self, pid: int, tid: int, abi: Abi, sp: int, pc: int, *, in_call: bool = True) -> int:
        """Gives the row's tag. The stack is true if the thread is still in that call afterwards."""
        space, machine, base = self._space(pid), MACHINES[abi], sp - sp % 8
        words = _LiveWords(tid, base)
        words.update({machine.places[machine.sp]: sp, machine.places[machine.pc]: pc})
        found = walk(space, snapshot := Snapshot(machine, words, base, not in_call))
        if found.complete and not self._weaver.interpreter_of(found, space):
            return self._add(found)  # the other registers would cost more than the walk did
        if saved := self._registers(tid, machine, sp, pc):
            words.update(enumerate(saved.words))
            found = found if found.complete else walk(space, snapshot)
        python = None
        if (known := self._weaver.interpreter_of(found, space)) and (layout := known[1].layout):
            python = sleeping_frames(tid, layout, saved.thread_pointer if saved else 0)
        return self._add(self._weaver.weave(found, python, space, pid))

    def take_copied(self, pid: int, copy: Snapshot) -> tuple[int, bool]:
        """For a thread that runs on. Gives its tag, and whether it lacks the frames of a Python."""
        found = walk(space := self._space(pid), copy)
        return self._add(found), bool(self._weaver.interpreter_of(found, space))

    def chunks(self) -> Iterator[bytes]:
        samples, self._samples, self._loaded = self._samples, [], {}
        for records in self._namer.records(samples):
            yield from encode_records(records)
        problems = self._weaver.new_problems() + self._namer.new_problems()
        yield from encode_records([Note(0, text) for text in problems])
