"""--probe-list and --dry-run. Neither traces, so neither needs privileges."""

from argparse import Namespace

from ptrace_tui.cli.messages import warn
from ptrace_tui.cli.targets import request_of
from ptrace_tui.control.request import resolve
from ptrace_tui.errors import UsageError
from ptrace_tui.escape import printable
from ptrace_tui.format.probes import ValueShape
from ptrace_tui.probes.binaries import Owners
from ptrace_tui.probes.resolver import Resolver
from ptrace_tui.probes.site import Site

_LETTERS = {"signed": "s", "unsigned": "u", "hex": "x", "float": "f"}


def _scope(options: Namespace) -> Owners:
    if options.command:
        return Owners(command=options.command[0])
    if options.pid or options.tid:
        target = resolve(request_of(options))
        return Owners(target.pids + target.tids)
    return Owners()


def _type(shape: ValueShape) -> str:
    return f"{_LETTERS[shape.style]}{shape.bits}" if shape.style in _LETTERS else shape.style


def _lines(site: Site) -> list[str]:
    lines = [site.place]
    if arguments := [f"{fetch.shape.name}:{_type(fetch.shape)}" for fetch in site.values.fetches]:
        lines.append(f"  arguments: {' '.join(arguments)}")
    if site.returns:
        exits = ", ".join(f"{position:#x}" for position in site.exits)
        how = f"the ret at offset {exits}" if exits else "a return probe on the entry"
        lines.append(f"  result: {_type(site.values.result)}, seen by {how}")
    return lines


def describe_probes(options: Namespace) -> int:
    resolver, scope = Resolver(), _scope(options)
    if options.probe_list:
        names = resolver.matching(options.probe_list, scope)
        if not names:
            raise UsageError(f"no function matches {options.probe_list!r}; try * around the name")
        print("\n".join(map(printable, names)))
        return 0
    for text in options.probe:
        sites = resolver.resolve(text, scope)
        print(printable(text))
        for site in sites:
            print("\n".join(f"  {printable(line)}" for line in _lines(site)), flush=True)
            for warning in site.warnings:
                warn(f"{site.name}: {warning}")
    return 0
