"""Files of a later release open with what is known and a note; those of an earlier one, whole."""

import json

import pyarrow as pa
import pytest

from ptrace_tui import api
from ptrace_tui.format import frames
from ptrace_tui.format.events import BLOCKED, EVENTS, PROCESSES
from ptrace_tui.format.kinds import Kind
from ptrace_tui.format.payload import Field
from ptrace_tui.format.records import Name
from ptrace_tui.format.waits import Wait
from ptrace_tui.store.saving import save_session
from ptrace_tui.store.session import Session
from ptrace_tui.syscalls.plan import Part
from tests.support.builder import SessionBuilder, save_rows
from tests.support.running import load_session

FUTURE = 200  # as a kind of row
ROWS = 12


def made(unknown=()):
    """With a row of an unknown kind before each of these writes. Times do not depend on those."""
    b = SessionBuilder()
    log = b.name(b"/var/log/app")
    for index in range(ROWS):
        for _ in range(unknown.count(index)):
            b.row(FUTURE, 1, 2, gap=0, abi=99, fields=[Field(1, Part.DATA, 0, 0, b"line 7\n")])
        fields = [Field(1, Part.DATA, 0, 0, b"line %d\n" % index)]
        b.call("write", 3, 4096, 7, result=7, file=log, fields=fields, cpu=1)
    b.row(Kind.FORK, 101, 101)
    b.call("read", 0, 4096, 1, dur=-1, flags=1)
    b.blocked.append(b.events.pop())
    b.extra.append([Wait("pipe", 0, b"pipe:[7]", "read", pid=100, tid=100, began_ns=b.now)])
    return b


def rewritten(path, kinds, change):
    """Saves the session with each chunk of these kinds changed."""
    start, *chunks = made().chunks(5)
    for index, chunk in enumerate(chunks):
        frame = frames.parse_frame(chunk, 0)
        if frame.kind in kinds:
            plain = pa.decompress(chunk[frames.FRAME_SIZE :], frame.expanded, "zstd")
            batch = change(pa.ipc.open_stream(plain).read_next_batch())
            chunks[index] = frames.encode_chunk(frame.kind, batch, frame.first_ns, frame.last_ns)
    path.write_bytes(b"".join([start, *chunks]))
    return path


@pytest.fixture
def compare(replay, tmp_path):
    """Holds that a file prints as the plain one does, and gives its warnings."""
    plain = made().save(tmp_path / "plain")

    def check(path):
        for options in (
            ["--format", "json"],
            ["--format", "csv"],
            ["--filter", "data contains 'line 7' or child_pid == 101"],
            ["--report", "waits"],
            ["-S"],
        ):
            theirs, ours = (replay(*options, session=session) for session in (path, plain))
            assert theirs.out == ours.out != ""
        return theirs.err

    return check


def test_an_unknown_kind_of_chunk(compare, tmp_path):
    start, *rest = made().chunks()
    future = frames.encode_chunk("future", pa.record_batch({"mood": ["fine"]}))
    (tmp_path / "s").write_bytes(b"".join([start, future, *rest]))
    assert "skipped chunks of an unknown kind (future); upgrade" in compare(tmp_path / "s")


@pytest.mark.parametrize("unknown", [[3], [0, 7, 7, 11], [4] * 9], ids=["one", "some", "a chunk"])
def test_an_unknown_kind_of_row(compare, tmp_path, unknown):
    path = made(unknown).save(tmp_path / "s", rows_per_chunk=4)
    assert f"skipped {len(unknown)} row" in compare(path)
    with api.open_session(path) as session:
        assert (session.count(), "damage" in session.totals) == (ROWS + 2, False)
        assert "of an unknown kind" in session.notes[0]


def test_a_session_of_only_unknown_rows_is_empty_and_says_why(replay, tmp_path):
    b = SessionBuilder()
    b.row(FUTURE)
    done = replay(session=b.save(tmp_path / "s"))
    assert (done.out, done.err.count("skipped 1 row")) == ("", 1)


@pytest.mark.parametrize("kind", [EVENTS, PROCESSES, BLOCKED, Name.KIND, Wait.KIND])
def test_an_unknown_column(compare, tmp_path, kind):
    def add(batch):
        return batch.add_column(0, "mood", pa.array([None] * len(batch), pa.list_(pa.string())))

    assert f"unknown columns ({kind}.mood)" in compare(rewritten(tmp_path / "s", [kind], add))


def test_unknown_names_stay_text_and_the_note_stays_short(replay, tmp_path):
    def add(batch):
        for index in range(100):
            batch = batch.append_column(f"\x1b[2J{index}" + "x" * 999, batch["kind"])
        return batch

    warning = replay(session=rewritten(tmp_path / "s", [EVENTS], add)).err
    assert "\x1b" not in warning
    assert 100 < len(warning) < 600


def test_a_missing_member_of_a_record_takes_its_default(compare, tmp_path):
    path = rewritten(tmp_path / "s", [Wait.KIND], lambda batch: batch.drop_columns("queued"))
    assert compare(path) == ""


def test_a_missing_column_is_unknown_and_not_zero(replay, tmp_path):
    def drop(batch):
        return batch.drop_columns(["cpu", "dur_ns", "tag"])

    path = rewritten(tmp_path / "s", [EVENTS], drop)
    done = replay("--format", "json", "--filter", "name == write", session=path)
    *rows, _ = map(json.loads, done.out.splitlines())
    assert (len(rows), done.err) == (ROWS, "")
    assert {(row.get("cpu"), row["dur_ns"], row["ret"]) for row in rows} == {(None, None, 7)}
    with api.open_session(path) as session:
        assert session.count("name == write and (cpu >= 0 or dur >= 0)") == 0
        assert set(session.table("name == write")["cpu"].to_pylist()) == {None}


@pytest.mark.parametrize(
    "change",
    [
        lambda batch: batch.drop_columns("result"),
        lambda batch: batch.append_column("cpu", batch["cpu"]),
        lambda batch: batch.drop_columns("cpu").append_column("cpu", batch["result"]),
    ],
    ids=["no default", "twice", "another type"],
)
def test_a_column_that_would_have_to_be_guessed_is_damage(tmp_path, change):
    session = load_session(rewritten(tmp_path / "s", [EVENTS], change))
    assert len(session.columns) == 0
    assert "a chunk is damaged" in session.damage()[0]


def test_a_whole_copy_keeps_unknown_rows_and_a_filtered_one_does_not(tmp_path):
    session = load_session(made([4] * 9).save(tmp_path / "s", rows_per_chunk=4))
    save_session(session, str(tmp_path / "whole"))
    save_rows(session, tmp_path / "some", [4])
    whole, some = load_session(tmp_path / "whole"), load_session(tmp_path / "some")
    assert (len(whole.columns), whole.skipped()) == (ROWS + 1, session.skipped())
    assert (some.row(0).raw, some.skipped()) == (session.row(4).raw, [])


def test_unknown_rows_do_not_upset_the_dropping_of_old_ones(tmp_path):
    b = SessionBuilder()
    for index in range(3000):
        b.row(FUTURE)
        b.call("close", index)
    with open(tmp_path / "s", "w+b", buffering=0) as file:
        session = Session(file.fileno(), "s")
        session.trimmer.limit = 100_000
        for chunk in b.chunks(100):
            file.write(chunk)
            session.refresh()
        start = session.columns.start
        assert start > 1000
        kept = [row.raw.args[0] for row in session.rows(range(start, session.columns.stop))]
        assert kept == list(range(start, 3000))
