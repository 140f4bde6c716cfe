"""The one printer of tables."""

from ptrace_tui.report.answers.answer import Answer
from ptrace_tui.report.table import Entry, TableColumn, show_count
from ptrace_tui.spans import plain


class Sizes(Answer):
    EMPTY = "Nothing."
    COLUMNS = TableColumn("name", 4), TableColumn("count", 2, show_count, number=True)

    def entries(self, scope):
        return (Entry(name, (name, count)) for name, count in scope)


def text_of(pairs):
    return list(map(plain, Sizes().lines(pairs, 80)))


def test_columns_are_as_wide_as_their_cells_and_traced_text_stays_text():
    assert text_of([(b"a long\x1bname", 7), ("漢", 0)]) == [
        "name            count",
        "a long\\x1bname      7",
        "漢                  ·",
    ]


def test_text_has_every_digit_of_a_count():
    assert text_of([("a", 1_234_567)])[1] == "a     1,234,567"


def test_an_empty_table_says_so():
    assert text_of([]) == ["Nothing."]
