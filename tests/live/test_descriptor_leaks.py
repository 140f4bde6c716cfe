"""Leaks are found however descriptors come and go, and descriptors in use are none."""

import pytest

from tests.support.answers import answers, evidence
from tests.support.running import load_session, run

pytestmark = pytest.mark.privileged

LEAKS = {
    "rights": "30 descriptors from recvmsg (/etc/passwd)",
    "rights-at-once": "200 descriptors from recvmsg (/etc/passwd",
    "rights-batched": "30 descriptors from recvmmsg (/etc/passwd)",
    "rights-cut": "60 descriptors from recvmsg (/etc/passwd)",
    "getfd": "30 descriptors from pidfd_getfd (/dev/null)",
    "duplicated": "30 descriptors from fcntl (/dev/null)",
    "overwritten": "30 descriptors from dup2 (/dev/null)",
    "pairs": "60 descriptors from socketpair (UNIX:",
    "sockets": "30 descriptors from socket (TCP:",
    **dict.fromkeys(
        ["files", "streams", "headers", "read-through"], "30 descriptors from openat (/"
    ),
    "clone-pidfd": "30 descriptors from clone",
    "clone3-pidfd": "30 descriptors from clone3",
    **dict.fromkeys(
        ["swept-copy", "swept-at-exec", "unshared", "forked", "exec", "exec-cleared"],
        "30 descriptors from openat (/etc/passwd)",
    ),
    **dict.fromkeys(
        ["accepted", "forking", "epoll-removed", "epoll-ended", "epoll-unheeded"],
        "30 descriptors from accept (UNIX:",
    ),
}
CLOSED = ["rights-closed", "swept", "swept-alone", "swept-heir", "shared"]
CLOSED += ["exec-cloexec", "exec-marked", "exec-swept"]
IN_USE = ["reused", "database", "archives", "workers", "select", "poll", "epoll"]


@pytest.fixture(scope="module", params=["bpf", "ptrace"])
def session(request, build, tmp_path_factory):
    directory = tmp_path_factory.mktemp("descriptors")
    script = f'set -e; for way in {" ".join([*LEAKS, *CLOSED, *IN_USE])}; do "$0" $way; done'
    command = "sh", "-c", script, build("descriptors", "-w")
    done = run("--engine", request.param, "-w", "saved", *command, cwd=directory)
    assert done.returncode == 0, done.stderr
    return load_session(directory / "saved")


def leaks_of(session, way):
    findings = answers(session, "findings", f'comm == "{way}"')
    return [finding for finding in findings if finding["rule"] == "fd-leak"]


@pytest.mark.parametrize("way", LEAKS)
def test_a_leak_is_counted_and_leads_to_its_rows(session, way):
    (finding,) = leaks_of(session, way)
    assert f"never closed {LEAKS[way]}" in finding["text"]
    assert {row.call.name for row in evidence(session, finding)} == {LEAKS[way].split()[3]}


@pytest.mark.parametrize("way", CLOSED + IN_USE)
def test_what_is_closed_or_in_use_is_no_leak(session, way):
    assert way.encode() in {thread.comm for thread in session.threads}
    assert leaks_of(session, way) == []
