"""A long session stays in its file. Whatever is skipped or summed unread, results are the same."""

import itertools
import json
import os

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ptrace_tui.analysis.tallies.summing import add_stretches
from ptrace_tui.analysis.tallies.timeline import SpanTally, TimeTally
from ptrace_tui.analysis.tallies.totals import CallTally, ErrorTally, FileTally, ThreadTally
from ptrace_tui.format.columns import EventFlag
from ptrace_tui.format.events import BLOCKED, EVENTS, Events
from ptrace_tui.format.frames import PREAMBLE
from ptrace_tui.format.kinds import Kind
from ptrace_tui.format.writer import encode_events
from ptrace_tui.query.filter import parse_filter, quote
from ptrace_tui.store.parts import stretches_between
from ptrace_tui.store.session import Session, TooLarge
from ptrace_tui.store.sweeping import Effort, sweep
from tests.support.builder import SessionBuilder
from tests.support.long_sessions import (
    CALLS,
    CHUNK_ROWS,
    SECTION_ROWS,
    WORDS,
    open_both,
    short_sections,
    varied,
)
from tests.support.running import load_session

HERE = Effort(cores=1)
EXAMPLES = max(int(os.environ.get("PTRACE_TUI_SEEDS", "0")), 150)
ORDERS = "==", "!=", "<", "<=", ">", ">="


@pytest.fixture(autouse=True, scope="module")
def short():
    with short_sections():
        yield


@pytest.fixture(scope="module")
def pairs(short, tmp_path_factory):
    return [open_both(varied(seed), tmp_path_factory.mktemp("long")) for seed in range(3)]


def scanned(session, text, effort=HERE, start=0, stop=2**62):
    parts = parse_filter(text).scan(session, start, stop, effort)
    return [row for first, mask in parts for row in (np.flatnonzero(mask) + first).tolist()]


def in_memory(session, text):
    return np.flatnonzero(parse_filter(text).mask(session, session.columns)).tolist()


@st.composite
def conditions(draw, plain):
    """One of each kind, about a row that there is."""
    row = plain.row(draw(st.integers(0, plain.stop - 1)))
    order = draw(st.sampled_from(ORDERS))
    file, other = (draw(st.sampled_from(plain.files[1:])) for _ in range(2))
    cut = sorted(draw(st.integers(0, len(file))) for _ in range(2))
    part, word = quote(file[cut[0] : cut[1]]), quote(draw(st.sampled_from(WORDS)))
    tails = st.sampled_from(["", "?", "*", "{0}", "|log", "$", ".", "\\.", "[a-z]"])
    return [
        f"name == {draw(st.sampled_from(CALLS))}",
        f"type == {row.call.about.type}",
        f"tid {order} {row.thread.tid}",
        f"comm == {quote(row.thread.comm)}",
        f"errno {order} {draw(st.sampled_from([0, 2, 5, 11, 512]))}",
        f"ret {order} {draw(st.sampled_from([-5, -1, 0, 3]))}",
        f"dur {order} {row.raw.dur_ns}ns",
        f"dur in (0, {row.raw.dur_ns}ns)",
        f"time {order} {row.ts_ns}ns",
        f"row {order} {row.number}",
        f"file == {quote(file)}",
        f"file in ({quote(file)}, {quote(other)})",
        f"file contains {part}",
        f'file ~ "*{part[1:-1].replace("[", "?")}*"',
        f"file =~ '{draw(st.sampled_from(['^/etc', 'srv/l', 'sock', '@']))}{draw(tails)}'",
        f"port {order} {draw(st.sampled_from([80, 5432, 6379]))}",
        f"data contains {word}",
        f"args.fd {order} 3",
        *("failed", "%file", "fd == 3", "idle == true", "crash == true", "blocked > 0", word),
    ]


def filters(plain):
    def joined(parts):
        pairs = st.tuples(parts, st.sampled_from(["and", "or", "and not"]), parts)
        return pairs.map("({0[0]}) {0[1]} ({0[2]})".format) | parts.map("not ({})".format)

    return st.recursive(conditions(plain).flatmap(st.sampled_from), joined, max_leaves=3)


@settings(max_examples=EXAMPLES)
@given(st.data())
def test_skipping_chunks_never_changes_a_filters_result(pairs, data):
    long, plain = pairs[data.draw(st.integers(0, len(pairs) - 1))]
    text = data.draw(filters(plain))
    start, stop = data.draw(st.sampled_from([(0, plain.stop), (70, plain.stop - 131)]))
    expected = [row for row in in_memory(plain, text) if start <= row < stop]
    assert scanned(long, text, start=start, stop=stop) == expected
    assert long.resident.start > long.stop - 3 * SECTION_ROWS


def check_verdicts(long, plain, texts):
    stretches = stretches_between(long, 0, long.stop)
    for chosen in map(parse_filter, texts):
        mask = chosen.mask(plain, plain.columns)
        for stretch in stretches:
            verdict = chosen.verdict(long, stretch)
            assert verdict is None or (mask[stretch[0] : stretch[1]] == verdict).all(), chosen.text


@settings(max_examples=EXAMPLES // 15)
@given(st.data())
def test_no_kind_of_condition_misjudges_a_section(pairs, data):
    long, plain = pairs[data.draw(st.integers(0, len(pairs) - 1))]
    check_verdicts(long, plain, data.draw(conditions(plain)))


def test_every_file_is_found_in_each_section_that_has_it(pairs):
    for long, plain in pairs:
        stretches = stretches_between(long, 0, long.stop)
        for file in plain.files[1:]:
            chosen = parse_filter(f"file == {quote(file)}")
            mask = chosen.mask(plain, plain.columns)
            having = [stretch for stretch in stretches if mask[stretch.start : stretch.stop].any()]
            assert all(chosen.verdict(long, stretch) is not False for stretch in having)


def test_a_digest_is_right_about_the_values_on_its_edges(pairs):
    long, plain = pairs[0]
    section, columns = long.file.sections[3], plain.columns
    own = columns.between(section.start, section.stop)
    edges = {
        "time": [f"{own.ts.min()}ns", f"{own.ts.max()}ns"],
        "dur": ["0", f"{own.dur[own.dur >= 0].min()}ns", f"{own.dur.max()}ns", "1000s"],
        "row": [own.start, own.stop - 1],
    }
    texts = [f"{name} {order} {at}" for name in edges for at in edges[name] for order in ORDERS]
    check_verdicts(long, plain, texts + [f"not {text}" for text in texts])


@pytest.mark.parametrize(
    "text",
    [
        *("errno == EIO", "name == connect", "tid == 203", "dur > 1s", "time < 1ms", "row == 99"),
        *("file == /srv/b.conf", 'file ~ "*/a.conf"', "file =~ ^@sock", "port == 6379"),
    ],
)
def test_most_sections_are_skipped(pairs, text):
    long, chosen = pairs[0][0], parse_filter(text)
    verdicts = [chosen.verdict(long, one) for one in stretches_between(long, 0, long.stop)]
    assert verdicts.count(False) > len(verdicts) / 3


def test_opening_reads_only_the_end_and_counts_everything(pairs, monkeypatch):
    long, plain = pairs[0]
    session, read = Session(os.dup(long.file.descriptor), "again"), []
    events = session.file.read.events
    monkeypatch.setattr(session.file.read, "events", lambda f: read.append(f) or events(f))
    session.refresh()
    assert sum(frame.rows for frame in read if frame.kind == EVENTS) < 2 * SECTION_ROWS
    assert (session.totals, session.stop, session.last_ns) == (
        plain.totals,
        plain.stop,
        plain.last_ns,
    )
    assert not len(session.names)
    assert list(session.rows(range(session.stop))) == list(plain.rows(range(plain.stop)))
    assert session.damage() == session.skipped() == []


def test_all_columns_come_back_on_demand_unless_they_are_too_many(pairs):
    long, plain = pairs[1]
    session = Session(os.dup(long.file.descriptor), "again")
    session.refresh()
    session.most_in_memory = 100
    with pytest.raises(TooLarge, match="save those rows"):
        session.keep_all()
    session.most_in_memory = None
    assert session.columns.ts.tolist() == plain.columns.ts.tolist()
    files = ([one.files[code] for code in one.columns.file] for one in (session, plain))
    assert next(files) == next(files)


def test_rows_that_grow_too_many_are_let_go(pairs):
    long, _ = pairs[1]
    session = Session(os.dup(long.file.descriptor), "again")
    session.most_in_memory = 100
    session.keep_all()
    while session.refresh(0):
        pass
    assert session.stop == long.stop and len(session.resident) < 2 * SECTION_ROWS
    with pytest.raises(TooLarge):
        session.keep_all()


def results_of(tally, session):
    if isinstance(tally, ThreadTally):
        return tally.rows(session)
    if isinstance(tally, SpanTally | TimeTally):
        return tally.span if isinstance(tally, SpanTally) else tally.counts.tolist()
    return sorted(tally.rows(), key=lambda row: repr(row.thread) if hasattr(row, "thread") else 0)


@pytest.mark.parametrize("text", ["", "failed or time > 1s"])
@pytest.mark.parametrize("cores", [1, 3])
def test_sums_from_digests_and_workers_are_those_of_the_rows(pairs, text, cores):
    (long, plain), chosen = pairs[0], parse_filter(text)
    tallies = [CallTally(), CallTally(by_thread=True), ErrorTally(), ThreadTally(), SpanTally()]
    tallies += [TimeTally(0, width, plain.last_ns // width + 1) for width in (10**9, 15 * 10**5)]
    for tally in tallies:
        expected, stretches = tally.fresh(), stretches_between(long, 0, long.stop)
        expected.add(plain, plain.columns, chosen.mask(plain, plain.columns))
        reached = add_stretches(
            tally, long, stretches, lambda one: chosen.mask_of(long, one), Effort(cores=cores)
        )
        assert list(reached)[-1] == long.stop
        assert results_of(tally, long) == results_of(expected, plain)
    files, expected = FileTally(), FileTally()
    expected.add(plain, plain.columns, chosen.mask(plain, plain.columns))
    list(
        add_stretches(
            files, long, stretches, lambda one: chosen.mask_of(long, one), Effort(cores=cores)
        )
    )
    assert files.rows("file") == expected.rows("file")


def test_a_scan_has_a_worker_for_each_core_and_ends_them_when_it_is_cancelled(pairs):
    long = pairs[0][0]
    stretches = stretches_between(long, 0, long.stop)
    pids = set(sweep(long, stretches, lambda _: os.getpid(), Effort(cores=3)))
    assert len(pids - {os.getpid()}) == len(pids) == 3

    seen = []

    def check():
        if len(seen) == 3:
            raise TimeoutError

    with pytest.raises(TimeoutError):
        seen.extend(sweep(long, stretches, lambda _: os.getpid(), Effort(check, cores=3)))
    assert len(seen) == 3 and not any(os.path.exists(f"/proc/{pid}") for pid in seen)


@pytest.mark.parametrize(
    "options",
    [
        "--format json",
        "-s --errno-summary",
        "-S --summary-mode thread --filter failed --max-events 99",
        "-s --time-limit 20s -e read",
        "--findings",
        "--filter request>0",
    ],
)
def test_a_command_prints_the_same(pairs, replay, options):
    long, plain = (replay(*options.split(), session=one.file.label) for one in pairs[2])
    assert long == plain


def test_a_copy_of_a_session_without_digests_has_them(pairs, replay, tmp_path):
    _, plain = pairs[0]
    builder = varied(0)
    replay(
        "-w", tmp_path / "copy", session=builder.save(tmp_path / "old", rows_per_chunk=CHUNK_ROWS)
    )
    old, copy = load_session(tmp_path / "old"), load_session(tmp_path / "copy")
    assert not old.file.sections and old.resident.start
    assert len(copy.file.sections) == plain.stop // SECTION_ROWS
    assert (
        scanned(old, "file ~ *log")
        == scanned(copy, "file ~ *log")
        == in_memory(plain, "file ~ *log")
    )


def test_cut_anywhere_it_has_every_whole_chunk(pairs, tmp_path):
    long, plain = pairs[0]
    data = os.pread(long.file.descriptor, 1 << 24, 0)
    for size in range(len(PREAMBLE), len(data), len(data) // 23):
        (tmp_path / "cut").write_bytes(data[:size])
        session = load_session(tmp_path / "cut")
        rows = sum(chunk.frame.rows for chunk in long.file.chunks if chunk.frame.end <= size)
        assert session.stop == rows and "cut short" in session.damage()[-1]
        assert scanned(session, "failed") == [n for n in in_memory(plain, "failed") if n < rows]
        session.close()


def spoiled(session, frame, path):
    data = bytearray(os.pread(session.file.descriptor, 1 << 24, 0))
    data[frame.end - 1] ^= 1
    path.write_bytes(data)
    return path


def test_damage_that_was_skipped_is_told_of_once_it_is_read(pairs, replay, tmp_path):
    long, plain = pairs[0]
    chunk = long.file.chunks[20]
    path = spoiled(long, chunk.frame, tmp_path / "s")
    session = load_session(path)
    assert session.damage() == []
    found = scanned(session, "cpu == 0 and type != lost", Effort(cores=2))
    assert found == [
        n for n in in_memory(plain, "type != lost") if not chunk.start <= n < chunk.stop
    ]
    assert f"{CHUNK_ROWS} rows from" in session.damage()[0]
    out, err = replay("--format", "json", session=path)
    *rows, totals = map(json.loads, out.splitlines())
    assert len(rows) == plain.stop - CHUNK_ROWS and "damaged" in totals["damage"][0] in err


@pytest.mark.parametrize("kind", ["tallies", "mentions", "digest"])
def test_a_damaged_digest_costs_no_row(pairs, tmp_path, kind):
    long, plain = pairs[0]
    frame = [frame for frame in long.file.side_frames if frame.kind == kind][3]
    session = load_session(spoiled(long, frame, tmp_path / "s"))
    assert scanned(session, "file contains o") == in_memory(plain, "file contains o")
    assert session.totals == plain.totals and kind in session.damage()[0]


def test_a_digest_of_other_rows_is_ignored(tmp_path):
    ours, theirs = SessionBuilder(), SessionBuilder()
    for _ in range(10 * SECTION_ROWS):
        ours.call("read")
        theirs.call("write")
    both = zip(*(one.chunks(CHUNK_ROWS, digests=True) for one in (ours, theirs)), strict=True)
    (tmp_path / "s").write_bytes(b"".join(pair[b"tallies" in pair[0][:12]] for pair in both))
    session = load_session(tmp_path / "s")
    assert len(scanned(session, "name == read")) == session.stop == 10 * SECTION_ROWS


def test_a_section_with_rows_of_a_later_release_is_read(tmp_path):
    builder = SessionBuilder()
    for number in range(10 * SECTION_ROWS):
        builder.row(200) if number == 70 else builder.call("close", number)
    session = builder.open(tmp_path / "s", rows_per_chunk=CHUNK_ROWS, digests=True)
    assert session.stop == 10 * SECTION_ROWS - 1 and "1 row of an unknown" in session.skipped()[0]
    assert scanned(session, "args.fd == 71") == [70]


@pytest.mark.parametrize("flagged", [False, True])
def test_a_call_from_before_the_attach_is_found_in_a_section(tmp_path, flagged):
    builder = SessionBuilder()
    stuck = builder.thread(100, 101, b"stuck")
    builder.call("flock", thread=stuck, dur=-1, flags=EventFlag.BEFORE_ATTACH | EventFlag.NO_RESULT)
    looked = encode_events(BLOCKED, Events.from_rows([builder.events.pop()]))
    for number in range(10 * SECTION_ROWS):
        if number == 200:
            known = {"dur": 10**9, "flags": EventFlag.BEFORE_ATTACH} if flagged else {"dur": -1}
            builder.call("flock", thread=stuck, gap=10**9, **known)
        builder.call("getppid")
    chunks = list(builder.chunks(CHUNK_ROWS, digests=True))
    (tmp_path / "s").write_bytes(b"".join([*chunks[:3], looked, *chunks[3:]]))
    session = load_session(tmp_path / "s")
    assert scanned(session, "dur > 500ms") == [200]
    assert session.row(200).began_before_attach and session.row(200).call.kind is Kind.SYSCALL


def test_a_growing_session_keeps_only_its_latest_rows_in_memory(pairs, tmp_path):
    _, plain = pairs[0]
    with open(tmp_path / "s", "w+b", buffering=0) as file:
        session, found = Session(file.fileno(), "s"), []
        for chunk in varied(0).chunks(CHUNK_ROWS, digests=True):
            start = session.stop
            file.write(chunk)
            session.refresh()
            found.append(scanned(session, "file ~ *conf", start=start))
            assert len(session.resident) <= 2 * SECTION_ROWS
        expected = in_memory(plain, "file ~ *conf")
        assert list(itertools.chain(*found)) == scanned(session, "file ~ *conf") == expected


def test_a_row_near_the_end_ends_a_blocked_call_though_it_stays_in_the_file(tmp_path):
    builder = SessionBuilder()
    late, stuck = builder.thread(100, 101, b"late"), builder.thread(100, 102, b"stuck")
    count = 10 * SECTION_ROWS
    for number in range(count):
        builder.call("read", thread=late if number == count - 3 * CHUNK_ROWS else None)
    chunks = list(builder.chunks(CHUNK_ROWS, digests=True))
    waiting = [builder.events[0]._replace(thread=thread) for thread in (late, stuck)]
    chunks.insert(4, encode_events(BLOCKED, Events.from_rows(waiting)))
    (tmp_path / "s").write_bytes(b"".join(chunks))
    session = load_session(tmp_path / "s")
    assert list(session.blocked) == [102] and session.totals.syscalls == count
    assert len(session.resident) == CHUNK_ROWS
