"""Decoding a row of any kind."""

import importlib
from collections.abc import Callable

from ptrace_tui.decode.decoded import Decoded
from ptrace_tui.format.kinds import KINDS
from ptrace_tui.store.row import Row
from ptrace_tui.store.session import Session

# Calls whose decoding looks at earlier rows. That of any other depends on its own row alone.
CONTEXTUAL = frozenset({"restart_syscall"})

_DECODERS: dict[int, Callable[[Session, Row], Decoded]] = {
    kind: importlib.import_module(f"ptrace_tui.decode.kinds.{about.type}").decode
    for kind, about in KINDS.items()
}


def decode(session: Session, row: Row) -> Decoded:
    return _DECODERS[row.call.kind](session, row)
