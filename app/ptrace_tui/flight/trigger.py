"""A trigger's text: filters and findings, joined by `or`. docs/recorder.md has the language."""

from collections.abc import Collection, Iterator
from itertools import pairwise
from typing import NamedTuple

from ptrace_tui.analysis.findings.rules import RULES, Rule
from ptrace_tui.errors import UsageError
from ptrace_tui.query import literals
from ptrace_tui.query.arguments import PREFIX
from ptrace_tui.query.filter import Filter
from ptrace_tui.query.parser import OPERATORS, parse
from ptrace_tui.query.tokens import FilterError, Token, tokenize

_STAND_ALONE = "idle", "crash", "unanswered"
_NEED_A_TIME = "blocked", "request", "dur"
_OF_TIME_SO_FAR = {"dur", "dur_ns", "blocked"}


class Condition(NamedTuple):
    """One of a trigger's alternatives."""

    text: str
    filter: Filter
    rules: tuple[Rule, ...] = ()  # with any, it is of their findings that involve the filter's rows

    @property
    def is_costly(self) -> bool:
        """Python runs for each row or request, or all rows are looked at again and again."""
        decodes = any(field.startswith(PREFIX) for field in self.filter.fields)
        return bool(self.rules) or self.filter.of_requests or decodes

    @property
    def tests_blocked(self) -> bool:
        """Other tests would take a call that has no result yet for one with the wrong result."""
        return bool(self.filter.fields & _OF_TIME_SO_FAR)


def _alternatives(tokens: list[Token]) -> Iterator[list[Token]]:
    """Each ends with the token that follows it."""
    depth = start = 0
    for at, token in enumerate(tokens):
        depth += (token.key == "(") - (token.key == ")")
        if token.shape == "end" or (token.key == "or" and not depth):
            yield tokens[start : at + 1]
            start = at + 1


def _rules(tokens: list[Token]) -> tuple[tuple[Rule, ...], list[Token]]:
    """From what follows the word `finding`; and the tokens that are left."""
    keys = [token.key for token in tokens]
    if keys[0] == "==":
        names, rest = tokens[1:2], tokens[2:]
    elif keys[:2] == ["in", "("] and ")" in keys:
        close = keys.index(")")
        names, rest = [t for t in tokens[2:close] if t.key != ","], tokens[close + 1 :]
    elif keys[0] in OPERATORS:
        raise tokens[0].error("write finding, finding == RULE or finding in (RULE, RULE)")
    else:
        return RULES, tokens
    known = {rule.name: rule for rule in RULES}
    if not rest or not names:
        raise tokens[1].error(f"a rule belongs here: {', '.join(known)}")
    for name in names:
        if name.value.lower() not in known:
            raise literals.unknown(name, "rule", known, f"the rules are {', '.join(known)}")
    return tuple(known[name.value.lower()] for name in names), rest


def _refuse_misplaced(tokens: list[Token]) -> None:
    """Each of these would pass for a word to search for."""
    for before, (token, after) in zip([None, *tokens], pairwise(tokens), strict=False):
        is_value = before and (before.key in OPERATORS or before.key == ",")
        if token.key == "finding" and not is_value:
            raise token.error("finding comes first, or after an or: finding and comm == nginx")
        compared = after.key in OPERATORS or after.key == "not"
        if token.key in _NEED_A_TIME and not is_value and not compared:
            raise token.error(f"say for how long, like {token.key} > 1s; or quote it as text")


def _condition(text: str, tokens: list[Token], probes: Collection[str] | None) -> Condition:
    if len(tokens) == 1:
        raise tokens[0].error("a condition belongs here, like errno == EIO")
    own, rules = text[tokens[0].start : tokens[-1].start].strip(), tuple[Rule, ...]()
    if tokens[0].key == "finding":
        rules, tokens = _rules(tokens[1:])
        tokens = tokens[1:] if tokens[0].key == "and" and len(tokens) > 2 else tokens
    _refuse_misplaced(tokens)
    start, stop = tokens[0].start, tokens[-1].start
    in_place = " " * start + text[start:stop]  # so that a mistake is pointed at where it is
    return Condition(own, Filter(in_place.strip(), parse(in_place, probes, _STAND_ALONE)), rules)


def parse_trigger(text: str, probes: Collection[str] | None = None) -> list[Condition]:
    """Raises UsageError, with the mistake pointed at. `probes` is as for `parse_filter`."""
    try:
        parts = _alternatives(tokenize(text)) if text else ()
        return [_condition(text, tokens, probes) for tokens in parts]
    except FilterError as error:
        raise UsageError(f"--trigger: {error.pointing_at(text)}") from None
