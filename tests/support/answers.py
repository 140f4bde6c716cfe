"""Asking a session for answers."""

import contextlib
import re

from ptrace_tui.analysis.scope import Scope
from ptrace_tui.query.filter import parse_filter
from ptrace_tui.report.answers.registry import answer_named
from ptrace_tui.spans import plain
from ptrace_tui.store.opening import open_session
from tests.support.running import wait_until


def load(path):
    session = open_session(str(path))
    session.refresh()
    return session


def answers(session, report, filter=None):
    return list(answer_named(report).objects(Scope(session, filter and parse_filter(filter))))


def blocked_by_name(session):
    return {wait["comm"]: wait for wait in answers(session, "waits") if wait["unfinished"]}


def unexplained(session, expected):
    """Follows a live session until each thread's wait matches the pattern under its name.

    Gives those that did not at the last look. Another look could find a timed wait between turns.
    """
    wrong = {}

    def all_match():
        nonlocal wrong
        session.refresh()
        texts = {name: wait["text"] for name, wait in blocked_by_name(session).items()}
        wrong = {n: texts.get(n) for n in expected if not re.search(expected[n], texts.get(n, ""))}
        return not wrong

    if not all_match():
        with contextlib.suppress(AssertionError):
            wait_until(all_match)
    return wrong


def answer_text(session, report, *, remarks=False):
    answer, scope = answer_named(report), Scope(session)
    lines = list(map(plain, answer.lines(scope, 120)))
    return "\n".join([*lines, *(answer.remarks(scope) if remarks else ())])


def evidence(session, answer):
    """The rows that an answer's filter leads to."""
    mask = parse_filter(answer["filter"]).mask(session, session.columns)
    return list(session.rows(mask.nonzero()[0] + session.columns.start))
