"""The arguments of i386's socketcall, which are those of another call, in an array."""

from dataclasses import dataclass, replace

from ptrace_tui.syscalls.plan import NO_ARG, RESULT_ARG, Op, Part, Shape, Slot, Vector, When
from ptrace_tui.syscalls.syscall import Syscall
from ptrace_tui.syscalls.types import ArgumentSite, Captures, Type

_UNIX_ADDRESS = 110  # the longest address in common use
_OPTION_VALUE = 32


@dataclass(eq=False)
class ArgumentsOf(Type):
    """An engine cannot take a length from the array, so it copies as much as there may be, or as
    the result covers. The decoder cuts that to the true length."""

    call: Syscall

    def captures(self, site: ArgumentSite) -> Captures:
        word = site.abi.word
        yield Slot(Op.FIXED, site.arg, When.INPUT, unit=word * len(self.call.args))
        if self.call.fd_arg == 0:
            yield Vector(Shape.DESCRIPTORS, site.arg, When.INPUT, count=1, stride=word)
        for slot in self.call.plan(site.abi, site.data_limit).slots:
            if slot.arg == RESULT_ARG or slot.op in (Op.DESCRIPTOR, Op.SOCKET_DIRECTORY):
                continue
            moved = replace(slot, arg=site.arg, indirect=slot.arg * word + 1, length_arg=NO_ARG)
            if slot.op is Op.RECEIVED:  # the one op that looks into the array
                yield moved
            elif slot.part is Part.DATA:
                yield replace(moved, op=Op.RETURNED, when=When.SUCCESS)
            elif slot.op is Op.FIXED:
                yield moved
            elif slot.part is Part.ADDRESS:
                yield replace(moved, op=Op.FIXED, unit=_UNIX_ADDRESS)
            elif slot.unit == 1:
                yield replace(moved, op=Op.FIXED, unit=_OPTION_VALUE)
