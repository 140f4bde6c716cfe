"""What is fuzzed. Each target takes any bytes, and raises only if it has found a bug."""

import asyncio
import contextlib
import functools
import io
import json
import os
import re
import subprocess
import tempfile
import zlib
from pathlib import Path

import pyarrow as pa

from ptrace_tui.cli.jobs.dispatch import run
from ptrace_tui.cli.options.parser import parse_arguments
from ptrace_tui.cli.options.reading import settings_of
from ptrace_tui.collector.bpf.probes.plans import pack_plan
from ptrace_tui.collector.secrets.credentials import mask_credentials
from ptrace_tui.decode.rows import decode
from ptrace_tui.errors import UserError
from ptrace_tui.format import frames
from ptrace_tui.probes.binaries import Owners
from ptrace_tui.probes.machines import PROBED_MACHINES
from ptrace_tui.probes.spec import STATIC_NOTES, parse_spec
from ptrace_tui.probes.static.operands import (
    SiteContext,
    UnreadableError,
    parse_operand,
    split_operands,
)
from ptrace_tui.probes.user import Binary
from ptrace_tui.query.completion import complete
from ptrace_tui.query.filter import parse_filter
from ptrace_tui.report.answers.registry import QUESTIONS
from ptrace_tui.store.session import Session
from ptrace_tui.symbols.elf import Elf
from ptrace_tui.symbols.modules import VDSO, Module
from ptrace_tui.syscalls.abi import Abi
from ptrace_tui.system.linux import syscall
from ptrace_tui.tui.tabs import PANES
from tests.fuzz.choices import Choices
from tests.fuzz.sessions import add_call, all_plans, nonsense
from tests.fuzz.traffic import MESSAGES, hostile
from tests.support.answers import answer_text, answers
from tests.support.builder import SessionBuilder
from tests.support.long_sessions import CHUNK_ROWS, short_sections, varied
from tests.support.running import ROOT
from tests.support.stack_builder import with_stacks
from tests.support.traffic import resp
from tests.ui.driver import open_screen

_CALLS_AT_ONCE = 32  # making a session costs as much as decoding so many
_VIEWS = (
    *(["--format", name] for name in ("text", "json", "csv", "parquet", "perfetto", "folded")),
    ["--format", "strace"],
    ["-T", "--show-prefix", "--color", "always"],
    ["-S", "--errno-summary", "--summary-mode", "thread"],
    ["-s", "--format", "json"],
    *(
        [question, "--format", name]
        for question in ("--findings", *(f"--report={n}" for n in QUESTIONS))
        for name in ("text", "json")
    ),
    ["--filter", "a or port == 5 or data contains x or stack == 1 or time > 1ms or %net"],
    ["--filter", "status > 1 or not summary ~ a* or request > 1ms", "--report", "requests"],
    ["--filter", "protocol == none or unanswered == true"],
    ["--filter", "args.fd > 1 or args.path ~ a* or offset > -1 or memory == heap or symbol == a"],
)
_OF_DIGESTS = ["-s", "--errno-summary"], ["--filter", "failed and dur > 1ms or file ~ *log*"]
_FILTER_WORDS = """name pid tid comm cpu fd file data ret errno dur time type port row stack failed
    stack.function stack.file stack.line stack.like stack.folded language python
run_ns waker woken_by function timer args.fd args.a[0].b major offset memory symbol true
protocol http status summary request unanswered
== != < >= ~ =~ contains in ( ) , and or not ! %net %file read ENOENT 10ms 1e999 0x10 -1 4K
99999999999999999999 "a*" '[' "\\x00" "(a*)*" signal""".split()  # noqa: SIM905
_PROBE_WORDS = ["libc:", "./a:", "f", "a::b<c>", "@", "*", "+", "0x10", ":", "7", "%return", " "]
_PROBE_WORDS += ["x=", "arg1", "$retval", "->", ".", "s32", "string", '"', "[", "]", "usdt:"]
_OPERAND_WORDS = """-4@ 8@ 1@ 8f@ %rax %ah %ebx %rip $ ( ) , 4 - + stock @GOTOFF [ ] x0 w1 sp lsl
sxtw # :lo12: 0x""".split()  # noqa: SIM905


@contextlib.contextmanager
def _file_of(data):
    with open(syscall("memfd_create", b"fuzz", 1), "r+b") as file:
        file.write(data)
        file.flush()
        yield f"/proc/self/fd/{file.fileno()}"


def _session_of(builder):
    with _file_of(b"".join(builder.chunks())) as path:
        session = Session(os.open(path, os.O_RDONLY), "fuzz")
    session.refresh()
    return session


def _view(data, *options):
    """As a user would, short of the screen."""
    with _file_of(data) as path, contextlib.suppress(UserError):
        run(settings_of(parse_arguments(["-i", path, "-o", os.devnull, *options])))


def _mutated(data, choose):
    changed = bytearray(data)
    while choose and changed:
        at, new = choose.below(len(changed)), choose.take(1 + choose.below(4))
        changed[at : at + len(new)] = new
    return bytes(changed)


def container(data):
    """A session with some bytes changed, and perhaps cut short."""
    choose, whole = Choices(data), b"".join(with_stacks().chunks(2))
    _view(_mutated(whole[: len(whole) - choose.below(len(whole))], choose), "--format", "json")


def _changed_within(chunk, choose):
    """Beneath its compression, with its checksums made good. Chunks after it stay as they are."""
    frame = frames.parse_frame(chunk, 0)
    plain = frames.expanded(chunk[frames.FRAME_SIZE : frame.end], frame).to_pybytes()
    body = pa.compress(plain := _mutated(plain, choose), "zstd", asbytes=True)
    facts = frame.rows, len(body), len(plain), frame.first_ns, frame.last_ns, zlib.crc32(body)
    head = frames._FIELDS.pack(frames.SYNC, frame.kind.encode(), *facts)
    return head + zlib.crc32(head).to_bytes(4, "little") + body + chunk[frame.end :]


def arrow(data):
    choose, chunks = Choices(data), list(with_stacks().chunks(2))
    index = 1 + choose.below(len(chunks) - 1)
    chunks[index] = _changed_within(chunks[index], choose)
    _view(b"".join(chunks), "--format", "json")


def digests(data):
    """A long session with a digest that does not tell the truth."""
    choose = Choices(data)
    with short_sections():
        whole = b"".join(varied(0, phases=3).chunks(CHUNK_ROWS, digests=True))
        starts = [m.start() for m in re.finditer(frames.SYNC + b"(tallies|mentions|digest)", whole)]
        at, options = starts[choose.below(len(starts))], _OF_DIGESTS[choose.below(len(_OF_DIGESTS))]
        _view(whole[:at] + _changed_within(whole[at:], choose), *options)


def contents(data):
    choose = Choices(data)
    view = choose.pick(_VIEWS)
    _view(b"".join(nonsense(choose).chunks()), *view)


def diff(data):
    one, other = (b"".join(nonsense(Choices(part)).chunks()) for part in (data, data[:100]))
    with _file_of(one) as first, _file_of(other) as second, contextlib.suppress(UserError):
        run(settings_of(parse_arguments(["--diff", first, second, "-o", os.devnull])))


def screen(data):
    """The rows, their details and every pane."""

    async def look(session):
        async with open_screen(session) as ui:
            await ui.press("enter", "G", "up", "up", "x")
            for pane in PANES:
                await ui.pane(pane)
                assert ui.text().replace("\n", "").isprintable()

    with contextlib.closing(_session_of(nonsense(Choices(data)))) as session:
        asyncio.run(look(session))


def decoders(data):
    """Any call with any arguments and captured memory gives printable text and valid JSON."""
    choose, builder = Choices(data), SessionBuilder()
    builder.name(b"/a/file")
    plans = all_plans(abi := choose.pick(list(Abi)))
    first = choose.below(len(plans))
    for planned in plans[first : first + _CALLS_AT_ONCE]:
        add_call(builder, Choices(data[3:]), abi, planned)
    with contextlib.closing(_session_of(builder)) as session:
        for row in session.rows(range(len(builder.events))):
            event = decode(session, row)
            assert event.text().isprintable() and event.text(full=True).isprintable()
            json.dumps([value.json() for _, value in event.args], allow_nan=False)


def _sentence(data, words, space):
    """Some bytes stand for whole words of the language."""
    pieces = (
        space + words[byte - 128].encode() + space
        if 0 <= byte - 128 < len(words)
        else bytes([byte])
        for byte in data
    )
    return b"".join(pieces).decode(errors="surrogateescape")


@functools.cache
def _sample_session():
    return _session_of(with_stacks())


def filters(data):
    text, session = _sentence(data, _FILTER_WORDS, b" "), _sample_session()
    complete(text, len(text), session)
    with contextlib.suppress(UserError):
        chosen = parse_filter(text)
        assert len(chosen.mask(session, session.columns)) == len(session.columns)
        chosen.matches(session, session.row(0))


def probes(data):
    with contextlib.suppress(UserError):
        parse_spec(_sentence(data, _PROBE_WORDS, b""))


@functools.cache
def _compiled(name):
    with tempfile.TemporaryDirectory() as directory:
        source, program = ROOT / f"tests/workloads/{name}.c", Path(directory) / "program"
        subprocess.run(["gcc", "-O2", "-g", "-pthread", source, "-o", program], check=True)
        return program.read_bytes()


@functools.cache
def _sample_program():
    data = _compiled("stacks")
    whole = Elf(io.BytesIO(data), "program")
    return data, whole.offset_of(whole.symbols.named("with_inlines")[0].address + 8)


def elf(data):
    """A damaged program gives fewer names, never an exception."""
    whole, offset = _sample_program()
    module = Module(VDSO, io.BytesIO(_mutated(whole, Choices(data))))
    module.rule_at(offset)
    assert module.places(offset)


def notes(data):
    """Damaged notes of static probes give a refusal, or plans that the kernel can be given."""
    whole = _compiled("marked")
    section = Elf(io.BytesIO(whole), "program").section(STATIC_NOTES).data
    damaged = whole.replace(section, _mutated(section, Choices(data[:16]))[: len(section)])
    with contextlib.suppress(UserError):
        binary = Binary(Elf(io.BytesIO(damaged), "program"))
        assert all(map(pack_plan, binary.resolve(parse_spec("usdt:program:*:*"), Owners())))


def operands(data):
    for text in split_operands(_sentence(data, _OPERAND_WORDS, b"")):
        for machine in PROBED_MACHINES.values():
            with contextlib.suppress(UnreadableError):
                context = SiteContext(machine, 0x1000, len(data) % 2 == 0, len)
                assert parse_operand(text, context).size in (1, 2, 4, 8)


def _requests(protocol, data):
    """Whatever comes over a socket, its requests are printable, and have no more than its bytes."""
    made = hostile(protocol, Choices(data))
    with contextlib.closing(_session_of(made)) as session:
        for report in ("requests", "endpoints", "conversations"):
            assert answer_text(session, report, remarks=True).replace("\n", "").isprintable()
        found = answers(session, "requests")
    json.dumps(found)
    turns = (one[side] for one in found for side in ("request", "reply"))
    moved = sum(max(row.result, 0) for row in made.events)
    assert sum(turn["bytes"] or 0 for turn in turns if turn) <= moved


def credentials(data):
    """Masking keeps every length, and carries only so much."""
    choose, carried = Choices(data), b""
    words = [message for sides in MESSAGES.values() for message in sides[0]]
    words += [b"cookie: ", b"password '", resp(b"AUTH", b"a")[:-4], b"p\0\0\0"]
    while choose:
        part = choose.pick(words)[: choose.below(256)] + choose.take(choose.below(4))
        masked, carried = mask_credentials(part, carried)
        assert len(masked) == len(part) and len(carried) <= 20_000


_SESSIONS = container, arrow, digests, contents, diff, screen, decoders
TARGETS = {t.__name__: t for t in (*_SESSIONS, filters, probes, elf, notes, operands)}
TARGETS |= {name: functools.partial(_requests, name) for name in MESSAGES}
TARGETS["credentials"] = credentials
