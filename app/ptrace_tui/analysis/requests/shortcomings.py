"""What kept requests from being followed, and how to record so that they are."""

from collections.abc import Iterator

from ptrace_tui.requests.ledger import ledger_of
from ptrace_tui.store.session import Session
from ptrace_tui.syscalls.plan import COPY_MAX
from ptrace_tui.units import counted, format_size


def shortcomings(session: Session) -> Iterator[str]:
    ledger, options = ledger_of(session), session.header.options
    tally = ledger.tally
    if ledger.encrypted and options.get("tls"):
        yield (
            f"--tls got no plain text of {counted(ledger.encrypted, 'encrypted connection')}: it "
            "reads OpenSSL and GnuTLS, not the TLS of Go, Java, rustls or NSS"
        )
    elif ledger.encrypted:
        yield (
            f"the requests of {counted(ledger.encrypted, 'encrypted connection')} cannot be named "
            "or counted; record with --tls"
        )
    if ledger.skipped:
        yield (
            f"{ledger.skipped:,} rows were dropped before their requests could be read; "
            "-w FILE keeps them all"
        )
    if tally.cuts:
        at_most = options.get("string_limit") == COPY_MAX
        remedy = "" if at_most else f"; record with --string-limit {COPY_MAX}"
        yield (
            f"the framing was lost {counted(tally.cuts, 'time')} in bytes that were not recorded, "
            f"which may hide requests{remedy}"
        )
    if tally.joined and not session.header.command:
        yield (
            f"pairing on {counted(tally.joined, 'connection')} met in mid-stream assumes that "
            "nothing earlier was still in flight"
        )
    if tally.unasked:
        yield f"replies left out, since their requests were not seen: {tally.unasked:,}"
    if tally.unread_bytes:
        yield f"{format_size(tally.unread_bytes)} passed while the framing was lost"
