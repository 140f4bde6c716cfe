"""--strace: a trace that scripts written for strace can run."""

import contextlib
import dataclasses
import os
import resource
import signal
import subprocess
import sys
from collections.abc import Iterator

from ptrace_tui.cli.jobs.destination import open_output
from ptrace_tui.cli.jobs.engine import engine_without_asking
from ptrace_tui.cli.jobs.interrupts import Interrupts
from ptrace_tui.cli.jobs.source import open_source
from ptrace_tui.cli.output import Output
from ptrace_tui.cli.output_file import OutputFile
from ptrace_tui.cli.settings import Destination, Settings
from ptrace_tui.control.workload import LocalWorkload
from ptrace_tui.store.places import writing
from ptrace_tui.system.procfs import numbers_in

_KEPT = 256 << 20
_FILES_OPEN = 256


def _tell(text: str) -> None:
    with contextlib.suppress(OSError):
        print(f"strace: {text}", file=sys.stderr, flush=True)


def _appending(path: str, *, empties: bool = False) -> Output:
    """It is checked, and made if need be, as any output is."""
    file = OutputFile(path)
    if empties:
        file.start()
    with writing(path):
        descriptor = os.open(f"/proc/self/fd/{file.descriptor}", os.O_WRONLY | os.O_APPEND)
    file.keep()
    return Output(descriptor, path)


class _SeparateFiles:
    """One for each task."""

    def __init__(self, to: Destination, whole: Output) -> None:
        self._to, self._whole = to, whole
        self._begun: set[int] = set()
        self._open: dict[int, Output] = {}

    def write(self, tid: int, data: bytes) -> None:
        if tid not in self._open:
            if len(self._open) >= _FILES_OPEN:
                os.close(self._open.pop(next(iter(self._open))).descriptor)
            empties = tid not in self._begun and not self._to.appends
            self._open[tid] = _appending(f"{self._to.path}.{tid}", empties=empties)
            self._begun.add(tid)
        (output := self._open[tid]).write(data)
        if output.failed:
            self._whole.failed, self._whole.error = True, output.error


@contextlib.contextmanager
def _output(to: Destination) -> Iterator[Output]:
    if to.path and to.path[0] in "|!":
        with subprocess.Popen(to.path[1:], shell=True, stdin=subprocess.PIPE) as reader:
            assert reader.stdin
            yield Output(reader.stdin.fileno(), to.path)
    elif to.path and to.appends and not to.apart:
        yield _appending(to.path)
    else:
        with open_output(
            dataclasses.replace(to, path=None) if to.apart else to, live=True
        ) as output:
            yield output


def _attached(pid: int, *, follows: bool) -> str:
    threads = len(numbers_in(f"/proc/{pid}/task")) if follows else 1
    return f"Process {pid} attached" + f" with {threads} threads" * (threads > 1)


def _die_as_it_did(status: int) -> None:
    """So that whoever waits for us learns what they would have of the command."""
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    if (number := os.WTERMSIG(status)) != signal.SIGKILL:
        signal.signal(number, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, [number])
    os.kill(os.getpid(), number)


def run_as_strace(settings: Settings) -> int:
    style, to, tracing = settings.showing.strace, settings.destination, settings.tracing
    assert style
    engine = engine_without_asking(tracing.engine, tracing.recording)
    settings = dataclasses.replace(settings, tracing=dataclasses.replace(tracing, engine=engine))
    pids = [*map(int, tracing.request.processes), *tracing.request.tids] * (
        "attach" not in style.quiet
    )
    with open_source(settings, terminal=False) as source, _output(to) as output:
        from ptrace_tui.cli.jobs.printing import Printer, check_output

        check_output(settings)
        source.session.trimmer.limit, source.session.trimmer.quiet = _KEPT, True
        with contextlib.ExitStack() as stack:
            stops = Interrupts(source, output.stalled)
            source.begin(lambda: stack.enter_context(stops.handled()))
            for pid in pids:
                _tell(_attached(pid, follows=style.follows))
            apart = _SeparateFiles(to, output).write if to.apart else None
            Printer(settings, source, output, stops, write_apart=apart, tell=_tell).run()
    for pid in pids if stops.stopping else ():
        _tell(f"Process {pid} detached")
    status = source.exit_status()
    if isinstance(source.workload, LocalWorkload) and os.WIFSIGNALED(source.workload.wait_status):
        _die_as_it_did(source.workload.wait_status)
    return status
