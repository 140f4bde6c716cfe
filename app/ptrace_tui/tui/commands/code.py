"""Frames and their source."""

from textual.app import SuspendNotSupported

from ptrace_tui.errors import Refused
from ptrace_tui.escape import printable
from ptrace_tui.store.code.sources import source_around
from ptrace_tui.tui.commands.group import CommandGroup
from ptrace_tui.tui.editor import editor_command, run_editor


class CodeCommands(CommandGroup):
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
