"""Tests on the stacks of rows."""

from collections.abc import Callable
from itertools import compress
from typing import Any

import numpy as np

from ptrace_tui.format.kinds import Kind
from ptrace_tui.query.nodes import Node, OnEntries, Tested
from ptrace_tui.query.patterns import Pattern
from ptrace_tui.store.columns import Mask
from ptrace_tui.store.stacks import Stack, all_stacks, ids_of_tags, stack_for, stack_ids


class OnStack(Node):
    """By id, or by a function that is anywhere in it."""

    reads_file = True

    def __init__(self, by_id: Callable[[Any], Mask] | None, pattern: Pattern) -> None:
        self._by_id, self._pattern = by_id, pattern

    def mask(self, scope: Tested, wanted: Mask) -> Mask:
        session, columns = scope.session, scope.columns
        if scope.blocked:
            ids = np.array([stack_for(session, row).id for row in scope.blocked])
        else:
            ids = stack_ids(session, columns.start, columns.stop)
        if self._by_id:
            return self._by_id(ids)
        stacks = all_stacks(session).values()
        owners = np.repeat([stack.id for stack in stacks], [len(s.frames) for s in stacks])
        symbols = [frame.symbol for stack in stacks for frame in stack.frames]
        return np.isin(ids, owners[self._pattern.test_list(symbols)])


class OnFunction(Node):
    """For a kind whose rows have their tags in memory: by one name that their stacks give."""

    def __init__(self, kind: Kind, name_of: Callable[[Stack], bytes], pattern: Pattern) -> None:
        self._name_of, self._pattern = name_of, pattern
        self._rows = OnEntries("call", lambda calls: [call.kind is kind for call in calls])

    def mask(self, scope: Tested, wanted: Mask) -> Mask:
        found = self._rows.mask(scope, wanted)
        ids = ids_of_tags(scope.session, scope.columns.result[found])
        stacks = list(all_stacks(scope.session).values())
        passing = self._pattern.test_list(list(map(self._name_of, stacks)))
        found[found] = np.isin(ids, [stack.id for stack in compress(stacks, passing)])
        return found
