"""What each action does: a method for each id in the table of actions."""

import functools
from collections.abc import Callable
from typing import cast, get_args

from textual.app import SuspendNotSupported
from textual.markup import escape

from ptrace_tui.analysis.why.subjects import Choice, of_process, of_row, of_run
from ptrace_tui.errors import Refused
from ptrace_tui.escape import printable
from ptrace_tui.format.kinds import Kind
from ptrace_tui.query.filter import conjoin
from ptrace_tui.store.code.frame import StackFrame
from ptrace_tui.store.code.sources import source_around
from ptrace_tui.store.processes import process_key
from ptrace_tui.store.row import Row
from ptrace_tui.store.stacks import has_stacks
from ptrace_tui.tui.actions import GROUPS
from ptrace_tui.tui.conditions import equals, in_frame, on_line
from ptrace_tui.tui.dialogs import Dialog, help_text, man_page
from ptrace_tui.tui.editor import editor_command, run_editor
from ptrace_tui.tui.lines import Canvas, Move
from ptrace_tui.tui.model import finding
from ptrace_tui.tui.model.lane import Check
from ptrace_tui.tui.notices import about
from ptrace_tui.tui.panes.base import Pane, TablePane
from ptrace_tui.tui.panes.blocked import BlockedPane
from ptrace_tui.tui.panes.flame import FlamePane
from ptrace_tui.tui.panes.registry import PANES
from ptrace_tui.tui.panes.syscalls import SyscallsPane, call_is
from ptrace_tui.tui.panes.timeline import TimelinePane
from ptrace_tui.tui.panes.why import WhyPane
from ptrace_tui.tui.saving import Saving
from ptrace_tui.tui.window import Window

MOVES = get_args(Move)
_MORE = "sched", "sample"  # what can be switched on while tracing


class Commands:
    def __init__(self, app: Window) -> None:
        self.app = app
        self.model = app.model
        self.session = app.model.session
        self.workspace = app.workspace
        self.events = app.workspace.events
        self.saving = Saving(app)
        self._finder = app.model.lane()
        self._orders = app.model.lane()
        self._searched = ""

    def run(self, action: str) -> None:
        part = self.workspace.current
        if action in MOVES:
            if isinstance(part, Canvas):
                part.move(cast(Move, action))
        elif action.startswith("pane_"):
            self.pane(int(action.removeprefix("pane_")) - 1)
        else:
            getattr(self, action)()

    def _subject(self) -> Row:
        if row := self.workspace.subject():
            return row
        raise Refused("No call is selected.")

    def choose(self) -> None:
        part, workspace = self.workspace.current, self.workspace
        if part is self.events or part is workspace.details:
            self.events.freeze()
            workspace.open_details(not workspace.details_open)
        elif isinstance(part, Canvas):
            part.choose()

    # Finding

    def pause(self) -> None:
        if self.model.finished:
            self.events.move("page_down")
        elif self.events.following:
            self.events.freeze()
        else:
            self.events.follow()

    def _find(self, look: Callable[[Check], int | None], failure: str) -> None:
        def arrive(row: int | None) -> None:
            if row is None:
                self.app.say(failure, "warning")
            else:
                self.app.say("")
                self.reveal(row)

        self.events.freeze()
        self.app.say("Searching… Esc stops.")
        self._finder.submit(lambda check: self.app.soon(functools.partial(arrive, look(check))))

    def reveal(self, row: int) -> None:
        """Goes to a row, lifting the filter if that hides it."""
        view = self.model.view
        if row < self.session.start:
            raise Refused("That row has been dropped.")
        if view.filter and not view.filter.matches(self.session, self.session.row(row)):
            self.model.set_filter("")
            self.app.say("The filter hid that row, and is lifted. Esc puts it back.")
        slowest = self.model.view.slowest
        if slowest is not None and row not in slowest.rows(0, len(slowest)):
            self.events.sort_by_duration(False)
        self.events.reveal(row)

    def go_to_trigger(self) -> None:
        """To the first row that fired, or after a trace the last, unless the user has gone
        elsewhere by then. If that call has not returned, or none fired, to the moment."""
        session, view = self.session, self.model.view
        mark = session.marks[-1 if self.model.source.live else 0]
        is_blocked = any(session.mark_of(row) is mark for row in session.unfinished())

        def arrive(row: int | None) -> None:
            if self.events.untouched:
                self.events.reveal(session.stop - 1 if row is None else row)
                if is_blocked:
                    self.workspace.open_pane(PANES.index(BlockedPane))

        def look(check: Check) -> None:
            row = finding.row_of_mark(session, mark, view.effort(check))
            self.app.soon(functools.partial(arrive, row))

        self._finder.submit(look)

    def search(self) -> None:
        def start(text: str) -> None:
            self._searched = text or self._searched
            self.next_match()

        self.app.ask("search", "text, an errno or a condition", "", start)

    def next_match(self, back: bool = False) -> None:
        if not self._searched:
            raise Refused(f"There is no search yet: {self.app.keymap.key_of('search')} starts one.")
        wanted = finding.search_filter(self.session, self._searched)
        self.events.highlight = self._searched.lower()
        look = functools.partial(finding.search, self.model.view, wanted, self.events.number or 0)
        self._find(lambda check: look(back, check), f"No listed row has {self._searched}.")

    def previous_match(self) -> None:
        self.next_match(back=True)

    def go_to_time(self) -> None:
        def go(text: str) -> None:
            try:
                ns = finding.parse_time(self.session, text)
            except ValueError:
                raise Refused(f"{text!r} is not a time; write 1.5s, 250ms or 14:02:11.") from None
            look = functools.partial(finding.row_at_time, self.model.view, ns)
            self._find(look, f"No listed row began at {text} or later.")

        self.app.ask("go to", "1.5s, 250ms or 14:02:11", "", go)

    def origin(self) -> None:
        row = self._subject()
        if (fd := finding.descriptor_of(self.session, row)) is None:
            raise Refused(f"{row.call.name} was given no descriptor.")

        def look(check: Check) -> int | None:
            origin = finding.origin_of(self.session, row, self.model.view.effort(check))
            return origin.number if origin else None

        self._find(look, f"The call that made descriptor {fd} was not recorded.")

    def why(self) -> None:
        workspace = self.workspace
        part, choice = workspace.current, cast(Choice, of_run)
        if isinstance(part, TablePane) and part.selected and part.selected.subject:
            choice = part.selected.subject
        elif (not isinstance(part, Pane) or part.selected_row()) and (row := workspace.subject()):
            if row.unfinished or row.raw.dur_ns > 0:
                choice = functools.partial(of_row, row)
            elif row.thread.tid:
                choice = functools.partial(of_process, process_key(row.thread))
        self.events.freeze()
        workspace.open_pane(PANES.index(WhyPane))
        cast(WhyPane, workspace.pane).ask(choice)
        self._offer_more()

    def _offer_more(self) -> None:
        can = self.model.source.growing() and self.session.header.engine == "bpf"
        if can and len(self.session.scheduling.switched_on) < len(_MORE):
            self.app.say(
                f"{self.app.keymap.key_of('record_more')} switches on --sched and --sample."
            )

    # Filtering

    def filter(self) -> None:
        self.app.filter_input.begin()
        self.app.screen.set_focus(self.app.filter_input)

    def narrow(self, condition: str) -> None:
        text = self.model.view.text
        if not f" and {text}".endswith(f" and {condition}"):
            self.model.set_filter(conjoin(text, condition))

    def back(self) -> None:
        """With no filter to go back from, it closes what is open."""
        workspace = self.workspace
        if self._finder.busy:
            self._finder.submit(None)
        elif self.model.step_back():
            pass
        elif self.events.highlight:
            self.events.highlight = ""
        elif workspace.zoomed:
            self.zoom()
        elif workspace.details_open:
            workspace.open_details(False)
        else:
            self.close_pane()

    def failures(self) -> None:
        text = self.model.view.text
        if f" and {text}".endswith(" and failed"):
            self.model.set_filter(text.removesuffix("failed").removesuffix(" and "))
        else:
            self.narrow("failed")

    def _call(self) -> tuple[str, Kind]:
        pane = self.workspace.current
        if isinstance(pane, SyscallsPane) and (call := pane.selected_call()):
            return call
        return self._subject().call.name, self._subject().call.kind

    def hide_call(self) -> None:
        self.narrow(call_is(self.model.session, *self._call(), negated=True))

    def only_call(self) -> None:
        self.narrow(call_is(self.model.session, *self._call()))

    def only_process(self) -> None:
        self.narrow(f"pid == {self._subject().thread.pid}")

    def only_file(self) -> None:
        row = self._subject()
        if not row.file:
            raise Refused(f"This {row.call.name} has no file.")
        self.narrow(equals("file", row.file))

    def only_function(self) -> None:
        self.narrow(in_frame(self._frame()))

    def only_line(self) -> None:
        if not ((frame := self._frame()).file and frame.line):
            raise Refused(f"No line is known for {frame.name}.")
        self.narrow(on_line(frame))

    def clear_filter(self) -> None:
        self.model.set_filter("")

    # Panes

    def pane(self, index: int) -> None:
        """The key of the pane in focus closes it."""
        workspace = self.workspace
        if index < len(PANES):
            again = index == workspace.pane_index and workspace.current is workspace.pane
            workspace.open_pane(None if again else index)

    def next_pane(self) -> None:
        index = self.workspace.pane_index
        self.workspace.open_pane(0 if index is None else (index + 1) % len(PANES))

    def previous_pane(self) -> None:
        self.workspace.open_pane(((self.workspace.pane_index or 0) - 1) % len(PANES))

    def close_pane(self) -> None:
        self.workspace.open_pane(None)

    def next_focus(self) -> None:
        self.workspace.focus_next(1)

    def previous_focus(self) -> None:
        self.workspace.focus_next(-1)

    def zoom(self) -> None:
        self.workspace.zoomed = not self.workspace.zoomed
        self.workspace.lay_out()

    def sort_next(self, step: int = 1) -> None:
        if isinstance(pane := self.workspace.current, TablePane):
            pane.sort_next(step)
        else:
            self.slowest()

    def sort_previous(self) -> None:
        self.sort_next(-1)

    def sort_reverse(self) -> None:
        if not isinstance(pane := self.workspace.current, TablePane):
            raise Refused("Only a pane's table can be reversed.")
        pane.sort_by(pane.sort_column, not pane.sort_reversed)

    def mark(self) -> None:
        if not isinstance(self.workspace.current, TimelinePane):
            self.workspace.open_pane(PANES.index(TimelinePane))
        cast(TimelinePane, self.workspace.current).mark()

    def flame(self) -> None:
        if isinstance(pane := self.workspace.current, FlamePane):
            pane.switch_side()
        else:
            self.workspace.open_pane(PANES.index(FlamePane))
        self._offer_more()

    def _need_terminal(self) -> None:
        if not self.workspace.terminal:
            raise Refused("Only a command that ptrace-tui started has a terminal here.")

    def terminal(self) -> None:
        self._need_terminal()
        terminal = self.workspace.terminal
        leaving = self.workspace.current is terminal
        self.workspace.focus_on(terminal if terminal and not leaving else self.events)

    def toggle_terminal(self) -> None:
        self._need_terminal()
        self.workspace.terminal_open = not self.workspace.terminal_open
        self.workspace.lay_out()

    # Showing

    def slowest(self) -> None:
        self.events.sort_by_duration(self.model.view.slowest is None)

    def wall_clock(self) -> None:
        self.model.wall_clock = not self.model.wall_clock

    def prefixes(self) -> None:
        self.model.full_constants = not self.model.full_constants

    def hex(self) -> None:
        details = self.workspace.details
        details.as_hex = not details.as_hex or not self.workspace.details_open
        self.workspace.open_details(True)

    def man(self) -> None:
        is_signal = (row := self.workspace.subject()) and row.call.kind is Kind.SIGNAL
        name = "signal" if is_signal else self._call()[0]
        width = min(self.app.size.width - 8, 92)

        def show(_: Check) -> None:
            if page := man_page(name, width):
                self.app.soon(lambda: self.app.push_screen(Dialog(f"man {name}", page)))
            else:
                raise Refused(f"No man page for {name}; the packages are man-db and manpages-dev.")

        self._finder.submit(show)

    def about(self) -> None:
        self.app.push_screen(Dialog("This session", about(self.model, self.app.notices())))

    def next_theme(self) -> None:
        names = list(self.app.themes)
        at = names.index(self.app.theme) if self.app.theme in names else -1
        self.app.choose_theme(names[(at + 1) % len(names)])

    # Code

    def _frame(self) -> StackFrame:
        self.workspace.aim_details()
        if frame := self.workspace.details.chosen_frame():
            return frame
        remedy = "" if has_stacks(self.session) else " Trace with -k to record stacks."
        raise Refused(f"There is no frame here.{remedy}")

    def outer_frame(self, step: int = 1) -> None:
        self._frame()
        self.workspace.details.choose_frame(step)
        self.events.freeze()
        self.workspace.open_details(True)

    def inner_frame(self) -> None:
        self.outer_frame(-1)

    def all_frames(self) -> None:
        every = self.model.all_frames = not self.model.all_frames
        self.app.say(
            "Every frame shows." if every else "An interpreter's own frames are folded away."
        )

    def edit(self) -> None:
        if not (frame := self._frame()).file:
            remedy = "" if frame.interpreted else ": build with -g, or install its debug file"
            raise Refused(f"no source is known for {frame.name}{remedy}")
        command = editor_command(source_around(self.session, frame).path or frame.file, frame.line)
        problem = ""
        try:
            with self.app.suspend():
                try:
                    run_editor(command)
                except OSError as error:  # leaving `suspend` by an exception would not resume
                    problem = f"cannot run {printable(command[0])}: {error.strerror}; check $EDITOR"
        except SuspendNotSupported as error:
            problem = str(error)
        if problem:
            raise Refused(problem)

    # The session

    def copy(self) -> None:
        part = self.workspace.current
        if not isinstance(part, Canvas) or not (text := part.copy_text()):
            raise Refused("There is nothing to copy.")
        self.app.copy_to_clipboard(text)
        self.app.say(f"Copied: {text.splitlines()[0]}")

    def save(self) -> None:
        self.saving.ask()

    def catch(self) -> None:
        if not (catcher := self.model.source.catch) or not self.model.source.growing():
            raise Refused("Only a trace with --keep or --trigger saves catches; see Save.")
        catcher()
        self.app.say("Caught. It is saved once its window has ended.", "good")

    def probes(self) -> None:
        from ptrace_tui.tui.probes import ProbeScreen

        self.app.push_screen(ProbeScreen(self.model.source))

    def record_more(self) -> None:
        if not (trace := self.model.source.trace) or not self.model.source.growing():
            raise Refused("Nothing is being traced.")
        if not (orders := [o for o in _MORE if o not in self.session.scheduling.switched_on]):
            raise Refused("--sched and --sample are on already.")
        self.app.say("Switching on; the status line will say when. The first time, it compiles.")

        def ask(_: Check) -> None:
            for order in orders:
                trace.collector.ask({"order": order})

        self._orders.submit(ask)

    def detach(self) -> None:
        if not self.model.source.growing():
            raise Refused("Nothing is being traced.")
        self.model.source.stop()

    def commands(self) -> None:
        app = self.app
        entries: list[tuple[str, Callable[[], object]]] = []
        for action in (a for name, group in GROUPS.items() if name != "Move" for a in group):
            name = f"{action.help}  ({app.keymap.key_of(action.id) or 'no key'})"
            entries.append((name, functools.partial(app.perform, action.id)))
        for index, pane in enumerate(PANES):
            show = functools.partial(self.workspace.open_pane, index)
            entries.append((f"{pane.TITLE} pane: {pane.HELP}", show))
        entries += [(f"Theme: {n}", functools.partial(app.choose_theme, n)) for n in app.themes]
        app.search_commands([(escape(name), run) for name, run in entries], "Type a command")

    def help(self) -> None:
        self.app.push_screen(Dialog("Keys", help_text(self.app.keymap)))

    def quit(self) -> None:
        workload = self.model.source.workload
        if not workload or workload.poll() is not None:
            self.app.exit()
            return

        def decide(answer: str | None) -> None:
            if answer == "y":
                self.app.exit()
            elif answer == "d":
                self.app.perform("detach")

        question = [("plain", f"{printable(workload.command[0])} is still running.")]
        answers = {"y": "End it and quit", "d": "Stop tracing, and leave it running here"}
        self.app.push_screen(Dialog("Quit?", [question], answers), decide)
