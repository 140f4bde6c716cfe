"""What a running JVM has at an address, read from its memory without stopping it.

Its perf map is of one moment, while it keeps giving the room of old code to new. Its memory too is
read later than a stack was taken, so an answer counts only if nothing was freed in between.
"""

import re
import time
from collections.abc import Callable, Iterator
from typing import NamedTuple

from ptrace_tui.format.stacks import NATIVE
from ptrace_tui.symbols.jit.moment import Moment
from ptrace_tui.symbols.jit.names import JitName, java_name
from ptrace_tui.symbols.jit.vm_structs import VmStructs
from ptrace_tui.system.memory import read_memory

INTERPRETER = JitName(NATIVE, b"Interpreter")

_LATEST_NS = 3 * 10**9  # before Java 20 a sweeper frees code too, slowly, and nothing counts that
_HEAPS_MAX, _HOPS_MAX, _COUNTERS_MAX = 8, 4096, 3
_REMEMBERED_MAX = 1 << 16
_FREE = 0xFF  # in the map of a heap's segments
_SWITCHES = b"PreserveFramePointer", b"DumpPerfMapAtExit"
_COMPILED = b"nmethod", b"native nmethod"
# Collections of the young generation, which is collector 0, free no code.
_FREEING = re.compile(rb"java\.cls\.unloadedClasses|sun\.gc\.collector\.[12]\.invocations")


class _Heap(NamedTuple):
    start: int
    stop: int
    segments: int  # a byte for each: how many to go back, on the way to the start of its block
    shift: int


class _Answer(NamedTuple):
    name: JitName
    first_ns: int  # when it was first seen
    first_purges: int
    moment: Moment  # for which it was last seen


class Hotspot:
    """Any thread may ask for `purges`; the rest is for one."""

    def __init__(self, vm: VmStructs) -> None:
        """Raises LookupError."""
        self._vm = vm
        self._heaps = list(self._read_heaps())
        self.switched_on = set(vm.switched_on(_SWITCHES))  # of those that matter to us
        self._counters = [(at, 8) for at in vm.counters(_FREEING)][:_COUNTERS_MAX]
        if len(self._counters) < 2:
            heap = vm.member(0, "Universe", "_collectedHeap")
            self._counters = [(heap + vm.field("CollectedHeap", "_total_collections"), 4)]
        self.last_purges = 0
        self._code: dict[int, _Answer] = {}
        self._methods: dict[int, _Answer] = {}
        if not self._heaps or self.purges() is None:
            raise LookupError

    def purges(self) -> int | None:
        """A count that grows whenever classes or code may be freed. None once the JVM has gone."""
        counts = [read_memory(self._vm.tid, *counter) for counter in self._counters]
        if not all(counts):
            return None
        self.last_purges = total = sum(int.from_bytes(count, "little") for count in counts)
        return total

    def _read_heaps(self) -> Iterator[_Heap]:
        vm = self._vm
        if vm.has("CodeCache", "_heap"):  # Java 8 has one
            heaps = [vm.member(0, "CodeCache", "_heap")]
        else:
            array = vm.member(0, "CodeCache", "_heaps")
            count = vm.member(array, "GrowableArrayBase", "GenericGrowableArray", "_len", size=4)
            data = vm.member(array, "GrowableArray<int>", "_data")
            heaps = [vm.number(data + 8 * index) for index in range(min(count, _HEAPS_MAX))]
        for heap in heaps:
            memory, segments = (heap + vm.field("CodeHeap", n) for n in ("_memory", "_segmap"))
            yield _Heap(
                vm.member(memory, "VirtualSpace", "_low_boundary"),
                vm.member(memory, "VirtualSpace", "_high_boundary"),
                vm.member(segments, "VirtualSpace", "_low_boundary"),
                vm.member(heap, "CodeHeap", "_log2_segment_size", size=1) % 32,
            )

    def _symbol(self, address: int) -> bytes:
        size = self._vm.member(address, "Symbol", "_length", size=2)
        text = self._vm.read(address + self._vm.field("Symbol", "_body"), size)
        if not text or b"\0" in text:
            raise LookupError
        return text

    def _read_method(self, method: int) -> JitName:
        vm = self._vm
        constant = vm.member(method, "Method", "_constMethod")
        pool = vm.member(constant, "ConstMethod", "_constants")
        holder = vm.member(pool, "ConstantPool", "_pool_holder")
        index = vm.member(constant, "ConstMethod", "_name_index", size=2)
        if not 0 < index < vm.member(pool, "ConstantPool", "_length", size=4):
            raise LookupError
        name = self._symbol(vm.number(pool + vm.size("ConstantPool") + 8 * index))
        return java_name(self._symbol(vm.member(holder, "Klass", "_name")) + b"." + name)

    def _block_of(self, address: int) -> int:
        for heap in self._heaps:
            if heap.start <= address < heap.stop:
                segment = (address - heap.start) >> heap.shift
                for _ in range(_HOPS_MAX):
                    if not (back := self._vm.number(heap.segments + segment, 1)):
                        return heap.start + (segment << heap.shift)
                    if back == _FREE or back > segment:
                        break
                    segment -= back
        raise LookupError

    def _read_code(self, address: int) -> JitName:
        vm, block = self._vm, self._block_of(address)
        blob = block + vm.size("HeapBlock")
        used = vm.member(block, "HeapBlock::Header", "_used", size=1)
        if not used or address >= blob + vm.member(blob, "CodeBlob", "_size", size=4):
            raise LookupError
        if (kind := vm.string(vm.member(blob, "CodeBlob", "_name"))) not in _COMPILED:
            return JitName(NATIVE, kind)
        return self._read_method(vm.member(blob, "nmethod", "CompiledMethod", "_method"))

    def _answer(
        self, known: dict[int, _Answer], read: Callable[[int], JitName], key: int, moment: Moment
    ) -> JitName | None:
        answer = known.get(key)
        if not answer or answer.moment is not moment:
            if len(known) > _REMEMBERED_MAX:
                known.clear()
            try:
                name = read(key)
            except LookupError:  # what was seen before holds, if nothing has been freed since
                return answer.name if answer and _lasted(answer, moment) else None
            if answer and answer.name == name:
                answer = answer._replace(moment=moment)
            elif (purges := self.purges()) is not None:
                answer = _Answer(name, time.time_ns(), purges, moment)
            else:
                return None
            known[key] = answer
        return answer.name if answer.name == INTERPRETER or _was_there(answer, moment) else None

    def code_at(self, address: int, moment: Moment) -> JitName | None:
        """A compiled method, the interpreter or a stub."""
        return self._answer(self._code, self._read_code, address, moment)

    def method_at(self, address: int, moment: Moment) -> JitName | None:
        """By the pointer that an interpreted frame holds."""
        return self._answer(self._methods, self._read_method, address, moment)


def _was_there(answer: _Answer, moment: Moment) -> bool:
    return answer.first_purges <= moment.before and answer.first_ns < moment.began_ns + _LATEST_NS


def _lasted(answer: _Answer, moment: Moment) -> bool:
    recent = moment.began_ns < answer.moment.began_ns + _LATEST_NS
    return recent and _was_there(answer, moment) and answer.moment.before == moment.after
