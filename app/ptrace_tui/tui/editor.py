"""Opening a line of source in the user's editor."""

import os
import shlex
import signal

from ptrace_tui.errors import UsageError
from ptrace_tui.escape import printable

# The editors that do not take `+LINE FILE`, with what they want before `FILE:LINE`.
_WITH_COLON = {"code": ["--goto"], "codium": ["--goto"], "subl": [], "zed": [], "hx": []}


def editor_command(file: bytes, line: int) -> list[str]:
    """The file is named by a session, so it is made absolute: it can never read as an option."""
    try:
        path = os.path.abspath(os.fsdecode(file))
    except FileNotFoundError:
        why = "the working directory has been removed"
        raise UsageError(f"cannot find {printable(file)}: {why}") from None
    if not os.path.isfile(path):
        raise UsageError(f"{printable(file)} is not on this machine")
    try:
        editor = shlex.split(os.environ.get("EDITOR") or os.environ.get("VISUAL", ""))
    except ValueError:
        raise UsageError("$EDITOR has an unclosed quote") from None
    if not editor:
        raise UsageError("set $EDITOR to open source files")
    line = max(line, 1)
    options = _WITH_COLON.get(os.path.basename(editor[0]))
    return editor + ([f"+{line}", path] if options is None else [*options, f"{path}:{line}"])


def run_editor(command: list[str]) -> None:
    """Waits for it. Meanwhile the terminal's signals are its own: Emacs makes Ctrl+G send one."""
    typed = signal.SIGINT, signal.SIGQUIT
    before = {number: signal.signal(number, signal.SIG_IGN) for number in typed}
    try:
        child = os.posix_spawnp(command[0], command, os.environ, setsigdef=(*typed, signal.SIGPIPE))
        os.waitpid(child, 0)
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
