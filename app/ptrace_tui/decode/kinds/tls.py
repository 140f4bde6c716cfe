"""A call that moved plain text through a TLS library."""

from ptrace_tui.decode.decoded import Decoded
from ptrace_tui.decode.scalars import signed
from ptrace_tui.decode.values import UNREAD, NamedFd, Number, Shown, Text, Value
from ptrace_tui.format import tls
from ptrace_tui.format.kinds import Kind
from ptrace_tui.format.payload import CUT, parse_fields
from ptrace_tui.spans import Span
from ptrace_tui.store.row import Row
from ptrace_tui.store.session import Session
from ptrace_tui.syscalls.plan import Part


class _TlsSocket(NamedFd):
    """Its number may be unknown."""

    __slots__ = ()

    def write(self, out: list[Span], full: bool) -> None:
        at = len(out)
        super().write(out, full)
        if self.number < 0:
            out[at] = "comment", "?"

    def json(self) -> int | None:
        return None if self.number < 0 else self.number


class _GuessedSocket(_TlsSocket):
    __slots__ = ()

    def write(self, out: list[Span], full: bool) -> None:
        out.append(("comment", "~"))
        super().write(out, full)


def _buffer(row: Row) -> Value:
    for field in parse_fields(row.raw.payload):
        if field.part == Part.DATA:
            return Text(field.data, bool(field.flags & CUT))
    return UNREAD


def decode(session: Session, row: Row) -> Decoded:
    registers, result = row.raw.args, row.raw.result
    guessed, moved = bool(registers[tls.GUESSED_ARG]), registers[tls.MOVED_ARG]
    socket = _GuessedSocket if guessed else _TlsSocket
    address = registers[tls.OBJECT_ARG]
    args: list[tuple[str, Value]] = [
        ("fd", socket(signed(registers[tls.DESCRIPTOR_ARG]), row.file)),
        ("buf", _buffer(row)),
        ("count", Number(registers[tls.ASKED_ARG])),
        ("moved", Shown(("number", str(moved)), moved, on_the_line=moved != result)),
        ("guessed", Shown(("constant", str(guessed).lower()), guessed, on_the_line=False)),
        ("object", Shown(("address", hex(address)), address, on_the_line=False)),
        ("stream", _stream(registers[tls.STREAM_ARG])),
    ]
    return Decoded(Kind.TLS, row.call.name, args, Number(result, keep_zero=True))


def _stream(identity: int) -> Value:
    """As text, since many readers of JSON round a number of 64 bits."""
    text = f"{identity:016x}"
    return Shown(("address", text), text, on_the_line=False)
