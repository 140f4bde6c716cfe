"""Which of the user's code made some rows."""

from collections import Counter
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ptrace_tui.analysis.scope import Places, Scope
from ptrace_tui.analysis.wording import code_place
from ptrace_tui.format.cells import distinct
from ptrace_tui.store.stacks import Stack, all_stacks

_MOST_LOOKED_AT = 50_000  # rows, whose tags are read from the file


class Blame(NamedTuple):
    stack: Stack | None = None
    text: str = ""  # as `code_place` has it


def blame_of(stack: Stack | None, words: str = "from") -> Blame:
    return Blame(stack, text) if (text := code_place(stack, words)) else Blame()


def blame(scope: Scope, places: Places, weights: NDArray[Any] | None = None) -> Blame:
    """For rising rows: the place that made the most of them, or the most by weight."""
    stride = len(places) // _MOST_LOOKED_AT + 1
    ids = scope.stacks(places[::stride])
    if not ids.any():
        return Blame()
    numbers, which = distinct(ids)
    sums = np.bincount(which, None if weights is None else weights[::stride])
    known, totals = all_stacks(scope.session), Counter[str]()
    heaviest: dict[str, Blame] = {}
    for at in np.argsort(-sums, kind="stable").tolist():
        if (found := blame_of(known.get(numbers[at]))).stack:
            totals[found.text] += int(sums[at])
            heaviest.setdefault(found.text, found)
    if len(totals) <= 1:
        return next(iter(heaviest.values()), Blame())
    return blame_of(heaviest[totals.most_common(1)[0][0]].stack, "most of all from")
