"""A machine is judged by what it can do. `scripts/matrix` has real old kernels and bccs."""

import re
import subprocess
from pathlib import Path

import pytest

from tests.support.running import COMMAND, ENVIRONMENT, ROOT
from tests.support.sandbox import USER, Sandbox

pytestmark = pytest.mark.privileged

BTF = Path("/sys/kernel/btf/vmlinux")
NEWEST_HELPER_OF_OLDEST_BCC = "get_current_task_btf"


def run_under(prefix, *args):
    command = [*prefix, *COMMAND, *args]
    return subprocess.run(command, env=ENVIRONMENT, capture_output=True, text=True)


def replacing(path, replacement):
    return "unshare", "-m", "sh", "-c", f'mount --bind {replacement} {path} && exec "$@"', "sh"


def verdicts(report):
    return {line[9:23].strip(): line.split()[0] for line in report.splitlines() if line[0] != " "}


def assert_fell_back(done, cause):
    note, *rows = done.stderr.splitlines()
    assert (done.returncode, done.stdout) == (0, "ran\n"), done.stderr
    assert "tracing with ptrace" in note and cause in note
    assert any('buf: "ran\\n"' in row for row in rows)


def test_a_kernel_with_an_old_number_and_new_features_passes():
    done = run_under(["setarch", "--uname-2.6"], "--doctor")
    assert "Linux 2.6." in done.stdout
    found = verdicts(done.stdout)
    assert [found[name] for name in ("kernel", "uprobes", "ptrace", "trial")] == ["ok"] * 4
    assert done.returncode == 0


def test_a_kernel_that_refuses_programs_gets_the_ptrace_engine(build):
    without_bpf = build("without"), "bpf"
    cause = "the kernel refuses a tracing program"
    assert_fell_back(run_under(without_bpf, "echo", "ran"), cause)
    forced = run_under(without_bpf, "--engine", "bpf", "echo", "ran")
    assert (forced.returncode, forced.stdout) == (1, "")
    assert cause in forced.stderr and "--engine ptrace" in forced.stderr


def test_a_kernel_without_a_helper_is_known_before_sudo_is_used():
    sandbox = Sandbox()
    try:
        sandbox.allow_sudo(password=False)
        older = BTF.read_bytes().replace(b"BPF_FUNC_task_pt_regs", b"BPF_FUNC_xxxx_xx_xxxx")
        sandbox.path("btf").write_bytes(older)
        assert sandbox.run("mount", "--bind", "btf", BTF).returncode == 0
        done = sandbox.run("ptrace-tui", "echo", "ran", user=USER)
    finally:
        sandbox.close()
    assert_fell_back(done, "lacks the BPF helper task_pt_regs")


def test_a_bcc_below_the_minimum_gets_the_ptrace_engine(tmp_path):
    (tmp_path / "version.py").write_text("__version__ = '0.12.0'\n")
    older = replacing("/usr/lib/python3/dist-packages/bcc/version.py", tmp_path / "version.py")
    assert_fell_back(run_under(older, "echo", "ran"), "get bcc 0.18 or later")
    doctor = run_under(older, "--doctor")
    assert (doctor.returncode, verdicts(doctor.stdout)["bcc"]) == (1, "FAILED")


def test_helpers_that_the_oldest_bcc_lacks_are_declared_by_us():
    header = Path("/usr/include/linux/bpf.h").read_text()
    helpers = re.findall(r"^\tFN\((\w+)", header, re.MULTILINE)
    known = helpers[: helpers.index(NEWEST_HELPER_OF_OLDEST_BCC) + 1]
    source = "".join(path.read_text() for path in (ROOT / "bpf").glob("*.[ch]"))
    called = set(re.findall(r"(?<!FUNCTION\()\bbpf_(\w+)\(", source))
    declared = set(re.findall(r"^#define bpf_(\w+)", source, re.MULTILINE))
    assert called - set(known) == declared


def test_the_doctor_tries_the_ptrace_engine_too(build):
    found = verdicts(run_under([build("without"), "ptrace"], "--doctor").stdout)
    assert (found["ptrace"], found["trial"]) == ("limited", "ok")
