"""The probes that are in place: their plans, and the calls that they have not seen return."""

import itertools
from collections import Counter
from collections.abc import Callable, Iterable

from ptrace_tui.collector.bpf.constants import PROBES_MAX
from ptrace_tui.collector.bpf.loader.compiler import Programs
from ptrace_tui.collector.bpf.probes.breakpoints import Breakpoints
from ptrace_tui.collector.bpf.probes.events import (
    Attacher,
    batches_of,
    refusal,
)
from ptrace_tui.collector.bpf.probes.plans import Hit, missed_returns, pack_plan
from ptrace_tui.collector.bpf.probes.unreturned import exists, is_over
from ptrace_tui.probes.site import Site
from ptrace_tui.probes.spec import ProbeError


def _why(site: Site) -> str:
    if not site.file:
        return "the kernel follows only a few calls of a function at once"
    left = "those calls ended in an exception, a jump or the end of their thread"
    return left if site.exits else f"{left}, or lay deeper than the 64 that the kernel follows"


class Placed(Breakpoints):
    def __init__(self, tracer: Programs, everywhere: bool) -> None:
        module = tracer.sibling("probes.c", DATA_LIMIT=tracer.settings["DATA_LIMIT"])
        super().__init__(Attacher(module), everywhere)
        self._plans, self._hits = module.map("probes"), module.map("hits")
        self._ids = itertools.count(1)
        self._sites: dict[int, Site] = {}
        self._swept: Counter[int] = Counter()  # missed returns, by probe
        self.lost = 0  # of those, the ones that the session has yet to be told of
        self.notes: list[str] = []

    def add(
        self, sites: list[Site], pids: Iterable[int], describe: Callable[[int, Site], None]
    ) -> list[int]:
        """All or none. Each is described before it can make a row. Gives their ids."""
        if len(self._sites) + len(sites) > PROBES_MAX:
            raise ProbeError(f"at most {PROBES_MAX} places can be probed at once")
        added = {next(self._ids): site for site in sites}
        self._sites |= added
        for probe, batch in batches_of(added).items():
            try:
                self.add_batch(probe, batch, pids)
            except OSError as error:
                self.remove(list(added))
                raise refusal(added[probe], error) from None
        for probe, site in added.items():
            describe(probe, site)
            self._plans[probe] = pack_plan(site)
        return list(added)

    def remove(self, probes: list[int]) -> None:
        self._retire(probes)
        for probe in probes:
            self._sites.pop(probe, None)
            self._batches.pop(probe, None)
        self._unlink(probes)

    def sweep(self, ending: Iterable[int] = ()) -> None:
        """Forgets the calls of dead threads, and those of `ending`; counts the missed returns."""
        ending = set(ending)
        for key in list(self._hits):
            hit = Hit.unpack(key)
            site = self._sites.get(hit.probe)
            if hit.probe not in ending and site and exists(hit.tid):
                continue
            state = self._hits.get(key)
            over = state and site and site.returns and is_over(Hit.unpack(key, state), site)
            if over and self._hits.get(key) == state:  # or else it returned just now
                self._swept[hit.probe] += 1
                self.lost += 1
            self._hits.discard(key)

    def _retire(self, probes: list[int]) -> None:
        """The plans go last: until then, a call that returns still clears its entry."""
        self.sweep(probes)
        for probe in probes:
            plan, site = self._plans.get(probe), self._sites.get(probe)
            self._plans.discard(probe)
            if site and plan and (missed := missed_returns(plan) + self._swept.pop(probe, 0)):
                self.notes.append(
                    f"{site.name}: {missed:,} returns were missed, and count as lost; {_why(site)}"
                )

    def finish(self) -> None:
        """Counts what was missed."""
        self._retire(list(self._sites))
        if skipped := self._attacher.skipped():
            self.notes.append(
                f"the kernel skipped the probes for {skipped:,} hits, of any process, which came "
                "while their CPU was busy with a BPF program or map"
            )
