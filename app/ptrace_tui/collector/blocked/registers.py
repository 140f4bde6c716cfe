"""All the registers of a thread that is off its CPU, read where the kernel keeps them.

/proc tells only two, and ptrace would interrupt the thread's call. The program is a few
instructions that need no compiler: it copies kernel memory, and the pointers are followed here.
"""

import mmap
import os
import struct
from typing import NamedTuple

from ptrace_tui.symbols.btf import VMLINUX, Btf
from ptrace_tui.system import opcodes as op
from ptrace_tui.system.bpf import RAW_TRACEPOINT_PROGRAM, create_mappable, load_program, run_once
from ptrace_tui.system.opcodes import assemble

_READ_KERNEL, _CURRENT_TASK, _TASK_REGISTERS = 113, 158, 175  # helpers
_WORDS = {"x86_64": 21, "aarch64": 34}  # of struct pt_regs
_REQUEST = struct.Struct("=QQQ")  # an address; and in answer, our own task and its registers
_SECOND_HALF = 0, 0, 0, 0


class SavedRegisters(NamedTuple):
    words: tuple[int, ...]  # as in struct pt_regs
    thread_pointer: int


def _copying_program(exchange: int) -> bytes:
    return assemble(
        [
            *((op.LOAD_WIDE, 6 | op.A_MAPS_VALUE, 0, exchange), _SECOND_HALF),
            (op.CALL, 0, 0, _CURRENT_TASK),
            (op.STORE_WORD, 6 | 0 << 4, 8, 0),
            (op.COPY, 1 | 0 << 4, 0, 0),
            (op.CALL, 0, 0, _TASK_REGISTERS),
            (op.STORE_WORD, 6 | 0 << 4, 16, 0),
            (op.COPY, 1 | 6 << 4, 0, 0),
            (op.ADD, 1, 0, _REQUEST.size),
            (op.MOVE, 2, 0, 8),
            (op.LOAD_WORD, 3 | 6 << 4, 0, 0),
            (op.CALL, 0, 0, _READ_KERNEL),
            (op.EXIT, 0, 0, 0),
        ]
    )


class RegisterReader:
    """Raises OSError where BPF is not to be had. For one thread of ours."""

    def __init__(self) -> None:
        exchange = create_mappable(_REQUEST.size + 8)
        try:
            self._exchange = mmap.mmap(exchange, _REQUEST.size + 8)
            self._program = load_program(RAW_TRACEPOINT_PROGRAM, _copying_program(exchange), 0, 0)
        finally:
            os.close(exchange)
        self._btf = Btf(VMLINUX.read_bytes())
        self._offsets: dict[tuple[str, str], int] = {}

    def _offset(self, kind: str, member: str) -> int:
        if (kind, member) not in self._offsets:
            if (offset := self._btf.offset(kind, member)) is None:
                raise LookupError
            self._offsets[kind, member] = offset
        return self._offsets[kind, member]

    def _word(self, address: int) -> int:
        """0 if it cannot be read."""
        _REQUEST.pack_into(self._exchange, 0, address % 2**64, 0, 0)
        run_once(self._program)
        return int.from_bytes(self._exchange[_REQUEST.size :], "little")

    def _member(self, base: int, kind: str, member: str) -> int:
        return self._word(base + self._offset(kind, member))

    def _task_behind(self, own_task: int, descriptor: int) -> int:
        """The inode of /proc/TID holds on to that thread's struct pid."""
        table = self._member(self._member(own_task, "task_struct", "files"), "files_struct", "fdt")
        file = self._word(self._member(table, "fdtable", "fd") + 8 * descriptor)
        inode = self._member(file, "file", "f_inode") - self._offset("proc_inode", "vfs_inode")
        link = self._member(self._member(inode, "proc_inode", "pid"), "pid", "tasks")
        return link - self._offset("task_struct", "pid_links")

    def of(self, tid: int) -> SavedRegisters | None:
        """They are the thread's if they agree with /proc, and it has not run meanwhile."""
        self._word(0)
        _, own_task, own_registers = _REQUEST.unpack_from(self._exchange)
        try:
            descriptor = os.open(f"/proc/{tid}", os.O_PATH | os.O_CLOEXEC)
        except OSError:
            return None
        try:
            task = self._task_behind(own_task, descriptor)
            # They lie at the same place on every kernel stack.
            stack, own_stack = (self._member(t, "task_struct", "stack") for t in (task, own_task))
            first = stack + own_registers - own_stack
            machine = os.uname().machine
            pointer = "fsbase" if machine == "x86_64" else "uw"
            thread = task + self._offset("task_struct", "thread")
            words = tuple(self._word(first + 8 * index) for index in range(_WORDS[machine]))
            return SavedRegisters(words, self._member(thread, "thread_struct", pointer))
        except LookupError:
            return None
        finally:
            os.close(descriptor)
