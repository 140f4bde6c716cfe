"""The session file: what is written is read back, and damage costs only what it touched."""

import random
import struct
import zlib

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ptrace_tui.errors import UsageError, UserError
from ptrace_tui.format import frames
from ptrace_tui.format.columns import RawEvent
from ptrace_tui.format.events import EVENTS, Events
from ptrace_tui.format.kinds import VERSION, Kind
from ptrace_tui.format.magic import MAGIC
from ptrace_tui.format.payload import Field, pack_fields, parse_fields, scan_fields
from ptrace_tui.format.records import Name, Note, schema_of
from ptrace_tui.format.writer import encode_events, encode_records
from ptrace_tui.store import budget
from ptrace_tui.store.opening import open_session
from ptrace_tui.store.saving import save_session
from ptrace_tui.store.session import Session
from ptrace_tui.syscalls.plan import Part
from tests.support.builder import SessionBuilder, save_rows
from tests.support.running import run

ROWS, PER_CHUNK = 40, 10


@pytest.fixture
def builder():
    builder = SessionBuilder()
    log = builder.name(b"/var/log/app")
    for index in range(ROWS):
        data = b"line %d\n" % index
        fields = [Field(1, Part.DATA, 0, 0, data)]
        builder.call("write", 3, 4096, len(data), result=len(data), file=log, fields=fields)
    return builder


def load(path, data):
    path.write_bytes(data)
    session = open_session(str(path))
    session.refresh()
    return session


def raw_rows(session):
    return [row.raw for row in session.rows(range(session.columns.start, session.columns.stop))]


def test_rows_come_back_as_they_were_written(builder, tmp_path):
    session = builder.open(tmp_path / "s", rows_per_chunk=PER_CHUNK)
    assert raw_rows(session) == builder.events
    assert [row.number for row in session.rows([31, 2, 30])] == [31, 2, 30]
    assert session.row(5).file == b"/var/log/app"
    assert session.damage() == []


def test_a_file_is_read_as_it_grows_a_byte_at_a_time(builder, tmp_path):
    with open(tmp_path / "s", "w+b", buffering=0) as file:
        session = Session(file.fileno(), "s")
        for byte in b"".join(builder.chunks(PER_CHUNK)):
            file.write(bytes([byte]))
            session.refresh()
        assert raw_rows(session) == builder.events
        assert session.damage() == []


def test_cut_at_any_byte_it_has_every_whole_chunk_and_says_so(builder, tmp_path):
    data = b"".join(builder.chunks(PER_CHUNK))
    ends = [chunk.frame.end for chunk in load(tmp_path / "s", data).file.chunks]
    for size in range(len(frames.PREAMBLE), len(data), 7):
        session = load(tmp_path / "s", data[:size])
        assert raw_rows(session) == builder.events[: PER_CHUNK * sum(end <= size for end in ends)]
        assert "cut short" in session.damage()[-1]
        session.close()


def test_a_corrupt_byte_costs_one_chunk_and_says_so(builder, tmp_path):
    data = b"".join(builder.chunks(PER_CHUNK))
    chunks = load(tmp_path / "s", data).file.chunks
    for at in range(len(frames.PREAMBLE), len(data), 7):
        session = load(tmp_path / "s", data[:at] + bytes([data[at] ^ 0x55]) + data[at + 1 :])
        intact = [c for c in chunks if not c.frame.offset <= at < c.frame.end]
        assert raw_rows(session) == [e for c in intact for e in builder.events[c.start : c.stop]]
        assert {row.file for row in session.rows([0])} <= {b"/var/log/app", b""}
        assert session.damage()
        session.close()


def test_the_command_prints_a_damaged_session_with_a_warning(builder, tmp_path):
    chunks = list(builder.chunks(PER_CHUNK))
    chunks[-2] = chunks[-2][:-1] + b"?"
    (tmp_path / "s").write_bytes(b"".join(chunks))
    done = run("-i", tmp_path / "s")
    assert (done.returncode, done.stdout.count("write(")) == (0, ROWS - PER_CHUNK)
    assert "10 rows from 0.000 s to 0.000 s are missing" in done.stderr


def test_a_newer_format_is_named(tmp_path):
    with pytest.raises(UsageError, match=rf"format version {VERSION + 1}.*upgrade"):
        load(tmp_path / "s", MAGIC + struct.pack("<I", VERSION + 1))


def framed(kind, rows, plain, expanded=None):
    """A chunk with right checksums around any content."""
    body = pa.compress(plain, "zstd", asbytes=True)
    sizes = rows, len(body), len(plain) if expanded is None else expanded
    head = struct.pack("<4s8sIIIqqI", frames.SYNC, kind.encode(), *sizes, 0, 0, zlib.crc32(body))
    return head + struct.pack("<I", zlib.crc32(head)) + body


def test_a_chunk_that_claims_too_much_is_not_expanded(tmp_path):
    session = load(tmp_path / "s", frames.PREAMBLE + framed(EVENTS, 1, b"x", 2**32 - 1))
    assert "cannot be read" in session.damage()[0]


def test_compression_inside_a_chunk_is_refused(tmp_path):
    batch = pa.record_batch([[1], ["x" * 100_000]], schema=schema_of(Note))
    sink = pa.BufferOutputStream()
    options = pa.ipc.IpcWriteOptions(compression="zstd")
    with pa.ipc.new_stream(sink, batch.schema, options=options) as writer:
        writer.write_batch(batch)
    session = load(tmp_path / "s", frames.PREAMBLE + framed(Note.KIND, 1, sink.getvalue()))
    assert session.notes == []
    assert "damaged" in session.damage()[0]


@pytest.mark.parametrize("bomb", ["rows", "names"])
def test_a_bomb_is_refused(bomb, tmp_path, monkeypatch):
    monkeypatch.setattr(budget, "ALLOWANCE", 8 << 20)
    if bomb == "rows":
        chunk = encode_events(EVENTS, Events.from_rows([RawEvent(Kind.SYSCALL, 0)] * 32768))
    else:
        (chunk,) = encode_records([Name(1, bytes(4 << 20), 0, 0, False)])
    with pytest.raises(UsageError, match="refused"):
        load(tmp_path / "s", frames.PREAMBLE + chunk * 100).keep_all()


def test_no_change_inside_a_checksummed_chunk_crashes_the_reader(builder, tmp_path):
    chunks = list(builder.chunks())
    chance = random.Random(1)
    damaged = 0
    for _ in range(400):
        index = chance.randrange(1, len(chunks))
        frame = frames.parse_frame(chunks[index], 0)
        plain = bytearray(pa.decompress(chunks[index][frames.FRAME_SIZE :], frame.expanded, "zstd"))
        for _ in range(3):
            plain[chance.randrange(len(plain))] = chance.choice([0, 1, 127, 128, 255])
        changed = [*chunks[:index], framed(frame.kind, frame.rows, plain), *chunks[index + 1 :]]
        session = load(tmp_path / "s", b"".join(changed))
        assert len(raw_rows(session)) in (0, ROWS)
        damaged += bool(session.damage())
        session.close()
    assert damaged > 50


fields = st.builds(Field, *[st.integers(0, 255)] * 3, st.just(0), st.binary(max_size=20))
payloads = st.tuples(st.lists(fields, max_size=5).map(pack_fields), st.binary(max_size=10))


@given(st.lists(payloads.map(b"".join), max_size=8))
def test_scanning_many_payloads_agrees_with_parsing_each(payloads):
    table = scan_fields(Events.from_rows([RawEvent(0, 0, payload=p) for p in payloads]))
    scanned = [
        (row, Field(arg, part, flags, 0, table.data[start:stop].tobytes()))
        for row, arg, part, flags, start, stop in zip(*table[1:], strict=True)
    ]
    parsed = [(row, f._replace(item=0)) for row, p in enumerate(payloads) for f in parse_fields(p)]
    assert scanned == parsed


def test_saving_some_rows_keeps_their_names_and_every_loss(builder, tmp_path):
    builder.row(Kind.LOST, 12, 0, thread=0)
    session = builder.open(tmp_path / "s", rows_per_chunk=PER_CHUNK)
    save_rows(session, tmp_path / "some", [25, 3], "ret > 6")
    saved = load(tmp_path / "some", (tmp_path / "some").read_bytes())
    assert raw_rows(saved) == [builder.events[3], builder.events[25], builder.events[-1]]
    assert (saved.row(0).file, saved.totals.lost_calls, saved.damage()) == (b"/var/log/app", 12, [])
    assert saved.header.restrictions == ["ret > 6"]
    assert (tmp_path / "some").stat().st_mode & 0o777 == 0o600


def test_a_save_that_fails_leaves_the_earlier_file(builder, tmp_path, monkeypatch):
    session = builder.open(tmp_path / "s")
    earlier = SessionBuilder().save(tmp_path / "earlier").read_bytes()

    def full(descriptor):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("os.fsync", full)
    with pytest.raises(UserError, match="No space left"):
        save_session(session, str(tmp_path / "earlier"))
    assert (tmp_path / "earlier").read_bytes() == earlier
    assert sorted(path.name for path in tmp_path.iterdir()) == ["earlier", "s"]


def test_a_temporary_session_drops_its_oldest_rows_and_says_so(tmp_path):
    builder, chance = SessionBuilder(), random.Random(2)
    for _ in range(4000):
        builder.call(
            "write", 1, 4096, 999, fields=[Field(1, Part.DATA, 0, 0, chance.randbytes(999))]
        )
    limit = 1 << 20
    with open(tmp_path / "s", "w+b", buffering=0) as file:
        session = Session(file.fileno(), "s")
        session.trimmer.limit = limit
        for chunk in builder.chunks(50):
            file.write(chunk)
            session.refresh()
            assert (tmp_path / "s").stat().st_blocks * 512 <= limit
        assert session.columns.start > 2000
        assert raw_rows(session) == builder.events[session.columns.start :]
        assert session.totals.syscalls == 4000
        assert "oldest rows are dropped" in session.notes[0].text
