"""Starting the far end of `--remote` through the user's ssh."""

import os
import shlex
import subprocess

from ptrace_tui.errors import UsageError

# These outrank the user's configuration. As a master, our ssh would end other logins with it.
_SETTINGS = "ServerAliveInterval=10", "RemoteCommand=none", "ControlMaster=no"
_SETTINGS_FROM_8_7 = "SessionType=default", "StdinNull=no", "ForkAfterAuthentication=no"


def _options(settings: tuple[str, ...]) -> list[str]:
    return [word for setting in settings for word in ("-o", setting)]


def _accepts(ssh: list[str], options: list[str]) -> bool:
    """ssh refuses a setting that it does not know before it gets to -V."""
    try:
        done = subprocess.run([*ssh, *options, "-V"], input=b"", capture_output=True)
    except OSError:
        return False
    return done.returncode == 0


def ssh_command(host: str) -> list[str]:
    """Nothing of the user's request is in it: that goes down the link, past no shell."""
    if host.startswith("-") or not host.isprintable() or " " in host:
        raise UsageError(f"{host!r} is not a host; write it as for ssh, like admin@db1")
    try:
        ssh = shlex.split(os.environ.get("PTRACE_TUI_SSH") or "ssh")
    except ValueError as error:
        raise UsageError(f"PTRACE_TUI_SSH is not a command line: {error}") from None
    program = os.environ.get("PTRACE_TUI_REMOTE") or "ptrace-tui"
    script = f'PATH="$PATH:$HOME/.local/bin"; exec {program} --serve'  # where pipx puts it
    options = _options(_SETTINGS)
    if _accepts(ssh, newer := _options(_SETTINGS_FROM_8_7)):
        options += newer
    return [*ssh, "-T", *options, "--", host, f"exec sh -c {shlex.quote(script)}"]


def start_ssh(host: str) -> "subprocess.Popen[bytes]":
    """ssh inherits SIGINT ignored and keeps it so: Ctrl+C is for the far workload."""
    pipe, command = subprocess.PIPE, ssh_command(host)
    wrapped = ["sh", "-c", 'trap "" INT QUIT; exec "$@"', "sh", *command]
    return subprocess.Popen(wrapped, stdin=pipe, stdout=pipe, stderr=pipe)
