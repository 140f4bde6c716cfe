"""A pty between our terminal and a workload that runs as another user, off the screen.

With root's terminal itself, the workload could type commands into it, or go on reading it later.
"""

import contextlib
import copy
import os
import select
import signal
import stat
import termios
import threading
import tty
from typing import Any

from ptrace_tui.control.terminals import descriptors_on, open_pty
from ptrace_tui.live import Workload
from ptrace_tui.system.streams import write_all

_TICK_MS = 50
_BLOCK = 1 << 16
_LAST_BLOCKS = 64  # more than a pty holds; a child of the workload may write for ever
_ADDS_RETURNS = termios.OPOST | termios.ONLCR
_INPUT_EDITS = termios.ICRNL | termios.INLCR | termios.IGNCR | termios.ISTRIP | termios.IXON
_LINE_EDITS = termios.ECHO | termios.ECHONL | termios.ICANON | termios.IEXTEN | termios.ISIG

Modes = list[Any]


def _is_pipe(descriptor: int) -> bool:
    with contextlib.suppress(OSError):
        return stat.S_ISFIFO(os.fstat(descriptor).st_mode)
    return False


def _reader(terminal: int) -> int:
    """Opened anew, so that others who share the terminal still block."""
    return os.open(f"/proc/self/fd/{terminal}", os.O_RDONLY | os.O_NOCTTY | os.O_NONBLOCK)


def _passing_keys(modes: Modes, output: int) -> Modes:
    """Keys are the pty's to edit. Output is treated as the workload asks, for our rows too."""
    raw = copy.deepcopy(modes)
    raw[tty.IFLAG] &= ~_INPUT_EDITS
    raw[tty.LFLAG] &= ~_LINE_EDITS
    raw[tty.OFLAG] = output
    raw[tty.CC][termios.VMIN], raw[tty.CC][termios.VTIME] = 1, 0
    return raw


class PtyRelay:
    def __init__(self, terminal: int) -> None:
        self._terminal = terminal
        self.pty = open_pty(termios.tcgetwinsize(terminal), descriptors_on(terminal))
        if self._in_foreground():  # or else the modes are those of the shell's prompt
            termios.tcsetattr(self.pty.slave, termios.TCSANOW, termios.tcgetattr(terminal))
        os.set_blocking(self.pty.master, False)
        self._first_modes = termios.tcgetattr(self.pty.slave)
        self._keyboard, self._probe = _reader(terminal), _reader(self.pty.slave)
        # In a pipeline the keys may be a pager's, so they are left until the workload asks.
        self._wants_keys = 0 in self.pty.replaces and not any(map(_is_pipe, (1, 2)))
        self._modes_before: Modes | None = None  # while we pass keys
        self._output_flags: int | None = None
        self._keys = b""
        self._lock = threading.RLock()
        self._closing = False
        self._thread = threading.Thread(target=self._serve, daemon=True)

    def start(self, workload: Workload) -> None:
        self._workload = workload
        if signal.getsignal(signal.SIGTSTP) == signal.SIG_DFL:
            signal.signal(signal.SIGTSTP, self._suspend)
            os.register_at_fork(
                after_in_child=lambda: signal.signal(signal.SIGTSTP, signal.SIG_DFL)
            )
        self._thread.start()

    def close(self) -> None:
        self._closing = True
        if self._thread.is_alive():
            self._thread.join()

    def _in_foreground(self) -> bool:
        try:
            return os.tcgetpgrp(self._terminal) == os.getpgrp()
        except OSError:  # it does not control us, so there are no jobs
            return os.isatty(self._terminal)

    def _asks_for_keys(self) -> bool:
        try:
            os.read(self._probe, 0)
        except BlockingIOError:  # another reader holds the pty's input
            return True
        return termios.tcgetattr(self.pty.slave) != self._first_modes

    def _take_keys(self) -> None:
        if self._modes_before is None:
            self._modes_before = termios.tcgetattr(self._terminal)
        output = termios.tcgetattr(self.pty.slave)[tty.OFLAG]
        if output != self._output_flags:
            self._output_flags = output
            modes = _passing_keys(self._modes_before, output)
            termios.tcsetattr(self._terminal, termios.TCSANOW, modes)

    def _leave_keys(self) -> None:
        modes, self._modes_before, self._output_flags = self._modes_before, None, None
        if modes and self._in_foreground():
            with contextlib.suppress(termios.error):
                termios.tcsetattr(self._terminal, termios.TCSANOW, modes)

    def _suspend(self, *_: object) -> None:
        """The workload stops and goes on with us, as one job."""
        with self._lock:
            self._leave_keys()
            if not self._workload.stop_signal:
                self._workload.send_signal(signal.SIGTSTP, group=True)
            signal.signal(signal.SIGTSTP, signal.SIG_DFL)
            signal.raise_signal(signal.SIGTSTP)
            signal.signal(signal.SIGTSTP, self._suspend)
            self._workload.send_signal(signal.SIGCONT, group=True)

    def _keep_in_step(self) -> None:
        termios.tcsetwinsize(self.pty.master, termios.tcgetwinsize(self._terminal))
        self._wants_keys = self._wants_keys or self._asks_for_keys()
        stop_signal = self._workload.stop_signal
        runs = not stop_signal and self._workload.poll() is None
        if self._wants_keys and runs and self._in_foreground():
            self._take_keys()
        elif self._modes_before:
            self._leave_keys()
            if stop_signal == signal.SIGTSTP:  # by a Ctrl+Z that we passed on
                os.killpg(0, signal.SIGTSTP)

    def _pass_keys(self, *, typed: bool) -> None:
        with contextlib.suppress(BlockingIOError):
            if typed and self._modes_before:
                self._keys += os.read(self._keyboard, _BLOCK)
            if self._keys:
                self._keys = self._keys[os.write(self.pty.master, self._keys) :]

    def _pass_output(self) -> bool:
        try:
            data = os.read(self.pty.master, _BLOCK)
        except OSError:
            return False
        with contextlib.suppress(OSError, termios.error):
            if termios.tcgetattr(self._terminal)[tty.OFLAG] & _ADDS_RETURNS == _ADDS_RETURNS:
                data = data.replace(b"\r\n", b"\n")
            write_all(self._terminal, data)
        return True

    def _wait(self) -> dict[int, int]:
        poller = select.poll()
        poller.register(self.pty.master, select.POLLIN)
        if self._keys:
            poller.modify(self.pty.master, select.POLLIN | select.POLLOUT)
        elif self._modes_before:
            poller.register(self._keyboard, select.POLLIN)
        return dict(poller.poll(_TICK_MS))

    def _serve(self) -> None:
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTSTP])  # it is for the main thread
        ready: dict[int, int] = {}
        while not self._closing:
            with self._lock:
                try:
                    self._keep_in_step()
                    self._pass_keys(typed=self._keyboard in ready)
                except (OSError, termios.error):  # our terminal has hung up
                    self._workload.hang_up()
                    return
            self._pass_output()
            ready = self._wait()
        for _ in range(_LAST_BLOCKS):
            if not self._pass_output():
                break
        with self._lock:
            self._leave_keys()
