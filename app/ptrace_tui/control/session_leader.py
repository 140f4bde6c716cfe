"""The shell's part on a workload's pty: to lead the session, with the workload as its one job.

A workload that led the session itself could not call setpgid, would ignore Ctrl+Z, and would hang
up on its children by exiting.
"""

import contextlib
import fcntl
import mmap
import os
import signal
import termios
from collections.abc import Callable
from typing import NoReturn

from ptrace_tui.errors import TracingError
from ptrace_tui.system.streams import open_descriptors


def shell_status(wait_status: int) -> int:
    code = os.waitstatus_to_exitcode(wait_status)
    return code if code >= 0 else 128 - code


def _take_foreground(terminal: int) -> None:
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTTOU])
    os.tcsetpgrp(terminal, os.getpid())
    signal.pthread_sigmask(signal.SIG_SETMASK, mask)


class SessionLeader:
    """A child of ours that exits when the job does, with the job's status."""

    def __init__(self, slave: int, run_job: Callable[[], NoReturn]) -> None:
        self._stop_signal = mmap.mmap(-1, 1)  # shared with the leader
        told, tell = os.pipe()
        self.pid = os.fork()
        if not self.pid:
            status = 127
            try:
                job = self._start_job(slave, run_job)
                os.write(tell, b"%d" % job)
                status = self._follow(job)
            finally:
                os._exit(status)
        os.close(tell)
        self.job = int(os.read(told, 32) or 0)
        os.close(told)
        if not self.job:
            raise TracingError("cannot start the command on a terminal; check ulimit -u")

    @property
    def stop_signal(self) -> int:
        """What has stopped the job, or 0."""
        return self._stop_signal[0]

    def _start_job(self, slave: int, run_job: Callable[[], NoReturn]) -> int:
        os.setsid()
        fcntl.ioctl(slave, termios.TIOCSCTTY, 0)
        job = os.fork()
        if not job:
            os.setpgid(0, 0)
            _take_foreground(slave)
            run_job()
        return job

    def _follow(self, job: int) -> int:
        def hang_up(*_: object) -> None:
            with contextlib.suppress(OSError):
                os.killpg(job, signal.SIGHUP)
                os.killpg(job, signal.SIGCONT)

        signal.signal(signal.SIGHUP, hang_up)
        signal.pthread_sigmask(signal.SIG_SETMASK, signal.valid_signals() - {signal.SIGHUP})
        for descriptor in open_descriptors():
            os.close(descriptor)
        while True:
            _, status = os.waitpid(job, os.WUNTRACED | os.WCONTINUED)
            self._stop_signal[0] = os.WSTOPSIG(status) if os.WIFSTOPPED(status) else 0
            if os.WIFEXITED(status) or os.WIFSIGNALED(status):
                break
        # Our exit sends SIGHUP to the foreground group, where the job may have left children.
        with contextlib.suppress(OSError):
            _take_foreground(os.open("/dev/tty", os.O_RDWR))
        return shell_status(status)
