"""The process that resolves, compiles and places probes, so that the drain never waits for that."""

import time
from collections import deque
from multiprocessing.connection import Connection

from ptrace_tui.collector.bpf.constants import THREAD_TARGET
from ptrace_tui.collector.bpf.loader.compiler import Programs
from ptrace_tui.collector.bpf.probes.breakpoints import process_of
from ptrace_tui.collector.bpf.probes.events import require, supported
from ptrace_tui.collector.bpf.probes.placed import Placed
from ptrace_tui.errors import TracingError, UserError
from ptrace_tui.format.probes import Probe, encode_shapes
from ptrace_tui.probes.binaries import Owners
from ptrace_tui.probes.resolver import Resolver
from ptrace_tui.probes.site import Site
from ptrace_tui.probes.spec import ProbeError, parse_spec
from ptrace_tui.protocol import Message, Recording, Target
from ptrace_tui.syscalls.abi import machine_abis
from ptrace_tui.system.procfs import is_alive, living_thread, proc_is_ours
from ptrace_tui.system.streams import readable

_SWEEP_S = 1
_GAPS_TOLD = 3
_REMEDY = "--probe-everywhere leaves no gap"


class Prober:
    def __init__(
        self, collector: Connection, module: Programs, target: Target, recording: Recording
    ) -> None:
        self._collector = collector
        self._module = module
        self._target = target
        self._everywhere = recording.probe_everywhere or target.wide
        self._resolver = Resolver()
        self._placed: Placed | None = None
        self._specs: dict[str, list[int]] = {}  # the ids of each one's sites
        self._inbox: deque[Message] = deque()
        self._started = False
        self._gaps = 0
        self._doubted: set[int] = set()
        self._sweep_at = 0.0

    def _send(self, **message: object) -> None:
        self._collector.send(message)

    def _receive(self) -> Message:
        message: Message = self._collector.recv()
        return message

    def _pids(self) -> list[int]:
        target = self._target
        if target.wide:
            return []
        tasks = target.roots
        if self._started:
            keys = (int.from_bytes(key, "little") for key in self._module.map("targets"))
            tasks = [key & ~THREAD_TARGET for key in keys]
        return sorted(set(filter(None, map(process_of, tasks))))

    def _scope(self) -> Owners:
        held = not self._started and self._target.command
        return Owners(self._pids() if proc_is_ours() else (), held[0] if held else None)

    def _describe(self, text: str, probe: int, site: Site) -> None:
        shapes = encode_shapes(site.values.result, [fetch.shape for fetch in site.values.fetches])
        self._send(record=Probe(probe, site.name, text, site.place, shapes))
        while "recorded" not in (message := self._receive()):
            self._inbox.append(message)
            if message.get("action") == "stop":
                return

    def _add(self, text: str) -> Message:
        spec = parse_spec(text)
        if spec.text in self._specs:
            return {"warnings": []}
        require("kprobe" if spec.binary is None else "uprobe")
        sites = self._resolver.resolve(text, self._scope())
        if not all(site.position for site in sites):
            raise TracingError("the kernel hides its addresses; lower kernel.kptr_restrict to 1")
        if foreign := [site for site in sites if site.machine.abi not in machine_abis()]:
            raise ProbeError(f"{foreign[0].place} is for another machine; --dry-run can show it")
        self._placed = self._placed or Placed(self._module, self._everywhere)
        self._specs[spec.text] = self._placed.add(
            sites, self._pids(), lambda probe, site: self._describe(spec.text, probe, site)
        )
        warnings = [f"{site.name}: {warning}" for site in sites for warning in site.warnings]
        return {"warnings": list(dict.fromkeys(warnings))}

    def _remove(self, text: str) -> None:
        if text not in self._specs or not self._placed:
            raise ProbeError(f"there is no probe {text!r}")
        self._placed.remove(self._specs.pop(text))

    def _answer(self, order: Message) -> Message:
        text, answer = str(order.get("spec", "")), {}
        try:
            if order["action"] == "complete":
                return {"words": self._resolver.complete(text, self._scope(), supported("kprobe"))}
            if order["action"] == "add":
                answer = self._add(text)
            elif order["action"] == "remove":
                self._remove(text)
        except UserError as error:
            return {"refused": str(error), "status": error.status}
        return answer | {"probes": list(self._specs)}

    def _gap(self, text: str) -> None:
        self._gaps += 1
        if self._gaps <= _GAPS_TOLD:
            self._send(note=f"{text}; {_REMEDY}")

    def _doubt(self, pid: int) -> None:
        """Once for each process, since its threads may come and go for ever."""
        if pid not in self._doubted and self._placed and self._placed.follows_processes:
            self._doubted.add(pid)
            self._gap(f"process {pid} may have had no probes just after a thread's exit or exec")

    def _enter(self, placed: Placed, pid: int) -> bool:
        try:
            return placed.enter(pid)
        except OSError as error:
            self._gap(f"process {pid} could not be probed ({error.strerror})")
            return True

    def _follow(self, placed: Placed, pid: int, forked_ns: int) -> None:
        if placed.has(pid) or not placed.follows_processes:
            return
        traced = self._module.map("targets").get(pid) is not None
        if traced and self._enter(placed, pid):
            late_ms = (time.monotonic_ns() - forked_ns) / 1e6
            self._gap(f"process {pid} had no probes for {late_ms:.0f} ms after its fork")
        else:
            self._gap(f"process {pid} ended before it could be probed")

    def _catch_up(self, placed: Placed) -> None:
        """With the descendants that were born between the placing and the start of tracing."""
        for pid in self._pids():
            if placed.follows_processes and not placed.has(pid) and self._enter(placed, pid):
                self._gap(f"process {pid} began during the attach, and had no probes at first")

    def _hung_up(self, placed: Placed, pid: int) -> None:
        """The thread that held the probes has gone, though its process may not have."""
        began_ns = time.monotonic_ns()
        listed = self._module.map("targets").get(pid) is not None
        lives = listed or bool(self._target.tids) or not self._started
        # Unlike /proc, a first thread's exit row knows for sure whether the process goes on.
        row_tells = placed.holder(pid) == pid and not self._target.tids
        if lives and placed.hand_over(pid):
            self._enter(placed, pid)
            placed.drop_spent(pid)
            if not row_tells:
                self._doubt(pid)
            return
        goes_on = lives and proc_is_ours() and is_alive(pid if row_tells else living_thread(pid))
        placed.leave(pid, wait=lives)
        if lives and placed.follows_processes and pid in self._pids() and self._enter(placed, pid):
            late_ms = (time.monotonic_ns() - began_ns) / 1e6
            self._gap(
                f"process {pid} had no probes for {late_ms:.0f} ms after an exec or exit in it"
            )
            self._doubted.add(pid)
        elif goes_on:
            self._doubt(pid)

    def _tell_losses(self, placed: Placed) -> None:
        if placed.lost:
            self._send(lost=placed.lost)
        for text in placed.notes:
            self._send(note=text)
        placed.lost, placed.notes = 0, []

    def _next(self) -> Message:
        """The next order. Processes and lost returns are looked after meanwhile."""
        while not self._inbox:
            placed = self._placed
            sentinels = placed.sentinels() if placed else {}
            watched = self._collector.fileno(), *sentinels
            ready = readable(watched, _SWEEP_S * 1000 if self._specs else None)
            if placed:
                for descriptor in sentinels.keys() & ready:
                    self._hung_up(placed, sentinels[descriptor])
                if time.monotonic() >= self._sweep_at:
                    placed.sweep()
                    self._sweep_at = time.monotonic() + _SWEEP_S
                self._tell_losses(placed)
            if self._collector.fileno() in ready:
                self._inbox.append(self._receive())
        return self._inbox.popleft()

    def serve(self) -> None:
        while (order := self._next()).get("action") != "stop":
            if "forks" in order and self._placed:
                for pid, forked_ns in order["forks"]:
                    self._follow(self._placed, pid, forked_ns)
            elif "outlived" in order:
                for pid in order["outlived"]:
                    self._doubt(pid)
            elif "started" in order:
                self._started = True
                if self._target.tree and self._placed:
                    self._catch_up(self._placed)
            elif "ticket" in order:
                self._send(ticket=order["ticket"], answer=self._answer(order))
        if self._placed:
            self._placed.finish()
            self._tell_losses(self._placed)
        if self._gaps > _GAPS_TOLD:
            self._send(note=f"probes had {self._gaps:,} such gaps in all; {_REMEDY}")
        self._send(done=True)
        if self._placed:
            self._placed.close()
