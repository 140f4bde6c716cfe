"""A field of the filter language, and what it is compared with."""

import operator as operators
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

import numpy as np

from ptrace_tui.query import literals
from ptrace_tui.query.nodes import Node
from ptrace_tui.query.patterns import Pattern, pattern_of
from ptrace_tui.query.tokens import Token
from ptrace_tui.store.columns import Mask

T = TypeVar("T")
RangeTest = Callable[[Any, Any], tuple[Mask, Mask]]  # whether some may pass, and all must

ORDERED = ("==", "!=", "<", "<=", ">", ">=", "in")
TEXTUAL = ("==", "!=", "~", "=~", "contains", "in")
AMONG = "==", "!=", "in"

_COMPARE = {"<": operators.lt, "<=": operators.le, ">": operators.gt, ">=": operators.ge}


class Comparison(NamedTuple):
    """`!=` arrives as `==` under a negation, and `in` as `==` with several values."""

    operator: str
    values: Sequence[Token]
    probes: Collection[str] | None  # those of probes and tracepoints; None if any name may be one

    def numeric(self, parse: Callable[[Token], int] = literals.number) -> Callable[[Any], Mask]:
        numbers = [parse(value) for value in self.values]
        if self.operator == "==" and len(numbers) > 1:
            return lambda column: np.isin(column, numbers)
        compare = _COMPARE.get(self.operator, operators.eq)
        return lambda column: compare(np.asarray(column), numbers[0])

    def ranged(self, parse: Callable[[Token], int] = literals.number) -> RangeTest:
        """As `numeric`, for values of which only the least and the greatest are known."""
        test, numbers = self.numeric(parse), [parse(value) for value in self.values]

        def judge(least: Any, most: Any) -> tuple[Mask, Mask]:
            if self.operator != "==":
                return test(least) | test(most), test(least) & test(most)
            within = [np.logical_and(least <= number, number <= most) for number in numbers]
            return np.logical_or.reduce(within), test(least) & (least == most)

        return judge

    def pattern(self) -> Pattern:
        return pattern_of(self.operator, self.values)


@dataclass(frozen=True)
class FilterField:
    help: str
    operators: tuple[str, ...]
    build: Callable[[Comparison], Node]
    reserved: bool = True  # if not, its name with no operator is a word to search for


def codes_of(comparison: Comparison, what: str, codes: Mapping[str, T]) -> list[T]:
    """For a field whose values are a few words."""
    for value in comparison.values:
        if value.value.lower() not in codes:
            raise literals.unknown(value, what, codes, f"the {what}s are {', '.join(codes)}")
    return [codes[value.value.lower()] for value in comparison.values]


def truths_of(comparison: Comparison) -> list[bool]:
    return codes_of(comparison, "truth value", {"true": True, "false": False})
