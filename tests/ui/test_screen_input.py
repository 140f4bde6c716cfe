"""What real terminals send, beyond plain keys."""

import os
import signal

import pytest

from tests.support.running import wait_until
from tests.support.stack_builder import with_stacks
from tests.ui.scenes import server
from tests.ui.tmux import in_tmux

FOCUS_OUT, FOCUS_IN = b"\x1b[O", b"\x1b[I"


@pytest.fixture(scope="module")
def tmux(tmp_path_factory):
    directory = tmp_path_factory.mktemp("input")
    with in_tmux(directory, "-i", server().save(directory / "s"), after="2>errors") as tmux:
        tmux.wait_for("/root/secret")  # on the terminal, though standard error is not
        yield tmux


def save_as(tmux, keys, name):
    tmux.press("s")
    tmux.wait_for("save as")
    tmux.send(b"\x15" + keys + b"\r")
    wait_until((tmux.directory / name).exists, name)


def test_bytes_that_are_no_utf8_do_not_end_the_screen(tmux):
    save_as(tmux, b"caf\xe9-\xff", "caf\ufffd-\ufffd")
    assert (tmux.directory / "errors").read_text() == ""


def test_a_paste_lands_between_the_keys_around_it(tmux):
    save_as(tmux, b"a\x1b[200~-pasted-\nmore\x1b[201~z", "a-pasted-z")


def test_a_prompt_outlasts_a_visit_to_another_window(tmux):
    save_as(tmux, b"away" + FOCUS_OUT + b"-and" + FOCUS_IN + b"-back", "away-and-back")


def test_the_kitty_protocol_is_understood(tmux):
    shift, capital, digit = b"\x1b[57441;2u", b"\x1b[107;2;75u", b"\x1b[57400;129;49u"
    save_as(tmux, shift + capital + digit, "K1")
    tmux.send(shift + b"\x1b[47;2;63u")
    tmux.wait_for("Up a line")
    tmux.send(b"\x1b[27u")
    wait_until(lambda: "Up a line" not in tmux.text())


def test_an_interrupt_in_the_editor_is_the_editors(tmp_path):
    source = tmp_path / "shop.c"
    source.touch()
    session = with_stacks(bytes(source)).save(tmp_path / "s")
    editor = "EDITOR=\"sh -c 'echo \\$\\$ >editor; echo editing; exec cat' editor\""
    with in_tmux(tmp_path, "-i", session, before=editor) as tmux:
        tmux.wait_for("getpid")
        tmux.press("7", "]")
        tmux.wait_for("shop.c:40")
        tmux.press("Down", "Down", "Enter")
        tmux.wait_for("editing")
        editing = int((tmp_path / "editor").read_text())
        for pid in (tmux.viewer, editing):  # as Ctrl+C does, sparing the test's own shell
            os.kill(pid, signal.SIGINT)
        tmux.wait_for("getpid")
        tmux.press("?")
        tmux.wait_for("Up a line")
