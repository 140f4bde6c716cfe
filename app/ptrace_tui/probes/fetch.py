"""From the arguments that a probe names to the loads that read them."""

import re
from dataclasses import dataclass, field

from ptrace_tui.format.probes import ValueShape
from ptrace_tui.probes.debuginfo.convention import nth_word
from ptrace_tui.probes.debuginfo.types import UNKNOWN, DebugType, Location, Signature, Variable
from ptrace_tui.probes.site import Fetch, Step, Values
from ptrace_tui.probes.spec import (
    ARGUMENTS_MAX,
    RESULT,
    STEPS_MAX,
    Argument,
    ProbeError,
    Spec,
    nearest,
)
from ptrace_tui.system.machines import Machine

_STYLES = {"s": "signed", "u": "unsigned", "x": "hex"}
_NUMBERED = re.compile(r"arg([1-6])")
_LENGTH = re.compile(r"_*(n|nbytes|\w*(count|len|length|size))")
_CONSTANTS_MAX = 256


@dataclass
class _Cursor:
    """A value on the way from a variable to what is asked of it."""

    type: DebugType
    offset: int
    in_memory: bool
    word: int
    steps: list[Step] = field(default_factory=list)
    shift: int = 0
    bits: int = 0

    def load(self, size: int) -> None:
        self.steps.append(Step(self.offset, size if self.in_memory else 0))

    def dereference(self, label: str) -> None:
        if self.type.kind not in ("pointer", "array", "unknown"):
            raise ProbeError(f"in {label}, what is dereferenced is no pointer")
        if self.type.kind != "array":
            self.load(self.word)
            self.offset, self.in_memory = 0, True
        self.type = self.type.target()

    def enter(self, name: str, label: str) -> None:
        if self.type.kind == "pointer":
            self.dereference(label)
        members = self.type.members()
        if name not in members or not self.in_memory:
            what = self.type.name or "its type"
            reason = f"{what} has no member {name}{nearest(name, members)}"
            if not members:
                reason = f"no members are known of {what}"
            elif name in members:
                reason = f"{what} is held in registers"
            raise ProbeError(f"cannot read {label}: {reason}")
        member = members[name]
        self.type, self.bits = member.type, member.bits
        self.offset += member.bit_offset // 8
        self.shift = member.bit_offset % 8


def _is_text(kind: DebugType) -> bool:
    return kind.kind in ("pointer", "array") and kind.target().name == "char"


def _shape(label: str, kind: DebugType, given: str | None, word: int) -> ValueShape | None:
    """None for what is not one number or string."""
    if given == "string" or (not given and _is_text(kind)):
        return ValueShape(label, "string", word * 8)
    if given:
        return ValueShape(label, _STYLES[given[0]], int(given[1:]))
    if kind.kind in ("pointer", "array", "unknown"):
        return ValueShape(label, "hex", word * 8)
    if kind.kind in ("void", "aggregate") or not 0 < kind.size <= 8:
        return None
    return ValueShape(label, kind.kind, kind.size * 8, constants=kind.constants[:_CONSTANTS_MAX])


def plan_fetch(argument: Argument, variable: Variable, machine: Machine, returns: bool) -> Fetch:
    label, location, word = argument.label, variable.location, machine.abi.word
    if location is None:
        raise ProbeError(
            f"cannot read {variable.name} here: it is optimised out, in a floating-point register, "
            "or passed in parts; try another line, or arg1 to arg6"
        )
    cursor = _Cursor(variable.type, location.offset, location.in_memory, word)
    for member in argument.members:
        cursor.enter(member, label)
    for _ in range(argument.stars):
        cursor.dereference(label)
    kind = cursor.type
    shape = _shape(label, kind, argument.type, word)
    if not shape:
        raise ProbeError(f"{label} is not one number or string; name a member, or add a :TYPE")
    size = shape.bits // 8
    if cursor.bits:
        shape = shape._replace(bits=min(cursor.bits, shape.bits), shift=cursor.shift)
        size = -(-(shape.bits + shape.shift) // 8)
    elif kind.kind in ("signed", "unsigned") and 0 < kind.size < size:
        size = kind.size  # beyond it lies another variable, or what a register held before
        shape = shape._replace(bits=size * 8)
    if kind.kind == "array" and (shape.style == "string" or not argument.type):
        size = 0
    cursor.load(size)
    if len(cursor.steps) > STEPS_MAX or size > 8 or shape.bits < 1:
        raise ProbeError(f"cannot read {label}: a probe follows at most {STEPS_MAX - 1} pointers")
    # What a function may have written is read at its return; a constant string, while it is valid.
    constant_text = shape.style == "string" and len(cursor.steps) == 1 and kind.target().const
    late = returns and not constant_text
    return Fetch(shape, location.register, tuple(cursor.steps), late, argument.root == RESULT)


def _result_variable(signature: Signature | None, machine: Machine) -> Variable:
    kind = signature.result if signature else UNKNOWN
    in_register = kind.kind not in ("void", "float", "aggregate") and kind.size <= machine.abi.word
    return Variable(RESULT, kind, Location(machine.result) if in_register else None)


def _variable(spec: Spec, name: str, signature: Signature | None, machine: Machine) -> Variable:
    inside = spec.offset > 0
    parameters = {variable.name: variable for variable in signature.parameters} if signature else {}
    locals_ = {variable.name: variable for variable in signature.locals} if signature else {}
    if name == RESULT:
        return _result_variable(signature, machine)
    if inside and name in locals_:
        return locals_[name]
    if name in parameters:
        return parameters[name]
    if numbered := _NUMBERED.fullmatch(name):
        if inside:
            raise ProbeError(f"{name} is known only at the entry of {spec.function}; use its name")
        location = nth_word(machine, int(numbered[1]) - 1)
        kinds = (p.type for p in parameters.values() if p.location == location)
        return Variable(name, next(kinds, UNKNOWN), location)
    if name in locals_ and spec.returns:
        raise ProbeError(
            f"{name} is a local variable of {spec.function}, and is gone at its return; only "
            "parameters, saved at entry, exist then. Probe a :LINE to see it"
        )
    if name in locals_:
        raise ProbeError(f"{name} has no value yet at the entry of {spec.function}; probe a :LINE")
    if not signature:
        raise ProbeError(
            f"no debug information names the parameters of {spec.function}; install it, or use "
            f"arg1 to arg6 in place of {name}"
        )
    known = ", ".join([*parameters, *(locals_ if inside else ())]) or "none"
    raise ProbeError(f"{spec.function} has no {name} here; it has: {known}")


def _declared(
    signature: Signature, machine: Machine, returns: bool, warnings: list[str]
) -> list[Fetch]:
    """Every parameter that can be read."""
    fetches, skipped = [], []
    parameters = signature.parameters
    for index, parameter in enumerate(parameters):
        # A buffer that comes with its length need not end in a NUL.
        sized = any(_LENGTH.fullmatch(after.name) for after in parameters[index + 1 : index + 2])
        sized = sized and _is_text(parameter.type)
        given = f"x{machine.abi.word * 8}" if sized else None
        try:
            argument = Argument(parameter.name, parameter.name, type=given)
            fetches.append(plan_fetch(argument, parameter, machine, returns))
        except ProbeError:
            skipped.append(parameter.name)
    skipped += [fetch.shape.name for fetch in fetches[ARGUMENTS_MAX:]]
    if skipped:
        warnings.append(f"its rows leave out what cannot be read there: {', '.join(skipped)}")
    return fetches[:ARGUMENTS_MAX]


def _result(spec: Spec, variable: Variable, word: int, warnings: list[str]) -> ValueShape:
    if not spec.returns or variable.type.kind == "void":
        return ValueShape("", "none")
    if not variable.location:
        return ValueShape("", "unread")
    casts = (
        argument.type
        for argument in spec.arguments
        if argument.root == RESULT and not argument.members and not argument.stars
    )
    cast = next(filter(None, casts), None)
    if variable.type.kind == "unknown" and not cast:
        warnings.append(
            f"its result's type is unknown, so all its register shows; for an int, add {RESULT}:s32"
        )
    return _shape("", variable.type, cast, word) or ValueShape("", "unread")


def plan_values(
    spec: Spec, signature: Signature | None, machine: Machine, warnings: list[str]
) -> Values:
    """`signature` is None without debug information. Adds to `warnings`."""
    fetches = [
        plan_fetch(
            argument, _variable(spec, argument.root, signature, machine), machine, spec.returns
        )
        for argument in spec.arguments
    ]
    if signature and all(argument.root == RESULT for argument in spec.arguments):
        fetches = (
            _declared(signature, machine, spec.returns, warnings)[: ARGUMENTS_MAX - len(fetches)]
            + fetches
        )
    result = _result(spec, _result_variable(signature, machine), machine.abi.word, warnings)
    return Values(fetches, result)
