"""The arguments of i386's socketcall, which are those of another call, in an array."""

from dataclasses import dataclass, replace

from ptrace_tui.syscalls.plan import (
    NO_ARG,
    RESULT_ARG,
    Extra,
    Op,
    Part,
    Plan,
    Shape,
    Slot,
    Trait,
    When,
)
from ptrace_tui.syscalls.syscall import Syscall
from ptrace_tui.syscalls.types import ArgumentSite, Captures, Type

_UNIX_ADDRESS = 110  # the longest address in common use
_OPTION_VALUE = 32
SPREAD = 2  # where the array's first words go among the row's registers


@dataclass(eq=False)
class ArgumentsOf(Type):
    """An engine cannot take a length from behind a pointer in the array, so it copies as much as
    there may be, or as the result covers. The decoder cuts that to the true length.

    Messages are copied through the spread words, and their fields have those positions.
    """

    call: Syscall

    def captures(self, site: ArgumentSite) -> Captures:
        word, own = site.abi.word, self.call.plan(site.abi, site.data_limit)
        yield Slot(Op.FIXED, site.arg, When.INPUT, unit=word * len(self.call.args))
        if self.call.fd_arg == 0:
            yield Slot(Op.DESCRIPTOR, site.arg, When.INPUT, indirect=1)
        scattered = own.vector if own.vector and own.vector.shape <= Shape.MESSAGES else None
        if scattered:
            yield replace(scattered, arg=1 + SPREAD, length_arg=2 + SPREAD)
        for slot in own.slots:
            if slot.arg == RESULT_ARG or slot.op in (Op.DESCRIPTOR, Op.SOCKET_DIRECTORY):
                continue
            moved = replace(slot, arg=site.arg, indirect=slot.arg * word + 1, length_arg=NO_ARG)
            if scattered and slot.arg == scattered.arg:
                yield replace(slot, arg=1 + SPREAD, length_arg=2 + SPREAD)
            elif slot.op in (Op.RECEIVED, Op.FIXED):  # the first looks into the array by itself
                yield moved
            elif slot.op is Op.COUNTED:
                yield replace(moved, op=Op.HELD, length_arg=slot.length_arg * word)
            elif slot.part is Part.ADDRESS:
                yield replace(moved, op=Op.FIXED, unit=_UNIX_ADDRESS)
            elif slot.unit == 1:
                yield replace(moved, op=Op.FIXED, unit=_OPTION_VALUE)
        if own.whole:
            yield Extra(own.whole_arg + SPREAD, own.whole)

    def amended(self, plan: Plan, site: ArgumentSite) -> Plan:
        if not plan.vector and not plan.whole:
            return plan
        count = min(SPREAD + len(self.call.args), 6)
        return replace(plan, arg_count=count, traits=plan.traits | Trait.SPREADS)
