import os

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ptrace_tui.probes.spec import Argument, ProbeError, parse_spec


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("vfs_read", (None, "vfs_read", None, 0, None, False)),
        ("libc:malloc%return", ("libc", "malloc", None, 0, None, True)),
        ("libstdc++:f+0x10", ("libstdc++", "f", None, 16, None, False)),
        ("./a@1/b:f@src/x.c:12", ("./a@1/b", "f", "src/x.c", 0, 12, False)),
        ("f:12", (None, "f", None, 0, 12, False)),
        ("f:12%return", (None, "f", None, 0, 12, True)),
        ("_stext+010%return", (None, "_stext", None, 10, None, True)),
        ("./app:shop::Cart::add@*", ("./app", "shop::Cart::add", "*", 0, None, False)),
        (
            "./app:net/http.(*Server).Serve",
            ("./app", "net/http.(*Server).Serve", None, 0, None, False),
        ),
        ('"./my app":f@c++/x.cc', ("./my app", "f", "c++/x.cc", 0, None, False)),
    ],
)
def test_places(text, expected):
    spec = parse_spec(text)
    assert (
        spec.binary,
        spec.function,
        spec.where,
        spec.offset,
        spec.line,
        spec.returns,
    ) == expected


def test_arguments():
    assert parse_spec(" f%return  n size=p->a.b:u16 **out $retval:string ").arguments == (
        Argument("n", "n"),
        Argument("size", "p", ("a", "b"), 0, "u16"),
        Argument("**out", "out", (), 2),
        Argument("$retval", "$retval", type="string"),
    )


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ("", "write it as"),
        ("libc:", "write it as"),
        (":f", "write it as"),
        ("f%ret", "%return"),
        ("f $retval", "add %return"),
        ("f $comm", r"the result is \$retval"),
        ("f a:int", "s8..s64"),
        ("f a->", "p->next"),
        ("f a a", "twice"),
        ('"f', "quote"),
        ("f\x1b[2J", "control"),
        ("f " + " ".join("abcdefghijklm"), "at most 12"),
    ],
)
def test_a_mistake_gets_advice(text, advice):
    with pytest.raises(ProbeError, match=advice) as refusal:
        parse_spec(text)
    assert refusal.value.status == 2 and str(refusal.value).isprintable()


PIECES = [*'f1:@+%*$=." /\n', "::", "->", "0x", "return", "$retval", "s32", "²", "\udc80"]


@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join) | st.binary().map(os.fsdecode))
def test_any_text_is_a_probe_or_a_message(text):
    try:
        spec = parse_spec(text)
    except ProbeError as error:
        assert str(error).isprintable()
    else:
        assert spec.function and parse_spec(spec.text) == spec


names = st.sampled_from(["f", "_g1", "x0", "return", "Cart"])


@given(
    st.none() | names.map("./x+y/{}.so.1".format),
    st.lists(names, min_size=1, max_size=3).map("::".join),
    st.none() | names.map("{}.c".format),
    st.integers(0, 2**32),
    st.booleans(),
)
def test_what_is_written_is_read_back(binary, function, where, offset, returns):
    text = f"{binary}:" * bool(binary) + function + f"@{where}" * bool(where)
    spec = parse_spec(text + f"+{offset:#x}" * bool(offset) + "%return" * returns)
    found = spec.binary, spec.function, spec.where, spec.offset, spec.returns
    assert found == (binary, function, where, offset, returns)
