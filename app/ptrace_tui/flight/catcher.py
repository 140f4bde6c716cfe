"""From marks to windows, and from windows to files."""

import copy
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass

from ptrace_tui.errors import UserError
from ptrace_tui.flight.catch import MOST_MARKS, Catch, CatchWriter
from ptrace_tui.flight.catch_files import CatchFiles
from ptrace_tui.flight.memory import give_back, memory_session
from ptrace_tui.flight.plan import Catching
from ptrace_tui.flight.reel import Reel
from ptrace_tui.format.catches import Mark
from ptrace_tui.store.saving import save_chunks
from ptrace_tui.units import counted, format_duration, format_size

_SETTLE_NS = 500_000_000  # for the collector's next look at blocked calls and stints
_STACKS_EVERY_NS, _STACKS_PATIENCE_NS = 2 * 10**9, 10 * 10**9
_LONGEST = 4  # windows' lengths, that one catch may grow to
_LEAST_LONGEST_NS = 10 * 10**9


@dataclass
class _Open:
    """A catch that may yet be written, or written again."""

    catch: Catch
    due_ns: int | None  # None if its file is up to date
    path: str = ""
    told_ns: int = -1  # the end of its window when the user last heard of it


class Catcher:
    def __init__(self, catching: Catching, reel: Reel, say: Callable[[str], None]) -> None:
        self._catching, self._reel, self._say = catching, reel, say
        self._files = CatchFiles(catching)
        self._open: list[_Open] = []
        self._writer = ThreadPoolExecutor(1)
        self._writing: tuple[_Open, Catch, Future[int]] | None = None
        self._last_until_ns = 0
        self._full = False
        self.count = self.failures = 0

    @property
    def needs_from_ns(self) -> int:
        return min((one.catch.start_ns for one in self._open), default=2**63)

    @property
    def stop_reason(self) -> str:
        """The option that says to stop, once every catch is written."""
        if self._writing or any(one.due_ns is not None for one in self._open):
            return ""
        if self.count >= self._catching.catches > 0:
            return "catches"
        return "max-size" if self._full else ""

    def _may_grow(self, one: _Open, until_ns: int) -> bool:
        catching, catch = self._catching, one.catch
        longest_ns = max(_LONGEST * (catching.keep_ns + catching.after_ns), _LEAST_LONGEST_NS)
        is_held = self._reel.start_ns <= catch.start_ns and not self._reel.is_overfull(0.75)
        return is_held and until_ns - catch.start_ns <= longest_ns

    def _extend(self, one: _Open, until_ns: int) -> None:
        self._last_until_ns = one.catch.until_ns = max(one.catch.until_ns, until_ns)
        one.due_ns = one.catch.until_ns + _SETTLE_NS

    def fire(self, mark: Mark, wall_ns: int) -> None:
        """Windows that overlap become one, unless one catch is all that was asked for."""
        catching, last = self._catching, self._open[-1] if self._open else None
        start_ns, until_ns = mark.time_ns - catching.keep_ns, mark.time_ns + catching.after_ns
        overlaps = last and start_ns <= last.catch.until_ns and catching.catches != 1
        if last and overlaps and self._may_grow(last, until_ns):
            self._extend(last, until_ns)
        elif self._full or self.count >= catching.catches > 0:
            if not last or mark.time_ns > last.catch.until_ns:
                return
        else:
            last = self._begin(mark, max(start_ns, 0), wall_ns)
            self._extend(last, until_ns)
        if len(last.catch.marks) < MOST_MARKS:
            last.catch.marks.append(mark)
            last.due_ns = last.catch.until_ns + _SETTLE_NS

    def _begin(self, mark: Mark, start_ns: int, wall_ns: int) -> _Open:
        """It follows on from one that could grow no more."""
        start_ns = max(start_ns, min(self._last_until_ns, mark.time_ns))
        held_ns = self._reel.start_ns
        catch = Catch(max(start_ns, held_ns), held_ns, wall_ns)
        if held_ns > start_ns:
            kept = format_duration(max(mark.time_ns - held_ns, 0))
            catch.notes.append(
                f"only {kept} before the trigger was still held; if the past outgrew --max-size "
                f"({format_size(self._catching.max_size)}), raise that"
            )
        self.count += 1
        self._open.append(_Open(catch, None))
        return self._open[-1]

    def follow(self, mark: Mark) -> None:
        """What had fired while it was blocked has ended. If that is within its window, so is
        --after from now."""
        last = self._open[-1] if self._open else None
        until_ns = mark.time_ns + self._catching.after_ns
        if last and mark.time_ns <= last.catch.until_ns and self._may_grow(last, until_ns):
            self._extend(last, until_ns)

    def step(self, now_ns: int) -> None:
        if self._writing and self._writing[2].done():
            self._written(now_ns)
        due = (one for one in self._open if one.due_ns is not None and one.due_ns <= now_ns)
        if not self._writing and (one := next(due, None)):
            self._write(one)
        is_over = [
            one.due_ns is None and one.catch.until_ns + self._catching.keep_ns + _SETTLE_NS < now_ns
            for one in self._open
        ]
        if is_over and is_over[0] and not self._writing:
            self._open.pop(0)

    def finish(self, end_ns: int) -> None:
        """Nothing more will come, so windows end here at the latest."""
        self._wait()
        for one in self._open:
            if one.due_ns is not None:
                one.catch.until_ns = max(min(one.catch.until_ns, end_ns), one.catch.start_ns)
                self._write(one)
                self._wait()
        self._writer.shutdown()

    def _wait(self) -> None:
        if self._writing:
            self._written(self._writing[1].until_ns)

    def _write(self, one: _Open) -> None:
        one.due_ns = None
        if self._reel.start_ns > one.catch.start_ns:  # the reel has outgrown its size meanwhile
            if one.path:  # whose first rows would be lost
                one.path, one.told_ns = "", -1
            one.catch.start_ns = self._reel.start_ns
            one.catch.until_ns = max(one.catch.until_ns, one.catch.start_ns)
            size = format_size(self._catching.max_size)
            one.catch.notes[:] = [f"the window lost its start, to stay under --max-size ({size})"]
        one.path = one.path or self._files.new_path()
        catch = copy.deepcopy(one.catch)
        self._writing = one, catch, self._writer.submit(_save, self._reel.chunks(), catch, one.path)

    def _written(self, now_ns: int) -> None:
        assert self._writing
        (one, catch, result), self._writing = self._writing, None
        try:
            missing_stacks = result.result()
        except UserError as error:
            self.failures += 1
            what = "could not be extended" if one.told_ns >= 0 else "is lost"
            self._say(f"a catch {what}: {error}")
            return
        if missing_stacks and one.due_ns is None and now_ns < catch.until_ns + _STACKS_PATIENCE_NS:
            one.due_ns = now_ns + _STACKS_EVERY_NS
        if one.told_ns < catch.until_ns:
            self._tell(one, catch)
        for path in self._files.remove_oldest(one.path):
            self._say(f"removed {path}, the oldest catch, to stay under --max-size")
        self._full = self._files.are_full()

    def _tell(self, one: _Open, catch: Catch) -> None:
        verb, one.told_ns = "saved" if one.told_ns < 0 else "extended", catch.until_ns
        length, (first, *others) = format_duration(catch.until_ns - catch.start_ns), catch.marks
        more = f", and {counted(len(others), 'more match', 'more matches')}" if others else ""
        self._say(f"{verb} {one.path}, {length}: {first.text}{more}")
        for note in catch.notes:
            self._say(note)


def _write_catch(chunks: list[bytes], catch: Catch, path: str) -> int:
    with memory_session(chunks) as session:
        chunks.clear()
        writer = CatchWriter(session, catch)
        save_chunks(path, writer.chunks())
        return writer.extract.stacks.missing


def _save(chunks: list[bytes], catch: Catch, path: str) -> int:
    """Gives how many stacks had yet to come."""
    try:
        return _write_catch(chunks, catch, path)
    except OSError as error:
        raise UserError(f"cannot put it together in memory: {error.strerror}") from error
    finally:
        give_back()
