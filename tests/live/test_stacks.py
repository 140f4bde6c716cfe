"""-k on the real kernel."""

import os
import shutil
import signal
import subprocess
from pathlib import Path

import pyarrow as pa
import pytest

from ptrace_tui.format.frames import FRAME_SIZE
from ptrace_tui.store.opening import open_session
from ptrace_tui.store.stacks import stack_for, stack_ids
from tests.support.running import ROOT, X86, load_session, read_json, run, state, wait_until

pytestmark = pytest.mark.privileged

WORKLOADS = ROOT / "tests" / "workloads"
SOURCE = WORKLOADS / "stacks.c"
LINES = {
    text.partition("/* line: ")[2].removesuffix(" */"): number
    for number, text in enumerate(SOURCE.read_text().splitlines(), 1)
}
PLAIN = ["third", "second", "first", "main"]
ACCESS = "-e", "*access*"
NO_FRAME_POINTER = "-fomit-frame-pointer"


def own_frames(row):
    return [frame for frame in row["stack"] if frame["file"] == str(SOURCE)]


def own_names(row):
    return [frame["symbol"] for frame in own_frames(row)]


def named(rows, name):
    return [row for row in rows if row.get("args", {}).get("filename") == name]


def assert_plain(row):
    assert [(f["symbol"], f["line"]) for f in own_frames(row)] == [(n, LINES[n]) for n in PLAIN]
    assert row["stack_complete"]


@pytest.fixture(scope="module")
def program(build):
    return build("stacks", NO_FRAME_POINTER)


@pytest.fixture(scope="module")
def tour(trace, build, program):
    libraries = [
        word
        for name in ("library_one", "library_two")
        for word in (build("stacks_library", "-shared", "-fPIC", f"-DNAME={name}"), name)
    ]
    traced = trace("-k", program, "tour", *libraries)
    assert traced.status == 0, traced.stderr
    return traced


def test_a_program_that_deletes_itself_and_exits_at_once(trace, program, tmp_path):
    copy = shutil.copy(program, tmp_path)
    traced = trace("-k", *ACCESS, copy, "unlink")
    assert not os.path.exists(copy)
    (row,) = named(traced.rows, "plain")
    assert_plain(row)
    assert own_frames(row)[0]["module"] == copy
    text = run("-i", traced.session).stdout
    for name in PLAIN:
        assert f"{name} ({SOURCE}:{LINES[name]})\n" in text


def test_live_output_equals_its_replay(tour, tmp_path):
    run("-i", tour.session, "--format", "json", "-o", tmp_path / "replay")
    assert read_json(tmp_path / "replay") == tour.rows


def test_every_call_but_the_first_execve_has_a_whole_stack(tour):
    first, *rest = tour.calls()
    assert (first["name"], first["stack"]) == ("execve", [])
    partial = [row["args"].get("filename") for row in rest if not row["stack_complete"]]
    assert partial == ["too deep", "generated"]


@pytest.mark.parametrize(
    ("name", "callers"),
    [
        ("untouched", ["with_untouched_buffer", "tour", "main"]),
        ("realigned", ["with_realigned_frame", "tour", "main"]),
        ("deep", [*["recurse"] * 201, "tour", "main"]),
        ("thread", ["in_thread"]),
        ("handler", ["in_handler", "interrupted", "tour", "main"]),
        ("child", ["second", "first", "tour", "main"]),
        ("left", ["second", "left", "tour", "main"]),
        ("right", ["second", "right", "tour", "main"]),
        ("generated", ["through_generated_code", *["tour", "main"] * X86]),
    ],
)
def test_callers(tour, name, callers):
    rows = named(tour.rows, name)
    assert {tuple(own_names(row)) for row in rows} == {("third", *callers)}
    assert len({row["stack_id"] for row in rows}) == 1


def test_inlined_calls_are_frames(tour):
    (row,) = named(tour.rows, "inlined")
    expected = [("inner_inline", True), ("outer_inline", True), ("with_inlines", False)]
    found = [(f["symbol"], f["inlined"], f["line"]) for f in own_frames(row)[1:4]]
    assert found == [(name, inlined, LINES[name]) for name, inlined in expected]


def test_a_library_loaded_where_another_was(tour):
    for name in ("library_one", "library_two"):
        (row,) = named(tour.rows, name)
        symbols = [frame["symbol"] for frame in row["stack"]]
        assert symbols[symbols.index("third") :][1:3] == [name, "through_library"]


def test_stack_memory_stays_out_of_the_session(tour):
    session, data = open_session(str(tour.session)), tour.session.read_bytes()
    session.refresh()
    frames = [*session.file.side_frames, *(chunk.frame for chunk in session.file.chunks)]
    bodies = ((data[f.offset + FRAME_SIZE : f.end], f.expanded) for f in frames)
    contents = b"".join(pa.decompress(*body, "zstd", asbytes=True) for body in bodies)
    session.close()
    assert b"with_secret" in contents
    assert b"own secret bytes" not in contents


def test_the_filter_picks_a_stack(tour):
    left = named(tour.rows, "left")
    found = run("-i", tour.session, "--filter", f"stack == {left[0]['stack_id']}").stdout
    assert found.count("filename:") == found.count('filename: "left"') == len(left) == 3


@pytest.fixture(scope="module")
def variants(trace, build, program, tmp_path_factory):
    """One trace of many builds, started by a shell: each one's row, by its name."""
    home = tmp_path_factory.mktemp("variants")
    flags = {
        "fixed": ["-no-pie"],
        "static": ["-static"],
        "dwarf4": ["-gdwarf-4"],
        "compressed": ["-gz"],
        "large_pages": ["-Wl,-z,max-page-size=65536,-z,noseparate-code"],
        "debug_frame": ["-fno-asynchronous-unwind-tables", "-fno-unwind-tables"],
    }
    for name, extra in flags.items():
        shutil.copy(build("stacks", NO_FRAME_POINTER, *extra), home / name)
    for name, options in {
        "stacks.debug": ["--only-keep-debug"],
        "linked": ["--strip-all", "--add-gnu-debuglink=stacks.debug"],
        "stripped": ["--strip-all"],
        "no_second": ["--strip-debug", "--strip-symbol=second"],
        "no_index": ["--remove-section=.eh_frame_hdr"],
    }.items():
        subprocess.run(["objcopy", *options, program, name], cwd=home, check=True)
    cpp = ["g++", "-O2", "-g", WORKLOADS / "stacks_cpp.cc", "-o", home / "cpp"]
    subprocess.run(cpp, check=True)
    names = [path.name for path in home.iterdir() if path.suffix != ".debug"]
    traced = trace("-k", *ACCESS, "sh", "-c", "; ".join(f"{home}/{name}" for name in names))
    return {row["comm"]: row for row in named(traced.rows, "plain") + named(traced.rows, "c++")}


@pytest.mark.parametrize(
    "name",
    ["fixed", "static", "dwarf4", "compressed", "large_pages", "debug_frame", "linked", "no_index"],
)
def test_builds(variants, name):
    assert_plain(variants[name])


def test_a_frame_without_a_symbol_takes_no_neighbours_name(variants):
    def symbols(name):
        return [f["symbol"] for f in variants[name]["stack"] if Path(f["module"]).name == name]

    assert symbols("no_second") == ["third", None, "first", "main", "_start"]
    assert symbols("stripped") == [None] * 5
    assert variants["stripped"]["stack_complete"]


def test_cpp_names_are_demangled(variants):
    symbols = [frame["symbol"] for frame in variants["cpp"]["stack"]]
    expected = ["shop::Till<long>::open() const", "shop::Till<long>::ring(long) const", "main"]
    assert symbols[symbols.index(expected[0]) :][:3] == expected


@pytest.mark.parametrize("flags", [[], ["-m32"]] if X86 else [[]])
def test_attaching_to_a_replaced_program(attach, spawn, build, flags, tmp_path):
    path = shutil.copy(build("stacks", NO_FRAME_POINTER, *flags), tmp_path)
    target = spawn(path, "wait", stdin=subprocess.PIPE, bufsize=0)
    os.unlink(path)
    shutil.copy(shutil.which("true"), path)
    output = tmp_path / "rows"
    tracer = attach("-k", "--format", "json", "-o", output, "-p", target.pid)

    def press():
        target.stdin.write(b"k")
        return named(read_json(output), "key")

    row = wait_until(press, "a row, while the trace goes on")[0]
    assert own_names(row) == ["third", "second", "first", "waiting", "main"]
    wait_until(lambda: state(target.pid) == "S", "the target to read again")
    tracer.send_signal(signal.SIGINT)
    assert tracer.wait() == 0
    (blocked,) = [row for row in read_json(output) if row.get("unfinished")]
    assert (blocked["name"], own_names(blocked)) == ("read", ["waiting", "main"])


def test_stacks_taken_at_the_exit_and_under_an_event_limit(trace, program):
    traced = trace("-k", "--failure", "--max-events", 40, *ACCESS, program, 4000)
    assert len(traced.calls()) == 40
    assert all(row["stack_complete"] for row in traced.calls())
    assert own_names(named(traced.rows, "left")[0]) == ["third", "second", "left", "main"]


def test_lost_snapshots_are_counted_and_never_replaced(trace, program):
    traced = trace("-k", "-m", "128K", *ACCESS, program, 40_000)
    lost = [row for row in traced.calls() if not row["stack"]]
    assert lost
    reported = int(
        traced.stderr.partition(" of the stacks were lost")[0].split()[-1].replace(",", "")
    )
    assert len(lost) <= reported <= len(lost) + traced.totals["lost"]
    for name in ("left", "right"):
        found = {tuple(own_names(row)) for row in named(traced.rows, name)}
        assert found - {()} == {("third", "second", name, "main")}


def test_a_burst_keeps_every_stack(program, tmp_path):
    """They fit in the ring even if none is unwound meanwhile."""
    path = tmp_path / "burst.ptui"
    done = run("-k", *ACCESS, "-w", path, program, 100_000)
    assert "lost" not in done.stderr
    session = load_session(path)
    ids = stack_ids(session, 0, session.stop)[-100_001:-1].reshape(-1, 4)  # the last is the exit
    assert (ids == ids[0]).all()
    rows = session.rows(range(session.stop - 5, session.stop - 1))
    callers = [stack_for(session, row).lines(False)[3].split()[0] for row in rows]
    assert callers == ["left", "right", "outer_inline", "recurse"]


def test_a_stack_through_a_return_probe_is_whole(trace, program):
    probes = "--probe", f"{program}:probed%return", "--probe", f"{program}:first"
    traced = trace("-k", *ACCESS, *probes, "--probe-everywhere", program, "tour")
    (row,) = named(traced.rows, "probed")
    assert own_names(row) == ["third", "probed_callee", "tour", "main"]
    assert row["stack_complete"]
    assert {row["name"]: own_names(row) for row in traced.of_type("probe")} == {
        "probed": ["probed", "tour", "main"],
        "first": ["first", "tour", "main"],
    }
