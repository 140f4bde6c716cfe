"""How two runs were started: argv, directory and environment."""

from typing import NamedTuple

from ptrace_tui.analysis.scope import Scope
from ptrace_tui.analysis.wording import command_line
from ptrace_tui.escape import printable
from ptrace_tui.format.payload import MASK
from ptrace_tui.store.processes import Image

# A shell or sudo keeps these about the command itself, which is another with each -w.
_BOOKKEEPING = {b"_", b"PWD", b"OLDPWD", b"SHLVL", b"SUDO_COMMAND"}


class Setting(NamedTuple):
    what: str  # `argv`, `directory` or `environment`
    name: str  # of the variable
    a: str | None  # printable; None if it was not set
    b: str | None


def first_image(scope: Scope) -> Image | None:
    """What the workload began as. A process that was attached to shows none."""
    if not scope.session.header.command:
        return None
    images = [process.images[0] for process in scope.processes if process.images]
    return min(images, default=None)


def _variables(image: Image) -> dict[bytes, bytes]:
    pairs = (entry.partition(b"=") for entry in image.environment)
    return {name: value for name, _, value in pairs if name not in _BOOKKEEPING}


def _may_be_alike(a: list[bytes], b: list[bytes]) -> bool:
    """A log cuts long words, and ends them in three dots."""

    def begins(cut: bytes, whole: bytes) -> bool:
        return cut.endswith(b"...") and whole.startswith(cut[:-3])

    pairs = zip(a, b, strict=False)
    return len(a) == len(b) and all(x == y or begins(x, y) or begins(y, x) for x, y in pairs)


def compare_starts(a: Image, b: Image) -> tuple[list[Setting], list[str]]:
    """What differs, and the variables that were masked and so could not be compared."""
    settings = []
    if a.argv != b.argv and not _may_be_alike(a.argv, b.argv):
        settings.append(Setting("argv", "", command_line(a.argv), command_line(b.argv)))
    if a.directory != b.directory and a.directory and b.directory:
        settings.append(Setting("directory", "", printable(a.directory), printable(b.directory)))
    masked: list[str] = []
    left, right = _variables(a), _variables(b)
    if not (a.has_environment and b.has_environment):
        return settings, masked
    for name in sorted(left.keys() | right.keys()):
        values = left.get(name), right.get(name)
        hidden = [value is not None and MASK in value for value in values]
        comparable = None in values or (all(hidden) and values[0] != values[1])
        if any(hidden) and not comparable:
            masked.append(printable(name))
        elif values[0] != values[1]:
            first, second = (None if value is None else printable(value) for value in values)
            settings.append(Setting("environment", printable(name), first, second))
    return settings, masked
