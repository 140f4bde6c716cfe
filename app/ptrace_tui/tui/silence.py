"""What to say when a target has made no call: it is most likely hung, and that is the question."""

from ptrace_tui.analysis.scope import Scope
from ptrace_tui.analysis.waits.waiters import find_waiters
from ptrace_tui.tui.model.lane import Check
from ptrace_tui.tui.model.model import Model


class Silence:
    def __init__(self, model: Model) -> None:
        self._session = model.session
        self._lane = model.lane()
        self._frames_seen = 0
        self._sentence = ""

    def text(self) -> str:
        frames = len(self._session.file.side_frames)
        if frames != self._frames_seen and not self._lane.busy:
            self._frames_seen = frames
            self._lane.submit(self._find)
        return f"No call has returned yet. {self._sentence}The Blocked pane has each thread."

    def _find(self, _: Check) -> None:
        for waiter in find_waiters(Scope(self._session, recent=True))[:1]:
            cause = f": {waiter.text}" if waiter.text else ""
            self._sentence = f"{waiter.who} is in {waiter.row.call.name}{cause}. "
