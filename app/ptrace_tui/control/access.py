"""How a collector can come by the privileges for BPF, and whose the files are."""

import os
import re
import shutil
import subprocess
from enum import Enum
from functools import cache

from ptrace_tui.collector.privileges import in_user_namespace, may_use_bpf
from ptrace_tui.control.terminals import has_controlling_terminal

_PATIENCE_S = 10


class Access(Enum):
    HELD = "this process has them"
    SUDO = "through sudo, with no password"
    SUDO_PASSWORD = "through sudo, which will ask for a password"
    NONE = "not to be had"


@cache
def bpf_access() -> Access:
    """Asks nothing of the user. It may run `sudo -n`, once or twice."""
    if may_use_bpf():
        return Access.HELD
    # Root that lacks them is in a container, where sudo has no more to give.
    if os.geteuid() == 0 or in_user_namespace() or not shutil.which("sudo"):
        return Access.NONE
    if _sudo_refusal("true") is None:
        return Access.SUDO
    # Only -v tells a user who has yet to give a password from one who may not use sudo at all.
    if has_controlling_terminal() and re.search(
        "password|authentication", _sudo_refusal("-v") or ""
    ):
        return Access.SUDO_PASSWORD
    return Access.NONE


def _sudo_refusal(argument: str) -> str | None:
    try:
        done = subprocess.run(
            ["sudo", "-n", argument],
            stdin=subprocess.PIPE,  # given the terminal, sudo would take keys typed ahead
            capture_output=True,
            env=os.environ | {"LC_ALL": "C"},
            process_group=0,  # in the foreground, sudo-rs would take them all the same
            timeout=_PATIENCE_S,
        )
    except (OSError, subprocess.TimeoutExpired):
        return ""
    return done.stderr.decode(errors="replace") if done.returncode else None
