"""From a filter's text to its tree.

either     = both {"or" both}
both       = term {["and"] term}
term       = {"not"} ("(" either ")" | comparison | "failed" | %CLASS | WORD)
comparison = FIELD ["not"] (OPERATOR VALUE | "in" "(" VALUE {"," VALUE} ")")
"""

from collections.abc import Collection

from ptrace_tui.query.comparison import Comparison
from ptrace_tui.query.fields import FAILED, FIELDS, anywhere, field_named, in_class
from ptrace_tui.query.literals import unknown
from ptrace_tui.query.nodes import All, AnyOf, Node, Not
from ptrace_tui.query.stacks import with_lines_bound
from ptrace_tui.query.times import unit_of, with_unit
from ptrace_tui.query.tokens import FilterError, Token, tokenize

MAX_LENGTH = 32768  # room for the longest path with every byte escaped
MAX_DEPTH = 64
BARE_WORD = "word"  # as the field of its node

OPERATORS = {"!~"} | {operator for field in FIELDS.values() for operator in field.operators}
_NEGATED = {"!=": "==", "!~": "~"}
_WORDLIKE = "word", "string"


def _of_field(key: str, node: Node) -> Node:
    node.field = key
    return node


class _Parser:
    def __init__(self, text: str, probes: Collection[str] | None, truths: Collection[str]) -> None:
        self._truths = truths
        self._tokens = tokenize(text)[::-1]
        self._probes = probes
        for token in self._tokens:
            if token.shape == "open_string":
                raise token.error(f"this string needs its closing {token.text[0]}")

    def _peek(self, ahead: int = 0) -> Token:
        return self._tokens[max(len(self._tokens) - 1 - ahead, 0)]

    def _next(self) -> Token:
        return self._tokens.pop() if len(self._tokens) > 1 else self._tokens[0]

    def _accept(self, key: str) -> bool:
        return self._peek().key == key and bool(self._next())

    def whole(self) -> Node:
        if self._peek().shape == "end":
            return All([])
        node = self._either(0)
        if self._peek().shape != "end":
            raise self._peek().error("this ) closes nothing")
        return node

    def _either(self, depth: int) -> Node:
        parts = [self._both(depth)]
        while self._accept("or"):
            parts.append(self._both(depth))
        return AnyOf(parts) if len(parts) > 1 else parts[0]

    def _both(self, depth: int) -> Node:
        parts = [self._term(depth)]
        while self._accept("and") or self._peek().key not in ("or", ")", ""):
            parts.append(self._term(depth))
        return All(with_lines_bound(parts)) if len(parts) > 1 else parts[0]

    def _term(self, depth: int) -> Node:
        negated = False
        while self._accept("not"):
            negated = not negated
        node = self._positive(self._next(), depth)
        return Not(node) if negated else node

    def _positive(self, token: Token, depth: int) -> Node:
        if token.key == "(":
            if depth >= MAX_DEPTH:
                raise token.error(f"brackets nest at most {MAX_DEPTH} deep")
            node = self._either(depth + 1)
            if not self._accept(")"):
                raise token.error("this ( is never closed")
            return node
        if token.key in ("&", "|"):
            raise token.error(f"write {token.key * 2} here")
        if token.shape not in _WORDLIKE or token.key in ("and", "or"):
            raise token.error("a condition belongs here, like name == openat")
        after = self._peek()
        if after.key in OPERATORS or (after.key == "not" and self._peek(1).key in OPERATORS):
            return self._comparison(token)
        if token.key == "failed":
            return FAILED
        if token.key in self._truths:
            true = Comparison("==", [token._replace(text="true")], None)
            return _of_field(token.key, FIELDS[token.key].build(true))
        if token.key.startswith("%"):
            return in_class(token)
        reserved = token.key in FIELDS and FIELDS[token.key].reserved
        if reserved and after.shape in _WORDLIKE and after.key not in ("and", "or"):
            operators = FIELDS[token.key].operators
            raise unknown(after, "operator", operators, f"{token.key} takes {' '.join(operators)}")
        return _of_field(BARE_WORD, anywhere(token))

    def _comparison(self, name: Token) -> Node:
        if name.key == "failed":
            raise name.error("failed stands alone: write failed, or not failed")
        field = field_named(name.key)
        if not field:
            raise unknown(name, "field", FIELDS, f"the fields are {' '.join(FIELDS)}")
        negated = self._accept("not")
        token = self._next()
        operator = _NEGATED.get(token.key, token.key)
        if operator not in field.operators:
            raise token.error(f"{name.key} takes {' '.join(field.operators)}")
        values = self._list() if operator == "in" else [self._value()]
        self._refuse_loose_unit(values[-1])
        values = [with_unit(value, unit_of(name.key)) for value in values]
        node = field.build(Comparison("==" if operator == "in" else operator, values, self._probes))
        node = _of_field(name.key, node)
        return Not(node) if negated != (token.key in _NEGATED) else node

    def _refuse_loose_unit(self, value: Token) -> None:
        """In `dur > 10 s` the unit would pass for a word to search for."""
        unit = self._peek()
        if value.text[-1].isdigit() and unit.key in ("ns", "us", "µs", "ms", "s", "m", "k", "kb"):
            raise unit.error(f"write the unit without a space: {value.text}{unit.text}")

    def _value(self) -> Token:
        token = self._next()
        if token.shape not in _WORDLIKE or token.key in ("and", "or"):
            raise token.error("a value belongs here; put quotes round one that has symbols in it")
        return token

    def _list(self) -> list[Token]:
        if not self._accept("("):
            raise self._peek().error("in takes a list, like (read, write)")
        values = [self._value()]
        while self._accept(",") and self._peek().key != ")":
            values.append(self._value())
        if not self._accept(")"):
            raise self._peek().error("a comma or ) belongs here")
        return values


def parse(text: str, probes: Collection[str] | None, truths: Collection[str] = ()) -> Node:
    """Each of `truths` is a field that may stand alone, for `FIELD == true`."""
    if len(text) > MAX_LENGTH:
        raise FilterError(f"a filter has at most {MAX_LENGTH:,} characters", MAX_LENGTH, len(text))
    return _Parser(text, probes, truths).whole()
