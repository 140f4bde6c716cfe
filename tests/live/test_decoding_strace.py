"""Real programs run under strace, while we trace both: two accounts of the very same calls."""

import collections
import http.server
import shlex
import sys
import threading

import pytest

from ptrace_tui.decode.rows import decode
from ptrace_tui.store.opening import open_session
from tests.support.running import run
from tests.support.strace import STRACE, Comparison, paired

pytestmark = pytest.mark.privileged

_PYTHON = (
    "import os, select, socket, subprocess, threading; a, b = socket.socketpair(); "
    "t = threading.Thread(target=a.send, args=[b'hi']); t.start(); select.select([b], [], []); "
    "t.join(); subprocess.run(['true']); print(b.recv(9), os.listdir('.'))"
)
PROGRAMS = {
    "git": "git init -q . && git add . && git -c user.name=a -c user.email=a commit -qm a",
    "tar": "tar czf all.tgz tree && mkdir copy && tar xzf all.tgz -C copy",
    "python": f'{sys.executable} -I -S -c "{_PYTHON}"',
    "gcc": "gcc -o main tree/main.c",
    "curl": "curl -q -sS --noproxy '*' -o page http://127.0.0.1:$PORT/",
    "ls": "ls -lR tree",
    "find": "find tree -type f -exec grep -c main {} +",
    "cp": "cp -a tree other && mv other moved && chmod -R go-r moved && rm -r moved",
    "bash": "bash --norc -c 'trap : USR1; kill -USR1 $$; sort tree/main.c | sed s/a/b/ > out'",
}


class Greeter(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.end_headers()
        self.wfile.write(b"hello\n")

    def log_message(self, *args):
        pass


@pytest.fixture(scope="module")
def comparisons(tmp_path_factory):
    work = tmp_path_factory.mktemp("programs")
    steps = []
    for name, command in PROGRAMS.items():
        (work / name / "tree" / "sub").mkdir(parents=True)
        (work / name / "tree" / "main.c").write_text("int main(void) { return 0; }\n")
        (work / name / "tree" / "sub" / "link").symlink_to("../main.c")
        words = [*STRACE, "-o", str(work / f"{name}.log"), "sh", "-c", command]
        steps.append(f"cd {work / name} && {shlex.join(words)}")
    with http.server.HTTPServer(("127.0.0.1", 0), Greeter) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        environment = {"PORT": str(server.server_port), "HOME": str(work)}
        session_file = work / "session.ptui"
        done = run(
            "--engine", "bpf", "-w", session_file, "sh", "-c", " && ".join(steps), env=environment
        )
        server.shutdown()
    assert done.returncode == 0, done.stderr

    session = open_session(str(session_file))
    session.refresh()
    assert session.totals.lost_calls == 0
    found = collections.defaultdict(Comparison)
    for log in work.glob("*.log.*"):
        ours, theirs = paired(session, log)
        comparison = found[log.name.partition(".")[0]]
        names = [row.call.name for row in ours], [call.name for call in theirs]
        comparison.check("thread", f"{log.name} calls", names[0] == names[1], *names)
        for row, call in zip(ours, theirs, strict=True) if names[0] == names[1] else ():
            comparison.call(row, decode(session, row), call)
    session.close()
    return found


@pytest.mark.parametrize("program", PROGRAMS)
def test_we_agree_with_strace(comparisons, program):
    comparison = comparisons[program]
    if unexplained := comparison.unexplained():
        pytest.fail("\n".join(unexplained), pytrace=False)
    for kind in ("errno", "result", "path", "flags", "descriptor", "number", "data"):
        assert comparison.compared[kind] >= 5, kind
