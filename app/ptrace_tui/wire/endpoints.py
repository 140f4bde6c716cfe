"""How both versions of HTTP name a request and its status."""

import re
from functools import lru_cache

from ptrace_tui.wire.request import Pending

LONGEST_TARGET = 200
_ID = re.compile(rb"(?<=/)(?:\d+|(?=[a-fA-F-]*\d)[0-9a-fA-F-]{16,})(?=[/.]|$)")
_USER = re.compile(rb"(?<=://)[^/@]*@")


@lru_cache(4096)
def names_of(method: bytes, target: bytes, cut: bool) -> tuple[bytes, bytes]:
    """Its text, and its endpoint: no query, and `*` for a segment that is a number or an id."""
    if cut or len(target) > LONGEST_TARGET:
        target = target[:LONGEST_TARGET] + b"..."
    target = _USER.sub(b"", target)
    return method + b" " + target, method + b" " + _ID.sub(b"*", target.partition(b"?")[0])


def set_status(request: Pending, status: bytes) -> None:
    request.status = request.outcome = status
    request.failed = status >= b"400"
