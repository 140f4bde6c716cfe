"""Stores what a release gives for its own sessions: `python -m tests.release.record CHECKOUT`.

The checkout has its own .venv. scripts/record-guard makes the sessions.
"""

import json
import lzma
import subprocess
import sys
from pathlib import Path

from tests.support.running import ENVIRONMENT, ROOT

SESSIONS = ROOT / "tests" / "sessions"
STORED = "outputs.json.xz"


def outputs_under(python, directory):
    return subprocess.check_output(
        [python, "-P", Path(__file__).with_name("outputs.py"), directory],
        stdin=subprocess.DEVNULL,
        env=ENVIRONMENT | {"TZ": "UTC"},
    )


def stored_outputs(directory):
    return json.loads(lzma.decompress((directory / STORED).read_bytes()))


if __name__ == "__main__":
    checkout = Path(sys.argv[1]).resolve()
    commit = subprocess.check_output(["git", "rev-parse", "--short=7", "HEAD"], cwd=checkout)
    directory = SESSIONS / commit.decode().strip()
    outputs = outputs_under(checkout / ".venv" / "bin" / "python", directory)
    (directory / STORED).write_bytes(lzma.compress(outputs, preset=9))
