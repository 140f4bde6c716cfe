"""Calls that were blocked before the attach, read from /proc without disturbing their threads."""

from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING

from ptrace_tui.collector.blocked.changes import BlockedCalls
from ptrace_tui.collector.blocked.waits.call import InProgress
from ptrace_tui.collector.capture.calls import CapturedCall
from ptrace_tui.collector.capture.names import Names
from ptrace_tui.collector.capture.plans import Plans
from ptrace_tui.collector.capture.threads import identify
from ptrace_tui.format.columns import EventFlag
from ptrace_tui.format.records import Thread
from ptrace_tui.format.writer import encode_records
from ptrace_tui.protocol import Recording, Target
from ptrace_tui.syscalls.abi import Abi, machine_abis
from ptrace_tui.system.memory import read_bytes
from ptrace_tui.system.procfs import comm_of, proc_is_ours, read, status_of, thread_stat, threads_of
from ptrace_tui.system.sleeping import Sleeping, is_running, sleeping_call, times_slept

if TYPE_CHECKING:
    from ptrace_tui.collector.blocked.sleeping_stacks import SleepingStacks

BEFORE_ATTACH = EventFlag.UNFINISHED | EventFlag.BEFORE_ATTACH
_INT_0X80 = b"\xcd\x80"
_ELF_32 = b"\x7fELF\x01"


def _sleeping_stacks() -> "SleepingStacks":
    from ptrace_tui.collector.blocked.sleeping_stacks import SleepingStacks  # slow to import

    return SleepingStacks()


def abi_of(tid: int, call: Sleeping) -> Abi:
    native, narrow = machine_abis()
    if narrow is Abi.I386 and read_bytes(tid, call.instruction_pointer - 2, 2) == _INT_0X80:
        return narrow
    return narrow if read(tid, "exe", len(_ELF_32)) == _ELF_32 else native


def attached_threads(target: Target) -> list[int]:
    return [*target.tids, *(tid for pid in target.pids for tid in threads_of(pid))]


def leaders(target: Target) -> list[Thread]:
    """A process is named after its main thread, which may make no call, or may have exited."""
    tasks = [*target.pids, *target.tids] if proc_is_ours() else []
    pids = {int(status["Tgid"]) for status in map(status_of, tasks) if status}
    return [identify(pid, pid, 0, comm_of(pid)) for pid in sorted(pids)]


class BlockedWithPreexisting:
    """BlockedCalls, with the calls whose entry the engine came too late to see.

    `look` gives the calls that the engine did see begin, `tids` the threads that it was asked to
    trace, and `tracing` whether it has been switched on. `samples_waits` says whether calls that
    stay blocked are to get a stack without -k.
    """

    def __init__(
        self,
        look: Callable[[dict[int, int]], list[InProgress]],
        now: Callable[[], int],
        recording: Recording,
        roots: list[int],
        tids: Callable[[], Iterable[int]],
        tracing: Callable[[], bool],
        samples_waits: Callable[[], bool] = lambda: False,
    ) -> None:
        self._samples_waits = samples_waits
        self._look = look
        self._tids = tids
        self._tracing = tracing
        self._drops_rows = recording.count_only or recording.only_failures
        self._plans = Plans(recording)
        self._names = Names()
        self._blocked = BlockedCalls(self.look, now, recording, roots, self._stack_if_sampled)
        self._found: dict[int, tuple[Sleeping, InProgress]] = {}
        self._still: list[int] = []
        self._suspects: dict[int, Sleeping] | None = None  # None until the scan
        # Counted ahead as well, since a short trace may be over before the first round.
        self._slept = {tid: times_slept(tid) for tid in tids()}
        self._every_stack = recording.stacks
        self._stacks = _sleeping_stacks() if recording.stacks else None

    def _take_stack(self, thread: Thread, abi: Abi, sleeping: Sleeping) -> int:
        self._stacks = self._stacks or _sleeping_stacks()
        registers = sleeping.stack_pointer, sleeping.instruction_pointer
        return self._stacks.take(thread.pid, thread.tid, abi, *registers)

    def _stack_if_sampled(self, call: InProgress) -> int:
        tid, event = call.thread.tid, call.event
        sleeping = sleeping_call(tid) if self._samples_waits() and proc_is_ours() else None
        if not sleeping or sleeping.number != event.number:
            return 0
        # It may have gone on to another such call. A row has zeros for the unused registers.
        if any(ours not in (0, now) for ours, now in zip(event.args, sleeping.args, strict=True)):
            return 0
        tag = self._take_stack(call.thread, Abi(event.abi), sleeping)
        return tag if sleeping_call(tid) == sleeping else 0

    def run(self, last: bool) -> Iterator[bytes]:
        chunks = list(self._blocked.run(last))
        yield from encode_records(self._names.take_new())
        yield from self._stacks.chunks() if self._stacks else ()
        yield from chunks

    def look(self, known: dict[int, int]) -> list[InProgress]:
        """Once tracing is off, a call that returns gets no row, so it stays blocked.

        One that returned just before is ended by its row, unless rows are being left out.
        """
        if self._suspects is None:
            self._suspects = {tid: now for tid in self._tids() if (now := sleeping_call(tid))}
        slept = {tid: times_slept(tid) for tid in self._suspects}
        still = [tid for tid, (call, _) in self._found.items() if sleeping_call(tid) == call]
        over = [tid for tid in self._found.keys() - still if not self._may_go_on(tid)]
        if tracing := self._tracing():
            self._slept = slept
        if tracing or self._drops_rows:
            self._still = still
            for tid in over:
                del self._found[tid]
        seen = self._look(known)
        for call in seen:
            self._suspects.pop(call.thread.tid, None)
            self._found.pop(call.thread.tid, None)
        self._try(self._suspects)
        return seen + [self._found[tid][1] for tid in self._still if tid in self._found]

    def _may_go_on(self, tid: int) -> bool:
        """A thread that runs may only have woken inside the same call."""
        return is_running(tid) or sleeping_call(tid) == self._found[tid][0]

    def _try(self, suspects: dict[int, Sleeping]) -> None:
        """A call began before the attach if the engine lacked it during one unbroken sleep.

        Asked between two sleeps of a busy loop, the engine would lack that call too.
        """
        for tid, sleeping in list(suspects.items()):
            if sleeping_call(tid) != sleeping:
                if not is_running(tid):
                    del suspects[tid]
            elif times_slept(tid) == self._slept.get(tid):
                del suspects[tid]
                if call := self._capture(tid, sleeping):
                    self._found[tid] = sleeping, call
                    if sleeping_call(tid) == sleeping:  # or what was read may be of another call
                        self._still.append(tid)

    def _capture(self, tid: int, sleeping: Sleeping) -> InProgress | None:
        abi = abi_of(tid, sleeping)
        _, recipe = self._plans.find(abi, sleeping.number)
        activity, pid = thread_stat(tid), status_of(tid).get("Tgid")
        if not (recipe and activity and pid):
            return None
        call = CapturedCall(tid, recipe, sleeping.args, self._names)
        thread = identify(int(pid), tid, 0, activity.comm)
        event = call.event(thread.id, activity.cpu, 0, flags=BEFORE_ATTACH)
        if self._every_stack:
            event = event._replace(tag=self._take_stack(thread, abi, sleeping))
        return InProgress(thread, event)
