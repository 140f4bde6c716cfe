"""What Ctrl+C and other signals mean off the screen."""

import contextlib
import signal
from collections.abc import Callable, Iterator

from ptrace_tui.control.terminals import has_controlling_terminal
from ptrace_tui.store.source import Source

_WATCH_S = 0.25


class Interrupts:
    """While a workload runs, signals are its own. Otherwise the first stops the tracing, the
    second skips the rows that are not yet written, and the third gives up at once.
    """

    def __init__(self, source: Source, stalled: Callable[[], bool]) -> None:
        self._source = source
        self._stalled = stalled
        self.workload = source.workload
        self.terminated = False  # we were told to end, and passed that on to the workload
        self.stopping = False
        self.hurry = 0  # the signal that asked for it
        self.cut_off = False  # SIGHUP has come, or the output has failed
        self._hangups = 0
        self._had_terminal = has_controlling_terminal()

    def workload_runs(self) -> bool:
        return self.workload is not None and self.workload.poll() is None

    def stop(self) -> None:
        if not self.stopping:
            self.stopping = True
            self._source.stop()

    def _hung_up(self) -> bool:
        return self.cut_off and self._had_terminal and not has_controlling_terminal()

    def _on_signal(self, number: int, _: object) -> None:
        if number == signal.SIGHUP:
            self.cut_off = True
            self._hangups += 1
            if self._hangups > 1 and self._hung_up():  # the shell and the kernel each send one
                return
        typed = number in (signal.SIGINT, signal.SIGQUIT)
        # As it was at our last look: by now this very Ctrl+C may have ended it.
        ran = self.workload is not None and self.workload.status is None
        runs = self.workload_runs()
        trace = self._source.trace
        if trace and typed and ran:
            trace.interrupt(number)
        elif trace and self.workload and not typed and runs and not self.terminated:
            self.terminated = True
            trace.collector.wake()
            # On a pty of its own, its children miss what is sent to our process group.
            self.workload.send_signal(number, group=self.workload.terminal is not None)
        elif self._source.growing() and not self.stopping:
            self.stop()
        elif self.hurry:
            raise KeyboardInterrupt
        else:
            self.hurry = number
            signal.setitimer(signal.ITIMER_REAL, _WATCH_S, _WATCH_S)

    def _on_timer(self, *_: object) -> None:
        if self._stalled():
            raise KeyboardInterrupt

    @contextlib.contextmanager
    def handled(self) -> Iterator[None]:
        numbers = [signal.SIGINT, signal.SIGTERM]
        if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # as it is under nohup
            numbers.append(signal.SIGHUP)
        if self.workload:
            numbers.append(signal.SIGQUIT)
        before = {number: signal.signal(number, self._on_signal) for number in numbers}
        before[signal.SIGALRM] = signal.signal(signal.SIGALRM, self._on_timer)
        try:
            yield
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)
            for number, handler in before.items():
                signal.signal(number, handler)
        if self._hung_up():
            signal.signal(signal.SIGHUP, signal.SIG_IGN)
            if not self.workload:
                raise SystemExit(128 + signal.SIGHUP)
