import os

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ptrace_tui.errors import UsageError
from ptrace_tui.format.stacks import StackLinks, StackRecord
from ptrace_tui.format.writer import encode_records
from ptrace_tui.store.session import Session
from ptrace_tui.store.stacks import settled_stop, stack_ids, stack_lines
from ptrace_tui.tui.editor import editor_command
from tests.support.stack_builder import with_stacks


def test_rows_find_their_stacks(tmp_path):
    session = with_stacks().open(tmp_path / "s", rows_per_chunk=2)
    assert stack_ids(session, 1, 5).tolist() == [2, 1, 1, 0]
    assert [stack_lines(session, row) for row in session.rows([0, 1, 4])] == [
        ["load[/b]\\x1b [inlined] (/src/shop.c:12)", "main (/src/shop.c:40)"],
        ["libz.so+0x2f0 (/lib/libz.so)", "[some frames could not be unwound]"],
        ["[the stack was lost]"],
    ]


def test_rows_settle_as_their_stacks_arrive(tmp_path):
    builder = with_stacks()
    later, earlier = builder.extra.pop()
    with open(tmp_path / "s", "wb", buffering=0) as file:
        file.writelines(list(builder.chunks())[:-1])
        session, settled = Session(os.open(tmp_path / "s", os.O_RDONLY), "live"), []
        for links in ([], [earlier], [later]):
            file.writelines(encode_records(links))
            session.refresh()
            settled.append(settled_stop(session, 0))
    session.close()
    assert settled == [0, 1, 5]


_BYTES = st.lists(st.sampled_from([0, 0, 0, 1, 2, 255]), max_size=13).map(bytes)


@given(
    links=st.lists(st.builds(StackLinks, _BYTES, _BYTES), max_size=3),
    stacks=st.lists(st.builds(StackRecord, st.integers(-1, 3), _BYTES, st.booleans()), max_size=3),
)
def test_nonsense_records_give_a_stack_or_a_remark(tmp_path, links, stacks):
    builder = with_stacks()
    builder.extra[1:] = stacks, links
    session = builder.open(tmp_path / "s")
    assert len(stack_ids(session, 0, 5)) == 5
    assert all(stack_lines(session, row) for row in session.rows(range(5)))
    session.close()


@pytest.mark.parametrize(
    ("editor", "expected"),
    [("vim -R", "vim -R +7 {}"), ("/opt/code -w", "/opt/code -w --goto {}:7"), ("hx", "hx {}:7")],
)
def test_a_file_named_like_an_option_reaches_the_editor_as_a_file(
    tmp_path, monkeypatch, editor, expected
):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("EDITOR", editor)
    (tmp_path / "+quit").touch()
    assert editor_command(b"+quit", 7) == expected.format(tmp_path / "+quit").split()
    with pytest.raises(UsageError, match="not on this machine"):
        editor_command(b"missing\0.c", 7)
