"""System programs run under strace, while we trace both: two accounts of the very same calls."""

import shlex
import subprocess
import sys

from ptrace_tui.decode.rows import decode
from tests.support.named_values import Tally
from tests.support.running import COMMAND, ENVIRONMENT, ROOT, load_session
from tests.support.strace import paired
from tests.support.strace_lines import STRACE

PROGRAMS = [
    "ip",
    "ss",
    "tc",
    "unshare",
    "mount",
    "losetup",
    "bwrap",
    "keyctl",
    "bpftool",
    "stty",
    "ping",
    "fio",
]
SCENES = ROOT / "tests" / "workloads" / "system" / "scenes.sh"
# -s limits the items of an array too.
_OPTIONS = "-ff -v -xx -s 4096 -qq -e signal=none"


def record(work, programs=PROGRAMS):
    """Leaves `session.ptui` there, and `NAME.log.PID` for each task of each program."""
    steps = []
    for name in programs:
        (work / name).mkdir()
        traced = shlex.quote(f"TRACED={STRACE[0]} {_OPTIONS} -o {work / name}.log")
        steps.append(f"env -C {work / name} {traced} unshare -nmuiC sh {SCENES} {name}")
    tracer = [*COMMAND, "--engine", "bpf", "--keep-secrets", "-w", work / "session.ptui"]
    done = subprocess.run(
        ["unshare", "--pid", "--fork", "--mount-proc", *tracer, "sh", "-ec", "\n".join(steps)],
        env=ENVIRONMENT | {"PYTHON": sys.executable},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr


def compare(work, name):
    session, tally = load_session(work / "session.ptui"), Tally()
    assert session.totals.lost_calls == 0
    for log in work.glob(f"{name}.log.*"):
        ours, theirs = paired(session, log)
        assert [row.call.name for row in ours] == [call.name for call in theirs], log
        for row, call in zip(ours, theirs, strict=True):
            tally.call(row.call.syscall.args, decode(session, row), call)
    session.close()
    return tally
