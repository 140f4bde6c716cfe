"""Tracing a command of our own, as the user would, to see whether an engine works."""

import json
import subprocess
import sys

_PATIENCE_S = 300
_NOWHERE = "/dev/null/ptrace-tui"
_WORKLOAD = ["/bin/sh", "-c", f"cd -P {_NOWHERE} 2>/dev/null; exit 0"]


def trial_failure(engine: str, *, probing: bool = False) -> str | None:
    """What went wrong, or None if the command's call was seen, with its path and its error."""
    command = [sys.executable, "-P", "-m", "ptrace_tui", "--engine", engine, "--format", "json"]
    command += ["-o", "-"]
    if probing:
        command += ["--probe", "libc:chdir"]
    try:
        done = subprocess.run(
            [*command, *_WORKLOAD],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            errors="replace",
            timeout=_PATIENCE_S,
        )
    except subprocess.TimeoutExpired:
        return "the trace of a command did not end; look at dmesg"
    if done.returncode:
        return done.stderr.strip().removeprefix("ptrace-tui: ") or f"status {done.returncode}"
    rows = [json.loads(line) for line in done.stdout.splitlines()]
    calls = [row for row in rows if row["type"] == "syscall" and row["name"] == "chdir"]
    if not any(_NOWHERE in call["args"].values() and call["errno"] == "ENOTDIR" for call in calls):
        return "a command ran, but its calls were not seen as it made them"
    if probing and not any(row["type"] == "probe" for row in rows):
        return "a command ran, but its probe was not hit"
    return None
