"""Decoding a row of any kind."""

from ptrace_tui.decode.calls import decode_call
from ptrace_tui.decode.decoded import Decoded
from ptrace_tui.decode.notices import decode_notice
from ptrace_tui.decode.probes import decode_probe
from ptrace_tui.format.events import Kind
from ptrace_tui.store.row import Row
from ptrace_tui.store.session import Session

# Calls whose decoding looks at earlier rows. That of any other depends on its own row alone.
CONTEXTUAL = frozenset({"restart_syscall"})

_DECODERS = {Kind.SYSCALL: decode_call, Kind.PROBE: decode_probe}


def decode(session: Session, row: Row) -> Decoded:
    return _DECODERS.get(row.call.kind, decode_notice)(session, row)
