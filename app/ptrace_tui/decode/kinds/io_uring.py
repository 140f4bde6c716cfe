"""An operation of io_uring: the syscall that it stands for, and then what only a ring has."""

from collections.abc import Iterator
from functools import lru_cache

from ptrace_tui.decode.context import Context, Converter
from ptrace_tui.decode.decoded import Decoded
from ptrace_tui.decode.kinds import syscall
from ptrace_tui.decode.packed import converter
from ptrace_tui.decode.scalars import signed
from ptrace_tui.decode.values import NamedFd, Number, Text, Value, word
from ptrace_tui.format.kinds import Kind
from ptrace_tui.format.operations import RingFacts, ring_facts
from ptrace_tui.format.payload import parse_fields
from ptrace_tui.spans import Span
from ptrace_tui.store.row import Row
from ptrace_tui.store.session import Session
from ptrace_tui.syscalls import operations
from ptrace_tui.syscalls.abi import Abi
from ptrace_tui.syscalls.operations import FIXED_FILE, FIXED_SLOTS, INDEX, OTHER_FORM
from ptrace_tui.syscalls.types import Scalar

_SELECTS_BUFFER, _HAS_BUFFER, _BUFFER_SHIFT = operations.SELECTS_BUFFER.mask, 1, 16
_ANY_SLOT = 0xFFFFFFFF


class _RingFile(NamedFd):
    """A slot of the ring's table, or a file whose number is unknown."""

    __slots__ = ()

    def write(self, out: list[Span], full: bool) -> None:
        at = len(out)
        super().write(out, full)
        out[at] = "descriptor", "?" if self.number < 0 else f"fixed[{self.number}]"

    def json(self) -> int | None:
        return None if self.number < 0 else self.number


class _Operation(Decoded):
    __slots__ = ()

    def head(self, full: bool = False) -> list[Span]:
        return [("comment", "io_uring "), *super().head(full)]


@lru_cache(256)
def _converter(kind: Scalar) -> Converter:
    return converter(kind, Abi.X86_64)


def _of_the_ring(row: Row, facts: RingFacts) -> Iterator[tuple[str, Value]]:
    usual, form = (operations.operation_of(row.call.number & ~bit) for bit in (OTHER_FORM, 0))
    if facts.file_index and usual.other_if == INDEX:
        chosen = facts.file_index == _ANY_SLOT
        yield (
            "file_index",
            word("ALLOC") if chosen else Number(facts.file_index - 1, keep_zero=True),
        )
    if facts.flags & _SELECTS_BUFFER and not facts.unseen:
        yield "buf_group", Number(facts.buffer, keep_zero=True)
    elif row.call.name.endswith("_fixed") and not facts.unseen:
        yield "buf_index", Number(facts.buffer, keep_zero=True)
    if facts.completion_flags & _HAS_BUFFER:
        yield "buffer_id", Number(facts.completion_flags >> _BUFFER_SHIFT, keep_zero=True)
    completion_flags = facts.completion_flags % 2**_BUFFER_SHIFT & ~_HAS_BUFFER
    for name, kind, value in (
        ("ioprio", form.options, facts.options),
        ("sqe_flags", operations.SubmissionFlags, facts.flags),
        ("cqe_flags", operations.CompletionFlags, completion_flags),
    ):
        if value:
            yield name, _converter(kind)(value)
    yield "user_data", Number(facts.user_data, 16)


def _file(session: Session, row: Row, context: Context, arg: int, number: int) -> _RingFile:
    assert row.call.syscall
    if arg != row.call.syscall.file_arg:
        named = context.descriptor(arg, signed(row.raw.args[arg]))
        return _RingFile(number, named.name, named.deleted)
    name = session.names.get(row.raw.file)
    return _RingFile(number, name.text, name.deleted) if name else _RingFile(number)


def decode(session: Session, row: Row) -> Decoded:
    assert row.call.syscall
    call, raw = syscall.decode(session, row), row.raw
    fields = parse_fields(raw.payload)
    context = Context(raw, raw.args, fields, session.names, row.file, session.header)
    facts = ring_facts(fields)
    positions = list(row.call.syscall.args)
    args: list[tuple[str, Value]] = []
    for name, value in call.args:
        arg = positions.index(name)
        if facts and facts.unseen:
            if isinstance(value, NamedFd):
                args.append((name, _file(session, row, context, arg, -1)))
            elif isinstance(value, Text):
                args.append((name, value))
        elif isinstance(value, NamedFd) and 0 <= (slot := raw.args[arg] - FIXED_FILE) < FIXED_SLOTS:
            args.append((name, _file(session, row, context, arg, slot)))
        else:
            args.append((name, value))
    args += _of_the_ring(row, facts) if facts else ()
    return _Operation(Kind.IO_URING, call.name, args, call.result, call.errno, call.unfinished)
