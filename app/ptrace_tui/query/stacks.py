"""Tests on the stacks of rows."""

import dataclasses
import os
import re
import weakref
from collections.abc import Callable, Iterable, Sequence
from itertools import compress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ptrace_tui.format.kinds import Kind
from ptrace_tui.query.nodes import Node, OnEntries, Tested
from ptrace_tui.query.patterns import Pattern
from ptrace_tui.query.sketch import Sketch, Verdict
from ptrace_tui.store.code.frame import StackFrame
from ptrace_tui.store.columns import Mask
from ptrace_tui.store.session import Session
from ptrace_tui.store.stacks import Stack, all_stacks, ids_of_tags, stack_for, stack_ids

FrameTest = Callable[[list[StackFrame]], Mask]

_PARAMETERS = re.compile(rb"(?<=[\w>])\(.*\)[\w &]*$")
_LONGEST_NAME = 4096  # beyond this a name is taken as it is


def _ids(scope: Tested) -> NDArray[Any]:
    if scope.blocked:
        return np.array([stack_for(scope.session, row).id for row in scope.blocked])
    if scope.events:
        return ids_of_tags(scope.session, scope.events["tag"])
    return stack_ids(scope.session, scope.columns.start, scope.columns.stop)


class OnStackId(Node):
    reads_file = of_stacks = True

    def __init__(self, test: Callable[[Any], Mask]) -> None:
        self._test = test

    def mask(self, scope: Tested, wanted: Mask) -> Mask:
        return self._test(_ids(scope))


class OnStacks(Node):
    """Tests each stack once, however many rows have it."""

    reads_file = of_stacks = True

    def __init__(self) -> None:
        self._known: weakref.WeakKeyDictionary[Session, dict[int, bool]]
        self._known = weakref.WeakKeyDictionary()

    def test(self, stacks: list[Stack], every: dict[int, Stack]) -> Iterable[bool]:
        raise NotImplementedError

    def mask(self, scope: Tested, wanted: Mask) -> Mask:
        ids, known = _ids(scope), self._known.setdefault(scope.session, {})
        numbers, every = np.unique(ids).tolist(), all_stacks(scope.session)
        fresh = [number for number in numbers if number not in known and number in every]
        known.update(zip(fresh, self.test([every[n] for n in fresh], every), strict=True))
        return np.isin(ids, [number for number in numbers if known.get(number)])


class OnFrames(OnStacks):
    """True of a row if one frame of its stack passes all the tests."""

    def __init__(self, *tests: FrameTest, only_lines: bool = False) -> None:
        super().__init__()
        self.tests, self.only_lines = tests, only_lines

    def test(self, stacks: list[Stack], every: dict[int, Stack]) -> Iterable[bool]:
        frames = list(set[StackFrame]().union(*(stack.frames for stack in stacks)))
        for test in self.tests:
            frames = list(compress(frames, test(frames)))
        passing = set(frames)
        return (not passing.isdisjoint(stack.frames) for stack in stacks)


class OnLook(OnStacks):
    """True of the stacks that look, once folded, as one with such an id does."""

    def __init__(self, by_id: Callable[[Any], Mask]) -> None:
        super().__init__()
        self._by_id = by_id

    def test(self, stacks: list[Stack], every: dict[int, Stack]) -> Iterable[bool]:
        looks = {stack.look for stack in compress(every.values(), self._by_id(list(every)))}
        return (stack.look in looks for stack in stacks)


class OnFolding(OnStacks):
    def __init__(self, wanted: Iterable[bool]) -> None:
        super().__init__()
        self._wanted = set(wanted)

    def test(self, stacks: list[Stack], every: dict[int, Stack]) -> Iterable[bool]:
        return (not self._wanted.isdisjoint(stack.folded) for stack in stacks)


def with_lines_bound(parts: Sequence[Node]) -> list[Node]:
    """Of conditions joined by `and`. A line is that of the frame which its neighbour speaks of."""
    bound: list[Node] = []
    for part in parts:
        last = bound[-1] if bound else None
        if isinstance(part, OnFrames) and isinstance(last, OnFrames):
            lines = part.only_lines, last.only_lines
            if any(lines):
                bound[-1] = OnFrames(*last.tests, *part.tests, only_lines=all(lines))
                continue
        bound.append(part)
    return bound


def _or_its_end(pattern: Pattern, separator: str) -> Pattern:
    """A pattern for a whole value, which may also match from after a separator on."""
    return dataclasses.replace(
        pattern, regex=pattern.regex.replace(r"\A", rf"(?:\A|{separator})", 1)
    )


def _where_known(found: Mask, values: list[bytes]) -> Mask:
    found &= np.array(list(map(bool, values)), bool)
    return found


def function_test(operator: str, pattern: Pattern) -> FrameTest:
    """With `==`, a function's package, class and parameters may be left out."""

    def test(frames: list[StackFrame]) -> Mask:
        symbols = [frame.symbol for frame in frames]
        found = pattern.test_list(symbols)
        if operator == "==":
            bare = [_PARAMETERS.sub(b"", s, 1) if len(s) < _LONGEST_NAME else s for s in symbols]
            found |= _or_its_end(pattern, r"[. ]|::").test_list(bare)
        return _where_known(found, symbols)

    return test


def path_test(path_of: Callable[[StackFrame], bytes], operator: str, pattern: Pattern) -> FrameTest:
    """With `==` and `~`, the directories that a path begins with may be left out."""
    tail = _or_its_end(pattern, "/") if operator in ("==", "~") else pattern

    def test(frames: list[StackFrame]) -> Mask:
        paths = list(map(path_of, frames))
        found = tail.test_list(paths) | tail.test_list(list(map(os.path.normpath, paths)))
        return _where_known(found, paths)

    return test


class OnFunction(Node):
    """For a kind whose rows have their tags in memory: by one name that their stacks give."""

    of_stacks = True

    def __init__(self, kind: Kind, name_of: Callable[[Stack], bytes], pattern: Pattern) -> None:
        self._name_of, self._pattern = name_of, pattern
        self._rows = OnEntries("call", lambda calls: [call.kind is kind for call in calls])

    def _judge(self, sketch: Sketch) -> Verdict:
        return sketch.verdict(self._rows.judge(sketch).may)

    def mask(self, scope: Tested, wanted: Mask) -> Mask:
        found = self._rows.mask(scope, wanted)
        ids = ids_of_tags(scope.session, scope.columns.result[found])
        stacks = list(all_stacks(scope.session).values())
        passing = self._pattern.test_list(list(map(self._name_of, stacks)))
        found[found] = np.isin(ids, [stack.id for stack in compress(stacks, passing)])
        return found
