"""What a futex stands for. The kernel does not know, so it is told from glibc's layouts."""

import struct

from ptrace_tui.collector.blocked.waits.call import Blocked
from ptrace_tui.collector.blocked.waits.search import Search
from ptrace_tui.format.waits import Reason, Wait
from ptrace_tui.syscalls import futex
from ptrace_tui.system import procfs
from ptrace_tui.system.linux import robust_list
from ptrace_tui.system.memory import read_memory

_TID_MASK, _WAITERS = 0x3FFFFFFF, 0x80000000
_MUTEX_KINDS = 0x383  # the type, and the bits for sharing and elision
_JOIN_STATES = 1, 2  # exiting and joinable
# Where the word that a join waits on lies in struct pthread, from the head of the robust list.
_JOIN_WORD = range(-16, 0x400)
# Of pthread_cond_t before and from glibc 2.41, up to its two futexes: the next waiter's place, the
# first place that is not yet signalled, and the count of waiters. Then the shift of the second.
_CONDITIONS = (struct.Struct("=QQ20xI"), 1), (struct.Struct("=QQ12xI"), 0)
_MOST_PLACES = 1 << 30


def has_timeout(call: Blocked) -> bool:
    return call.name == "futex" and call.args[3] != 0


def only_siblings_wake(call: Blocked) -> bool:
    return call.name == "futex" and bool(call.args[1] & futex.PRIVATE) and not has_timeout(call)


def _sibling(call: Blocked, own_id: int, search: Search) -> int | None:
    """`own_id` is as the thread's PID namespace has it."""
    return search.siblings(call.pid).get(own_id) if own_id > 0 else None


def _mutex_owner(call: Blocked) -> int:
    """As its own namespace has it, or 0."""
    command, value = call.args[1] & futex.COMMAND, call.args[2] % 2**32
    if command in futex.PI_LOCKS:
        return int.from_bytes(call.memory(0, 4), "little") & _TID_MASK
    if not (value == futex.CONTENDED or value & _WAITERS) or not (data := call.memory(0, 20)):
        return 0
    # Nothing marks a pthread_mutex_t, so every member has to fit.
    lock, count, owner, *rest = struct.unpack("=5I", data)
    users, kind = rest if call.abi.word == 8 else rest[::-1]
    if lock != value or not 0 < users < 2**31:
        return 0
    if value & _WAITERS:  # a robust one
        return owner if owner == value & _TID_MASK else 0
    fits = not kind & ~_MUTEX_KINDS and (count == 0 or kind & 3 == 1)
    return owner if fits else 0


def _joined(call: Blocked, search: Search) -> int | None:
    """A join waits on the word that the kernel clears when the thread exits.

    That holds the thread's id, or from glibc 2.43 a state. The thread is then known by the word's
    place, in the struct that also holds the thread's robust list.
    """
    if call.args[1] & futex.PRIVATE:
        return None
    if (value := call.int_arg(2)) not in _JOIN_STATES:
        return _sibling(call, value, search)
    for tid in search.siblings(call.pid).values():
        if (head := robust_list(tid)) and call.args[0] - head in _JOIN_WORD:
            return tid
    return None


def _shared_condition(call: Blocked) -> int | None:
    """The address of the condition variable, if it is one that several threads wait on."""
    if call.args[1] & futex.COMMAND != futex.WAIT_BITSET or not (data := call.memory(0, 8)):
        return None
    value, after = struct.unpack("=II", data)
    if value == 0 and after > 0 and call.args[0] % 8 == 0 and call.abi.word == 8:
        return None  # as in a sem_t, where the count of waiters follows the value
    for layout, shift in _CONDITIONS:
        for address in (call.args[0] - layout.size, call.args[0] - layout.size - 4):
            if address % call.abi.word or not (data := read_memory(call.tid, address, layout.size)):
                continue
            next_place, first_place, references = layout.unpack(data)
            if 2 <= references >> 3 <= (next_place >> 1) - (first_place >> shift) < _MOST_PLACES:
                return address
    return None


def _on_thread(call: Blocked, reason: Reason, tid: int, detail: str = "") -> list[Wait]:
    comm = procfs.comm_of(tid)
    return [Wait(reason, detail=detail, holder=call.pid, holder_tid=tid, holder_comm=comm)]


def look_at_futex(call: Blocked, search: Search) -> list[Wait]:
    if call.args[1] & futex.COMMAND not in futex.WAITS:
        return []
    if tid := _sibling(call, _mutex_owner(call), search):
        return _on_thread(call, Reason.MUTEX, tid, hex(call.args[0]))
    if call.args[1] & futex.COMMAND in futex.PI_LOCKS:
        return []
    if (tid := _joined(call, search)) and tid != call.tid:
        return _on_thread(call, Reason.THREAD, tid)
    if address := _shared_condition(call):
        return [Wait(Reason.CONDITION, detail=hex(address))]
    return []
