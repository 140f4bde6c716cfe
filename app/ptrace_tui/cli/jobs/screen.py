"""Following a session on the screen."""

import asyncio
import contextlib
import gc
import os
import signal
import sys
import time

from ptrace_tui.cli.filtering import filter_of
from ptrace_tui.cli.messages import warn
from ptrace_tui.cli.settings import Settings
from ptrace_tui.errors import UserError
from ptrace_tui.startup import importing
from ptrace_tui.store.source import Source
from ptrace_tui.tui.app import TraceApp
from ptrace_tui.tui.driver import hung_up
from ptrace_tui.tui.model.model import Model
from ptrace_tui.tui.notices import notices_of
from ptrace_tui.tui.themes import Preferences

_SWITCH_S = 0.001  # how long a background thread may keep a key waiting, each time
_OBJECTS_BETWEEN_COLLECTIONS = 2000  # about a page's, so that no collection holds up a key
_MOUNTED_S = 1
_GRACE_S = 3
_ENDING = signal.SIGTERM, signal.SIGHUP, signal.SIGINT, signal.SIGQUIT


def run_screen(settings: Settings, source: Source) -> None:
    showing, color = settings.showing, settings.destination.color
    no_color = color == "never" or (color == "auto" and bool(os.environ.get("NO_COLOR")))
    look = Preferences(showing.theme, no_color=no_color)
    os.environ.pop("NO_COLOR", None)  # Textual would heed even an empty one
    if look.no_color:
        os.environ["NO_COLOR"] = "1"
    model = Model(source, filter_of(settings.choice).text)
    model.wall_clock, model.full_constants = showing.wall_clock, showing.full_constants
    model.all_frames = showing.all_frames
    model.unsaved = source.live and not settings.save and not source.catch
    early: list[int] = []
    source.begin(lambda: _gather_signals(early))
    with importing():  # or the modules' objects would make each full collection a visible pause
        app = TraceApp(model, look)
    sys.setswitchinterval(_SWITCH_S)
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS, 2, 200)  # the older ones small, and rare
    model.start()
    try:
        asyncio.run(_run(app, early))
    finally:
        if hung_up():  # the shell and the kernel each send one
            signal.signal(signal.SIGHUP, signal.SIG_IGN)
        for thread in app.commands.saving.threads:
            thread.join()
        model.close()
        if app.workspace.terminal and not hung_up():
            with contextlib.suppress(OSError):
                app.workspace.terminal.print_output()
        _end_workload(source)
    if hung_up():
        raise SystemExit(128 + signal.SIGHUP)
    if said := app.commands.saving.said:
        warn(said)
    for report in app.bugs.values():
        warn(f"please report this bug:\n{report}")
    if app.return_code:
        raise UserError("the screen failed; --no-tui prints the rows instead")
    for style, text in notices_of(model):
        if style == "error" and not model.fault:
            warn(text)


def _gather_signals(early: list[int]) -> None:
    """Until there is a screen for them to end."""
    for number in _ENDING:
        signal.signal(number, lambda number, _: early.append(number))


async def _run(app: TraceApp, early: list[int]) -> None:
    for number in _ENDING:
        asyncio.get_running_loop().add_signal_handler(number, app.exit)
    if not early:
        asyncio.get_running_loop().call_later(_MOUNTED_S, gc.freeze)  # the widgets too
        await app.run_async()


def _end_workload(source: Source) -> None:
    """Its terminal goes with the screen. It is hung up on, as when a window is closed."""
    trace = source.trace
    if not trace or not (workload := trace.workload) or workload.poll() is not None:
        return
    trace.collector.wake()
    workload.hang_up()
    for number in (signal.SIGTERM, signal.SIGKILL):
        deadline = time.monotonic() + _GRACE_S
        while workload.poll() is None and time.monotonic() < deadline:
            time.sleep(0.02)
        if workload.poll() is None:
            workload.send_signal(number)
