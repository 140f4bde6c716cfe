"""The lines of `--strace` beside strace's own, for five programs."""

import contextlib
import http.server
import os
import re
import subprocess
import sys
import threading
import time
from collections import Counter

from tests.support.running import COMMAND, ENVIRONMENT

STRACE = [os.environ.get("STRACE", "strace")]
OURS = [*COMMAND, "--strace"]

# Ids, addresses and times; and what is random by design.
_MASKS = [
    (r"^(\[pid +\d+(<.*?>)?\] |\d+(<.*?>)? +)? *(\d\d:\d\d:\d\d(\.\d+)? |\d+\.\d+ )*", ""),
    (r" <\d+\.\d+>$", ""),
    (r"\b0x[0-9a-f]{6,}", "ADDRESS"),
    (r"\b(tv_u?n?sec|s[it]_[amcus]time(_nsec)?|uptime)=\d+( /\*.*?\*/)?", r"\1=TIME"),
    (r"(?<=:\[)\d+(?=\]>)|(?<=[:(])\d{5}\b|(?<=nl_pid=)\d+", "ID"),  # inodes and ports
    (r'^getrandom\(".*"', "getrandom(RANDOM"),
    (r"(?<=/cc)\w{6}(?=\.)", "RANDOM"),  # gcc's temporary files
    (r"^(poll\(.*\], \d+), [1-9]\d*\)", r"\1, TIME)"),
    (r" += ", " = "),
]


def whole_lines(text):
    """With each call that was split joined again."""
    begun = {}
    for line in text.splitlines():
        who = re.match(r"\d*", line)[0]
        if line.endswith(" <unfinished ...>"):
            begun[who] = line.removesuffix(" <unfinished ...>")
        elif resumed := re.search(r"<\.\.\. \w+ resumed>(.*)", line):
            yield begun.pop(who) + resumed[1]
        else:
            yield line


def masked(text):
    lines = list(whole_lines(text))
    returned = r"(?m)\b(?:set_tid_address|getp?pid|getpgrp|gettid|clone3?|v?fork)\b.* = (\d+)"
    ids = {*re.findall(r"(?m)^\d+\b", text), *re.findall(returned, "\n".join(lines))}
    masks = [*_MASKS, (rf"\b({'|'.join(ids) or 'none'})\b", "ID")]
    for pattern, replacement in masks:
        lines = [re.sub(pattern, replacement, line) for line in lines]
    return Counter(lines)


class _Greeter(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        time.sleep(0.05)  # so that curl has to wait, however slowly it is traced
        self.wfile.write(b"HTTP/1.0 200 OK\r\nContent-Length: 6\r\n\r\nhello\n")

    def log_message(self, *args):
        pass


@contextlib.contextmanager
def programs(work):
    """Their command lines, by name, to be run in `work`."""
    (work / "main.c").write_text("int main(void) { return 0; }\n")
    (work / "Makefile").write_text("all:\n\tcc -c main.c -o /dev/null\n\techo done | cat\n")
    who = "-c user.name=a -c user.email=a"
    script = f"git init -q . && git add . && git {who} commit -qm a"
    subprocess.run(script, shell=True, cwd=work, env=ENVIRONMENT, check=True)
    with http.server.HTTPServer(("127.0.0.1", 0), _Greeter) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield {
            "ls": ["ls", "-l", "."],
            "git": ["git", "--no-optional-locks", "status"],
            "curl": [
                "curl",
                "-q",
                "-s",
                "--noproxy",
                "*",
                f"http://127.0.0.1:{server.server_port}/",
            ],
            "python": [sys.executable, "-IBc", "import json, subprocess; subprocess.run('true')"],
            "make": ["make"],
        }
        server.shutdown()


def log_of(tracer, options, command, work):
    path = work.parent / f"{work.name}.log"
    path.unlink(missing_ok=True)
    words = [*tracer, *options, "-o", path, *command]
    quiet = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
    subprocess.run(words, cwd=work, env=ENVIRONMENT | {"HOME": str(work)}, check=True, **quiet)
    return path.read_text()


def compare(options, command, work):
    """The share of the lines that are equal, then those that only strace has, and only we."""
    theirs, ours = (masked(log_of(tracer, options, command, work)) for tracer in (STRACE, OURS))
    return (theirs & ours).total() / max(theirs.total(), ours.total()), theirs - ours, ours - theirs
