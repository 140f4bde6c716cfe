"""Node's and the JVM's frames, on the real kernel."""

import contextlib
import signal
import subprocess
from pathlib import Path

import pytest

from ptrace_tui.format.stacks import SourceRecord
from tests.support.running import ROOT, children, load_session, read_json, state, wait_until

pytestmark = pytest.mark.privileged

SCRIPT = ROOT / "tests" / "workloads" / "orders.js"
NODE = "node", "--perf-basic-prof", "--interpreted-frames-native-stack"
MAP_AT_EXIT = "-XX:+UnlockDiagnosticVMOptions", "-XX:+DumpPerfMapAtExit"
WRITES = "-k", "-e", "write"
# The target is pid 1, and has a /tmp of its own, in which its map goes with it.
CONTAINER = "unshare", "--pid", "--fork", "--kill-child", "--mount-proc", "sh", "-c"
OWN_TMP = 'mount -t tmpfs none /tmp && cp -r ./ /tmp/app && cd /tmp/app && {} exec "$@"'
PIPES = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}


def contained(*command, first=""):
    return *CONTAINER, OWN_TMP.format(first), "sh", *command


def java(*flags):
    return "java", "-XX:+PreserveFramePointer", "-XX:+UseSerialGC", *flags, "Orders"


def line_of(text):
    return next(n for n, line in enumerate(SCRIPT.read_text().splitlines(), 1) if text in line)


def own(row):
    return [
        frame
        for frame in row["stack"]
        if frame["file"] == "/tmp/app/orders.js" or (frame["symbol"] or "").startswith("Orders.")
    ]


def names(row):
    return [frame["symbol"] for frame in own(row)]


def writes(rows, data):
    return [row for row in rows if row.get("args", {}).get("buf") == data]


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    directory = tmp_path_factory.mktemp("orders")
    (directory / SCRIPT.name).write_bytes(SCRIPT.read_bytes())
    subprocess.run(["javac", "-d", directory, SCRIPT.with_name("Orders.java")], check=True)
    return directory


@pytest.fixture(scope="module")
def launch(trace, home):
    def start(options, *command, first=""):
        traced = trace(*options, *contained(*command, first=first), cwd=home)
        assert traced.status == 0, traced.stderr
        return traced

    return start


def test_a_node_program_that_exits_at_once(launch):
    traced = launch(WRITES, *NODE, "orders.js")
    (row,) = writes(traced.rows, "saveOrder")
    found = [(frame["symbol"], frame["line"], frame["language"]) for frame in own(row)]
    assert found == [
        ("saveOrder", line_of("function saveOrder"), "javascript"),
        ("checkout", line_of("checkout() {"), "javascript"),
        ("(anonymous)", 1, "javascript"),
    ]
    assert "node" in Path(own(row)[0]["module"]).name
    assert row["stack_complete"]
    assert "JavaScript" not in traced.stderr
    with contextlib.closing(load_session(traced.session)) as session:
        sizes = {record.file: record.size for record in session.file.records(SourceRecord)}
    assert sizes[b"/tmp/app/orders.js"] == SCRIPT.stat().st_size


def test_a_java_program_that_exits_at_once(launch):
    compiled = "-Xcomp", "-XX:-Inline", "-XX:CompileCommand=compileonly,Orders::*"
    traced = launch(WRITES, *java(*MAP_AT_EXIT, *compiled), "once")
    (row,) = writes(traced.rows, "Orders.saveOrder")
    assert names(row) == ["Orders.saveOrder", "Orders.checkout", "Orders.main"]
    assert {(f["language"], Path(f["module"]).name) for f in own(row)} == {("java", "libjvm.so")}
    assert row["stack_complete"]
    assert not [frame for frame in row["stack"] if frame["module"] == "[anonymous]"]


@pytest.mark.parametrize(
    ("command", "first", "said"),
    [
        (("node", "orders.js"), "", ["no perf map", *NODE[1:]]),
        ((*NODE[:2], "orders.js"), "", [NODE[2]]),
        (
            ("node", "orders.js"),
            "echo 1000 7fffffffffff JS:*stale /a.js:1:1 >/tmp/perf-1.map && ",
            ["/tmp/perf-1.map is not used: it is older than the process"],
        ),
        (
            ("java", "Orders", "once"),
            "",
            ["PreserveFramePointer", MAP_AT_EXIT[1], "Compiler.perfmap"],
        ),
    ],
)
def test_what_is_missing_is_said_once(launch, command, first, said):
    traced = launch(WRITES, *command, first=first)
    (note,) = (line for line in traced.stderr.splitlines() if said[0] in line)
    assert all(words in note for words in said)
    assert not [f for row in traced.calls() for f in row["stack"] if f["symbol"] == "stale"]


@pytest.mark.parametrize(
    "command",
    [(*NODE, "--expose-gc", "--no-compilation-cache", "orders.js"), java(*MAP_AT_EXIT)],
    ids=["node", "java"],
)
def test_code_that_takes_the_room_of_other_code_never_takes_its_name(launch, command):
    right = set()
    for row in launch(WRITES, *command, "churn", 30).calls():
        if (data := str(row["args"].get("buf"))).lower().startswith("made"):
            found = {f["symbol"] for f in row["stack"] if "made" in (f["symbol"] or "").lower()}
            assert found <= {data}
            right |= found
    assert len(right) > 3


@pytest.mark.parametrize(
    ("command", "prefix"), [((*NODE, "orders.js"), ""), (java(), "Orders.")], ids=["node", "java"]
)
def test_attaching_to_one_that_is_blocked(attach, spawn, home, tmp_path, command, prefix):
    keeper = spawn(*contained(*command, "wait"), cwd=home, **PIPES)
    assert keeper.stdout.readline() == b"ready\n"
    (pid,) = children(keeper.pid)
    tasks = Path(f"/proc/{pid}/task")
    wait_until(lambda: {state(task.name) for task in tasks.iterdir()} == {"S"}, "it to block")
    output = tmp_path / "rows"
    tracer = attach("-k", "-e", "read,write", "--format", "json", "-o", output, "-p", pid)

    def order():
        keeper.stdin.write(b"k")
        return writes(read_json(output), f"{prefix}saveOrder")

    assert names(wait_until(order, "a write")[0])[:2] == [f"{prefix}saveOrder", f"{prefix}checkout"]
    tracer.send_signal(signal.SIGINT)
    assert tracer.wait() == 0
    first = next(row for row in read_json(output) if row.get("args", {}).get("fd") == 0)
    assert names(first)[0] == f"{prefix}awaitOrder"


@pytest.mark.parametrize(
    ("command", "function"),
    [((*NODE, "orders.js"), "addUp"), (java(*MAP_AT_EXIT), "Orders.addUp")],
    ids=["node", "java"],
)
def test_samples(launch, command, function):
    samples = launch(["--sample"], *command, "spin", 700).of_type("sample")
    assert sum(row["stack"][0]["symbol"] == function for row in samples if row["stack"]) > 10
