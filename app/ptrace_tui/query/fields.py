"""The fields of the filter language. Figures and named registers are fields by their tables in
format/; any other is one entry of FIELDS, or of request_fields.py."""

import contextlib
import dataclasses
import operator as operators
import re
import signal
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from ptrace_tui.format.columns import ARGS, FIGURES, UNKNOWN_CPU, EventFlag
from ptrace_tui.format.events import Events, stretches
from ptrace_tui.format.faults import MEMORY_NAMES, Fault, Memory
from ptrace_tui.format.kinds import KINDS, TYPES, Kind
from ptrace_tui.format.payload import gather, scan_fields
from ptrace_tui.format.records import Thread
from ptrace_tui.format.stacks import LANGUAGES
from ptrace_tui.format.stints import WAKER_NAMES, Outsider
from ptrace_tui.query import literals
from ptrace_tui.query.arguments import PREFIX, OnArgument
from ptrace_tui.query.comparison import (
    AMONG,
    ORDERED,
    TEXTUAL,
    Comparison,
    FilterField,
    codes_of,
    truths_of,
)
from ptrace_tui.query.files import OnFiles
from ptrace_tui.query.marks import OnMarks
from ptrace_tui.query.nodes import All, AnyOf, Node, Not, OnColumns, OnEntries, Tested, on_outcomes
from ptrace_tui.query.patterns import Pattern, pattern_of
from ptrace_tui.query.request_fields import REQUEST_FIELDS
from ptrace_tui.query.sketch import Sketch, Verdict
from ptrace_tui.query.stacks import (
    OnFolding,
    OnFrames,
    OnFunction,
    OnLook,
    OnStackId,
    function_test,
    path_test,
)
from ptrace_tui.query.stored import OnPayloads, OnStored
from ptrace_tui.query.tokens import FilterError, Token
from ptrace_tui.query.waiting import Idle, StillBlocked
from ptrace_tui.store.calls import Call
from ptrace_tui.store.code.frame import StackFrame
from ptrace_tui.store.columns import Columns, Mask, Status
from ptrace_tui.store.stacks import Stack
from ptrace_tui.syscalls import errnos
from ptrace_tui.syscalls.operations import BY_NAME
from ptrace_tui.syscalls.plan import COPY_MAX, Part
from ptrace_tui.syscalls.selection import CLASSES
from ptrace_tui.syscalls.table import all_names

_PORTS = re.compile(rb"[\w/]+:\[[^>]*:(\d{1,5})(?:->.*:(\d{1,5}))?\]")
_UNNAMED = re.compile(r"(syscall|probe|op|tracepoint)_-?\d+")
_INTERNET_FAMILIES = 2, 10
_NUMBERS_NAMED = 64
_CRASHES = [signal.Signals[f"SIG{n}"] for n in ["SEGV", "BUS", "ILL", "FPE", "ABRT", "TRAP", "SYS"]]
_SYNONYMS = {"dur_ns": "dur", "stack.symbol": "stack.function", "language": "stack.language"}


def on_calls(test: Callable[[Call], bool]) -> Node:
    return OnEntries("call", lambda calls: [test(call) for call in calls])


def _names_matching(pattern: Pattern) -> Node:
    any_case = dataclasses.replace(pattern, ignore_case=True)
    return OnEntries("call", lambda calls: any_case.test_list([c.name.encode() for c in calls]))


def _names_of_kinds() -> Iterator[str]:
    for kind in Kind:
        if name_of := KINDS[kind].name_of:
            yield from map(name_of, range(1, _NUMBERS_NAMED + 1))
        elif not KINDS[kind].is_call:
            yield kind.name.lower()


def _name(comparison: Comparison) -> Node:
    if comparison.operator == "==" and comparison.probes is not None:
        known = {*all_names(), *BY_NAME, *_names_of_kinds(), *comparison.probes}
        lowered = {name.lower() for name in known}
        for value in comparison.values:
            unlisted = value.shape == "string" or _UNNAMED.fullmatch(value.key)
            if not unlisted and value.key not in lowered:
                advice = "match with ~, as in name ~ 'open*'"
                advice = advice if "*" in value.text else "quote it if it is a probed function"
                raise literals.unknown(value, "call", () if "*" in value.text else known, advice)
    return _names_matching(comparison.pattern())


def _type(comparison: Comparison) -> Node:
    wanted = codes_of(comparison, "type", {name: name for name in TYPES})
    return on_calls(lambda call: call.about.type in wanted)


def _thread_id(attribute: str) -> Callable[[Comparison], Node]:
    def build(comparison: Comparison) -> Node:
        test = comparison.numeric()
        return OnEntries("thread", lambda threads: test([getattr(t, attribute) for t in threads]))

    return build


def _comm(pattern: Pattern) -> Node:
    return OnEntries("thread", lambda threads: pattern.test_list([t.comm for t in threads]))


def _file(pattern: Pattern) -> Node:
    """A UNIX socket also goes by the path that it is bound to."""

    def test(names: list[bytes]) -> Mask:
        found = pattern.test_list(names)
        bound = [at for at, name in enumerate(names) if name.startswith(b"UNIX:[") and b"," in name]
        found[bound] |= pattern.test_list([names[at].partition(b",")[2][:-1] for at in bound])
        return found

    return OnFiles(test, pattern.needles)


def _may_have_data(call: Call) -> bool:
    if not call.syscall:
        return call.kind is Kind.TLS
    plan = call.syscall.plan(call.abi, COPY_MAX)
    return bool(plan.vector or plan.variants) or any(slot.part == Part.DATA for slot in plan.slots)


def _data(pattern: Pattern) -> Node:
    def test(events: Events, wanted: Mask) -> Mask:
        found = np.zeros(len(events), bool)
        data, bounds = events.payload_bytes()
        everything = data[bounds[0] : bounds[-1]].tobytes()
        if len(pattern.needles) > 1 or pattern.needles[0] in everything:
            fields = scan_fields(events, np.flatnonzero(wanted))
            buffers = fields.where(fields.part == Part.DATA)
            found[buffers.row[pattern.test(stretches(data, buffers.start, buffers.stop))]] = True
        return found

    return All([on_calls(_may_have_data), OnPayloads(test)])


def _fd(comparison: Comparison) -> Node:
    test = comparison.numeric()
    return OnColumns(lambda columns: test(columns.fd) & (columns.fd >= 0), names_files=True)


def _dur(comparison: Comparison) -> Node:
    test, ranged = comparison.numeric(literals.duration), comparison.ranged(literals.duration)

    def judge(sketch: Sketch) -> Verdict:
        may, must = ranged(sketch.cells.least_ns, sketch.cells.most_ns)
        known = sketch.cells.least_ns >= 0
        return Verdict(may & known, must & known)

    return OnColumns(lambda columns: test(columns.dur) & (columns.dur >= 0), judge)


def _row(comparison: Comparison) -> Node:
    """A blocked call has a negative number, which is none."""
    test, ranged = comparison.numeric(), comparison.ranged()
    return OnColumns(
        lambda columns: test(numbers := np.arange(columns.start, columns.stop)) & (numbers >= 0),
        lambda sketch: sketch.verdict(*ranged(*sketch.rows)),
    )


def _cpu(comparison: Comparison) -> Node:
    """The one figure that stays in memory."""
    test = comparison.numeric()
    return OnColumns(lambda columns: test(columns.cpu) & (columns.cpu != UNKNOWN_CPU))


def _figure(name: str, comparison: Comparison) -> Node:
    test = comparison.numeric(literals.duration if name.endswith("_ns") else literals.number)
    return OnStored(lambda events, _: test(events[name]) & (events[name] != FIGURES[name].absent))


def _register(name: str, comparison: Comparison) -> Node:
    """Several kinds may have a register of one name."""
    test = comparison.numeric()

    def of_kind(kind: int) -> Node:
        column = ARGS[list(KINDS[kind].registers).index(name)]
        passes = OnStored(lambda events, _: test(events[column]))
        return All([on_calls(lambda call: call.kind == kind), passes])

    return AnyOf([of_kind(kind) for kind, about in KINDS.items() if name in about.registers])


def _time(comparison: Comparison) -> Node:
    test, ranged = comparison.numeric(literals.duration), comparison.ranged(literals.duration)
    return OnColumns(
        lambda columns: test(columns.ts), lambda sketch: sketch.verdict(*ranged(*sketch.starts_ns))
    )


def _ret(comparison: Comparison) -> Node:
    test = comparison.numeric()
    returned = All([_SUCCEEDED, OnColumns(lambda columns: test(columns.result))])
    return AnyOf([returned, FAILED]) if test([-1])[0] else returned


def _errnos_among(codes: Mask) -> Node:
    def test(columns: Columns) -> Mask:
        status = columns.status
        found: Mask = (status == int(Status.FAILED)) | (status == int(Status.INTERRUPTED))
        found[found] = codes.take(-columns.result[found], mode="clip")
        return found

    return on_outcomes(test)


def _errno(comparison: Comparison) -> Node:
    codes = np.arange(errnos.MAX_ERRNO + 1)
    if comparison.operator in ("~", "=~"):
        pattern = dataclasses.replace(comparison.pattern(), ignore_case=True)
        return _errnos_among(
            pattern.test_list([errnos.errno_name(c).encode() for c in codes.tolist()])
        )
    wanted = comparison.numeric(literals.errno)(codes)
    return AnyOf([_errnos_among(wanted), _SUCCEEDED]) if wanted[0] else _errnos_among(wanted)


def _port(comparison: Comparison) -> Node:
    """A socket's name has its ports, but for a refused connect and for unconnected UDP."""
    wanted = comparison.numeric()(np.arange(100_000))

    def in_name(name: bytes) -> bool:
        found = _PORTS.fullmatch(name)
        return any(wanted[int(port)] for port in found.groups() if port) if found else False

    def in_address(events: Events, rows: Mask) -> Mask:
        fields = scan_fields(events, np.flatnonzero(rows))
        fields = fields.where((fields.part == Part.ADDRESS) & (fields.stop - fields.start >= 4))
        internet = np.isin(gather(fields.data, fields.start, "<u2"), _INTERNET_FAMILIES)
        found = np.zeros(len(events), bool)
        found[fields.row[internet & wanted[gather(fields.data, fields.start + 2, ">u2")]]] = True
        return found

    connects = on_calls(lambda call: call.name in ("connect", "bind"))
    addressed = AnyOf([connects, _file(Pattern("^UDP", (b"UDP",)))])
    ports = [b"%d" % port for port in np.flatnonzero(wanted).tolist()]
    named = OnFiles(lambda names: list(map(in_name, names)), ports)
    return AnyOf([named, All([addressed, OnPayloads(in_address)])])


def _stack(comparison: Comparison) -> Node:
    if comparison.operator == "==":
        return OnStackId(comparison.numeric())
    pattern = comparison.pattern()
    return OnFrames(lambda frames: pattern.test_list([frame.symbol for frame in frames]))


def _stack_function(comparison: Comparison) -> Node:
    return OnFrames(function_test(comparison.operator, comparison.pattern()))


def _stack_path(attribute: str, comparison: Comparison) -> Node:
    path_of = operators.attrgetter(attribute)
    return OnFrames(path_test(path_of, comparison.operator, comparison.pattern()))


def _stack_line(comparison: Comparison) -> Node:
    test = comparison.numeric()

    def has_the_line(frames: list[StackFrame]) -> Mask:
        lines = np.array([frame.line for frame in frames], np.int64)
        return test(lines) & (lines > 0)

    return OnFrames(has_the_line, only_lines=True)


def _stack_language(comparison: Comparison) -> Node:
    wanted = codes_of(comparison, "language", {name: name for name in LANGUAGES})
    return OnFrames(lambda frames: np.array([frame.language in wanted for frame in frames], bool))


def _stack_folded(comparison: Comparison) -> Node:
    return OnFolding(truths_of(comparison))


def _function(comparison: Comparison) -> Node:
    return OnFunction(Kind.SAMPLE, lambda s: s.own_function().encode(), comparison.pattern())


def _symbol(comparison: Comparison) -> Node:
    def symbol_of(stack: Stack) -> bytes:
        return b"".join(frame.symbol for frame in stack.user_frames()[-1:])

    return OnFunction(Kind.FAULT, symbol_of, comparison.pattern())


def _major(comparison: Comparison) -> Node:
    words = {"true": Fault.MAJOR, "false": Fault.MINOR, "1": Fault.MAJOR, "0": Fault.MINOR}
    wanted = codes_of(comparison, "truth value", words)
    return on_calls(lambda call: call.kind is Kind.FAULT and call.number in wanted)


def _of_faults(test: Callable[[Events], Mask]) -> Node:
    faults = on_calls(lambda call: call.kind is Kind.FAULT)
    return All([faults, OnStored(lambda events, _: test(events))])


def _offset(comparison: Comparison) -> Node:
    test = comparison.numeric()
    return _of_faults(lambda events: test(events["arg1"]) & (events["arg2"] == Memory.FILE.value))


def _memory(comparison: Comparison) -> Node:
    wanted = codes_of(comparison, "memory type", {name: n for n, name in MEMORY_NAMES.items()})
    return _of_faults(lambda events: np.isin(events["arg2"], wanted))


def _argument(key: str, comparison: Comparison) -> Node:
    if comparison.operator not in TEXTUAL:
        return OnArgument(key, comparison.numeric(), None)
    numeric = None
    if comparison.operator == "==":
        with contextlib.suppress(FilterError):
            numeric = comparison.numeric()
    return OnArgument(key, numeric, comparison.pattern())


def _waker(comparison: Comparison) -> Node:
    wanted = codes_of(comparison, "waker", {name: code for code, name in WAKER_NAMES.items()})
    return OnStored(lambda events, _: np.isin(events["waker"], wanted))


class _WokenBy(Node):
    """By the thread's id or its process's, or by its name."""

    reads_file = True

    def __init__(self, comparison: Comparison) -> None:
        numbers = all(value.text.isdecimal() for value in comparison.values)
        self._by_id = comparison.numeric() if numbers and comparison.operator == "==" else None
        self._pattern = comparison.pattern()

    def mask(self, scope: Tested, wanted: Mask) -> Mask:
        session = scope.session
        known: list[Thread | Outsider] = [*session.threads[1:]]
        known += list(session.scheduling.outsiders.values())
        if self._by_id:
            found = self._by_id([w.tid for w in known]) | self._by_id([w.pid for w in known])
        else:
            found = self._pattern.test_list([waker.comm for waker in known])
        ids = np.array([waker.id for waker in known], np.uint64)[found]
        return OnStored(lambda events, _: np.isin(events["woken_by"], ids)).mask(scope, wanted)


def _blocked(comparison: Comparison) -> Node:
    return All([StillBlocked(), _dur(comparison)])


def _crash() -> Node:
    def by_a_fault(events: Events, _: Mask) -> Mask:
        found: Mask = np.isin(events["arg0"] & 0x7F, _CRASHES) & (events["arg1"] != 0)
        return found

    return All([on_calls(lambda call: call.kind is Kind.EXIT), OnStored(by_a_fault)])


def _injected() -> Node:
    return OnStored(lambda events, _: events["flags"] & int(EventFlag.INJECTED) != 0)


def _truth(node: Callable[[], Node], comparison: Comparison) -> Node:
    return AnyOf([node() if truth else Not(node()) for truth in truths_of(comparison)])


def in_class(token: Token) -> Node:
    wanted = CLASSES.get(token.key.removeprefix("%"))
    if wanted is None:
        names = [f"%{name}" for name in CLASSES]
        raise literals.unknown(token, "class", names, f"the classes are {', '.join(names)}")
    return on_calls(lambda call: bool(call.syscall and call.syscall.classes & wanted))


def anywhere(token: Token) -> Node:
    """What a bare word means."""
    pattern = pattern_of("contains", [token])
    places = [test(pattern) for test in (_names_matching, _file, _comm, _data)]
    if token.text in errnos.NUMBERS:
        places.append(_errno(Comparison("==", [token], None)))
    if token.text == "injected":
        places.append(_injected())
    return AnyOf(places)


FAILED = on_outcomes(lambda columns: columns.status == int(Status.FAILED))
_SUCCEEDED = on_outcomes(lambda columns: columns.status == int(Status.OK))

FIELDS = {
    "name": FilterField("the call, operation, probe, tracepoint or signal", TEXTUAL, _name),
    "pid": FilterField("the process", ORDERED, _thread_id("pid")),
    "tid": FilterField("the thread", ORDERED, _thread_id("tid")),
    "comm": FilterField("the thread's name", TEXTUAL, lambda c: _comm(c.pattern())),
    "cpu": FilterField(FIGURES["cpu"].meaning, ORDERED, _cpu),
    "fd": FilterField("the descriptor used or opened", ORDERED, _fd),
    "file": FilterField(
        "any absolute path or socket that it names", TEXTUAL, lambda c: _file(c.pattern())
    ),
    "data": FilterField("the recorded bytes of a buffer", TEXTUAL, lambda c: _data(c.pattern())),
    "ret": FilterField("the result; -1 for a failure", ORDERED, _ret),
    "errno": FilterField("the error, by name or number", (*ORDERED, "~", "=~"), _errno),
    "dur": FilterField("the duration", ORDERED, _dur),
    "time": FilterField("when it began, since the start", ORDERED, _time),
    "type": FilterField(", ".join(TYPES), AMONG, _type),
    "port": FilterField("either port of a socket", ORDERED, _port),
    "row": FilterField("the row's number", ORDERED, _row),
    "stack": FilterField("the stack's id (==), or a function in it", TEXTUAL, _stack),
    "stack.function": FilterField("a function in the stack", TEXTUAL, _stack_function),
    "stack.file": FilterField("a source file in the stack", TEXTUAL, partial(_stack_path, "file")),
    "stack.line": FilterField("a line in the stack", ORDERED, _stack_line),
    "stack.module": FilterField("a binary in the stack", TEXTUAL, partial(_stack_path, "module")),
    "stack.language": FilterField(", ".join(LANGUAGES), AMONG, _stack_language),
    "stack.folded": FilterField("whether a frame folds away: true or false", AMONG, _stack_folded),
    "stack.like": FilterField(
        "the id of a stack that looks the same once folded", AMONG, lambda c: OnLook(c.numeric())
    ),
    "function": FilterField("the function that a sample found", TEXTUAL, _function, False),
    "waker": FilterField(", ".join(WAKER_NAMES.values()), AMONG, _waker, False),
    "woken_by": FilterField("the id or name of the thread that woke it", TEXTUAL, _WokenBy, False),
    "major": FilterField("whether a page fault is: true or false", AMONG, _major, False),
    "offset": FilterField("how far into its file a page fault is", ORDERED, _offset, False),
    "memory": FilterField(", ".join(MEMORY_NAMES.values()), AMONG, _memory, False),
    "symbol": FilterField("the function that took a page fault", TEXTUAL, _symbol, False),
    "blocked": FilterField("how long a call has yet to return", ORDERED, _blocked, False),
    "idle": FilterField("it waits for work: true or false", AMONG, partial(_truth, Idle), False),
    "crash": FilterField(
        "a process's end is one: true or false", AMONG, partial(_truth, _crash), False
    ),
    "trigger": FilterField("it fired one: true or false", AMONG, partial(_truth, OnMarks), False),
    "injected": FilterField(
        "-e inject tampered with it: true or false", AMONG, partial(_truth, _injected), False
    ),
    **REQUEST_FIELDS,
}
for _key, _same in _SYNONYMS.items():
    FIELDS[_key] = dataclasses.replace(FIELDS[_same], help=f"as {_same}", reserved=False)
for _key, _column in FIGURES.items():
    FIELDS.setdefault(_key, FilterField(_column.meaning, ORDERED, partial(_figure, _key), False))
for _about in KINDS.values():
    for _key, _meaning in _about.registers.items():
        FIELDS.setdefault(_key, FilterField(_meaning, ORDERED, partial(_register, _key), False))


def field_named(key: str) -> FilterField | None:
    if key.startswith(PREFIX) and key != PREFIX:
        operators = *ORDERED, "~", "=~", "contains"
        return FilterField("an argument", operators, partial(_argument, key))
    return FIELDS.get(key)
