import pytest
from hypothesis import given
from hypothesis import strategies as st

from ptrace_tui.tui.terminal.emulator import Emulator
from ptrace_tui.tui.terminal.keys import encode_key


def emulate(*chunks, columns=10, lines=3, replies=None):
    emulator = Emulator(columns, lines, 100, (replies if replies is not None else []).append)
    for chunk in chunks:
        emulator.feed(chunk)
    return emulator


def shown(emulator):
    lines = [*emulator.history, *map(emulator.line, range(emulator.lines))]
    return "\n".join("".join(cell.data for cell in line).rstrip() for line in lines).rstrip()


@pytest.mark.parametrize(
    ("output", "expected"),
    [
        (b"0123456789abc", "0123456789\nabc"),
        (b"1\r\n2\r\n3\r\n4\r\n5", "1\n2\n3\n4\n5"),
        ("é漢字\u200bx".encode(), "é漢字x"),
        (b"a\x01\x0eb\xc2\x9bc", "abc"),
        (b"\x1b(0lqk\x1b(Bq", "┌─┐q"),
        (b"shell\x1b[?1049h\x1b[2J\x1b[Heditor\r\n\n\n\n\x1b[?1049l!", "shell!"),
        (b"a\x1bP+q544e\x1b\\\x1b]52;c;eA==\x07\x1b[>4;2m\x1b[<u\x1b[2 qb", "ab"),
        (b"\x1b[1;2;3;4Ax\x1b[?4my", "xy"),
        (b"-\x1b[4b", "-----"),
        (b"ab\x1b7cd\x1b8X\x1b8Y", "abYd"),
        (b"abcdef\x1b[3G\x1b[K", "ab"),
        (b"1\r\n2\r\n3\x1b[2;1H\x1b[J", "1"),
        (b"1\r\n2\x1b[T", "\n1\n2"),
    ],
)
def test_output_reads_the_same_however_it_is_split(output, expected):
    assert shown(emulate(output)) == expected
    assert shown(emulate(*(bytes([byte]) for byte in output))) == expected


def test_colours_with_colons_are_understood():
    cell = emulate(b"\x1b[38:2::1:2:3;4:3mx").line(0)[0]
    assert (cell.data, cell.fg, cell.underscore) == ("x", "010203", True)


def test_the_cursor_is_reported():
    replies = []
    emulate(b"\r\nab\x1b[6n", replies=replies)
    assert replies == [b"\x1b[2;3R"]


def test_shrinking_loses_no_text():
    emulator = emulate(b"0123456789\r\nab\r\n$ ")
    emulator.resize(2, 6)
    emulator.feed(b"x")
    assert shown(emulator) == "012345\n6789\nab\n$ x"


PIECES = [
    *b"\x1b [ ] ? ; : 0 3 6 1049 9999 h l m r H J K L M P S T @ b d n u c ( \xe6\xbc\xa2".split()
]


@given(st.lists(st.sampled_from([*PIECES, b"\x1b[", b"\n", None]) | st.binary(max_size=3)))
def test_no_output_raises_or_leaves_a_control_character(pieces):
    emulator = emulate()
    for index, piece in enumerate(pieces):
        emulator.resize(index % 5 + 1, index + 2) if piece is None else emulator.feed(piece)
    assert not any(c < " " or "\x7f" <= c <= "\x9f" for c in shown(emulator).replace("\n", ""))


@pytest.mark.parametrize(
    ("key", "character", "sent"),
    [
        ("ctrl+c", None, "\x03"),
        ("backspace", "\x08", "\x7f"),
        ("up", None, "\x1b[A"),
        ("ctrl+left", None, "\x1b[1;5D"),
        ("alt+b", "b", "\x1bb"),
        ("f5", None, "\x1b[15~"),
        ("ctrl+backslash", None, "\x1c"),
        ("question_mark", "?", "?"),
        ("caps_lock", None, ""),
        ("alt+full_stop", None, "\x1b."),
        ("alt+shift+d", None, "\x1bD"),
        ("alt+shift+comma", None, ""),
        ("ctrl+caps_lock", None, ""),
        ("left_shift", None, ""),
        ("super+c", None, ""),
    ],
)
def test_keys(key, character, sent):
    assert encode_key(key, character, application_cursor=False) == sent
