"""A release's sessions give what they gave then: text, JSON, answers, exports, API and statuses."""

import json
import os
import sys

import pytest

from ptrace_tui.format.kinds import KINDS
from ptrace_tui.format.reader import FrameReader
from ptrace_tui.store.opening import open_session
from tests.release.changes import CHANGES
from tests.release.comparing import differences
from tests.release.record import SESSIONS, outputs_under, stored_outputs


def test_every_release_is_compared():
    assert {path.parent.name for path in SESSIONS.glob("*/*.ptui")} == CHANGES.keys()


@pytest.mark.timeout(600)
@pytest.mark.parametrize("release", CHANGES)
def test_outputs(release):
    then = stored_outputs(SESSIONS / release)
    now = json.loads(outputs_under(sys.executable, SESSIONS / release))
    unexplained, unused = [], set(CHANGES[release])
    for command, old in then.items():
        new = now[command]
        assert new["status"] == old["status"], (command, new["err"])
        if old["status"] > 1:  # the words of an error are not promised
            assert new["err"][0].startswith("ptrace-tui: "), command
        else:
            assert new["err"] == old["err"], command
        for difference in differences(command, old["out"], new["out"]):
            changes = {one for one in CHANGES[release] if one.explains(command, difference)}
            unused -= changes
            if not changes:
                unexplained.append(f"{command}: {difference}")
    assert not unexplained, "\n".join(unexplained)
    assert not unused


@pytest.mark.parametrize(
    ("command", "old", "new", "found"),
    [
        ("", ['{"a": 1}'], ['{"a": 1, "b": 2}'], []),
        ("", ['{"a": 1}'], ['{"a": true}'], ['- {"a": 1}', '+ {"a": true}']),
        ("", ['{"a": [{"b": 1}]}'], ['{"a": [{}]}'], ['- {"a": [{"b": 1}]}', '+ {"a": [{}]}']),
        ("", ["one", "two"], ["two", "one"], ["+ two", "- two"]),
        ("", ["one"], ["one", "one"], ["+ one"]),
        ("--format csv", ["a"], ["a,b"], []),
        ("--format csv", ['"[{""a"":1}]"'], ['"[{""a"":1,""b"":2}]"'], []),
        ("--format csv", ['"{""a"":1}"'], ['"{""a"":1,""b"":2}"'], []),
        ("--format csv", ["a"], ["b,a"], ['- {"0": "a"}', '+ {"0": "b", "1": "a"}']),
    ],
)
def test_only_added_members_and_columns_pass_unseen(command, old, new, found):
    assert list(differences(command, old, new)) == found


def test_the_sessions_hold_every_kind_of_row_and_chunk_of_version_1():
    rows, chunks = set(), set()
    for path in SESSIONS.glob("423961a/*.ptui"):
        session = open_session(os.fspath(path))
        while session.refresh():
            pass
        assert not session.damage()
        assert not session.skipped()
        rows |= {row.raw.kind for row in session.rows(range(len(session.columns)))}
        chunks |= {frame.kind for frame in FrameReader(session.file.descriptor).frames()}
        session.close()
    assert rows == {kind for kind, about in KINDS.items() if about.since == 1}
    assert chunks == {
        *("header", "threads", "names", "events", "blocked", "resumed", "counts", "notes"),
        *("probes", "frames", "stacks", "stacktag", "waits", "procs", "end"),
    }
