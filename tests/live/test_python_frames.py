"""Python's frames on the real kernel, against what each Python says of itself."""

import json
import re
import shlex
import shutil
import subprocess
import sys
from itertools import pairwise
from pathlib import Path

import pytest

from tests.support.pythons import KNOWN, WORKLOAD, assert_as_it_says, marked, python, python_frames
from tests.support.running import SAY_IT_PREEMPTS, read_json, run

pytestmark = pytest.mark.privileged

ACCESS = "-k", "-e", "*access*"


def notes_of(traced):
    return [line for line in traced.stderr.splitlines() if "Python" in line]


@pytest.fixture(scope="module", params=KNOWN)
def interpreter(request):
    return python(request.param)


@pytest.fixture(scope="module")
def tour(trace, interpreter):
    traced = trace(*ACCESS, interpreter, "-W", "ignore", WORKLOAD)
    assert traced.status == 0, traced.stderr
    return traced


def test_frames_equal_the_programs_own_traceback(tour):
    assert_as_it_says(tour.rows, tour.stdout)
    assert len(marked(tour.rows)) > 500
    assert not notes_of(tour)


def test_frames_stand_in_their_place_among_the_native_ones(tour):
    row = marked(tour.rows)["callback"]
    wanted = ["access", "mark", "compare", "qsort", "ffi_call", "callback", "<module>"]
    wanted += ["__libc_start_main"]
    names = [(frame["symbol"] or "").removesuffix("_r") for frame in row["stack"]]
    assert list(dict.fromkeys(name for name in names if name in wanted)) == wanted
    assert row["stack_complete"]
    after = row["stack"][names.index("callback") + 1 :]
    runner = next(
        frame for frame in after if frame["language"] != "python" and not frame["inlined"]
    )
    assert runner["symbol"].startswith("_PyEval_EvalFrameDefault")


def seen_by_py_spy(pid):
    """From 3.11 on it qualifies names, which a traceback does not."""
    spy = Path(sys.executable).with_name("py-spy"), "dump", "--json", "--full-filenames"
    for thread in json.loads(subprocess.check_output([*spy, "--pid", str(pid)])):
        frames = reversed(thread["frames"])
        yield [[f["name"].rpartition(".")[2], f["filename"], f["line"]] for f in frames]


def test_a_hung_process_has_its_frames_and_py_spy_agrees(interpreter, spawn, attach, tmp_path):
    process = spawn(interpreter, WORKLOAD, "hang", stdout=subprocess.PIPE)
    own_account = {
        int(tid): frames for tid, frames in json.loads(process.stdout.readline()).items()
    }
    tracer = attach(
        "-k", "-p", process.pid, "--time-limit", "0.5s", "--format", "json", "-o", "rows"
    )
    assert tracer.wait() == 0
    blocked = {row["tid"]: row for row in read_json(tmp_path / "rows") if row.get("unfinished")}
    found = {tid: python_frames(row["stack"]) for tid, row in blocked.items()}
    assert found.keys() == {process.pid, *own_account}
    assert {tid: found[tid] for tid in own_account} == own_account
    assert all(row["stack_complete"] for row in blocked.values())
    if not interpreter.parent.parent.name.endswith("t"):  # py-spy needs the GIL
        assert sorted(seen_by_py_spy(process.pid)) == sorted(found.values())


def test_there_is_no_alarm_while_the_last_frame_is_cleared(trace, interpreter):
    """The function has gone by the time that its local is unmapped."""
    code = "import atexit, mmap\n@atexit.register\ndef last(): kept = mmap.mmap(-1, 12288)"
    traced = trace("-k", "-e", "mmap,munmap", interpreter, "-c", code)
    *_, mapped, unmapped = (row for row in traced.of_type("syscall") if "len: 12288" in row["text"])
    assert [name for name, _, _ in python_frames(mapped["stack"])] == ["last"]
    assert unmapped["name"] == "munmap"
    assert not notes_of(traced)


def test_samples_show_only_calls_that_the_program_makes(trace, interpreter):
    program = WORKLOAD.with_name("python_paths.py")
    traced = trace("--sample", "--sample-rate", "4999", "--no-syscalls", interpreter, program, 0.4)
    stacks = [python_frames(row["stack"]) for row in traced.of_type("sample")]
    inner = [stack[1:] for stack in stacks if [name for name, _, _ in stack[1:2]] == ["main"]]
    inner = [stack for stack in inner if "note_call" not in [name for name, _, _ in stack]]
    seen = {(a[0], a[2], b[0]) for stack in inner for a, b in pairwise(stack)}
    assert len(inner) > 500
    assert seen == {tuple(call) for call in json.loads(traced.stdout) if call[0] != "<module>"}
    assert not notes_of(traced)


def test_the_first_call_of_each_short_lived_child_has_them(trace):
    line = "-ISc 'import posix; posix.access(\"mark:%d\", 0)'"
    script = "; ".join(f"{python(name)} {line % n}" for n, name in enumerate(KNOWN * 2))
    rows = marked(trace(*ACCESS, "sh", "-c", script).rows)
    assert len(rows) == 2 * len(KNOWN)
    assert all(
        python_frames(row["stack"]) == [["<module>", "<string>", 1]] for row in rows.values()
    )


@pytest.mark.parametrize("name", ["3.10", "3.13"])
def test_a_stripped_shared_library_in_another_program(trace, build, name, tmp_path):
    home = python(name).parent.parent
    library = tmp_path / f"libpython{name}.so.1.0"
    subprocess.run(["strip", home / "lib" / library.name, "-o", library], check=True)
    program = build("embedding", str(library), f"-Wl,-rpath,{tmp_path}")
    scenes = "plain", "threads", "generators", "recursion"
    traced = trace(*ACCESS, "env", f"PYTHONHOME={home}", program, WORKLOAD, *scenes)
    assert_as_it_says(traced.rows, traced.stdout)
    text = run("-i", traced.session, "--filter", "file contains mark:lambda").stdout
    assert "main (" in text and "_PyEval" not in text


def test_a_container_whose_python_we_cannot_see(trace, tmp_path):
    home, inside = python("3.12").parent.parent, tmp_path / "inside"
    inside.mkdir()
    script = f"""mount -t tmpfs none {inside} && cp {home}/bin/python3.12 {WORKLOAD} {inside} &&
        cd {inside} &&
        PYTHONHOME={home} ./python3.12 {WORKLOAD.name} plain threads && sleep 0.3"""
    traced = trace(*ACCESS, "unshare", "--mount", "--pid", "--fork", "sh", "-c", script)
    assert not list(inside.iterdir())
    assert_as_it_says(traced.rows, traced.stdout)


def test_through_perfs_tracepoints_and_at_a_calls_exit(tmp_path):
    options = *ACCESS, "--failure", "--format", "json", "-o", tmp_path / "rows"
    command = [
        sys.executable,
        "-m",
        "ptrace_tui",
        *options,
        python("distribution"),
        WORKLOAD,
        "plain",
    ]
    script = f"{SAY_IT_PREEMPTS} && exec {shlex.join(map(str, command))}"
    own_account = subprocess.check_output(["unshare", "--mount", "sh", "-c", script])
    assert_as_it_says(read_json(tmp_path / "rows"), own_account)


def test_probes_and_faults_have_them(trace):
    options = "-k", "--no-syscalls", "--probe", "libc:qsort", "-F", "min"
    traced = trace(*options, python("distribution"), WORKLOAD, "callback")
    hits = (python_frames(row["stack"]) for row in traced.of_type("probe"))
    assert ["<module>", "callback"] in [[name for name, _, _ in hit] for hit in hits]
    files = {file for row in traced.of_type("fault") for _, file, _ in python_frames(row["stack"])}
    assert str(WORKLOAD) in files


def test_a_stack_beyond_the_limit_says_that_it_is_cut(trace):
    code = "import os, sys; sys.setrecursionlimit(9999)\n"
    code += "def down(n): return down(n - 1) if n else os.access('mark:deep', 0)\ndown(4000)"
    row = marked(trace(*ACCESS, python("distribution"), "-c", code).rows)["deep"]
    assert python_frames(row["stack"]) == [["down", "<string>", 2]] * 3072
    assert not row["stack_complete"]


def altered(name, directory, change):
    """A copy of that Python, with `change` made to its bytes."""
    copy = Path(shutil.copy(python(name).resolve(), directory / "renamed"))
    copy.write_bytes(change(copy.read_bytes()))
    return copy


def other_offsets(data):
    at = re.search(rb"(?s)xdebugpy..\x0d\x03", data).start() + 280
    return data[:at] + bytes([data[at] + 8]) + data[at + 1 :]


@pytest.mark.parametrize(
    ("name", "change", "said"),
    [
        ("3.8", bytes, "an old Python"),
        ("3.13", other_offsets, "a build of Python 3.13 that is not"),
    ],
)
def test_an_unknown_build_has_native_frames_and_a_note(trace, tmp_path, name, change, said):
    program, home = altered(name, tmp_path, change), f"PYTHONHOME={python(name).parent.parent}"
    traced = trace(*ACCESS, "env", home, program, "-Sc", "import os; os.access('mark:it', 0)")
    row = marked(traced.rows)["it"]
    assert python_frames(row["stack"]) == []
    assert "_PyEval_EvalFrameDefault" in [frame["symbol"] for frame in row["stack"]]
    (note,) = notes_of(traced)
    assert f"{program} is {said}" in note
