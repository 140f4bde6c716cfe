"""From what the programs send to the session's rows, threads and names."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ptrace_tui.collector.bpf.constants import NameFlag
from ptrace_tui.collector.bpf.layouts import EVENT, NAME_RECORD, SOCKET_FACTS, THREAD, THREAD_RECORD
from ptrace_tui.format.columns import ARGS, COLUMNS, UNKNOWN, EventFlag, RawEvent
from ptrace_tui.format.kinds import Kind
from ptrace_tui.format.records import Name, Thread
from ptrace_tui.format.socket_names import socket_name
from ptrace_tui.format.stints import Outsider

EVENT_DTYPE = EVENT.dtype()

_SENT_AS_STORED = COLUMNS.keys() & set(EVENT_DTYPE.names or ()) - {"end_ns"}
_DELETED, _PARTIAL, _DETACHED = map(int, NameFlag)  # an enum's `&` is too slow for every name
_PIPEFS, _SOCKFS, _NSFS, _ANON_INODE_FS = 0x50495045, 0x534F434B, 0x6E736673, 0x09041934
_PIDFS = 0x50494446


def event_columns(raw: NDArray[Any], origin_ns: int) -> dict[str, NDArray[Any]]:
    """The session's columns for an array of EVENT_DTYPE."""
    columns = {name: np.ascontiguousarray(raw[name]) for name in _SENT_AS_STORED}
    start, end = np.ascontiguousarray(raw["start_ns"]), np.ascontiguousarray(raw["end_ns"])
    columns["dur_ns"] = np.where(start, end - start, UNKNOWN)
    columns["end_ns"] = end - origin_ns
    return columns


def parse_thread(data: bytes | memoryview, offset: int = 0) -> Thread:
    identity, process_start_ns, pid, tid, comm = THREAD_RECORD.unpack_from(data, offset)
    return Thread(identity, pid, tid, process_start_ns, comm.partition(b"\0")[0])


def parse_outsider(data: memoryview, offset: int) -> Outsider:
    thread = parse_thread(data, offset)
    return Outsider(thread.id, thread.pid, thread.tid, thread.comm)


def parse_name(data: memoryview, offset: int) -> Name:
    flags, size, identity, inode, filesystem, mode, facts = NAME_RECORD.unpack_from(data, offset)
    text = data[offset + NAME_RECORD.size :][:size].tobytes()
    if not flags & _DETACHED:
        path = b"/".join(text.split(b"\0")[::-1]) or b"/"
        text = b"..." + path if flags & _PARTIAL else path
    elif filesystem == _SOCKFS:
        text = socket_name(inode, text, SOCKET_FACTS.unpack_from(facts))
    elif filesystem == _PIPEFS:
        text = b"pipe:[%d]" % inode
    elif filesystem == _NSFS:
        text = b"%s:[%d]" % (text[:-1], inode)
    elif filesystem == _PIDFS:
        text = b"anon_inode:[pidfd]"
    else:
        text = (b"anon_inode:" if filesystem == _ANON_INODE_FS else b"/") + text[:-1]
    return Name(identity, text, inode, mode, bool(flags & _DELETED))


def unfinished_event(kind: Kind, thread: Thread, state: bytes, origin_ns: int) -> RawEvent:
    """From the start of a struct thread. Its `end_ns` is when it began."""
    raw = np.frombuffer(state, EVENT_DTYPE, 1, THREAD.offsets["event"])[0]
    return RawEvent(
        kind,
        end_ns=int(raw["start_ns"]) - origin_ns,
        thread=thread.id,
        abi=int(raw["abi"]),
        number=int(raw["number"]),
        flags=EventFlag.NO_RESULT | EventFlag.UNFINISHED,
        cpu=int(raw["cpu"]),
        tag=int(raw["tag"]),
        file=int(raw["file"]),
        args=tuple(int(raw[name]) for name in ARGS),
        payload=b"" if raw["pieces"] else state[THREAD.size :][: int(raw["size"])],
    )
