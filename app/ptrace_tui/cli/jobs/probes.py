"""--probe-list and --dry-run. Neither traces, so neither needs privileges."""

from ptrace_tui.cli.messages import warn
from ptrace_tui.cli.settings import Tracing
from ptrace_tui.collector.descendants import Descendants
from ptrace_tui.control.request import resolve
from ptrace_tui.errors import UsageError
from ptrace_tui.escape import printable
from ptrace_tui.format.probes import ValueShape
from ptrace_tui.probes.binaries import Owners
from ptrace_tui.probes.resolver import Resolver
from ptrace_tui.probes.site import Site
from ptrace_tui.protocol import Request

_LETTERS = {"signed": "s", "unsigned": "u", "hex": "x", "float": "f"}


def _owners(request: Request) -> Owners:
    if request.command:
        return Owners(command=request.command[0])
    if request.processes or request.tids:
        target = resolve(request)
        return Owners(target.adding(Descendants(target).living() if target.tree else []).roots)
    return Owners()


def _type(shape: ValueShape) -> str:
    return f"{_LETTERS[shape.style]}{shape.bits}" if shape.style in _LETTERS else shape.style


def _lines(site: Site) -> list[str]:
    lines = [site.place]
    if arguments := [f"{fetch.shape.name}:{_type(fetch.shape)}" for fetch in site.values.fetches]:
        lines.append(f"  arguments: {' '.join(arguments)}")
    if site.operands:
        lines.append(f"  operands: {site.operands}")
    if site.semaphore:
        lines.append(f"  semaphore: offset {site.semaphore:#x}")
    if site.returns:
        exits = ", ".join(f"{position:#x}" for position in site.exits)
        how = f"the ret at offset {exits}" if exits else "a return probe on the entry"
        lines.append(f"  result: {_type(site.values.result)}, seen by {how}")
    return lines


def describe_probes(tracing: Tracing, pattern: str | None) -> int:
    resolver, owners = Resolver(), _owners(tracing.request)
    if pattern:
        names = resolver.matching(pattern, owners)
        if not names:
            raise UsageError(f"no function matches {pattern!r}; try * around the name")
        print("\n".join(map(printable, names)))
        return 0
    for text in tracing.recording.probes:
        sites = resolver.resolve(text, owners)
        print(printable(text))
        for site in sites:
            print("\n".join(f"  {printable(line)}" for line in _lines(site)), flush=True)
            for warning in site.warnings:
                warn(f"{site.name}: {warning}")
    return 0
