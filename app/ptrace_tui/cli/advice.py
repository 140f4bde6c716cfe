"""Commands for the user to paste, however ptrace-tui was installed."""

import contextlib
import os
import shlex
import site
import sys
from collections.abc import Sequence

_USE_SUDO = "use sudo"


def _program() -> list[str]:
    """By its whole path: sudo has a PATH of its own, without ~/.local/bin or a venv."""
    if os.path.basename(sys.argv[0]) == "ptrace-tui":
        with contextlib.suppress(FileNotFoundError):  # the working directory has been removed
            return [os.path.abspath(sys.argv[0])]
    return [sys.executable, "-P", "-m", "ptrace_tui"]


def _variables() -> dict[str, str]:
    """Those that sudo would drop, and that we need. Root's Python does not see `pip --user`."""
    kept = {name: value for name, value in os.environ.items() if name.startswith("PTRACE_TUI_")}
    imports = os.environ.get("PYTHONPATH", "").split(os.pathsep)
    if site.USER_SITE in sys.path:
        imports.append(site.getusersitepackages())
    if any(imports):
        kept["PYTHONPATH"] = os.pathsep.join(filter(None, imports))
    return kept


def sudo_command(arguments: Sequence[str]) -> str:
    settings = [f"{name}={value}" for name, value in _variables().items()]
    if settings:
        settings.insert(0, "env")
    return shlex.join(["sudo", *settings, *_program(), *arguments])


def with_sudo_command(message: str, arguments: Sequence[str]) -> str:
    """A message that says to use sudo on this machine gets the command, on a line of its own."""
    remote = any(argument.startswith("--remote") for argument in arguments)
    if _USE_SUDO not in message or remote or os.geteuid() == 0:
        return message
    return f"{message}\n  {sudo_command(arguments)}"
