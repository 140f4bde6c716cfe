import pytest

from ptrace_tui.query.completion import complete
from ptrace_tui.query.filter import FilterError, parse_filter
from tests.support.stack_builder import in_python, libc, native, script, with_calls_from

HANDLE, MAIN = script("handle", "/srv/shop/views.py:12"), script("main", "/srv/main.py:30")


@pytest.fixture
def session(tmp_path):
    builder = with_calls_from(
        in_python(HANDLE, MAIN),
        in_python(HANDLE, MAIN, by="os_writev"),
        in_python(script("handler", "/srv/shop/reviews.py:30"), MAIN._replace(line=12)),
        [libc("write"), native("shop::Cart::handle(int) const", place="./src/../cart.cc:12")],
        [native("main.(*Cart).handle", place="/srv/cart.go:5", language="go")],
    )
    builder.call("getpid")
    return builder.open(tmp_path / "s")


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        ("stack.function == handle", "0134"),
        ("stack.function != handle", "25"),
        ("stack.symbol in (handler, Cart::handle)", "23"),
        ("stack.function ~ handle*", "012"),
        ("stack.function == os_writev", "1"),
        ("stack.function == handle and stack.function == main", "01"),
        ('stack.file ~ "*/views.py"', "01"),
        ("stack.file ~ views.*", "01"),
        ("stack.file ~ *", "01234"),
        ("stack.file == views.py", "01"),
        ("stack.file == shop/views.py", "01"),
        ("stack.file == /shop/views.py", ""),
        ("stack.file == /srv/shop/views.py", "01"),
        ("stack.file contains views", "012"),
        ("stack.line == 12", "0123"),
        ("stack.line < 6", "4"),
        ("stack.file == main.py and stack.line == 12", "2"),
        ("stack.line == 30 and stack.function == main", "01"),
        ("stack.file == main.py stack.line > 5 stack.line < 20", "2"),
        ("stack.file == main.py stack.line == 30 stack.file == views.py stack.line == 12", "01"),
        ("stack.module == libc.so.6", "0123"),
        ("stack.language == python", "012"),
        ("language in (go, java)", "4"),
        ("stack.folded == true", "012"),
        ("stack.like == 2", "01"),
        ("stack.like == 77", ""),
        ("stack == 2", "1"),
        ("stack contains handle", "01234"),
    ],
)
def test_rows_by_their_frames(session, text, rows):
    found = parse_filter(text).mask(session, session.columns).nonzero()[0]
    assert "".join(map(str, found)) == rows


def test_an_unknown_language_is_refused():
    with pytest.raises(FilterError, match="did you mean python"):
        parse_filter("stack.language == pyton")


@pytest.mark.parametrize(
    ("text", "choices"),
    [
        ("stack.f", ["stack.function", "stack.file", "stack.folded"]),
        ("stack.function == han", ["handle", "handler"]),
        ("stack.file == vi", ["views.py"]),
        ("stack.file == /srv/m", ["/srv/main.py"]),
        ("stack.language == j", ["javascript", "java"]),
    ],
)
def test_completion(session, text, choices):
    assert complete(text, len(text), session)[1] == choices
