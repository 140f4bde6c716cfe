"""Which child a process had at some time."""

import bisect

from ptrace_tui.store.processes import ProcessKey
from ptrace_tui.store.session import Session


class Children:
    def __init__(self) -> None:
        self._births: dict[ProcessKey, list[tuple[int, ProcessKey]]] = {}  # by the parent
        self._known = 0, 0

    def born(
        self, session: Session, parent: ProcessKey, after_ns: int, by_ns: int
    ) -> ProcessKey | None:
        """The first one of that span, if it lived to its end."""
        if (now := (len(session.processes), session.stop)) != self._known:
            self._known, self._births = now, {}
            for process in list(session.processes.values()):
                if process.parent and process.started_ns is not None:
                    birth = process.started_ns, process.key
                    bisect.insort(self._births.setdefault(process.parent, []), birth)
        births = self._births.get(parent, [])
        at = bisect.bisect_left(births, after_ns, key=lambda birth: birth[0])
        if at == len(births) or births[at][0] > by_ns:
            return None
        ended_ns = session.processes[births[at][1]].ended_ns
        return births[at][1] if ended_ns is None or ended_ns > by_ns else None
