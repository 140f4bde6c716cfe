"""Recording which calls are blocked, as changes from one look to the next."""

from collections.abc import Callable, Iterator

from ptrace_tui.collector.blocked.waits.call import InProgress
from ptrace_tui.collector.blocked.waits.observer import WaitObserver
from ptrace_tui.collector.capture.threads import identify
from ptrace_tui.collector.secrets.masking import Masking
from ptrace_tui.format.columns import EventFlag
from ptrace_tui.format.events import BLOCKED, Events
from ptrace_tui.format.records import Resumed
from ptrace_tui.format.writer import encode_events, encode_records
from ptrace_tui.protocol import Recording
from ptrace_tui.system import procfs

INTERVAL = 0.2
_BLOCKED_AFTER_NS = 50_000_000
_STUCK_AFTER_NS = 2_000_000_000


def _renamed(call: InProgress) -> InProgress:
    """An engine learns of a thread's new name only when a recorded call returns."""
    old = call.thread
    stat = procfs.thread_stat(old.tid) if procfs.proc_is_ours() else None
    if not stat or stat.comm == old.comm:
        return call
    thread = identify(old.pid, old.tid, old.process_start_ns, stat.comm)
    return InProgress(thread, call.event._replace(thread=thread.id))


class BlockedCalls:
    """`look` gets the start times, by tid, of the calls already recorded. `take_stack` gives a tag
    for a call that has none, or 0."""

    def __init__(
        self,
        look: Callable[[dict[int, int]], list[InProgress]],
        now: Callable[[], int],
        recording: Recording,
        roots: list[int],
        take_stack: Callable[[InProgress], int] = lambda call: 0,
    ) -> None:
        self._take_stack = take_stack
        self._stacked: set[tuple[int, int]] = set()
        self._look = look
        self._now = now
        self._recording, self._mask = recording, Masking(recording)
        self._observer = WaitObserver(roots, now, scan=recording.scan)
        self._recorded: dict[int, int] = {}

    def _with_stacks(self, calls: list[InProgress], last: bool) -> Iterator[tuple[int, InProgress]]:
        """A wait's stack is taken when it ends, so one that goes on needs its own. By tid."""
        if not last and not self._recording.on_demand:  # no screen is waiting for it
            return
        began_by = self._now() - (_BLOCKED_AFTER_NS if last else _STUCK_AFTER_NS)
        stuck = {(c.thread.tid, c.event.end_ns): c for c in calls if c.event.end_ns <= began_by}
        self._stacked &= stuck.keys()
        for key, call in stuck.items():
            if not call.event.tag and key not in self._stacked and (tag := self._take_stack(call)):
                self._stacked.add(key)
                yield key[0], InProgress(call.thread, call.event._replace(tag=tag))

    def run(self, last: bool) -> Iterator[bytes]:
        began_by = self._now() - (0 if last else _BLOCKED_AFTER_NS)
        calls = [
            call
            for call in self._look(self._recorded)
            if call.event.end_ns <= began_by or call.event.flags & EventFlag.BEFORE_ATTACH
        ]
        current = {call.thread.tid: call.event.end_ns for call in calls}
        changed = {
            c.thread.tid: c for c in calls if self._recorded.get(c.thread.tid) != c.event.end_ns
        }
        new = list(map(_renamed, (changed | dict(self._with_stacks(calls, last))).values()))
        yield from encode_records([Resumed(tid) for tid in self._recorded.keys() - current.keys()])
        yield from encode_records([call.thread for call in new])
        if new:
            events = Events.from_rows([call.event for call in new])
            yield from (encode_events(BLOCKED, part) for part in self._mask(events).split())
        self._recorded = current
        yield from self._observer.run(calls, last)
