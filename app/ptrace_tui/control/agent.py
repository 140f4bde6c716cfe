"""The far end of `--remote`: runs a trace here and relays it over the standard streams."""

import contextlib
import json
import os
import select
import signal
import termios
import threading
import time
from collections.abc import Callable, Iterator

from ptrace_tui import __version__
from ptrace_tui.control.link import GREETING, SILENCE_S, Stream, packet
from ptrace_tui.control.request import resolve
from ptrace_tui.control.terminals import open_pty
from ptrace_tui.control.trace import LocalTrace
from ptrace_tui.errors import UserError
from ptrace_tui.protocol import Message, Recording, Request
from ptrace_tui.system.streams import blocks, write_all

_LAST_OUTPUT_S = 1  # a child of the workload may keep its output open for ever
_USUAL_SIZE = 24, 80
_TICK_S = 0.05


def _orders() -> Iterator[Message]:
    """Until the link ends or falls silent."""
    partial = b""
    while select.select([0], [], [], SILENCE_S)[0] and (data := next(blocks(0), b"")):
        *lines, partial = (partial + data).split(b"\n")
        yield from map(json.loads, lines)


def _in_background(work: Callable[..., None], *args: object) -> threading.Thread:
    thread = threading.Thread(target=work, args=args, daemon=True)
    thread.start()
    return thread


class _Agent:
    def __init__(self) -> None:
        self._sending = threading.Lock()

    def _send(self, stream: Stream, data: bytes) -> None:
        with self._sending, contextlib.suppress(OSError):  # the orders end too
            write_all(1, packet(stream, data))

    def say(self, message: Message) -> None:
        self._send(Stream.MESSAGE, json.dumps(message).encode())

    def _relay(self, descriptor: int, stream: Stream) -> None:
        for data in blocks(descriptor):
            self._send(stream, data)

    def start(self, order: Message) -> None:
        session, out, err = os.pipe(), os.pipe(), os.pipe()
        streams = {0: os.open(os.devnull, os.O_RDONLY), 1: out[1], 2: err[1]}
        pty = open_pty(order.get("size") or _USUAL_SIZE, [0, 1, 2]) if order["terminal"] else None
        self._trace = trace = LocalTrace(
            resolve(Request(**order["request"])),
            Recording(**order["recording"]),
            session[1],
            pty=pty,
            streams=None if pty else streams,
        )
        for descriptor in (session[1], *streams.values()):
            os.close(descriptor)
        self._session = session[0]
        self._terminal = trace.workload.terminal if trace.workload else None
        self._outputs = {self._terminal or out[0]: Stream.STDOUT, err[0]: Stream.STDERR}

    def run(self, orders: Iterator[Message]) -> None:
        trace = self._trace
        trace.collector.while_compiling = self._tell_of_compile
        try:
            hello = trace.collector.wait_ready()
            self.say(hello | {"workload": trace.workload and trace.workload.pid})
            _in_background(self._follow_collector)
            for order in orders:
                self._obey(order)
            if trace.workload:  # nobody is left to see it, or to stop it
                trace.workload.send_signal(signal.SIGHUP, group=True)
                trace.workload.send_signal(signal.SIGCONT, group=True)
        finally:
            trace.close()

    def _tell_of_compile(self, goes_on: bool) -> None:
        if goes_on:
            self.say({"compiling": True})

    def _follow_collector(self) -> None:
        self._relay(self._session, Stream.SESSION)
        self._trace.collector.wait()
        try:
            self._trace.collector.check()
        except UserError as error:
            self.say({"error": str(error), "status": error.status})
        self.say({"ended": True})

    def _follow_workload(self) -> None:
        workload = self._trace.workload
        assert workload
        relays = [_in_background(self._relay, *output) for output in self._outputs.items()]
        told = 0
        while self._terminal and workload.poll() is None:
            if (stop_signal := workload.stop_signal) != told:
                self.say({"stopped": stop_signal})
                told = stop_signal
            time.sleep(_TICK_S)
        status = workload.wait()
        for relay in relays:
            relay.join(_LAST_OUTPUT_S)
        self.say({"exited": status})

    def _obey(self, order: Message) -> None:
        workload = self._trace.workload
        match order["order"]:
            case "heartbeat":
                self._send(Stream.STDERR, b"")
            case "wake":
                self._trace.collector.wake()
            case "stop":
                self._trace.collector.stop()
            case "release" if workload:
                workload.release()
                self.say({"released": True})
                _in_background(self._follow_workload)
            case "signal" if workload:
                workload.send_signal(order["number"], group=order["group"])
            case "keys" if self._terminal:
                with contextlib.suppress(OSError):
                    write_all(self._terminal, order["data"].encode("latin-1"))
            case "resize" if self._terminal:
                termios.tcsetwinsize(self._terminal, order["size"])
            case _:
                _in_background(self._forward, order)

    def _forward(self, order: Message) -> None:
        try:
            self.say(self._trace.collector.ask(order))
        except UserError as error:
            self.say({"refused": str(error)})


def serve() -> int:
    write_all(1, b"\n" + GREETING + __version__.encode() + b"\n")
    agent, orders = _Agent(), _orders()
    start = next(orders, {})
    if start.get("version") != __version__:  # the viewer sees that from the greeting
        return 1
    try:
        agent.start(start)
        agent.run(orders)
    except UserError as error:
        agent.say({"error": str(error), "status": error.status})
        agent.say({"ended": True})
        return error.status
    return 0
