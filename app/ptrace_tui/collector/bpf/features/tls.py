"""For --tls: a worker holds the programs of bpf/tls.c, and keeps their probes in the targets."""

from multiprocessing.connection import Connection

from ptrace_tui.collector.bpf.rounds import RoundsFeature, await_order
from ptrace_tui.collector.priority import raise_priority
from ptrace_tui.format.records import Note
from ptrace_tui.format.writer import encode_records
from ptrace_tui.system.procfs import proc_is_ours


class TlsFeature(RoundsFeature):
    def wanted(self) -> bool:
        return self.recording.tls

    def load(self) -> None:
        from ptrace_tui.collector.bpf.probes.events import require

        require("uprobe")

    def _processes(self) -> list[int]:
        from ptrace_tui.collector.bpf.probes.breakpoints import process_of

        target, loaded = self.target, self.loaded
        list_tasks = loaded.targets.threads if target.wide else loaded.targets.current
        tasks = list_tasks(loaded.module)
        return sorted(set(filter(None, map(process_of, [*target.roots, *tasks]))))

    def _work(self, collector: Connection) -> None:
        from ptrace_tui.collector.bpf.tls.follower import Follower
        from ptrace_tui.collector.bpf.tls.programs import TlsPrograms
        from ptrace_tui.probes.binaries import Owners

        def tell() -> None:
            notes = [Note(self.recorder.now(), text) for text in follower.notes]
            follower.notes.clear()
            for chunk in encode_records(notes):
                collector.send(chunk)

        target, programs = self.target, TlsPrograms(self.loaded)
        follower = Follower(programs, self.recording.probe_everywhere or target.wide)
        command = target.command[0] if target.workload else None
        follower.foresee(Owners(target.roots[:1] if proc_is_ours() else (), command))
        follower.begin(self._processes(), target.workload)
        raise_priority()
        collector.send(b"")
        if await_order(collector):
            # Some may have been born, or have loaded a library, while tracing was being started.
            for pid in self._processes():
                if pid != target.workload:
                    follower.look_at(pid, programs.now())
            tell()
            while not follower.step(collector.fileno()):
                tell()
            follower.finish()
            tell()
        follower.close()

    def prepare(self) -> None:
        """Returns once the probes are set."""
        self.fork("the recording of plain text", self._work)
        self.await_worker()

    def start(self) -> None:
        self._worker.send("started")


FEATURE = TlsFeature
