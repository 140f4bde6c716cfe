"""A feature is one part of tracing with BPF: its programs, their maps, and what it records."""

from collections.abc import Callable
from typing import ClassVar

from ptrace_tui.collector.bpf.loaded import Loaded
from ptrace_tui.collector.bpf.loader.compiler import Programs
from ptrace_tui.collector.recorder import Recorder
from ptrace_tui.format.events import Events
from ptrace_tui.protocol import Message, Recording, Target


class Feature:
    """The methods are in the order of their calls. None may wait once tracing is on, but `stop`."""

    HEADERS: ClassVar[tuple[str, ...]] = ()  # of bpf/, compiled after tracer.c
    TRACEPOINTS: ClassVar[tuple[str, ...]] = ()  # each gets the program named `on_` and its name
    # As SYSTEM:NAME, those that fire so often that they go the way of the syscalls' own.
    BUSY_TRACEPOINTS: ClassVar[tuple[str, ...]] = ()

    loaded: Loaded  # from `load` on, when `target` gains the descendants that --tree has found

    def __init__(self, target: Target, recording: Recording, recorder: Recorder) -> None:
        self.target, self.recording, self.recorder = target, recording, recorder

    def wanted(self) -> bool:
        """If not, the engine takes its settings and no more."""
        return True

    def settings(self) -> dict[str, int]:
        """For the compiler."""
        return {}

    def loading(self, module: Programs) -> list[Callable[[], object]]:
        """Jobs for other threads, while the engine loads its own programs. None may fork."""
        return []

    def load(self) -> None:
        """The maps are there. It may still raise a UserError."""

    def prepare(self) -> None:
        """The last moment to fork: a worker must hold no attachment."""

    def attach(self) -> None:
        """Before the engine does, so that its programs see a thread's exit while it is traced."""

    def start(self) -> None:
        """Tracing is on. The session can be written from the first pass on."""

    def descriptors(self) -> list[int]:
        """`before_pass` comes when one of these is readable, or after 50 ms."""
        return []

    def before_pass(self) -> None:
        """The rings are about to be read, unless rows are left to gather."""

    def saw(self, events: Events) -> None:
        """These rows have been recorded."""

    def after_pass(self) -> None:
        """So has all else that was in the rings."""

    def obey(self, order: Message) -> Message | None:
        """None if the order is not for it."""
        return None

    def lingers(self) -> bool:
        """Asked once the targets have gone: whether rows of theirs are still to come."""
        return False

    def wind_up(self) -> None:
        """Tracing is off, and the last pass is to come."""

    def stop(self) -> None:
        """Records what is left."""
