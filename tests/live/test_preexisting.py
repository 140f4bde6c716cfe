"""An attach shows the calls that were blocked before it, and does not disturb them."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.running import read_json, run, wait_until

pytestmark = pytest.mark.privileged

SIZE = 1 << 20
WRITER = f"import os; print(os.write(2, b'x' * {SIZE}))"


def asleep_on(process, descriptor):
    words = Path(f"/proc/{process.pid}/syscall").read_text().split()
    return words[1:2] == [hex(descriptor)]


def test_blocked_calls_show_until_they_return(spawn, attach, tmp_path):
    pipe = subprocess.PIPE
    writer = spawn(sys.executable, "-c", WRITER, stdout=pipe, stderr=pipe)
    reader = spawn("cat", stdin=pipe)
    wait_until(lambda: asleep_on(writer, 2) and asleep_on(reader, 0))
    text = tmp_path / "rows.txt"
    tracer = attach("--engine", "bpf", "-o", text, "-p", f"{writer.pid},{reader.pid}")
    wait_until(lambda: text.exists() and '"xxxx' in text.read_text(), "the blocked write to show")
    assert writer.communicate()[0] == b"%d\n" % SIZE
    tracer.send_signal(signal.SIGINT)
    tracer.wait()

    rows = tmp_path / "rows.jsonl"
    assert run("-i", tracer.session, "--format", "json", "-o", rows).returncode == 0
    [unfinished] = [row for row in read_json(rows) if row.get("unfinished")]
    assert (unfinished["name"], unfinished["pid"], unfinished["comm"]) == (
        "read",
        reader.pid,
        "cat",
    )
    assert unfinished["file"] == os.readlink(f"/proc/{reader.pid}/fd/0")
