"""What outlasts the rows that the flight recorder lets go: whatever later rows may refer to."""

from collections import deque
from collections.abc import Iterator

import numpy as np

from ptrace_tui.format.kinds import Kind
from ptrace_tui.format.records import Thread
from ptrace_tui.format.stints import STINT, Stints
from ptrace_tui.format.writer import encode_records
from ptrace_tui.store.extract import Extract, process_rows
from ptrace_tui.store.processes import ProcessKey, process_key
from ptrace_tui.store.session import Session

_NAMES_OF_A_THREAD = 8
_MOST_OUTSIDERS = 1 << 14
_MOST_NOTES = 50

_Task = tuple[ProcessKey, int]


def _gone(session: Session) -> set[_Task]:
    """The threads that have exited, unless another has taken the id since."""
    gone: set[_Task] = set()
    for event in (event for events in process_rows(session) for event in events.to_rows()):
        thread = session.threads.by_id(event.thread)
        if event.kind == Kind.EXIT:
            gone.add((process_key(thread), thread.tid))
        elif event.kind == Kind.FORK:
            gone.discard(((event.args[0], event.args[2]), event.args[1]))
        else:
            gone.discard((process_key(thread), thread.tid))
    return gone


def _living_threads(session: Session, alive: set[ProcessKey]) -> list[Thread]:
    """Under their latest names, in the order in which they last went by each."""
    gone, names = _gone(session), dict[_Task, deque[Thread]]()
    for frame in session.file.side_frames:
        for thread in session.file.read.records(frame, Thread) if frame.kind == Thread.KIND else ():
            task = process_key(thread), thread.tid
            if task[0] in alive and task not in gone:
                own = names.setdefault(task, deque(maxlen=_NAMES_OF_A_THREAD))
                if thread in own:
                    own.remove(thread)
                own.append(thread)
    return [thread for own in names.values() for thread in own]


def open_stints(session: Session, by_ns: int) -> Stints:
    """For each thread whose last stint by then was a look at one in progress, that look."""
    lasts = np.empty(0, STINT)
    for frame in session.scheduling.frames:
        if frame.first_ns <= by_ns:
            more = session.scheduling.read(frame)
            both = np.concatenate((lasts, more[more["until_ns"] <= by_ns]), dtype=STINT)[::-1]
            lasts = both[np.unique(both["thread"], return_index=True)[1]]
    found: Stints = lasts[lasts["open"] != 0]
    return found


def carried(session: Session) -> Iterator[bytes]:
    """Chunks that say how things stand at its end. It needs none of its rows."""
    extract, end_ns = Extract(session), 2**62
    alive = {key for key, process in session.processes.items() if process.ended_ns is None}
    threads = _living_threads(session, alive)
    ids = [thread.id for thread in threads]
    yield from encode_records(threads)
    yield from extract.unfinished([row.raw for row in session.unfinished()])
    yield from extract.waits(end_ns)
    stints = open_stints(session, end_ns)
    yield from extract.stints(stints[np.isin(stints["thread"], np.array(ids, np.uint64))])
    yield from extract.family(alive, since_ns=end_ns, until_ns=end_ns)
    yield from encode_records(list(session.scheduling.outsiders.values())[-_MOST_OUTSIDERS:])
    notes = {note.text: note for note in session.notes}
    yield from encode_records(list(notes.values())[-_MOST_NOTES:])
