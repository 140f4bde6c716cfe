"""A part of a session has all that its rows refer to, and gives nothing else away."""

import json

import pyarrow as pa

from ptrace_tui.format.frames import expanded, read_body
from ptrace_tui.format.reader import FrameReader
from tests.support.long_sessions import CHUNK_ROWS, short_sections, varied
from tests.support.running import ROOT, load_session
from tests.support.stack_builder import native, with_calls_from
from tests.ui.scenes import server

SESSIONS = ROOT / "tests" / "sessions"


def contents(path):
    with open(path, "rb") as file:
        frames = list(FrameReader(file.fileno()).frames())
        parts = [expanded(read_body(file.fileno(), frame), frame) for frame in frames]
    return b"".join(map(pa.Buffer.to_pybytes, parts))


def rows_of(replay, session, *options):
    lines = replay("--format", "json", *options, session=session).out.splitlines()
    return list(map(json.loads, lines[:-1]))


def test_it_reads_as_the_filtered_whole_does(replay, tmp_path):
    part = tmp_path / "part"
    for session in (SESSIONS / "version-2.ptui", *sorted(SESSIONS.glob("423961a/*.ptui"))):
        for text in ("dur > 20us", "type != syscall or failed"):
            replay("--filter", text, "-w", part, session=session)
            assert rows_of(replay, part) == rows_of(replay, session, "--filter", text), session
            assert load_session(part).damage() == []


def test_so_does_a_part_of_a_long_session(replay, tmp_path):
    with short_sections():
        whole = varied(1).save(tmp_path / "whole", rows_per_chunk=CHUNK_ROWS, digests=True)
        replay("--filter", "file ~ *a.conf", "-w", tmp_path / "part", session=whole)
        expected = rows_of(replay, whole, "--filter", "file ~ *a.conf")
        assert rows_of(replay, tmp_path / "part") == expected != []
    assert (tmp_path / "part").stat().st_size < whole.stat().st_size / 5


def test_other_files_and_processes_are_left_out(replay, tmp_path):
    whole, part = server().save(tmp_path / "whole"), tmp_path / "part"
    replay("--filter", "file == /etc/server.conf", "-w", part, session=whole)
    for private in (b"/srv/data.db", b"127.0.0.1", b"gzip", b"worker", b"pipe:[42]"):
        assert private in contents(whole) and private not in contents(part)
    (process,) = load_session(part).processes.values()
    assert process.images[0].argv == [b"./server", b"--port", b"80"]


def test_a_child_keeps_its_ancestors_and_its_end(replay, tmp_path):
    whole, part = server().save(tmp_path / "whole"), tmp_path / "part"
    replay("--filter", "errno == EACCES", "-w", part, session=whole)
    processes = load_session(part).processes
    child = processes[200, 1]
    assert (child.images[0].argv[0], child.wait_status) == (b"gzip", 1 << 8)
    assert processes[child.parent].images[0].argv[0] == b"./server"


def test_only_its_own_stacks_go_with_it(replay, tmp_path):
    stacks = [native("wanted"), native("main")], [native("unrelated"), native("main")]
    whole, part = with_calls_from(*stacks).save(tmp_path / "whole"), tmp_path / "part"
    replay("--filter", "stack contains wanted", "-w", part, session=whole)
    assert [frame["symbol"] for frame in rows_of(replay, part)[0]["stack"]] == ["wanted", "main"]
    assert b"unrelated" not in contents(part)


def test_a_slow_call_is_explained_as_in_the_whole(replay, tmp_path):
    whole, part = SESSIONS / "version-2.ptui", tmp_path / "part"
    replay("--filter", "time > 1ms", "-w", part, session=whole)
    why = "--report", "why", "--filter", "dur > 50ms"
    assert rows_of(replay, part, *why) == rows_of(replay, whole, *why) != []
