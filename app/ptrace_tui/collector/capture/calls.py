"""One call, from its entry to its row. Mirrors bpf/calls.h and bpf/slots.h."""

import errno
from collections.abc import Sequence

from ptrace_tui.collector.capture import plans
from ptrace_tui.collector.capture.names import Names
from ptrace_tui.collector.capture.payload import Payload, signed_int
from ptrace_tui.collector.capture.task_ids import add_ids
from ptrace_tui.collector.capture.vectors import add_total, copy_vector
from ptrace_tui.collector.capture.whole import copy_whole
from ptrace_tui.format.columns import UNKNOWN, EventFlag, RawEvent
from ptrace_tui.format.kinds import Kind
from ptrace_tui.format.payload import OUT
from ptrace_tui.syscalls.errnos import MAX_ERRNO, RESTART_CODES
from ptrace_tui.syscalls.plan import (
    AT_FDCWD,
    CWD_ARG,
    NO_ARG,
    RESULT_ARG,
    Op,
    Shape,
    Slot,
    option_unit,
)
from ptrace_tui.syscalls.socketcall import SPREAD

_U32 = 0xFFFFFFFF
_UNUSED = (0,) * 6
_SYSCALL = int(Kind.SYSCALL)


class CapturedCall:
    """Making it copies the inputs, and `finish` the outputs."""

    __slots__ = ("_entry_length", "_file", "args", "outcome", "payload", "recipe", "result")

    def __init__(self, tid: int, recipe: plans.Recipe, registers: Sequence[int], names: Names):
        plan = recipe.plan
        if recipe.word == 4:
            registers = [register & _U32 for register in registers]
        self.args = args = (*registers[: plan.arg_count], *_UNUSED[plan.arg_count :])
        if recipe.variants:
            recipe = recipe.variants.get(args[plan.switch_arg] & plan.switch_mask, recipe)
        self.recipe = recipe
        self.payload = Payload(tid, recipe.word, names)
        if recipe.spreads:
            self.args = args = self._spread(recipe.plan.arg_count)
        self.result: int | None = None
        self.outcome = 0  # as the bits of When
        self._file = self._name_file(fresh=False)
        if recipe.socket_length_arg is not None:
            self._entry_length = self._read_size(args[recipe.socket_length_arg])
        self._copy(plans.ENTRY)
        if ids := recipe.plan.ids:
            add_ids(self.payload, (args[arg] for arg in range(RESULT_ARG) if ids >> arg & 1))

    def finish(self, result: int, *, forged: bool = False) -> None:
        """A call whose result is `forged` was never made, and has written nothing."""
        recipe = self.recipe
        if recipe.word == 4:
            result = signed_int(result) if -MAX_ERRNO <= signed_int(result) < 0 else result & _U32
        self.result = result
        if not (-MAX_ERRNO <= result < 0 and recipe.may_fail):
            self.outcome = plans.POSITIVE if result > 0 else plans.SUCCESS
        elif -result in RESTART_CODES:
            self.outcome = plans.RESTARTING
        else:
            self.outcome = plans.INTERRUPTED if result == -errno.EINTR else plans.FAILURE
        if forged:
            return
        if recipe.names_at_exit:
            self._file = self._name_file(fresh=True) or self._file
        self.payload.flags = OUT
        vector = recipe.plan.vector
        if vector and vector.shape is Shape.MESSAGES and self.outcome == plans.POSITIVE:
            add_total(self.payload, vector.arg, self.args[vector.arg], result)
        self._copy(self.outcome)
        if recipe.plan.ids >> RESULT_ARG and result > 0:
            add_ids(self.payload, [result])
        if recipe.plan.whole:
            copy_whole(self.payload, recipe.plan, self.args, result, self._file)

    def event(
        self, thread: int, cpu: int, end_ns: int, dur_ns: int = UNKNOWN, flags: int = 0
    ) -> RawEvent:
        if self.result is None:
            flags |= EventFlag.NO_RESULT
        call = self.recipe.abi, self.recipe.number, flags, cpu, 0, self._file, self.result or 0
        return RawEvent(_SYSCALL, end_ns, dur_ns, thread, *call, self.args, self.payload.packed())

    def _spread(self, count: int) -> tuple[int, ...]:
        words = (self.payload.read_int(self.args[1] + 4 * index) for index in range(count - SPREAD))
        return (
            *self.args[:SPREAD],
            *(_U32 if w is None else w & _U32 for w in words),
            *_UNUSED[count:],
        )

    def _name_file(self, *, fresh: bool) -> int:
        arg = self.recipe.plan.file_arg
        if arg == NO_ARG:
            return 0
        descriptor = AT_FDCWD if arg == CWD_ARG else signed_int(self.args[arg])
        return self.payload.names.of_descriptor(self.payload.tid, descriptor, fresh=fresh)

    def _copy(self, phase: int) -> None:
        """Unlike BPF, a read from here faults pages in, so nothing needs a retry at exit."""
        recipe = self.recipe
        for slot in recipe.slots[phase]:
            self._copy_slot(slot)
        if recipe.vector_phases & phase and (vector := recipe.plan.vector):
            copy_vector(self.payload, vector, self.args, self.result, recipe.data_limit)

    def _copy_slot(self, slot: Slot) -> None:
        payload = self.payload
        value = (self.result or 0) if slot.arg == RESULT_ARG else self.args[slot.arg]
        if slot.op is Op.DESCRIPTOR or slot.op is Op.DIRECTORY:
            if slot.indirect:
                held = payload.read_int(value + slot.indirect - 1)
                value = -1 if held is None else held
            payload.name(slot.arg, signed_int(value), directory=slot.op is Op.DIRECTORY)
        elif slot.op is Op.ACCESS:
            payload.add_access(slot.arg, signed_int(value))
        elif value and slot.indirect:
            self._copy_from(slot, payload.read_word(value + slot.indirect - 1) or 0)
        else:
            self._copy_from(slot, value)

    def _copy_from(self, slot: Slot, address: int) -> None:
        payload, field = self.payload, (slot.arg, slot.part, slot.indirect)
        if not address:
            return
        if slot.op is Op.SOCKET_DIRECTORY:
            payload.name_socket_directory(slot.arg, address)
        elif slot.op is Op.STRING:
            if not payload.copy_string(*field, address, slot.limit) and slot.unit:
                payload.copy(*field, address, slot.unit, slot.limit)
        elif (length := self._length(slot, address)) is not None:
            payload.copy(*field, address + slot.skip, length, slot.limit)

    def _read_size(self, address: int) -> int:
        return max(self.payload.read_int(address) or 0, 0)

    def _received(self, slot: Slot) -> int | None:
        """An indirect slot is socketcall's, which has the arguments in an array."""
        args = self.args
        if slot.indirect:
            words = (self.payload.read_word(args[slot.arg] + 4 * index) for index in range(4))
            args = tuple(word or 0 for word in words)
        if self.payload.discards(args[0], args[3]):
            return None
        return min(self.result or 0, args[2])

    def _length(self, slot: Slot, address: int) -> int | None:
        """None if the call wrote nothing there."""
        if slot.op is Op.SELF_SIZED:
            return max(self._read_size(address + slot.length_arg), slot.unit)
        if slot.op is Op.HELD:
            return self._read_size(self.args[slot.arg] + slot.length_arg) * slot.unit
        given = _U32 if slot.length_arg == NO_ARG else self.args[slot.length_arg]
        # Many lengths are ints, whose register may hold anything in its upper half.
        count = given & _U32 or min(given, _U32)
        match slot.op:
            case Op.COUNTED:
                return count * slot.unit
            case Op.RETURNED:
                return min((self.result or 0) % 2**64, count) * slot.unit
            case Op.RECEIVED:
                return self._received(slot)
            case Op.FITTED:
                result = self.result or 0
                return result * slot.unit if count and result <= count else None
            case Op.SIZED | Op.OPTION:
                unit = option_unit(self.args) if slot.op is Op.OPTION else 1
                return min(self._read_size(given), self._entry_length) * unit
            case Op.BITS:
                return (count + 7) // 8
            case Op.ENCODED:
                return (count >> 16 & 0x3FFF or None) if count >> 30 & slot.unit else None
        return slot.unit
