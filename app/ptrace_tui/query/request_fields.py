"""The fields of the filter language that test requests."""

from collections.abc import Callable
from functools import partial

import numpy as np

from ptrace_tui.query import literals
from ptrace_tui.query.comparison import (
    AMONG,
    ORDERED,
    TEXTUAL,
    Comparison,
    FilterField,
    codes_of,
    truths_of,
)
from ptrace_tui.query.nodes import Node
from ptrace_tui.query.requests import OnRequests
from ptrace_tui.requests.table import ENDING_NAMES, PROTOCOLS, RequestTable


def _protocol(comparison: Comparison) -> Node:
    wanted = codes_of(comparison, "protocol", {p or "none": n for n, p in enumerate(PROTOCOLS)})
    return OnRequests(lambda table: np.isin(table["protocol"], wanted))


def _role(comparison: Comparison) -> Node:
    wanted = codes_of(comparison, "role", {"client": True, "server": False})
    return OnRequests(lambda table: np.isin(table["asked_sent"], wanted) & table["has_roles"])


def _ended(comparison: Comparison) -> Node:
    wanted = codes_of(comparison, "ending", {name: n for n, name in ENDING_NAMES.items()})
    return OnRequests(lambda table: np.isin(table["ending"], wanted))


def _request_truth(name: str, comparison: Comparison) -> Node:
    wanted = truths_of(comparison)
    return OnRequests(lambda table: np.isin(getattr(table, name), wanted))


def _request_time(name: str, comparison: Comparison) -> Node:
    test = comparison.numeric(literals.duration)
    return OnRequests(lambda table: test(times := getattr(table, name)) & (times >= 0))


def _request_text(texts: Callable[[RequestTable], list[bytes]], comparison: Comparison) -> Node:
    pattern = comparison.pattern()
    return OnRequests(lambda table: pattern.test_list(texts(table)))


def _status(comparison: Comparison) -> Node:
    """Only HTTP's have an order."""
    if comparison.operator in TEXTUAL:
        return _request_text(lambda table: table.status.tolist(), comparison)
    passes = comparison.numeric()(np.arange(1000))
    wanted = {b"%03d" % number for number in np.flatnonzero(passes).tolist()}
    return OnRequests(lambda table: np.fromiter(map(wanted.__contains__, table.status), bool))


_OF_REQUESTS: dict[str, tuple[str, tuple[str, ...], Callable[[Comparison], Node]]] = {
    "request": ("its time to its last byte, or so far", ORDERED, partial(_request_time, "took_ns")),
    "latency_ns": ("its time to its first byte", ORDERED, partial(_request_time, "latency_ns")),
    "complete_ns": ("its time to its last byte", ORDERED, partial(_request_time, "complete_ns")),
    "waited_ns": ("its time, if it is not complete", ORDERED, partial(_request_time, "waited_ns")),
    "unanswered": ("true or false", AMONG, partial(_request_truth, "unanswered")),
    "error": ("true or false", AMONG, partial(_request_truth, "is_error")),
    "ended": (", ".join(ENDING_NAMES.values()), AMONG, _ended),
    "protocol": (", ".join((*PROTOCOLS[1:], "none")), AMONG, _protocol),
    "role": ("client or server", AMONG, _role),
    "summary": ("its one line", TEXTUAL, partial(_request_text, RequestTable.summaries)),
    "group": ("its endpoint or shape", TEXTUAL, partial(_request_text, lambda t: t.group.tolist())),
    "status": ("404, OK, ERR, 42P01, NXDOMAIN", (*ORDERED, "~", "=~", "contains"), _status),
}
REQUEST_FIELDS = {
    key: FilterField(f"of a request: {meaning}", operators, build, reserved=False)
    for key, (meaning, operators, build) in _OF_REQUESTS.items()
}
