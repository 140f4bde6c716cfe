"""The command that we run and trace: forked early, held until the collector is ready."""

import contextlib
import errno
import os
import signal
import threading
from typing import NoReturn

from ptrace_tui.control.command import (
    become,
    change_environment,
    environment_for,
    execute,
    find_command,
    other_account,
    pass_on_no_capabilities,
)
from ptrace_tui.control.session_leader import SessionLeader, shell_status
from ptrace_tui.control.terminals import Pty
from ptrace_tui.errors import CommandError
from ptrace_tui.escape import printable
from ptrace_tui.protocol import Recording, Target


def _nothing() -> None:
    pass


class LocalWorkload:
    def __init__(
        self,
        target: Target,
        recording: Recording,
        *,
        pty: Pty | None = None,
        streams: dict[int, int] | None = None,
    ) -> None:
        """`streams` may replace its 0, 1 and 2. Make it before any thread starts."""
        self.command = target.command
        self._path = find_command(self.command[0])
        self._changes = target.environment
        self._account = other_account(target.run_as)
        self._pty, self._streams = pty, streams or {}
        self._before_hold = self._before_exec = _nothing
        if recording.engine == "ptrace":
            from ptrace_tui.collector.ptrace import workload

            viewer = os.getpid()
            self._before_hold = lambda: workload.allow_tracer(viewer)
            program = workload.call_filter(target, recording)
            self._before_exec = lambda: workload.install_filter(program)
        self.terminal = pty.master if pty else None
        self.status: int | None = None
        self.wait_status = 0
        self._reaping = threading.Lock()
        # While SIGCHLD is ignored, the kernel keeps no child's status.
        self._on_child = signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        held, self._release = os.pipe()
        self._failure, report = os.pipe()
        self.leader: SessionLeader | None = None
        if pty:
            self.leader = SessionLeader(pty.slave, lambda: self._hold_and_run(held, report))
            self.pid = self.leader.job
        else:
            self.pid = os.fork()
            if not self.pid:
                self._hold_and_run(held, report)
        os.close(held)
        os.close(report)

    def _hold_and_run(self, held: int, report: int) -> NoReturn:
        try:
            os.close(self._release)
            for number in (signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores these
                signal.signal(number, signal.SIG_DFL)
            if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
                signal.signal(signal.SIGINT, signal.SIG_DFL)
            signal.signal(signal.SIGCHLD, self._on_child)
            self._take_streams()
            environment = environment_for(self._path)
            if self._account:
                environment |= become(self._account)
            change_environment(environment, self._changes)
            pass_on_no_capabilities()
            self._before_hold()
            if os.read(held, 2):
                self._before_exec()
                execute(self._path, self.command, environment)
        except OSError as error:
            os.write(report, b"%d" % (error.errno or errno.EINVAL))
        finally:
            os._exit(127)

    def _take_streams(self) -> None:
        if self._pty:
            for descriptor in self._pty.replaces:
                os.dup2(self._pty.slave, descriptor)
            if self._account:
                os.fchown(self._pty.slave, self._account.pw_uid, -1)
        for descriptor, replacement in self._streams.items():
            os.dup2(replacement, descriptor)
        if 0 in self._streams:  # no terminal's signals reach it, so we must reach its group
            os.setpgid(0, 0)

    def release(self) -> None:
        """Lets it run. Raises if its execve fails."""
        with contextlib.suppress(BrokenPipeError):
            os.write(self._release, b"go")
        os.close(self._release)
        self._release = -1
        with open(self._failure, "rb") as failure:
            code = int(failure.read() or 0)
        if code:
            self.wait()
            advice = (
                "its interpreter or loader is missing" if code == errno.ENOENT else "check the file"
            )
            text = f"cannot run {printable(self.command[0])}: {os.strerror(code)}; {advice}"
            raise CommandError(text, 127 if code == errno.ENOENT else 126)

    def cancel(self) -> None:
        """Ends it unrun, if it is still held."""
        if self._release >= 0:
            os.close(self._release)
            os.close(self._failure)
            self._release = -1
            self.wait()

    @property
    def stop_signal(self) -> int:
        return self.leader.stop_signal if self.leader and self.status is None else 0

    def poll(self) -> int | None:
        """Safe in any thread, and in a signal handler."""
        if self._reaping.acquire(blocking=False):
            try:
                self._reap(os.WNOHANG)
            finally:
                self._reaping.release()
        return self.status

    def wait(self) -> int:
        with self._reaping:
            self._reap(0)
        return self.status or 0

    def _reap(self, options: int) -> None:
        if self.status is None:
            pid, status = os.waitpid(self.leader.pid if self.leader else self.pid, options)
            if pid:
                self.status, self.wait_status = shell_status(status), status

    def leads_group(self) -> bool:
        try:
            return os.getpgid(self.pid) == self.pid
        except ProcessLookupError:
            return False

    def send_signal(self, number: int, *, group: bool = False) -> None:
        # It may have become another user's, as su does.
        with contextlib.suppress(ProcessLookupError, PermissionError):
            # Until it is reaped, the id is still its own. A leader reaps it before we can know.
            if self.status is None and (not self.leader or os.getsid(self.pid) == self.leader.pid):
                os.kill(-self.pid if group and self.leads_group() else self.pid, number)

    def hang_up(self) -> None:
        if self.terminal is None:
            self.send_signal(signal.SIGHUP, group=True)
        else:
            os.close(self.terminal)
            self.terminal = None
