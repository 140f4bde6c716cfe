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
        self.workload = source.trace.workload if source.trace else None
        self.terminated = False  # we were told to end, and passed that on to the workload
        self.stopping = False
        self.hurry = 0  # the signal that asked for it
        self._got_hangup = False

    def workload_runs(self) -> bool:
        return self.workload is not None and self.workload.poll() is None

    def stop(self) -> None:
        if not self.stopping:
            self.stopping = True
            self._source.stop()

    def _on_signal(self, number: int, _: object) -> None:
        if number == signal.SIGHUP:
            self._got_hangup = True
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
            self.workload.send_signal(number)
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
        numbers += [signal.SIGHUP] * (signal.getsignal(signal.SIGHUP) != signal.SIG_IGN)  # nohup
        numbers += [signal.SIGQUIT] * bool(self.workload)
        before = {number: signal.signal(number, self._on_signal) for number in numbers}
        before[signal.SIGALRM] = signal.signal(signal.SIGALRM, self._on_timer)
        had_terminal = has_controlling_terminal()
        try:
            yield
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)
            for number, handler in before.items():
                signal.signal(number, handler)
        terminal_gone = had_terminal and not has_controlling_terminal()
        if self._got_hangup and terminal_gone and not self.workload:
            raise SystemExit(128 + signal.SIGHUP)
