"""The standard streams, which may be closed, full or hung up."""

import contextlib
import io
import os
import sys
from collections.abc import Iterator

from ptrace_tui.cli.output import standard_output


def hold_closed_streams() -> None:
    """Keeps our own files from taking the number of a stream that is closed.

    Input and output stay unusable, errors go nowhere, and a workload finds all of them closed.
    """
    for descriptor, mode in enumerate((os.O_WRONLY, os.O_RDONLY, os.O_WRONLY)):
        try:
            os.fstat(descriptor)
        except OSError:
            os.open(os.devnull, mode)  # it gets the lowest free number
    if not sys.stderr:
        sys.stderr = open(2, "w", errors="replace", closefd=False)  # noqa: SIM115


def drop_unwritten() -> None:
    """Python flushes the streams as it exits, and if that fails, changes the status to 120."""
    for stream in (sys.stdout, sys.stderr):
        try:
            if stream:
                stream.flush()
        except OSError:
            with contextlib.suppress(OSError):
                stream.close()


class _CheckedText(io.StringIO):
    def write(self, text: str) -> int:
        output = standard_output()
        output.write(os.fsencode(text))
        if output.error:
            raise output.error
        return len(text)


@contextlib.contextmanager
def checked_printing() -> Iterator[None]:
    """Within it, a `print` that fails raises UserError, unless its reader has merely gone."""
    with contextlib.redirect_stdout(_CheckedText()):
        yield
