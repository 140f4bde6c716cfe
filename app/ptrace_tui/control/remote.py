"""A trace on another machine, through the user's ssh. control/agent.py is the far end."""

import contextlib
import dataclasses
import json
import os
import select
import signal
import subprocess
import termios
import threading
import time
import tty
from collections.abc import Callable
from typing import IO

from ptrace_tui import __version__
from ptrace_tui.control.collector import CollectorLink, error_of
from ptrace_tui.control.link import GREETING, HEARTBEAT_S, Stream, packets
from ptrace_tui.control.ssh import start_ssh
from ptrace_tui.control.terminals import Size, open_pty
from ptrace_tui.errors import TracingError
from ptrace_tui.escape import printable
from ptrace_tui.protocol import Message, Recording, Request
from ptrace_tui.system.streams import write_all

_NOT_FOUND = 127
_LINK_LOST = 255  # ssh's own status, and the workload's if we never learn it
_TICK_S = 0.2
_GOODBYE_S = 5
_ANSWER_S = 5


class RemoteWorkload:
    """Stands in for the far one. Its terminal is a local pty that passes everything through."""

    def __init__(self, command: list[str], link: CollectorLink, size: Size | None) -> None:
        self.command = command
        self.pid = 0  # known once tracing has begun
        self.status: int | None = None
        self.terminal: int | None = None
        self.slave: int | None = None
        self.stop_signal = 0
        if size:
            self.terminal, self.slave, _ = open_pty(size, [])
            tty.setraw(self.slave)
        self._link = link
        self._ended = threading.Event()

    def ended(self, status: int) -> None:
        if not self._ended.is_set():
            self.status, self.stop_signal = status, 0
            self._ended.set()

    def poll(self) -> int | None:
        return self.status

    def wait(self) -> int:
        self._ended.wait()
        return self.status or 0

    def send_signal(self, number: int, *, group: bool = False) -> None:
        self._link.post({"order": "signal", "number": number, "group": group})

    def hang_up(self) -> None:
        if self.terminal is not None:
            os.close(self.terminal)
            self.terminal = None
        self.send_signal(signal.SIGHUP, group=True)
        if self.stop_signal:
            self.send_signal(signal.SIGCONT, group=True)


class RemoteCollector(CollectorLink):
    def __init__(
        self, host: str, session_fd: int, command: list[str], size: Size | None, stdout: int
    ) -> None:
        super().__init__(start_ssh(host))
        self._host = host
        self._session_fd = session_fd
        self.workload = RemoteWorkload(command, self, size) if command else None
        slave = self.workload and self.workload.slave
        self._outputs = {Stream.STDOUT: slave or stdout, Stream.STDERR: slave or 2}
        self._greeted = self._complete = False
        self._silent_since: float | None = None
        self._over, self._session_or_end = threading.Event(), threading.Event()
        threading.Thread(target=self._receive, args=[self._process.stdout], daemon=True).start()

    def _fell_silent(self) -> None:
        """Only ssh and the far shell write there; replies come in packets."""

    def _fail(self, text: str) -> None:
        self._error = self._error or {"error": text, "status": TracingError.status}

    def _receive(self, link: IO[bytes]) -> None:
        try:
            if self._greet(link):
                for stream, data in packets(link):
                    self._silent_since = None
                    self._deliver(stream, data)
                    self._silent_since = time.monotonic()
        except (ValueError, KeyError, TypeError):
            self._fail(f"{self._host} sent something that is not ptrace-tui's")
        except BrokenPipeError:  # the reader of -w - has seen enough
            self._complete = True
        except OSError as error:
            self._fail(f"the recording stopped early: cannot write the session ({error.strerror})")
        finally:
            self._session_or_end.set()
            link.close()
            self.hang_up()
            if self.workload:
                self.workload.ended(_LINK_LOST)
            self._end()

    def _greet(self, link: IO[bytes]) -> bool:
        lines = iter(lambda: link.readline(4096), b"")
        greeting = next((line for line in lines if line.startswith(GREETING)), None)
        self._greeted = greeting is not None
        release = printable((greeting or b"").removeprefix(GREETING).strip())
        if greeting and release != __version__:
            self._fail(
                f"{self._host} has ptrace-tui {release} and this is {__version__}; "
                "install the same release on both"
            )
        return release == __version__

    def _deliver(self, stream: Stream, data: bytes) -> None:
        if stream is Stream.SESSION:
            write_all(self._session_fd, data)
            self._session_or_end.set()
        elif stream is not Stream.MESSAGE:
            self._show(self._outputs[stream], data)
        elif "ended" in (message := dict(json.loads(data))):
            self._complete = True
            self._end()
        elif "exited" in message and self.workload:
            self.workload.ended(int(message["exited"]) & 0xFF)
        elif "stopped" in message and self.workload:
            self.workload.stop_signal = int(message["stopped"])
        elif "error" in message:
            self._take(
                {"error": f"{self._host}: {message['error']}", "status": int(message["status"])}
            )
        else:
            self._take(message)

    def _show(self, descriptor: int, output: bytes) -> None:
        try:
            write_all(descriptor, output)
        except OSError as error:
            if isinstance(error, BrokenPipeError) and self.workload:  # as if it had written here
                self.workload.send_signal(signal.SIGPIPE, group=True)

    def _end(self) -> None:
        self._over.set()
        self._replies.put(None)

    def wait_ready(self) -> Message:
        """The hello can overtake the session's header, without which the file is no session."""
        hello = super().wait_ready()
        self._session_or_end.wait()
        return hello

    def _send_start(self, order: Message) -> None:
        self.send(order)
        threading.Thread(target=self._keep_in_touch, daemon=True).start()

    def _keep_in_touch(self) -> None:
        """Sends heartbeats, and what is typed at the workload's terminal, until the link ends."""
        slave = self.workload and self.workload.slave
        poller = select.poll()
        if slave:
            poller.register(slave, select.POLLIN)
        size, beat_at = None, 0.0
        with contextlib.suppress(OSError, termios.error):  # the terminal was closed
            while self._process.poll() is None:
                if slave and size != (size := termios.tcgetwinsize(slave)):
                    self.send({"order": "resize", "size": size})
                if poller.poll(_TICK_S * 1000) and slave:
                    if not (keys := os.read(slave, 4096)):
                        return
                    self.send({"order": "keys", "data": keys.decode("latin-1")})
                if time.monotonic() > beat_at:
                    self.send({"order": "heartbeat"})
                    beat_at = time.monotonic() + HEARTBEAT_S

    def running(self) -> bool:
        return not self._over.is_set()

    def wake(self) -> None:
        """An end is wanted, so a far side that does not answer is given up."""
        self._process.send_signal(signal.SIGCONT)
        super().wake()
        threading.Thread(target=self._demand_answer, args=[time.monotonic()], daemon=True).start()

    def _demand_answer(self, asked: float) -> None:
        self.send({"order": "heartbeat"})
        time.sleep(_ANSWER_S)
        if self._silent_since and self._silent_since < asked and self._process.poll() is None:
            self._fail(f"{self._host} does not answer; the session holds what had arrived")
            self._process.terminate()

    def stop(self) -> None:
        self.wake()
        self.post({"order": "stop"})

    def wait(self, patience: float | None = None) -> None:
        self._over.wait(patience)

    def hang_up(self, patience: float = _GOODBYE_S) -> None:
        """Ends the link, and with it everything that we started there."""
        self._end_orders()
        try:
            self._process.wait(patience)
        except subprocess.TimeoutExpired:
            self._process.terminate()
            self._process.send_signal(signal.SIGCONT)
            self._process.wait()

    def check(self) -> None:
        if self._error:
            raise error_of(self._error)
        if self._complete or self.running():
            return
        self._listener.join(1)
        if self._greeted:
            heading = f"the link to {self._host} dropped; the session holds what had arrived"
        elif self._process.poll() == _NOT_FOUND:
            heading = (
                f"cannot find ssh here, or ptrace-tui on {self._host}; install it, or give its "
                "path in PTRACE_TUI_SSH or PTRACE_TUI_REMOTE"
            )
        else:
            heading = f"cannot start ptrace-tui on {self._host}; check that ssh {self._host} works"
        raise TracingError("\n".join([heading, *self._chatter]))


class RemoteTrace:
    remote = True

    def __init__(
        self,
        host: str,
        request: Request,
        recording: Recording,
        session_fd: int,
        *,
        size: Size | None = None,
        stdout: int = 1,
    ) -> None:
        """Starts ssh and returns at once. The workload writes to `stdout`, or a pty of `size`."""
        self.collector = RemoteCollector(host, session_fd, request.command, size, stdout)
        self.workload = self.collector.workload
        self.began_ns = 0
        self.collector.start(
            {
                "order": "start",
                "version": __version__,
                "request": dataclasses.asdict(request),
                "recording": dataclasses.asdict(recording),
                "terminal": bool(size),
                "size": size,
            }
        )

    def begin(self, when_ready: Callable[[], None] | None = None) -> None:
        hello = self.collector.wait_ready()
        if when_ready:
            when_ready()
        if self.workload:
            self.workload.pid = hello.get("workload", 0)
            self.collector.ask({"order": "release"})
        self.began_ns = time.monotonic_ns()

    def interrupt(self, number: int = signal.SIGINT) -> None:
        if self.workload:
            self.collector.wake()
            self.workload.send_signal(number, group=True)
        else:
            self.collector.stop()

    def close(self, patience: float | None = None) -> None:
        """The link stays up for as long as the workload runs, to carry its output and status."""
        if self.began_ns:
            self.collector.stop()
            self.collector.wait(patience)
        if not self.began_ns or not self.workload or self.workload.poll() is not None:
            self.collector.hang_up((patience or _GOODBYE_S) if self.began_ns else 0)
