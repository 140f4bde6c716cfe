"""The file that a trace is recorded in. An earlier session gives way only to one that ends well."""

from collections.abc import Callable
from typing import Self

from ptrace_tui.cli.messages import warn
from ptrace_tui.errors import UserError
from ptrace_tui.live import Trace
from ptrace_tui.store.new_file import NewFile


class SessionFile:
    """Leave its context once the trace is closed."""

    def __init__(self, path: str | None) -> None:
        self._file = NewFile(path)
        self._trace: Trace | None = None
        self.descriptor = self._file.descriptor

    def __enter__(self) -> Self:
        try:
            self._file.require_room()
        except UserError:
            self._file.abandon()
            raise
        return self

    def begin(self, trace: Trace, take_signals: Callable[[], object]) -> None:
        """The file takes its name once tracing is on, and before a workload runs."""

        def when_ready() -> None:
            take_signals()
            self._file.commit(keep_earlier=True)

        try:
            trace.begin(when_ready)
        except BaseException:
            self._file.withdraw()
            raise
        self._trace = trace

    def __exit__(self, *_: object) -> None:
        try:
            if self._trace:
                self._trace.collector.check()
        except UserError:  # whoever closed the trace reports it
            if told := self._file.restore():
                warn(told)
        finally:
            self._file.abandon()
