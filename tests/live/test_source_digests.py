"""Which source files a session vouches for."""

import hashlib
import os
import shutil
import subprocess
import time

import pytest

from ptrace_tui.format.stacks import SourceRecord
from tests.support.running import ROOT, load_session

pytestmark = pytest.mark.privileged

WORKLOADS = ROOT / "tests" / "workloads"
AS_NOBODY = "setpriv --reuid=65534 --regid=65534 --clear-groups"
PROGRAM = """
import os
for name in "open.py", "secret.py", "closed/inside.py":
    exec(compile("os.write(1, b'')", f"/tmp/{name}", "exec"))
"""


def vouched(traced):
    session = load_session(traced.session)
    records = list(session.file.records(SourceRecord))
    session.close()
    return {os.fsdecode(record.file): (record.size, record.digest) for record in records}


def facts(path):
    return path.stat().st_size, hashlib.sha256(path.read_bytes()).digest()


def test_only_files_that_are_older_than_their_code(trace, tmp_path):
    for name in ("kept", "edited"):
        source = shutil.copy(WORKLOADS / "stacks.c", tmp_path / f"{name}.c")
        subprocess.run(["gcc", "-g", "-D_GNU_SOURCE", source, "-o", tmp_path / name], check=True)
    os.utime(tmp_path / "edited.c", (time.time() + 1,) * 2)
    (tmp_path / "kept.py").write_text("import os; os.access('x', 0)\n")
    (tmp_path / "edited.py").write_text(
        "import os; open(__file__, 'a').write('#'); os.utime(__file__, (0, 0)); os.access('x', 0)\n"
    )
    script = "python3 kept.py; python3 edited.py; ./kept; ./edited"
    found = vouched(trace("-k", "-e", "*access*", "sh", "-c", script, cwd=tmp_path))
    assert {name: fact for name, fact in found.items() if name.startswith(str(tmp_path))} == {
        str(tmp_path / name): facts(tmp_path / name) for name in ("kept.c", "kept.py")
    }


def test_files_are_read_in_the_targets_root_and_as_its_user(trace, tmp_path):
    (tmp_path / "model").write_text("pass\n")
    script = (
        "mount -t tmpfs none /tmp; mkdir -m 700 /tmp/closed; install -m 600 model /tmp/secret.py;"
        "install model /tmp/open.py; install model /tmp/closed/inside.py;"
        f'{AS_NOBODY} python3 -Ic "$0"'
    )
    command = "unshare", "--mount", "sh", "-ec", script, PROGRAM
    found = vouched(trace("-k", "-e", "write", *command, cwd=tmp_path))
    assert {name: fact for name, fact in found.items() if name.startswith("/tmp/")} == {
        "/tmp/open.py": facts(tmp_path / "model")
    }
