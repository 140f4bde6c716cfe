"""The test for the rows that fired a trigger."""

import numpy as np

from ptrace_tui.query.nodes import Node, Tested
from ptrace_tui.query.sketch import Sketch, Verdict
from ptrace_tui.store.columns import Mask


class OnMarks(Node):
    def _judge(self, sketch: Sketch) -> Verdict:
        first, last = sketch.starts_ns
        return sketch.verdict(any(first <= mark.began_ns <= last for mark in sketch.session.marks))

    def mask(self, scope: Tested, wanted: Mask) -> Mask:
        session, columns = scope.session, scope.columns
        found: Mask = np.isin(columns.ts, [mark.began_ns for mark in session.marks])
        for place in np.flatnonzero(found).tolist():
            tid = session.threads[columns.thread[place]].tid
            kind = session.calls[columns.call[place]].kind
            found[place] = (tid, int(columns.ts[place]), kind) in session.marked
        return found
