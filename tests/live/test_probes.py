"""Probes in real programs. Those in the kernel are tested in tests/guest/."""

import os
import re
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from ptrace_tui.probes.binaries import Owners
from ptrace_tui.probes.resolver import Resolver
from ptrace_tui.store.opening import open_session
from tests.support.probing import (
    PROBES_OUTLIVE_THREADS,
    WORKLOADS,
    Puppet,
    build_probed,
    build_throwing,
    check_tracers_keep_apart,
    hits,
    line_marked,
    probes,
    rows_of,
)
from tests.support.running import COMMAND, ENVIRONMENT, X86, children, run, wait_until

pytestmark = pytest.mark.privileged

MANY = {"a": -1, "b": -2, "c": -3, "d": -4, "e": 4000000000, "f": True, "g": "BLACK", "h": 8}
OTHER_CODE = "-m32" if X86 else "-mbranch-protection=standard"
MEMBERS = {
    "order->id": 8,
    "order->urgent": 1,
    "order->grade": -3,
    "order->tag": "rush",
    "order->price": 2.5,
    "order->where.y": 2,
    "order->owner": "ann",
    "order->next->next->id": None,
}


@pytest.fixture(scope="module")
def program(build):
    return build_probed(build)


@pytest.fixture(scope="module")
def traced(trace, program):
    places = [
        *("fail%return", "many", "greet", "spread%return", "relay%return", "twin@*", "scaled"),
        "fill%return text *count " + " ".join(MEMBERS),
        f"sum_to:{line_marked('total')} total limit",
        "nap%return raw=arg1:x8",
    ]
    specs = [*(f"{program}:{place}" for place in places), "libc:strlen arg1:string"]
    options = [word for spec in specs for word in ("--probe", spec)]
    done = trace("-e", "clock_nanosleep", *options, program, env={"PROBED": "measured"})
    assert done.status == 0
    return done


def arguments(traced, name):
    return [row["args"] for row in hits(traced.rows, name)]


def test_an_int_result_keeps_its_sign_in_every_thread(traced):
    rows = hits(traced.rows, "fail")
    assert [(row["args"]["code"], row["ret"]) for row in rows] == [(n, -n) for n in (11, 12, 13)]
    assert [row["tid"] == row["pid"] for row in rows] == [True, True, False]
    assert rows[0]["text"] == "fail(code: 11) = -11" and rows[0]["errno"] is None


def test_parameters_have_their_names_and_types(traced):
    (row,) = hits(traced.rows, "many")
    assert (row["args"], row["ret"], row["dur_ns"]) == (MANY, None, None)
    assert arguments(traced, "spread") == [{"seed": 5}]  # it follows a hidden pointer
    assert arguments(traced, "nap") == [{"raw": 30}]


def test_strings_are_escaped_and_cut_visibly(traced):
    marked, null, untouched, long = hits(traced.rows, "greet")
    assert marked["text"] == 'greet(name: "[/x]\\x1b", times: 3)'
    assert (null["args"]["name"], untouched["args"]["name"]) == (0, "cold")
    assert (long["args"]["name"], long["truncated"]) == ("n" * 256, ["name"])
    assert "cannot be read there: weight" in traced.stderr


def test_a_return_reads_what_pointers_point_to_by_then(traced):
    assert arguments(traced, "fill") == [{"text": "after", "*count": 42, **MEMBERS}]


def test_a_line_has_its_locals(traced):
    assert arguments(traced, "sum_to") == [{"total": 10, "limit": 4}]


def test_namesakes_clones_and_ifuncs_are_hit(traced):
    assert arguments(traced, "twin") == [{"value": 1}, {"other": 2}]
    assert arguments(traced, "scaled") == [{"value": 6, "factor": 7}, {"value": 8, "factor": 7}]
    assert {"arg1": "measured"} in arguments(traced, "strlen")


def test_a_return_spans_the_syscalls_made_inside_it(traced):
    (call,), (row,) = traced.calls("clock_nanosleep"), hits(traced.rows, "nap")
    assert traced.rows.index(row) == traced.rows.index(call) + 1
    assert row["ts_ns"] < call["ts_ns"] and row["dur_ns"] > call["dur_ns"] >= 30e6


def test_returns_nested_beyond_the_kernels_limit_are_counted(traced):
    rows = hits(traced.rows, "relay")[1:]
    assert all(row["ret"] == row["args"]["value"] + 1 for row in rows)
    assert len(rows) == 64 and traced.totals["lost_other"] >= 6
    assert "relay: 6 returns were missed" in traced.stderr


def test_saved_probes_filter_and_summarise(traced):
    shown = run("-i", traced.session, "--filter", "name == fail and ret == -11").stdout
    assert re.findall(r"(\w+\(.*\)) += (.*)", shown) == [("fail(code: 11)", "-11")]
    assert re.search(r"\bfail +3\b", run("-i", traced.session, "-s").stdout)


def test_every_kind_of_file_gives_the_same_rows(build, program, spawn, attach, tmp_path):
    stripped, debug = tmp_path / "stripped", tmp_path / "stripped.debug"
    subprocess.run(["objcopy", "--only-keep-debug", program, debug], check=True)
    subprocess.run(["objcopy", "-S", f"--add-gnu-debuglink={debug}", program, stripped], check=True)
    fixed = build_probed(build, "-O0", "-no-pie")
    originals = [program, fixed, build_probed(build, OTHER_CODE), stripped, program, program]
    copies = [tmp_path / str(index) / "subject" for index in range(len(originals))]
    for original, copy in zip(originals, copies, strict=True):
        copy.parent.mkdir()
        shutil.copy(original, copy)
    shutil.copy(debug, copies[3].parent)
    puppets = [Puppet(spawn, copy) for copy in copies]
    copies[4].unlink()
    copies[5].unlink()
    shutil.copy(fixed, copies[5])
    # Only in its own mount namespace does the last one's path lead anywhere.
    hidden = tmp_path / "hidden"
    hidden.mkdir()
    script = f'mount -t tmpfs none {hidden} && cp {program} "$0" && exec "$0" "$@"'
    puppets.append(Puppet(spawn, hidden / "subject", "unshare", "-m", "sh", "-c", script))

    for puppet, path in zip(puppets[-3:], (*copies[4:], hidden / "subject"), strict=True):
        (site,) = Resolver().resolve(f"{path}:fail", Owners([puppet.pid]))
        running = os.stat(f"/proc/{puppet.pid}/exe")
        assert os.path.samestat(os.fstat(site.file.stream.fileno()), running)

    tracer = attach(*probes("subject:fail"), "-p", ",".join(str(p.pid) for p in puppets))
    for puppet in puppets:
        puppet.order("cc")
        assert puppet.end() == 0
    seen = [(row["pid"], row["args"]) for row in hits(rows_of(tracer), "fail")]
    assert seen == [(puppet.pid, {"code": puppet.pid}) for puppet in puppets for _ in range(2)]


@pytest.mark.parametrize("flags", [("-O0", "-no-pie"), (OTHER_CODE,)])
def test_other_conventions_give_the_same_arguments(trace, build, flags):
    other = build_probed(build, *flags)
    line = f"sum_to:{line_marked('total')} total"
    traced = trace(*probes(f"{other}:many%return", f"{other}:spread", f"{other}:{line}"), other)
    assert arguments(traced, "many") == [MANY]
    assert arguments(traced, "spread") + arguments(traced, "sum_to") == [{"seed": 5}, {"total": 10}]


def test_two_tracers_with_return_probes_keep_apart(program, spawn, attach):
    check_tracers_keep_apart(program, spawn, attach)


def has_noted(tracer, text):
    session = open_session(str(tracer.session))
    session.refresh()
    session.close()
    return any(text in note.text for note in session.notes)


def test_probes_follow_a_fork_and_outlive_the_first_thread(program, spawn, attach):
    puppet = Puppet(spawn, program)
    tracer = attach(*probes(f"{program}:relay%return"), "-p", puppet.pid)
    child = puppet.order("cf")
    wait_until(lambda: has_noted(tracer, "after its fork"), "the child to be probed")
    puppet.order("c")
    puppet.process.stdin.write(b"t")
    if not PROBES_OUTLIVE_THREADS:
        wait_until(lambda: has_noted(tracer, "after an exec or exit"), "the probes to move")
    puppet.order("c")
    assert puppet.end() == 0
    assert [row["pid"] for row in hits(rows_of(tracer), "relay")] == [puppet.pid, child, child]
    assert re.search(
        rf"process {child} had no probes for \d+ ms.*--probe-everywhere", tracer.warnings
    )


def test_an_exception_passes_a_probed_return(trace, tmp_path):
    program = build_throwing(tmp_path)
    traced = trace(*probes(f"{program}:shop::checkout%return count cart->items"), program)
    assert (traced.status, traced.stdout) == (0, "caught\n")
    assert [row["text"] for row in hits(traced.rows, "shop::checkout")] == [
        "shop::checkout(count: 2, cart->items: 2) = 20",
        "shop::checkout(count: 3, cart->items: 5) = 50",
    ]


def test_go_survives_with_its_stacks_moving(trace, tmp_path):
    program = tmp_path / "climbing"
    command = ["go", "build", "-o", program, WORKLOADS / "probed_stacks.go"]
    subprocess.run(command, check=True, env=ENVIRONMENT | {"HOME": str(tmp_path)})
    traced = trace(*probes(f"{program}:main.climb%return", f"{program}:main.climb arg1"), program)
    assert (traced.status, traced.stdout) == (0, "400\n") and "missed" not in traced.stderr
    rows = hits(traced.rows, "main.climb")
    returned = sorted((row["args"]["depth"], row["ret"]) for row in rows if row["dur_ns"])
    entered = sorted(row["args"]["arg1"] for row in rows if not row["dur_ns"])
    assert entered == sorted([*range(101)] * 4)
    assert returned == list(zip(entered, entered, strict=True))


def test_no_breakpoint_outlives_a_killed_tracer(program, spawn, attach):
    puppet = Puppet(spawn, program)
    tracer = attach(*probes(f"{program}:fail"), "-p", puppet.pid)
    (site,) = Resolver().resolve(f"{program}:fail", Owners())
    base = int(Path(f"/proc/{puppet.pid}/maps").read_text().partition("-")[0], 16)
    original = site.file.read(site.position, 4)
    with open(f"/proc/{puppet.pid}/mem", "rb") as memory:

        def is_probed():
            return os.pread(memory.fileno(), 4, base + site.position) != original

        assert is_probed()
        (collector,) = children(tracer.pid)
        os.kill(collector, signal.SIGKILL)
        tracer.kill()
        wait_until(lambda: not is_probed(), "the breakpoint to go")
    assert puppet.order("c") == puppet.pid


def test_a_wrong_probe_stops_everything_before_the_command_runs(program, tmp_path):
    done = run("--probe", f"{program}:twin", "touch", tmp_path / "ran")
    assert done.returncode == 2 and "twin@probed_twin.c" in done.stderr
    assert not (tmp_path / "ran").exists()


def test_a_kernel_without_kprobes_says_so(tmp_path):
    """The kernel's event sources are hidden, so that it holds on kernels that have them."""
    hide = 'mount -t tmpfs none /sys/bus/event_source/devices && exec "$@"'
    command = ["unshare", "-m", "sh", "-c", hide, "sh", *COMMAND, "--probe", "vfs_read", "true"]
    done = subprocess.run(command, capture_output=True, text=True, env=ENVIRONMENT)
    assert done.returncode == 2
    assert "this kernel has no kprobes (it needs CONFIG_KPROBE_EVENTS" in done.stderr
