"""Only the collector is root, and everything else stays the user's."""

import re
import stat
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.running import ROOT, read_json, wait_until
from tests.support.sandbox import HOME, PASSWORD, STRANGER, UID, USER, Sandbox, Shell

pytestmark = pytest.mark.privileged

JSON = ("ptrace-tui", "--format", "json", "-o")

needs_open_perf = pytest.mark.skipif(
    int(Path("/proc/sys/kernel/perf_event_paranoid").read_text()) > 2,
    reason="CAP_PERFMON opens perf buffers only with kernel.perf_event_paranoid at 2 or less",
)


@pytest.fixture(scope="module")
def sandbox():
    sandbox = Sandbox()
    yield sandbox
    sandbox.close()


def call_names(path):
    return [row["name"] for row in read_json(path) if row["type"] == "syscall"]


def test_an_ordinary_user_gets_a_trace_and_owns_everything(sandbox):
    sandbox.allow_sudo(password=False)
    for module in ("numpy", "ctypes", "bcc"):  # bait for the collector
        sandbox.path(f"{module}.py").write_text("open('/run/home/imported', 'w')")
    sandbox.run("mkdir", "install", user=USER)
    sandbox.run("cp", "-r", ROOT / "app", ROOT / "bpf", "install", user=USER)
    installed = {"user": USER, "env": {"PYTHONPATH": f"{HOME}/install/app"}}
    done = sandbox.run(*JSON, "own.json", "-w", "own.ptui", "id", "-u", **installed)
    assert (done.returncode, done.stdout, done.stderr) == (0, f"{UID}\n", "")
    assert call_names(sandbox.path("own.json"))[0] == "execve"
    facts = sandbox.path("own.ptui").stat()
    assert (facts.st_uid, stat.S_IMODE(facts.st_mode)) == (UID, 0o600)
    assert not sandbox.path("imported").exists()
    assert {path.stat().st_uid for path in sandbox.path("install").rglob("*")} == {UID}


def test_under_sudo_the_workload_is_root_unless_told_and_files_are_the_invokers(sandbox):
    sandbox.allow_sudo(password=False)
    done = sandbox.run("sudo", *JSON, "root.json", "-w", "root.ptui", "id", "-u", user=USER)
    assert done.stdout == "0\n"
    assert [sandbox.path(name).stat().st_uid for name in ("root.ptui", "root.json")] == [UID, UID]
    script = "id -u; id -G; echo $USER $HOME; grep CapEff /proc/self/status"
    done = sandbox.run("sudo", *JSON, "as.json", "--user", USER, "sh", "-c", script, user=USER)
    assert done.stdout == f"{UID}\n{UID} 61003\n{USER} {HOME}\nCapEff:\t{0:016}\n"
    assert call_names(sandbox.path("as.json"))[0] == "execve"


@needs_open_perf
@pytest.mark.parametrize("buffers", ["cpu", "pid"])
def test_two_capabilities_are_enough_even_with_little_locked_memory(sandbox, buffers):
    sandbox.allow_sudo(password=True)
    capabilities = [f"--{kind}-caps=+bpf,+perfmon" for kind in ("inh", "ambient")]
    user = ["setpriv", f"--reuid={UID}", f"--regid={UID}", "--clear-groups", *capabilities]
    tracer = [*JSON, "caps.json", "--engine", "bpf", "--buffers", buffers]
    done = sandbox.run("prlimit", "--memlock=2097152", *user, *tracer, "sleep", "0.2")
    assert done.returncode == 0, done.stderr
    assert "the locked-memory limit cut each buffer" in done.stderr
    assert call_names(sandbox.path("caps.json"))[-1] == "exit_group"
    sandbox.path("caps.json").unlink()


@needs_open_perf
@pytest.mark.parametrize("engine", ["bpf", "ptrace"])
def test_a_python_with_file_capabilities_needs_no_sudo(sandbox, engine):
    sandbox.allow_sudo(password=True)
    python = "/run/capable/bin/python"
    script = (
        f"mkdir -p /run/capable/bin && cp -L {sys.executable} {python} && "
        f"cp {sys.prefix}/pyvenv.cfg /run/capable && "
        f"ln -sfn {sys.prefix}/lib /run/capable/lib && setcap cap_bpf,cap_perfmon+ep {python}"
    )
    assert sandbox.run("sh", "-c", script).returncode == 0
    tracer = [python, "-P", "-m", "ptrace_tui", *JSON[1:], f"{engine}.json", "--engine", engine]
    # From a shell, as it then gains the capabilities, which makes it undumpable.
    done = sandbox.run("env", *tracer, "grep", "CapEff", "/proc/self/status", user=USER)
    assert (done.returncode, done.stdout) == (0, f"CapEff:\t{0:016}\n"), done.stderr
    assert call_names(sandbox.path(f"{engine}.json"))[-1] == "exit_group"


def test_the_debug_path_reaches_a_collector_through_sudo(sandbox, build):
    sandbox.allow_sudo(password=False)
    build_id = "ab" + "c" * 38
    program = build("storm", f"-Wl,--build-id=0x{build_id}")
    debug = sandbox.path(f"my symbols/.build-id/{build_id[:2]}/{build_id[2:]}.debug")
    debug.parent.mkdir(parents=True)
    subprocess.run(["objcopy", "--only-keep-debug", program, debug], check=True)
    subprocess.run(["strip", program, "-o", sandbox.path("stripped")], check=True)
    settings = {"user": USER, "env": {"PTRACE_TUI_DEBUG_PATH": f"{HOME}/my symbols"}}
    done = sandbox.run("ptrace-tui", "-k", "-e", "getppid", "./stripped", 1, **settings)
    assert "storm.c:" in done.stderr


def test_the_collector_is_given_every_variable_that_it_reads():
    source = ROOT / "app" / "ptrace_tui"

    def variables(*patterns):
        files = [path for pattern in patterns for path in source.glob(pattern)]
        return {name for path in files for name in re.findall(r'"PTRACE_TUI_\w+', path.read_text())}

    packages = "collector", "probes", "symbols", "system"
    assert variables(*(f"{name}/**/*.py" for name in packages)) == variables("control/launch.py")


def test_the_advice_to_use_sudo_can_be_pasted_where_sudo_cannot_find_us(sandbox):
    """As under pipx, whose directory is not on sudo's PATH."""
    sandbox.allow_sudo(password=False)
    rules = sandbox.path("/etc/sudoers")
    rules.write_text(rules.read_text().replace("/run/bin:", ""))
    refused = sandbox.run("ptrace-tui", "--user", "root", "sh", "-c", "id -u", user=USER)
    assert (refused.returncode, refused.stdout) == (2, "")
    assert "only root can run a command as root" in refused.stderr
    advice = re.findall(r"sudo .+", refused.stderr)[-1]
    done = sandbox.run("sh", "-c", advice, user=USER)
    assert (done.returncode, done.stdout) == (0, "0\n"), done.stderr


@pytest.mark.parametrize(
    ("prefix", "user", "cause"),
    [
        ((), STRANGER, "needs CAP_BPF and CAP_PERFMON; use sudo"),
        ((), USER, "needs CAP_BPF and CAP_PERFMON; use sudo"),  # a password, but no terminal
        (("setpriv", "--bounding-set=-sys_admin,-perfmon"), None, "needs CAP_PERFMON;"),
        (("unshare", "--map-root-user"), None, "closed to a user namespace"),
    ],
)
def test_missing_privileges_are_named(sandbox, prefix, user, cause):
    sandbox.allow_sudo(password=True)
    done = sandbox.run(*prefix, "ptrace-tui", "--engine", "bpf", "echo", "ran", user=user)
    assert (done.returncode, done.stdout) == (1, "")
    assert cause in done.stderr
    doctor = sandbox.run(*prefix, "ptrace-tui", "--doctor", user=user)
    assert doctor.returncode == 1
    assert [line.split()[1] for line in doctor.stdout.splitlines() if cause in line] == [
        "privileges"
    ]


@pytest.mark.parametrize(
    ("damage", "subject", "cause"),
    [
        ("mount -t tmpfs none /sys/kernel/btf", "BTF", "CONFIG_DEBUG_INFO_BTF"),
        (
            "mount -t tmpfs none /sys/kernel && mkdir /sys/kernel/security && "
            "echo 'none integrity [confidentiality]' >/sys/kernel/security/lockdown",
            "lockdown",
            "boot with lockdown=integrity",
        ),
        ("mount -t tmpfs none /usr/lib/python3/dist-packages", "bcc", "apt install python3-bpfcc"),
    ],
)
def test_what_the_machine_lacks_is_named_with_its_remedy(sandbox, damage, subject, cause):
    script = f"mount -t tmpfs none /var/cache && {damage} && ptrace-tui --engine bpf true"
    done = sandbox.run("unshare", "--mount", "sh", "-c", f"{script} || ptrace-tui --doctor")
    assert cause in done.stderr
    assert "Traceback" not in done.stderr
    (line,) = (line for line in done.stdout.splitlines() if cause in line)
    assert line.split()[:2] == ["FAILED", subject]


def test_the_doctor_passes_a_working_machine(sandbox):
    sandbox.allow_sudo(password=False)
    done = sandbox.run("ptrace-tui", "--doctor", user=USER)
    assert done.returncode == 0, done.stdout
    assert done.stdout.splitlines()[-1].split()[:2] == ["ok", "trial"]


@pytest.fixture
def terminal(sandbox):
    sandbox.allow_sudo(password=True)
    with Shell(sandbox, user=USER) as shell:
        yield shell


def test_after_the_password_the_screen_gets_every_key(terminal):
    terminal.enter("ptrace-tui sleep 1000; echo status $?")
    terminal.expect("password for tester")
    terminal.enter(PASSWORD)
    terminal.expect("0 lost")
    terminal.press("f")
    typed = "abcdefghijklmnopqrstuvwxyz0123456789"
    for start in range(0, len(typed), 4):
        terminal.press(*typed[start : start + 4])
    terminal.expect(typed)


def test_after_the_password_a_workload_gets_its_input_and_ctrl_c(sandbox, terminal):
    terminal.enter(f"{' '.join(JSON)} keys.json sh -c 'echo up$?; read a; echo got $a; exec cat'")
    terminal.expect("password for tester")
    terminal.enter(PASSWORD)
    terminal.expect("up0")
    terminal.enter("every key")
    terminal.expect("got every key")
    terminal.press("C-c")
    rows = sandbox.path("keys.json")
    wait_until(lambda: "totals" in [row["type"] for row in read_json(rows)], "the trace to end")
    assert [row["signal"] for row in read_json(rows) if row["type"] == "signal"] == ["SIGINT"]
    terminal.enter("echo status $?")
    terminal.expect("status 130")


def test_giving_up_at_the_password_runs_nothing(sandbox, terminal):
    terminal.enter("ptrace-tui -w never.ptui touch ran")
    terminal.expect("password for tester")
    terminal.press("C-c")
    wait_until(lambda: sandbox.run("pgrep", "ptrace-tui|sudo").returncode, "the tracer to end")
    assert not sandbox.path("ran").exists()
    assert not sandbox.path("never.ptui").exists()
