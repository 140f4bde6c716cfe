"""Writing off the screen, to a reader that may fail, stall or go."""

import errno
import os
import select
import stat
import time

from ptrace_tui.cli.output_file import OutputFile
from ptrace_tui.errors import UserError
from ptrace_tui.system.streams import has_hung_up

STDIN, STDOUT, STDERR = range(3)
_STALLED_S = 1.0


class Output:
    """Once a write has failed, `failed` is set and later ones do nothing."""

    def __init__(self, descriptor: int, label: str, file: OutputFile | None = None) -> None:
        self.descriptor = descriptor
        self._file = file
        self.failed = False
        self.error: UserError | None = None  # None too if the reader has merely gone
        self._label = label
        self._writing_since: float | None = None

    def write(self, data: bytes) -> None:
        rest = memoryview(data)
        while rest and not self.failed:
            self._writing_since = time.monotonic()
            try:
                rest = rest[os.write(self.descriptor, rest) :]
            except BlockingIOError:  # the workload can change the mode of a stream that it shares
                select.select([], [self.descriptor], [])
            except OSError as error:
                self._fail(error)
        self._writing_since = None

    def _fail(self, error: OSError) -> None:
        self.failed = True
        if not isinstance(error, ConnectionError) and not has_hung_up(self.descriptor):
            kept = self._file and self._file.keeps_earlier
            result = "the earlier file is kept" if kept else "the output is incomplete"
            why = f"{error.strerror}; {result}: make room, or send it elsewhere"
            if error.errno == errno.EBADF:
                why = "it is closed, or open only for reading; send it to a file"
            self.error = UserError(f"cannot write {self._label}: {why}")

    def notice_reader_gone(self) -> None:
        """Without this, `| head` on a quiet process would last until the next row."""
        self.failed = self.failed or has_hung_up(self.descriptor)

    def stalled(self) -> bool:
        since = self._writing_since
        return since is not None and time.monotonic() - since > _STALLED_S

    def is_file(self) -> bool:
        return stat.S_ISREG(os.fstat(self.descriptor).st_mode)

    def empty(self) -> None:
        """Clears a file named by -o. That waits until there is something to replace it with."""
        if self._file:
            self._file.start()
            self.descriptor = self._file.descriptor

    def wants_color(self, when: str) -> bool:
        able = os.isatty(self.descriptor) and os.environ.get("TERM") != "dumb"
        return when == "always" or (when == "auto" and able and not os.environ.get("NO_COLOR"))


def standard_output() -> Output:
    return Output(STDOUT, "standard output")


def standard_error() -> Output:
    return Output(STDERR, "standard error")
