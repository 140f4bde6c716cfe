"""The fields `args.NAME`: any argument of a call, as it is decoded."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from ptrace_tui.decode.rows import decode
from ptrace_tui.decode.values import DECODED, Text, Twofold, Value
from ptrace_tui.format.kinds import Kind
from ptrace_tui.query.nodes import Node, OnEntries, Tested
from ptrace_tui.query.patterns import Pattern
from ptrace_tui.query.sketch import Sketch, Verdict
from ptrace_tui.store.calls import Call
from ptrace_tui.store.columns import Mask

PREFIX = "args."
_ROWS_AT_ONCE = 4096


def _sides(value: Value) -> list[Value]:
    if isinstance(value, Twofold):
        return [value.plain, value.rich] if value.rich else [value.plain]
    return [value]


def _leaves(value: Value) -> Iterator[Value]:
    children = [(name, side) for name, child in value.children() for side in _sides(child)]
    for _, child in children:
        yield from _leaves(child)
    if not children:
        yield value


def _along(members: list[tuple[str, Value]], path: Sequence[str]) -> Iterator[Value]:
    """An array stands for each of its elements, unless the path names one."""
    for name, value in members:
        if name.lower().strip("[]") == path[0]:
            for side in _sides(value):
                yield from _along(side.children(), path[1:]) if path[1:] else _leaves(side)
        elif name.startswith("["):
            yield from _along(value.children(), path)


class OnArgument(Node):
    """A number is tested by `numeric`, and any value as text by `pattern`."""

    reads_file = True

    def __init__(
        self, key: str, numeric: Callable[[Any], Mask] | None, pattern: Pattern | None
    ) -> None:
        path = key.removeprefix(PREFIX).replace("[", ".").replace("]", "").split(".")
        self._path = [name.removesuffix(DECODED) for name in path]  # either name finds both values
        self._numeric, self._pattern = numeric, pattern
        self._calls = OnEntries("call", lambda calls: list(map(self._may_have_it, calls)))

    def _may_have_it(self, call: Call) -> bool:
        if call.kind is Kind.SYSCALL and call.syscall:
            return self._path[0] in map(str.lower, call.syscall.args)
        return call.about.is_call

    def _judge(self, sketch: Sketch) -> Verdict:
        return sketch.verdict(self._calls.judge(sketch).may)

    def _passing(self, values: list[Value]) -> Mask:
        found = np.zeros(len(values), bool)
        plain = [value.data if isinstance(value, Text) else value.json() for value in values]
        numbers = [at for at, one in enumerate(plain) if isinstance(one, int)]
        if self._numeric and numbers:
            wrapped = np.array([plain[at] % 2**64 for at in numbers], np.uint64)
            found[numbers] = self._numeric(wrapped.view(np.int64))
        if self._pattern:
            known = [at for at, one in enumerate(plain) if one is not None]
            texts = [
                plain[at] if isinstance(plain[at], bytes) else values[at].text(full=True).encode()
                for at in known
            ]
            found[known] |= self._pattern.test_list(texts)
        return found

    def mask(self, scope: Tested, wanted: Mask) -> Mask:
        session, found = scope.session, np.zeros(len(wanted), bool)
        places = np.flatnonzero(wanted & self._calls.mask(scope, wanted))
        for some in np.split(places, range(_ROWS_AT_ONCE, len(places), _ROWS_AT_ONCE)):
            if scope.blocked:
                rows = [scope.blocked[place] for place in some.tolist()]
            else:
                rows = list(session.rows(some + scope.columns.start))
            values = [list(_along(decode(session, row).args, self._path)) for row in rows]
            read = some if scope.blocked else [row.number - scope.columns.start for row in rows]
            owners = np.repeat(read, list(map(len, values))) if values else some[:0]
            found[owners[self._passing([one for own in values for one in own])]] = True
        return found
