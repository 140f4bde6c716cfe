"""The collector's side of function probes. Once tracing is on, nothing here waits.

An order `{"order": "probe", "action": ..., "spec": ...}`, whose action is add, remove, list or
complete, is answered with a ticket. `{"order": "probe", "ticket": N}` then gives `pending`, or
the result.
"""

import atexit
import itertools
import os
import signal
from multiprocessing.connection import Connection

from ptrace_tui.collector.bpf.feature import Feature
from ptrace_tui.collector.worker import Worker
from ptrace_tui.errors import TracingError, UsageError
from ptrace_tui.format.events import Events
from ptrace_tui.format.kinds import Kind
from ptrace_tui.format.probes import Probe
from ptrace_tui.protocol import Message
from ptrace_tui.system.linux import syscall

_SET_PDEATHSIG = 1
_LAST_WORDS_MS = 10_000
_GONE = "the process that holds the probes has ended, and they with it"


class ProbesFeature(Feature):
    def wanted(self) -> bool:
        return bool(self.recording.probes) or self.recording.on_demand

    def _work(self, collector: Connection) -> None:
        syscall("prctl", _SET_PDEATHSIG, int(signal.SIGKILL))
        collector.poll(None)  # most traces have no probe, and load none of this
        from ptrace_tui.collector.bpf.probes.prober import Prober

        Prober(collector, self.loaded.module, self.target, self.recording).serve()

    def load(self) -> None:
        """Places the probes of the command line, or raises why it cannot."""
        self._tickets = itertools.count()
        self._answers: dict[int, Message] = {}
        self._probes: list[Probe] = []  # yet to be recorded, as are the notes
        self._notes: list[str] = []
        self._started = self._used = self._done = False
        self._failure: str | None = None
        self._worker = Worker("the placing of probes", self._work)
        for text in self.recording.probes:
            self._add_now(text)

    def _add_now(self, text: str) -> None:
        ticket = self._ask({"action": "add", "spec": text})
        while ticket not in self._answers and not self._failure and self._worker.wait():
            self.before_pass()
        answer = self._answers.pop(ticket, {"refused": self._failure})
        if "refused" in answer:
            self._end()
            raise (UsageError if answer.get("status") == 2 else TracingError)(answer["refused"])

    def _ask(self, order: Message) -> int:
        ticket = next(self._tickets)
        if self._started and not self._used:
            self._worker.send({"started": True})
        self._worker.send(order | {"ticket": ticket})
        self._used = True
        return ticket

    def _take(self, message: Message | TracingError) -> None:
        if isinstance(message, TracingError):
            self._failure = f"{_GONE}\n{message}".strip()
            self._notes.append(self._failure)
        elif "record" in message:
            self._probes.append(message["record"])
            self._worker.send({"recorded": True})
        elif "ticket" in message:
            self._answers[message["ticket"]] = message["answer"]
            self._notes += message["answer"].get("warnings", [])
        elif "note" in message:
            self._notes.append(message["note"])
        elif "lost" in message:
            self.recorder.lost(0, message["lost"])
        elif "done" in message:
            self._done = True

    def start(self) -> None:
        self._started = True
        if self._used:
            self._worker.send({"started": True})

    def descriptors(self) -> list[int]:
        return self._worker.descriptors()

    def before_pass(self) -> None:
        for message in self._worker.receive():
            self._take(message)
        if not (self._worker.alive or self._done or self._failure):
            self._take(TracingError())
        if self._started and (self._probes or self._notes):
            self.recorder.records(self._probes)
            for text in self._notes:
                self.recorder.note(text)
            self._probes, self._notes = [], []

    def saw(self, events: Events) -> None:
        """Passes on the new processes among these rows, and those that lost their first thread."""
        everywhere = self.recording.probe_everywhere or self.target.wide
        if not self._used or everywhere or self._failure:
            return
        new = (events["kind"] == Kind.FORK) & (events["arg0"] == events["arg1"])
        if self.target.inherit and new.any():
            times = events["end_ns"][new] + self.recorder.clock.origin_ns
            forks = zip(events["arg0"][new].tolist(), times.tolist(), strict=True)
            self._worker.send({"forks": list(forks)})
        outlived = (events["kind"] == Kind.EXIT) & (events["arg2"] != 0)
        if outlived.any():
            self._worker.send({"outlived": events["arg2"][outlived].tolist()})

    def obey(self, order: Message) -> Message | None:
        if order.get("order") != "probe":
            return None
        if self._failure:
            raise TracingError(self._failure)
        if "ticket" in order:
            return self._answers.pop(order["ticket"], {"pending": True})
        return {"ticket": self._ask({"action": order.get("action"), "spec": order.get("spec", "")})}

    def wind_up(self) -> None:
        self.before_pass()

    def stop(self) -> None:
        """The probes are out of the kernel when we exit."""
        if self._used:
            self._worker.send({"action": "stop"})
            while not self._done and not self._failure and self._worker.wait(_LAST_WORDS_MS):
                self.before_pass()
        self._end()

    def _end(self) -> None:
        if not self._done:
            os.kill(self._worker.pid, signal.SIGKILL)
        # The kernel takes a while over each probe; the session's end need not wait for that.
        atexit.register(os.waitpid, self._worker.pid, 0)


FEATURE = ProbesFeature
