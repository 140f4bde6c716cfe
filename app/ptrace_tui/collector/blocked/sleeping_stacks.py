"""The stacks of threads that were already blocked at an attach, read from their live memory."""

from collections.abc import Iterator

from ptrace_tui.format.records import Note
from ptrace_tui.format.stacks import FIRST_SLEEPING_TAG
from ptrace_tui.format.writer import encode_records
from ptrace_tui.symbols.address_space import AddressSpace, Layouts
from ptrace_tui.symbols.modules import Modules
from ptrace_tui.symbols.naming import Namer, Sample
from ptrace_tui.symbols.unwind import STACK_AT, Snapshot, walk
from ptrace_tui.syscalls.abi import Abi
from ptrace_tui.system.machines import MACHINES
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
    """/proc tells two registers, so unwinding ends at a frame that needs one not saved so far."""

    def __init__(self) -> None:
        self._layouts = Layouts(Modules())
        self._loaded: dict[int, AddressSpace] = {}
        self._namer = Namer(_FIRST_ID)
        self._samples: list[Sample] = []
        self._tag = FIRST_SLEEPING_TAG

    def take(self, pid: int, tid: int, abi: Abi, sp: int, pc: int) -> int:
        """Gives the row's tag. The stack is true if the thread is still in that call afterwards."""
        if pid not in self._loaded:
            self._loaded[pid] = self._layouts.load(pid)
        machine, base = MACHINES[abi], sp - sp % 8
        words = _LiveWords(tid, base)
        words.update({machine.places[machine.sp]: sp, machine.places[machine.pc]: pc})
        found = walk(self._loaded[pid], Snapshot(machine, words, base, False))
        self._tag += 1
        self._samples.append((self._tag, found, b""))
        return self._tag

    def chunks(self) -> Iterator[bytes]:
        samples, self._samples, self._loaded = self._samples, [], {}
        for records in self._namer.records(samples):
            yield from encode_records(records)
        yield from encode_records([Note(0, text) for text in self._namer.new_problems()])
