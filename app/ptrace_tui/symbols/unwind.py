"""From a thread's registers and a copy of its stack to the addresses of its callers."""

import contextlib
import copy
from collections.abc import Sequence
from operator import itemgetter
from typing import Any, NamedTuple

from ptrace_tui.symbols.address_space import AddressSpace
from ptrace_tui.symbols.cfi import How, UnwindRule
from ptrace_tui.symbols.expressions import evaluate
from ptrace_tui.symbols.jit.generated import GeneratedSite
from ptrace_tui.symbols.jit.moment import Moment
from ptrace_tui.symbols.modules import Module
from ptrace_tui.symbols.runs import ProgramRun
from ptrace_tui.system.machines import Machine

# A snapshot is 64-bit words: the kernel's struct pt_regs, the address of the return probes'
# trampoline, how many of them are pending, a stack pointer and a real return address for each,
# and then the stack.
TRAMPOLINE_AT, RETURN_COUNT_AT, RETURNS_AT, STACK_AT = 34, 35, 36, 36 + 2 * 64

FRAMES_MAX = 512
_REMEMBERED_MAX = 4096
_SHAPES_MAX = 16
# glibc ends the call frame information of clone just before its syscall, for the child's sake.
_CLONE_SLACK = 12
_METHOD_BELOW = 3  # words under its frame pointer, where a JVM's interpreter keeps the method
_AT_OFFSET = How.AT_OFFSET  # nearly every rule, and an enum's members are slow to look up
_UNKNOWN = Module(b"[unknown]")


class Snapshot(NamedTuple):
    machine: Machine
    words: Sequence[int] | dict[int, int]
    base: int  # the address of the stack's first word
    exact: bool  # the program counter is on an instruction, not after one


class CodeSite(NamedTuple):
    module: Module
    offset: int
    exact: bool
    generated: GeneratedSite | None = None

    @property
    def instruction(self) -> int:
        """An offset within the instruction at which the frame stands."""
        return self.offset - (not self.exact)


class ScriptSite(NamedTuple):
    """A frame of interpreted code, which needs no naming."""

    module: Module  # the interpreter
    language: str
    function: bytes
    file: bytes
    line: int  # 0 if unknown
    pid: int


class Backtrace:
    """Innermost first. `complete` promises that no frame is missing."""

    def __init__(
        self, sites: Sequence[CodeSite | ScriptSite], complete: bool, strayed: bool = False
    ) -> None:
        self.sites = sites
        self.complete = complete
        self.strayed = strayed  # it came to an address that no known mapping holds
        self.run: ProgramRun | None = None  # by which its source files are found
        self.moment: Moment | None = None  # by which its generated code is named, if it has any
        self.stack_id = 0  # for whoever names its frames
        self.stack_pointers: Sequence[int] = ()  # of each site, then of the last one's caller

    def with_sites(self, sites: Sequence[CodeSite | ScriptSite], whole: bool) -> "Backtrace":
        """The same stack told in other frames. `whole` is false if some of those are missing."""
        other = Backtrace(sites, self.complete and whole)
        other.run, other.moment = self.run, self.moment
        return other


def _entry_rule(machine: Machine) -> UnwindRule:
    """Of any function, before its first instruction."""
    in_link = How.IN_REGISTER, machine.link or machine.pc - 1
    saved = (_AT_OFFSET, -machine.pushed) if machine.pushed else in_link
    return UnwindRule((machine.sp, machine.pushed), {machine.pc: saved}, machine.pc, False)


# Where a register's value is: a word, and a shift within it. It is read only if it is needed.
_Saved = tuple[int, int]


class _Walk:
    """Whatever cannot be known raises LookupError. `used` collects the words that mattered."""

    def __init__(self, layout: AddressSpace, snapshot: Snapshot) -> None:
        self.used: set[int] = set()
        self._stack_pointers: list[int] = []
        self._layout = layout
        self._moment: Moment | None = None
        self._machine, self._words, self._base, self._exact = snapshot
        self._registers: dict[int, int | _Saved] = {
            number: (word, 0) for number, word in enumerate(self._machine.places)
        }

    def _word(self, index: int) -> int:
        value = self._words[index]
        self.used.add(index)
        return value

    def _value(self, known: int | _Saved) -> int:
        if isinstance(known, int):
            return known
        return (self._word(known[0]) >> known[1]) % (1 << 8 * self._machine.word_size)

    def _register(self, number: int) -> int:
        return self._value(self._registers[number])

    def _slot(self, address: int) -> _Saved:
        if address < self._base or address % self._machine.word_size:
            raise LookupError
        return STACK_AT + (address - self._base) // 8, address % 8 * 8

    def _load(self, address: int) -> int:
        return self._value(self._slot(address))

    def _evaluate(self, code: bytes, *stack: int) -> int:
        return evaluate(code, [*stack], self._machine.word_size, self._register, self._load)

    def _recovered(self, how: How, detail: Any, frame: int) -> int | _Saved:
        if how is How.IS_OFFSET:
            return int(frame + detail)
        if how is How.IN_REGISTER:
            return self._registers[detail]
        if how is How.UNDEFINED:
            raise LookupError
        value = self._evaluate(detail, frame)
        return self._slot(value) if how is How.AT_EXPRESSION else value

    def _step(self, rule: UnwindRule) -> None:
        """Turns the registers into the caller's."""
        if isinstance(rule.frame, bytes):
            frame = self._evaluate(rule.frame)
        else:
            frame = self._register(rule.frame[0]) + rule.frame[1]
        caller = self._registers | {self._machine.sp: frame}
        for number, (how, detail) in rule.registers.items():
            try:
                if how is _AT_OFFSET:
                    caller[number] = self._slot(frame + detail)
                else:
                    caller[number] = self._recovered(how, detail, frame)
            except LookupError:
                caller.pop(number, None)
        caller[self._machine.pc] = self._value(caller[rule.return_register])
        self._registers = caller

    def _step_by_frame_pointer(self) -> None:
        machine, size = self._machine, self._machine.word_size
        if machine.fp is None:
            raise LookupError
        record = self._register(machine.fp)
        if machine.sp in self._registers and record < self._register(machine.sp):
            raise LookupError
        self._registers = {machine.fp: self._slot(record), machine.pc: self._load(record + size)}
        if machine.pushed:  # on Arm the record may lie anywhere in its frame
            self._registers[machine.sp] = record + 2 * size

    def _interpreted_method(self) -> int:
        """0 if the frame is not built yet."""
        machine = self._machine
        with contextlib.suppress(LookupError):
            slot = self._register(machine.fp or -1) - _METHOD_BELOW * machine.word_size
            if machine.sp not in self._registers or slot >= self._register(machine.sp):
                return self._load(slot)
        return 0

    def _as_generated(self, site: CodeSite, address: int) -> CodeSite:
        code, moment = self._layout.generated, self._layout.moment
        if not code or not code.owns(site.module):
            return site
        self._moment = moment
        return site._replace(generated=code.site(address, moment, self._interpreted_method))

    def _is_trampoline(self, address: int) -> bool:
        try:
            return address == self._word(TRAMPOLINE_AT) != 0
        except LookupError:  # the snapshot was not taken by BPF
            return False

    def _return_address(self) -> int:
        machine = self._machine
        address = self._register(machine.pc) & machine.address_mask
        if not self._is_trampoline(address):
            return address
        at_entry = self._register(machine.sp) - machine.pushed
        for index in range(RETURNS_AT, RETURNS_AT + 2 * self._word(RETURN_COUNT_AT), 2):
            if self._word(index) == at_entry:
                return self._word(index + 1) & machine.address_mask
        raise LookupError

    def _is_outermost(self, rule: UnwindRule | None) -> bool:
        if rule:
            return rule.registers.get(rule.return_register, (None,))[0] is How.UNDEFINED
        image, sp = self._layout.image, self._machine.sp  # the loader's entry has no rule
        return bool(image and sp in self._registers and self._register(sp) + 16 >= image[0])

    def _note_stack_pointer(self) -> None:
        """0 if it is unknown."""
        self._stack_pointers.append(0)
        with contextlib.suppress(LookupError):
            self._stack_pointers[-1] = self._register(self._machine.sp)

    def run(self) -> Backtrace:
        self._note_stack_pointer()
        found = self._sites()
        found.stack_pointers, found.run = self._stack_pointers, self._layout.run
        found.moment = self._moment
        return found

    def _sites(self) -> Backtrace:
        sites: list[CodeSite] = []
        address, exact, sure = self._register(self._machine.pc), self._exact, True
        with contextlib.suppress(LookupError):
            if exact and not address:  # most likely a call through a null pointer
                sites.append(CodeSite(_UNKNOWN, address, True))
                self._step(_entry_rule(self._machine))
                self._note_stack_pointer()
                address, exact, sure = self._return_address(), False, False
            while len(sites) < FRAMES_MAX:
                if not (mapping := self._layout.at(address - (not exact))):
                    return Backtrace(
                        sites or [CodeSite(_UNKNOWN, address, True)], False, strayed=True
                    )
                site = CodeSite(mapping.module, address - mapping.bias, exact)
                rule = site.module.rule_at(site.instruction)
                if not rule and not sites and not exact:
                    rule = site.module.rule_at(site.instruction, _CLONE_SLACK)
                if not rule:
                    site = self._as_generated(site, address - (not exact))
                sites.append(site._replace(exact=True) if rule and rule.signal and sites else site)
                exact = bool(rule and (rule.signal or rule.injected))
                if len(self._words) == STACK_AT:  # only the instruction was wanted
                    break
                if self._is_outermost(rule):
                    return Backtrace(sites, sure)
                before = address, self._registers.get(self._machine.sp)
                if rule and self._machine.sp in self._registers:
                    self._step(rule)
                else:  # a function that keeps no frame pointer, or has none yet, goes unnoticed
                    sure &= bool(not site.exact and site.generated and site.generated.has_frame)
                    self._step_by_frame_pointer()
                self._note_stack_pointer()
                if not (address := self._return_address()):
                    return Backtrace(sites, sure)
                if before[1] and before == (address, self._registers.get(self._machine.sp)):
                    break
        return Backtrace(sites, False)


def walk(layout: AddressSpace, snapshot: Snapshot) -> Backtrace:
    return _Walk(layout, snapshot).run()


def unwind(layout: AddressSpace, snapshot: Snapshot) -> Backtrace:
    """As `walk`, but gives an earlier answer if every word that it depended on is the same."""
    machine, words, _, exact = snapshot
    key = words[machine.places[machine.pc]], words[machine.places[machine.sp]], exact, len(words)
    shapes = layout.memory.get(key, {})
    for read, answers in shapes.values():
        if known := answers.get(read(words)):
            if known.moment and known.moment is not layout.moment:
                known = answers[read(words)] = copy.copy(known)
                known.moment, known.stack_id = layout.moment, 0
            return known  # type: ignore[no-any-return]
    fresh = _Walk(layout, snapshot)
    found = fresh.run()
    if len(layout.memory) >= _REMEMBERED_MAX or len(shapes) >= _SHAPES_MAX:
        (shapes or layout.memory).clear()
    read, answers = shapes.setdefault(frozenset(fresh.used), (itemgetter(*fresh.used), {}))
    if len(answers) >= _REMEMBERED_MAX:
        answers.clear()
    answers[read(words)] = found
    layout.memory[key] = shapes
    return found
