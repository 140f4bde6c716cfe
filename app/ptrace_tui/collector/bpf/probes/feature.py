"""The collector's side of function probes. Once tracing is on, nothing here waits.

An order `{"order": "probe", "action": ..., "spec": ...}`, whose action is add, remove, list or
complete, is answered with a ticket. `{"order": "probe", "ticket": N}` then gives `pending`, or
the result.
"""

import atexit
import contextlib
import itertools
import os
import select
import signal
import socket
import traceback
from collections import deque

from ptrace_tui.collector.bpf.loader.compiler import Programs
from ptrace_tui.collector.bpf.probes.channel import connected_pair, receive, send
from ptrace_tui.collector.recorder import Recorder
from ptrace_tui.errors import TracingError, UsageError
from ptrace_tui.format.events import Events
from ptrace_tui.format.kinds import Kind
from ptrace_tui.format.probes import Probe
from ptrace_tui.protocol import Message, Recording, Target
from ptrace_tui.shortages import shortage_behind
from ptrace_tui.system.linux import syscall

_SET_PDEATHSIG = 1
_PIDS_PER_MESSAGE = 1024
_LAST_WORDS_MS = 10_000
_GONE = "the process that holds the probes has ended, and they with it"


def _work(channel: socket.socket, module: Programs, target: Target, recording: Recording) -> None:
    syscall("prctl", _SET_PDEATHSIG, int(signal.SIGKILL))
    if not channel.recv(1, socket.MSG_PEEK):  # most traces have no probe, and load none of this
        return
    try:
        from ptrace_tui.collector.bpf.probes.worker import Worker

        Worker(channel, module, target, recording).serve()
    except Exception as error:
        send(channel, {"bug": shortage_behind(error) or traceback.format_exc()})


class Probes:
    def __init__(
        self, module: Programs, target: Target, recording: Recording, recorder: Recorder
    ) -> None:
        """Places the probes of the command line, or raises why it cannot."""
        self._recorder = recorder
        self._scoped = not (recording.probe_everywhere or target.wide)
        self._inherit = target.inherit
        self._tickets = itertools.count()
        self._answers: dict[int, Message] = {}
        self._outbox: deque[Message] = deque()
        self._probes: list[Probe] = []  # yet to be recorded, as are the notes
        self._notes: list[str] = []
        self._started = self._used = self._done = False
        self._failure: str | None = None
        self._channel, theirs = connected_pair()
        self._pid = os.fork()
        if not self._pid:
            try:
                self._channel.close()
                _work(theirs, module, target, recording)
            finally:
                os._exit(0)
        theirs.close()
        self._channel.setblocking(False)
        for text in recording.probes:
            self._add_now(text)

    def _add_now(self, text: str) -> None:
        ticket = self._ask({"action": "add", "spec": text})
        while ticket not in self._answers and not self._failure:
            self._wait(None)
        answer = self._answers.pop(ticket, {"refused": self._failure})
        if "refused" in answer:
            self._end()
            raise (UsageError if answer.get("status") == 2 else TracingError)(answer["refused"])

    def _ask(self, order: Message) -> int:
        ticket = next(self._tickets)
        if self._started and not self._used:
            self._outbox.append({"started": True})
        self._outbox.append(order | {"ticket": ticket})
        self._used = True
        self.step()
        return ticket

    def _wait(self, milliseconds: int | None) -> bool:
        poller = select.poll()
        poller.register(self._channel, select.POLLIN | select.POLLOUT * bool(self._outbox))
        ready = poller.poll(milliseconds)
        self.step()
        return bool(ready)

    def _take(self, message: Message) -> None:
        if "record" in message:
            self._probes.append(Probe(**message["record"]))
            self._outbox.appendleft({"recorded": True})
        elif "ticket" in message:
            self._answers[message["ticket"]] = message["answer"]
            self._notes += message["answer"].get("warnings", [])
        elif "note" in message:
            self._notes.append(message["note"])
        elif "lost" in message:
            self._recorder.lost(0, message["lost"])
        elif "done" in message:
            self._done = True
        else:
            self._failure = f"{_GONE}\n{message.get('bug', '')}".strip()
            self._notes.append(self._failure)

    def descriptors(self) -> list[int]:
        """Those to wait on."""
        return [] if self._failure else [self._channel.fileno()]

    def start(self) -> None:
        """Call it once tracing is on. The next step writes to the session."""
        self._started = True
        if self._used:
            self._outbox.append({"started": True})

    def step(self) -> None:
        with contextlib.suppress(BlockingIOError):
            while not self._failure and not self._done:
                self._take(receive(self._channel) or {})
        if self._started and (self._probes or self._notes):
            self._recorder.records(self._probes)
            for text in self._notes:
                self._recorder.note(text)
            self._probes, self._notes = [], []
        with contextlib.suppress(BlockingIOError, ConnectionError):
            while self._outbox:
                send(self._channel, self._outbox[0])
                self._outbox.popleft()

    def follow(self, events: Events) -> None:
        """Passes on the new processes among these rows, and those that lost their first thread."""
        if not self._used or not self._scoped or self._failure:
            return
        new = (events["kind"] == Kind.FORK) & (events["arg0"] == events["arg1"]) & self._inherit
        times = events["end_ns"][new] + self._recorder.clock.origin_ns
        forks = list(zip(events["arg0"][new].tolist(), times.tolist(), strict=True))
        outlived = events["arg2"][(events["kind"] == Kind.EXIT) & (events["arg2"] != 0)].tolist()
        for key, news in ("forks", forks), ("outlived", outlived):
            for at in range(0, len(news), _PIDS_PER_MESSAGE):
                self._outbox.append({key: news[at : at + _PIDS_PER_MESSAGE]})
        if forks or outlived:
            self.step()

    def obey(self, order: Message) -> Message:
        if self._failure:
            raise TracingError(self._failure)
        if "ticket" in order:
            return self._answers.pop(order["ticket"], {"pending": True})
        return {"ticket": self._ask({"action": order.get("action"), "spec": order.get("spec", "")})}

    def stop(self) -> None:
        """Call it once tracing is off. The probes are out of the kernel when we exit."""
        if self._used:
            self._outbox.append({"action": "stop"})
            while not self._done and not self._failure and self._wait(_LAST_WORDS_MS):
                pass
        self._end()

    def _end(self) -> None:
        if not self._done:
            os.kill(self._pid, signal.SIGKILL)
        # The kernel takes a while over each probe; the session's end need not wait for that.
        atexit.register(os.waitpid, self._pid, 0)
        self._channel.close()
