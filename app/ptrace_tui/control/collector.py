"""The viewer's end of a collector."""

import contextlib
import itertools
import json
import os
import queue
import signal
import subprocess
import threading
from abc import abstractmethod
from typing import IO

from ptrace_tui.errors import TracingError, UsageError, UserError
from ptrace_tui.escape import printable
from ptrace_tui.live import Collector
from ptrace_tui.protocol import REPLY_PREFIX, Message, encode_message
from ptrace_tui.system.linux import syscall

_CHATTER_LINES = 10
_ABORT_S, _LOOK_S = 1, 0.1
_PR_SET_CHILD_SUBREAPER = 36


def error_of(reply: Message) -> UserError:
    error = (UsageError if reply["status"] == UsageError.status else TracingError)(reply["error"])
    error.status = reply["status"]
    return error


class CollectorLink(Collector):
    """The conversation, whether the collector is here or on another machine."""

    def __init__(self, process: "subprocess.Popen[bytes]") -> None:
        self._process = process
        self.while_compiling = lambda goes_on: None
        self._replies: queue.SimpleQueue[Message | None] = queue.SimpleQueue()
        self._error: Message = {}
        self._chatter: list[str] = []  # from sudo, ssh, or a collector that could not start
        self._asking, self._sending = threading.Lock(), threading.Lock()
        self._ids = itertools.count()
        self._held: Message | None = None
        self._compiles = False
        self._listener = threading.Thread(target=self._listen, args=[process.stderr], daemon=True)
        self._listener.start()

    def _listen(self, stream: IO[bytes]) -> None:
        with stream:
            for line in stream:
                self._hear(line)
        self._fell_silent()

    def _hear(self, line: bytes) -> None:
        self._chatter = [*self._chatter, printable(line.strip()[:500])][-_CHATTER_LINES:]

    @abstractmethod
    def _fell_silent(self) -> None:
        """Its standard error has ended."""

    def _take(self, reply: Message) -> None:
        if "error" in reply:
            self._error = reply
        elif "compiling" in reply:
            self._compiles = True
        else:
            self._replies.put(reply)

    def send(self, order: Message) -> None:
        assert self._process.stdin
        with self._sending, contextlib.suppress(OSError, ValueError):  # it has ended, and says why
            self._process.stdin.write(encode_message(order))
            self._process.stdin.flush()

    def post(self, order: Message) -> None:
        """As `send`, but safe in a signal handler, which may have interrupted one."""
        threading.Thread(target=self.send, args=[order], daemon=True).start()

    def wake(self) -> None:
        self.post({"order": "wake"})

    def is_stopped(self) -> bool:
        return False

    def _end_orders(self) -> None:
        assert self._process.stdin
        # A signal handler may call this in the middle of `send`.
        with contextlib.suppress(OSError, RuntimeError):
            self._process.stdin.close()

    def _reply(self, patience: float | None = None) -> Message:
        reply = self._replies.get(timeout=patience)
        if reply is None:
            self._replies.put(None)
            self.wait()
            self.check()
            raise TracingError("tracing has ended")
        return reply

    def start(self, order: Message) -> None:
        """One that injects faults is held until `wait_ready`, as the viewer may yet give up."""
        if order["recording"]["inject"]:
            self._held = order
        else:
            self._send_start(order)

    def _send_start(self, order: Message) -> None:
        self.send(order)

    def wait_ready(self) -> Message:
        """Returns its hello once it is tracing, or raises what kept it from starting."""
        if self._held:
            self._send_start(self._held)
            self._held = None
        try:
            while True:
                with contextlib.suppress(queue.Empty):
                    return self._reply(_LOOK_S)
                if self._compiles:
                    self.while_compiling(True)
        finally:
            self.while_compiling(False)

    def ask(self, order: Message) -> Message:
        with self._asking:
            self.send(order | {"id": next(self._ids)})
            reply = self._reply()
        if "refused" in reply:
            raise UsageError(reply["refused"])
        return reply


def _adopt_orphans(wanted: bool) -> None:
    syscall("prctl", _PR_SET_CHILD_SUBREAPER, int(wanted), 0, 0, 0)


def _start(command: list[str], session_fd: int) -> "subprocess.Popen[bytes]":
    pipe = subprocess.PIPE
    if command[:2] != ["sudo", "-n"]:
        return subprocess.Popen(command, stdin=pipe, stdout=session_fd, stderr=pipe)
    # It will ask nothing, so it goes in the background, where a read of the terminal just fails.
    before = signal.signal(signal.SIGTTIN, signal.SIG_IGN)
    try:
        return subprocess.Popen(
            command, stdin=pipe, stdout=session_fd, stderr=pipe, process_group=0
        )
    finally:
        signal.signal(signal.SIGTTIN, before)


class LocalCollector(CollectorLink):
    """Under sudo it moves to a new process, which becomes our child: see leaving_sudo.py."""

    def __init__(self, command: list[str], session_fd: int, start: Message) -> None:
        """Starts it and returns at once; it compiles while the viewer loads."""
        self._through_sudo = command[0] == "sudo"
        self._spoke = False
        self._moved_to: int | None = None
        self._status: int | None = None
        self._heard, self._settled, self._ended = (threading.Event() for _ in range(3))
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)  # or the kernel would keep no status
        if self._through_sudo:
            _adopt_orphans(True)
        process = _start(command, session_fd)
        if self._through_sudo:
            assert process.stdin
            assert process.stderr
            streams = process.stdin.fileno(), session_fd, process.stderr.fileno()
            start = start | {"through_sudo": [os.fstat(stream).st_ino for stream in streams]}
        super().__init__(process)
        threading.Thread(target=self._reap, daemon=True).start()
        self.start(start)

    def _hear(self, line: bytes) -> None:
        if not (line.startswith(REPLY_PREFIX) and line.endswith(b"\n")):
            super()._hear(line)
            return
        self._spoke = True
        reply = json.loads(line.removeprefix(REPLY_PREFIX))
        if "moved" in reply:
            self._moved_to = reply["moved"]
        else:
            self._take(reply)
        self._heard.set()

    def _fell_silent(self) -> None:
        self._heard.set()
        self._replies.put(None)

    def _reap(self) -> None:
        self._heard.wait()
        if self._through_sudo:
            if self._moved_to:
                self._process.wait()
            _adopt_orphans(False)  # a workload's orphans are not ours
        self._settled.set()
        try:
            if self._moved_to:
                self._status = os.waitstatus_to_exitcode(os.waitpid(self._moved_to, 0)[1])
            else:
                self._status = self._process.wait()
        except ChildProcessError:  # something of sudo's has adopted it first
            self._listener.join()
            self._status = self._error.get("status", 0)
        self._ended.set()

    def wait_ready(self) -> Message:
        hello = super().wait_ready()
        self._settled.wait()
        return hello

    def running(self) -> bool:
        return not self._ended.is_set()

    def is_stopped(self) -> bool:
        pid = self._moved_to or self._process.pid
        try:
            return os.waitid(os.P_PID, pid, os.WSTOPPED | os.WNOHANG | os.WNOWAIT) is not None
        except ChildProcessError:
            return False

    def stop(self) -> None:
        self._end_orders()

    def abort(self) -> None:
        """For one that has yet to start tracing, and may be sudo waiting for a password.

        One that we may not signal ends by itself, once it has started.
        """
        self.stop()
        with contextlib.suppress(PermissionError):
            self._process.terminate()
            self._process.send_signal(signal.SIGCONT)
        self.wait(_ABORT_S)

    def wait(self, patience: float | None = None) -> None:
        self._ended.wait(patience)

    def check(self) -> None:
        status = self._status
        if not status:
            return
        self._listener.join(1)
        if self._error:
            raise error_of(self._error)
        how = f"was killed by signal {-status}" if status < 0 else f"ended with status {status}"
        heading = f"the collector {how}"
        if self._through_sudo and not self._spoke:
            heading = "sudo did not start the collector; to do without it, use --engine ptrace"
        raise TracingError("\n".join([heading, *self._chatter]))
