"""The calls that threads are inside now, read from the `threads` map."""

from multiprocessing.connection import Connection

import numpy as np

from ptrace_tui.collector.blocked.changes import INTERVAL
from ptrace_tui.collector.blocked.preexisting import BlockedWithPreexisting
from ptrace_tui.collector.blocked.waits.call import InProgress
from ptrace_tui.collector.bpf.layouts import THREAD
from ptrace_tui.collector.bpf.records import EVENT_DTYPE, parse_thread, unfinished_event
from ptrace_tui.collector.bpf.rounds import RoundsFeature, run_rounds
from ptrace_tui.format.kinds import Kind
from ptrace_tui.system.bpf import BpfMap

_IN_CALL_AT, _EVENT_AT = THREAD.offsets["in_call"], THREAD.offsets["event"]


def _calls_in_progress(threads: BpfMap, origin_ns: int, known: dict[int, int]) -> list[InProgress]:
    """`known` has the start times, by tid, of the calls that need no second look."""
    found = []
    for key in threads:
        state = threads.get(key)
        if not state or not state[_IN_CALL_AT]:
            continue
        thread, raw = parse_thread(state), np.frombuffer(state, EVENT_DTYPE, 1, _EVENT_AT)[0]
        start_ns = int(raw["start_ns"]) - origin_ns
        end = THREAD.size + int(raw["size"])
        # The thread may have moved on while its state was copied; two equal copies are whole.
        if known.get(thread.tid) != start_ns and (threads.get(key) or b"")[:end] != state[:end]:
            continue
        found.append(InProgress(thread, unfinished_event(Kind.SYSCALL, thread, state, origin_ns)))
    return found


class BlockedFeature(RoundsFeature):
    def _look(self, known: dict[int, int]) -> list[InProgress]:
        calls = _calls_in_progress(self.loaded.module.map("threads"), self.loaded.origin_ns, known)
        cpus = self.target.cpus
        return [call for call in calls if not cpus or call.event.cpu in cpus]

    def _samples_waits(self) -> bool:
        """The screen switches samples on together with the scheduler."""
        recording = self.recording
        later = recording.on_demand and not recording.sched and self.loaded.state().scheduling_ns
        return recording.sample or bool(later)

    def prepare(self) -> None:
        loaded, roots = self.loaded, self.target.roots

        def tids() -> list[int]:
            return [] if self.target.workload else loaded.targets.threads(loaded.module)

        job = BlockedWithPreexisting(
            self._look,
            self.recorder.now,
            self.recording,
            roots,
            tids,
            loaded.is_on,
            self._samples_waits,
        )

        def work(collector: Connection) -> None:
            self.recorder.clock.wait_for_start()
            run_rounds(collector, job.run, INTERVAL)

        self.fork("the watch on blocked calls", work)

    def wind_up(self) -> None:
        self.hang_up()  # for its last look at them, before they move on

    def wants_last_round(self) -> bool:
        """Calls that are blocked now lie beyond a limit that was reached."""
        return not self.recorder.stop_reason


FEATURE = BlockedFeature
