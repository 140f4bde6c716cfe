"""The collector's looks at blocked calls, and what each says in words."""

import re
import threading
from weakref import WeakKeyDictionary

from ptrace_tui.analysis.addresses import is_socket
from ptrace_tui.analysis.wording import listed
from ptrace_tui.escape import printable, task_name
from ptrace_tui.format.waits import Reason, Wait
from ptrace_tui.store.row import Row
from ptrace_tui.store.session import Session
from ptrace_tui.units import format_size

CallKey = tuple[int, int]  # a tid, and when its call began
_SOCKET = re.compile(rb"socket:\[(\d+)\]")


class Looks:
    """The latest look at each call, and the names of sockets, kept up as the session grows."""

    def __init__(self) -> None:
        self.latest: dict[CallKey, list[Wait]] = {}
        self.cycles: dict[CallKey, list[Wait]] = {}  # the latest look that saw a deadlock
        self.sockets: dict[int, bytes] = {}
        self.latest_ns = 0
        self._waits_read = self._names_read = 0

    def update(self, session: Session) -> None:
        waits = session.file.records(Wait)
        for wait in waits[self._waits_read :]:
            key = wait.tid, wait.began_ns
            look = self.latest.get(key)
            if not look or look[0].seen_ns != wait.seen_ns:
                look = self.latest[key] = []
            look.append(wait)
            self.latest_ns = max(self.latest_ns, wait.seen_ns)
            if wait.cycle:
                self.cycles[key] = look
        if len(waits) > self._waits_read:
            names = list(session.names.values())
            for name in names[self._names_read :]:
                if is_socket(name.text):
                    self.sockets[name.inode] = name.text
            self._names_read = len(names)
        self._waits_read = len(waits)

    def at(self, row: Row) -> list[Wait]:
        return self.latest.get((row.thread.tid, row.ts_ns), [])

    def file(self, wait: Wait) -> str:
        """In older sessions a look has only a socket's inode, which a row may have named."""
        socket = _SOCKET.fullmatch(wait.file[:40])
        return printable(self.sockets.get(int(socket[1]), wait.file) if socket else wait.file)


_by_session: WeakKeyDictionary[Session, Looks] = WeakKeyDictionary()
_updating = threading.Lock()


def looks_of(session: Session) -> Looks:
    with _updating:
        looks = _by_session.setdefault(session, Looks())
        looks.update(session)
        return looks


def _holder(wait: Wait) -> str:
    name = task_name(wait.holder_comm, wait.holder_tid or wait.holder)
    itself = wait.holder == wait.pid and wait.holder_tid in (0, wait.tid)
    return f"{name} (itself)" if itself else name


def _watched(looks: Looks, wait: Wait) -> str:
    text = f"{wait.fd}<{looks.file(wait)}>"
    if wait.detail == "write":
        text += " to write"
    return f"{text} ({_holder(wait)})" if wait.holder else text


def sentence(looks: Looks, look: list[Wait], own_file: bytes = b"") -> str:
    wait = look[0]
    file, detail = printable(own_file) or looks.file(wait), printable(wait.detail)
    holders = listed([_holder(each) for each in look if each.holder], 4, wait.omitted)
    nowhere = "was not found" if wait.scanned else "was not found among the traced processes"
    queue = f"; {format_size(wait.queued)} unread" if wait.queued > 0 else ""
    match wait.reason:
        case Reason.LOCK:
            held = f"held by {holders} ({detail})" if holders else f"whose holder {nowhere}"
            return f"waits for the lock on {file}, {held}"
        case Reason.PIPE | Reason.SOCKET:
            where = f"is with {holders}" if holders else nowhere
            return f"waits to {detail} {file}, whose other end {where}{queue}"
        case Reason.UNACCEPTED:
            return f"waits on {file}, which {holders or 'the listener'} has not accepted{queue}"
        case Reason.FIFO:
            return f"waits for the other end of the FIFO {file} to be opened"
        case Reason.CHILD:
            return f"waits for {'its child' if len(look) == 1 else 'one of its children'} {holders}"
        case Reason.THREAD:
            return f"waits for the thread {holders} to end"
        case Reason.MUTEX:
            return f"waits for the mutex at {detail}, held by {holders}"
        case Reason.CONDITION:
            return f"waits with others on the condition variable at {detail}"
        case Reason.WATCH:
            return "watches " + listed([_watched(looks, each) for each in look], 8, wait.omitted)
    return ""
