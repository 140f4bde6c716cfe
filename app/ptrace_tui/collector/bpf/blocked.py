"""The calls that threads are inside now, read from the `threads` map."""

import numpy as np

from ptrace_tui.collector.blocked.changes import InProgress
from ptrace_tui.collector.bpf.loader.maps import BpfMap
from ptrace_tui.collector.bpf.records import EVENT, THREAD, parse_thread
from ptrace_tui.format.columns import ARGS, EventFlag, RawEvent
from ptrace_tui.format.kinds import Kind

# struct thread starts with its identity, then `announced` and `in_call`, then the event.
_IN_CALL_AT = THREAD.size + 1
_EVENT_AT = THREAD.size + 8


def calls_in_progress(threads: BpfMap, origin_ns: int, known: dict[int, int]) -> list[InProgress]:
    """`known` has the start times, by tid, of the calls that need no second look."""
    found = []
    for key in threads:
        state = threads.get(key)
        if not state or not state[_IN_CALL_AT]:
            continue
        thread, raw = parse_thread(state), np.frombuffer(state, EVENT, 1, _EVENT_AT)[0]
        start_ns = int(raw["start_ns"]) - origin_ns
        end = _EVENT_AT + EVENT.itemsize + int(raw["size"])
        # The thread may have moved on while its state was copied; two equal copies are whole.
        if known.get(thread.tid) != start_ns and (threads.get(key) or b"")[:end] != state[:end]:
            continue
        event = RawEvent(
            Kind.SYSCALL,
            end_ns=start_ns,
            thread=thread.id,
            abi=int(raw["abi"]),
            number=int(raw["number"]),
            flags=EventFlag.NO_RESULT | EventFlag.UNFINISHED,
            cpu=int(raw["cpu"]),
            tag=int(raw["tag"]),
            file=int(raw["file"]),
            args=tuple(int(raw[name]) for name in ARGS),
            payload=b"" if raw["pieces"] else state[_EVENT_AT + EVENT.itemsize : end],
        )
        found.append(InProgress(thread, event))
    return found
