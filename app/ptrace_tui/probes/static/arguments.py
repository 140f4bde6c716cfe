"""From the arguments that a static probe names to the loads that read them at one of its sites."""

import re
from dataclasses import replace

from ptrace_tui.format.probes import ValueShape
from ptrace_tui.probes.debuginfo.types import UNKNOWN, DebugType, Variable
from ptrace_tui.probes.fetch import plan_fetch
from ptrace_tui.probes.site import Fetch, Step, Values
from ptrace_tui.probes.spec import ARGUMENTS_MAX, Argument, ProbeError, Spec
from ptrace_tui.probes.static.operands import Operand, SiteContext, UnreadableError, parse_operand
from ptrace_tui.system.machines import Machine

_NUMBERED = re.compile(r"arg([1-9][0-9]{0,3})")


def _number(argument: Argument) -> int:
    """0 for any other name."""
    match = _NUMBERED.fullmatch(argument.root)
    return int(match[1]) if match else 0


def check_arguments(spec: Spec, title: str, count: int) -> None:
    """`count`: the most that any of the sites has."""
    for argument in spec.arguments:
        if not 0 < _number(argument) <= count:
            known = {0: "no arguments", 1: "only arg1"}.get(count, f"arg1 to arg{count}")
            raise ProbeError(f"{title} has no {argument.root}; it has {known}")
        if argument.members:
            raise ProbeError(
                f"cannot read {argument.label}: a static probe's note names no members; "
                f"*{argument.root}:TYPE reads what it points to"
            )


def choose_arguments(spec: Spec, count: int) -> list[Argument]:
    """For a probe that has `count`. A glob may also pick others, which have more."""
    if spec.arguments:
        return [argument for argument in spec.arguments if _number(argument) <= count]
    names = (f"arg{number}" for number in range(1, min(count, ARGUMENTS_MAX) + 1))
    return [Argument(name, name) for name in names]


def _fetch(argument: Argument, operand: Operand, machine: Machine) -> Fetch:
    bits = operand.size * 8
    if argument.stars or argument.type == "string":
        if operand.size != machine.word_size or operand.kind == "float":
            raise UnreadableError("it is no pointer")
        kind = UNKNOWN
    else:
        if operand.kind == "unknown":
            argument = replace(argument, type=argument.type or f"x{bits}")
        elif argument.type and argument.type[0] == "s" and int(argument.type[1:]) > bits:
            argument = replace(argument, type=None)  # a wider type holds the same number
        kind = DebugType("unsigned" if argument.type else operand.kind, operand.size)
    fetch = plan_fetch(argument, Variable(argument.root, kind, operand.location), machine, False)
    return replace(fetch, shape=fetch.shape._replace(shift=operand.shift), index=operand.added)


def _operand(texts: list[str], context: SiteContext) -> Operand:
    if not texts:
        raise UnreadableError("this site has fewer arguments")
    if len(texts) > 1:
        raise UnreadableError("the linker has merged sites that differ in it")
    return parse_operand(texts[0], context)


def plan_arguments(
    arguments: list[Argument], notes: list[list[str]], context: SiteContext, warnings: list[str]
) -> Values:
    """`notes` has the operands of each note for the site: most often one. Adds to `warnings`."""
    fetches = []
    for argument in arguments:
        at = _number(argument) - 1
        texts = sorted({text for operands in notes for text in operands[at : at + 1]})
        try:
            fetches.append(_fetch(argument, _operand(texts, context), context.machine))
        except UnreadableError as error:
            operand = f" ({' or '.join(texts)[:100]})" if texts else ""
            warnings.append(f"{argument.label}{operand} shows as ?, since {error}")
            fetches.append(Fetch(ValueShape(argument.label, "unread"), None, (Step(0),)))
    return Values(fetches, ValueShape("", "none"))
