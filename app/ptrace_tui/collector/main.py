"""The collector's process: take the start order, run an engine, end the session."""

import dataclasses
import os
import shlex
import signal
import time
import traceback

from ptrace_tui import __version__
from ptrace_tui.collector.blocked.preexisting import leaders
from ptrace_tui.collector.channel import Channel
from ptrace_tui.collector.descendants import found_process
from ptrace_tui.collector.engine import Engine
from ptrace_tui.collector.leaving_sudo import leave_sudo
from ptrace_tui.collector.left_out import record_left_out
from ptrace_tui.collector.output import SessionOutput
from ptrace_tui.collector.recorder import Recorder
from ptrace_tui.collector.secrets.masking import masked_command
from ptrace_tui.collector.ticking import Ticker
from ptrace_tui.errors import TracingError, UserError
from ptrace_tui.format.header import Header
from ptrace_tui.protocol import Message, Recording, Target
from ptrace_tui.shortages import shortage_behind
from ptrace_tui.syscalls.abi import machine_abis
from ptrace_tui.syscalls.selection import vdso_hint
from ptrace_tui.system.netlink import generic_families
from ptrace_tui.system.waking import continue_on_input


def _make_engine(
    target: Target, recording: Recording, recorder: Recorder, channel: Channel
) -> Engine:
    if recording.snapshot:
        from ptrace_tui.collector.snapshot.engine import SnapshotEngine

        return SnapshotEngine(target, recording, recorder)
    if recording.engine == "ptrace":
        from ptrace_tui.collector.ptrace.engine import PtraceEngine

        return PtraceEngine(target, recording, recorder)
    from ptrace_tui.collector.bpf.engine import BpfEngine

    return BpfEngine(target, recording, recorder, lambda: channel.reply({"compiling": True}))


def _header(target: Target, recording: Recording, now_ns: int) -> Header:
    command = masked_command(target.command, recording)
    return Header(
        version=__version__,
        host=os.uname().nodename,
        kernel=os.uname().release,
        abi=machine_abis()[0].label,
        engine=recording.engine,
        wall_ns=time.time_ns() - now_ns,
        target=target.label.replace(shlex.join(target.command), shlex.join(command)),
        command=command,
        pids=target.roots,
        viewer=target.viewer or 0,
        restrictions=recording.restrictions() + target.restrictions(),
        options=dataclasses.asdict(recording),
        netlink_families=generic_families(),
    )


def _obey(engine: Engine, order: Message) -> Message:
    try:
        asks_of_orphans = order.get("order") == "orphans"
        reply = {"orphans": engine.has_orphans()} if asks_of_orphans else engine.obey(order)
    except UserError as error:
        reply = {"refused": str(error)}
    return reply | {"id": order.get("id")}


def _out_of_time(target: Target, recording: Recording, recorder: Recorder) -> bool:
    """A workload is released after tracing starts, so its time runs from its first row."""
    began_ns = recorder.first_row_ns if target.workload else 0
    limit_ns = recording.time_limit_ns
    if limit_ns is None or began_ns is None:
        return False
    return recorder.now() >= began_ns + recording.delay_ns + limit_ns


def _run(
    engine: Engine, channel: Channel, recorder: Recorder, target: Target, recording: Recording
) -> str:
    """Says hello, records until there is a reason to stop, and returns that."""
    terminated: list[int] = []
    signal.signal(signal.SIGTERM, lambda number, _: terminated.append(number))
    channel.reply({"hello": __version__, "pid": os.getpid()})
    ticker = Ticker(engine, recorder)
    while not engine.finished():
        if engine.step(channel.orders_fd):
            for order in channel.receive():
                channel.reply(_obey(engine, order))
        if recording.ticks:
            ticker.after_pass()
        recorder.output.flush()
        if reason := recorder.stop_reason or recorder.output.stop_reason:
            return reason
        if channel.closed:
            return "detached"
        if terminated:
            return "terminated"
        if _out_of_time(target, recording, recorder):
            return "time-limit"
    return "exited"


def _collect(channel: Channel, order: Message) -> None:
    if order.get("version") != __version__:
        raise TracingError(
            f"the collector is ptrace-tui {__version__} and the viewer {order.get('version')}; "
            "install the same release for both"
        )
    target, recording = Target(**order["target"]), Recording(**order["recording"])
    recorder = Recorder(SessionOutput(channel.session_fd), recording)
    engine = _make_engine(target, recording, recorder, channel)
    notes = engine.start()
    try:
        recorder.begin(_header(target, recording, recorder.now()))
        for text in filter(None, [vdso_hint(recording.calls), *notes]):
            recorder.note(text)
        if target.tree:
            recorder.records(leaders(target.adding(engine.descendants)))
            if not recording.snapshot:  # which knows whose arguments can be read
                recorder.records([found_process(p, readable=False) for p in engine.descendants])
        else:
            recorder.records(leaders(target))
            record_left_out(recorder, target, engine.descendants)
        reason = _run(engine, channel, recorder, target, recording)
    finally:
        engine.stop()
    recorder.end(recorder.stop_reason or reason)


def main() -> int:
    # Keys typed at the terminal are for the workload and the viewer. Staying on through them is
    # what records the workload's last calls. SIGUSR1 is for the flight recorder, and systemctl
    # sends it to a whole service.
    for number in (signal.SIGINT, signal.SIGQUIT, signal.SIGHUP, signal.SIGTSTP, signal.SIGUSR1):
        signal.signal(number, signal.SIG_IGN)
    channel = Channel()
    try:
        if order := channel.first_order():
            if inodes := order.get("through_sudo"):
                leave_sudo(channel, inodes)
            continue_on_input(channel.orders_fd)
            _collect(channel, order)
    except UserError as error:
        channel.reply({"error": str(error), "status": error.status})
        return error.status
    except Exception as error:
        text = shortage_behind(error) or f"the collector has a bug:\n{traceback.format_exc()}"
        channel.reply({"error": text, "status": 1})
        return 1
    return 0
