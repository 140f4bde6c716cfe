"""Calls that were blocked before the attach, read from /proc without disturbing their threads."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from ptrace_tui.collector.blocked import BlockedCalls, InProgress, Observer
from ptrace_tui.collector.capture.calls import Call
from ptrace_tui.collector.capture.names import Names
from ptrace_tui.collector.capture.plans import Plans
from ptrace_tui.collector.capture.threads import identify
from ptrace_tui.collector.orders import Recording, Target
from ptrace_tui.format.events import EventFlag
from ptrace_tui.format.records import encode_records
from ptrace_tui.syscalls.abi import Abi, machine_abis
from ptrace_tui.system.memory import read_bytes
from ptrace_tui.system.procfs import read, status_of, thread_stat, threads_of

BEFORE_ATTACH = EventFlag.UNFINISHED | EventFlag.BEFORE_ATTACH
_INT_0X80 = b"\xcd\x80"
_ELF_32 = b"\x7fELF\x01"


class Sleeping(NamedTuple):
    """The registers of a thread that sleeps inside a call."""

    number: int
    args: tuple[int, ...]
    stack_pointer: int
    instruction_pointer: int


def _syscall_line(tid: int) -> bytes:
    return read(tid, "syscall")


def sleeping_call(tid: int) -> Sleeping | None:
    """None if it runs, is stopped, is outside any call, or belongs to the kernel."""
    words, activity = _syscall_line(tid).split(), thread_stat(tid)
    if len(words) != 9 or not activity or activity.state not in "SD":
        return None
    *args, stack_pointer, instruction_pointer = (int(word, 16) for word in words[1:])
    if not instruction_pointer:
        return None
    return Sleeping(int(words[0]), tuple(args), stack_pointer, instruction_pointer)


def abi_of(tid: int, call: Sleeping) -> Abi:
    native, narrow = machine_abis()
    if narrow is Abi.I386 and read_bytes(tid, call.instruction_pointer - 2, 2) == _INT_0X80:
        return narrow
    return narrow if read(tid, "exe", len(_ELF_32)) == _ELF_32 else native


def attached_threads(target: Target) -> list[int]:
    return [*target.tids, *(tid for pid in target.pids for tid in threads_of(pid))]


class BlockedWithPreexisting:
    """A helper's job: BlockedCalls, with the calls whose entry the engine came too late to see.

    `look` gives the calls that the engine did see begin, `tids` the threads that it was asked to
    trace, and `tracing` whether it has been switched on.
    """

    def __init__(
        self,
        look: Callable[[dict[int, int]], list[InProgress]],
        now: Callable[[], int],
        recording: Recording,
        observers: Sequence[Observer],
        tids: Callable[[], Iterable[int]],
        tracing: Callable[[], bool],
    ) -> None:
        self._look = look
        self._tids = tids
        self._tracing = tracing
        self._plans = Plans(recording)
        self._names = Names()
        self._blocked = BlockedCalls(self.look, now, recording, observers)
        self._found: dict[int, tuple[Sleeping, InProgress]] = {}
        self._scanned = False
        self._stacks = None
        if recording.stacks:
            from ptrace_tui.collector.sleeping_stacks import SleepingStacks

            self._stacks = SleepingStacks()

    def run(self, last: bool) -> Iterator[bytes]:
        chunks = list(self._blocked.run(last))
        yield from encode_records(self._names.take_new())
        yield from self._stacks.chunks() if self._stacks else ()
        yield from chunks

    def look(self, known: dict[int, int]) -> list[InProgress]:
        """Reads /proc before it asks the engine, so a call begun in between counts as seen."""
        if not self._scanned:
            self._scanned = self._tracing()
            self._scan()
        still = {tid: call for tid in list(self._found) if (call := self._still_blocked(tid))}
        seen = self._look(known)
        for call in seen:
            self._found.pop(call.thread.tid, None)
        return seen + [call for tid, call in still.items() if tid in self._found]

    def _scan(self) -> None:
        for tid in self._tids():
            sleeping = sleeping_call(tid)
            if sleeping and tid not in self._found and (call := self._capture(tid, sleeping)):
                self._found[tid] = sleeping, call

    def _capture(self, tid: int, sleeping: Sleeping) -> InProgress | None:
        abi = abi_of(tid, sleeping)
        _, recipe = self._plans.find(abi, sleeping.number)
        activity, pid = thread_stat(tid), status_of(tid).get("Tgid")
        if not (recipe and activity and pid):
            return None
        call = Call(tid, recipe, sleeping.args, self._names)
        thread = identify(int(pid), tid, 0, activity.comm)
        event = call.event(thread.id, activity.cpu, 0, flags=BEFORE_ATTACH)
        if self._stacks:
            registers = sleeping.stack_pointer, sleeping.instruction_pointer
            event = event._replace(tag=self._stacks.take(int(pid), tid, abi, *registers))
        return InProgress(thread, event)

    def _still_blocked(self, tid: int) -> InProgress | None:
        sleeping, call = self._found[tid]
        if sleeping_call(tid) == sleeping:
            return call
        # A thread that runs may only have woken inside the same call, and is looked at again.
        if not _syscall_line(tid).startswith(b"running"):
            del self._found[tid]
        return None
