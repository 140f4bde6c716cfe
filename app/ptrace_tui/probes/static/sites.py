"""Placing the static probes of a program or a library."""

import contextlib
import difflib
import fnmatch
from functools import cached_property

from ptrace_tui.probes.binaries import Owners
from ptrace_tui.probes.code import is_nop
from ptrace_tui.probes.site import Site
from ptrace_tui.probes.spec import STATIC, STATIC_GRAMMAR, Argument, ProbeError, Spec, static_spec
from ptrace_tui.probes.static.arguments import check_arguments, choose_arguments, plan_arguments
from ptrace_tui.probes.static.notes import SiteNote, read_notes
from ptrace_tui.probes.static.operands import SiteContext, UnreadableError, split_operands
from ptrace_tui.probes.static.semaphores import semaphore_offset
from ptrace_tui.symbols.elf import Elf, ElfError
from ptrace_tui.symbols.symtab import demangle
from ptrace_tui.system.machines import Machine

_NEAREST = 3


def _likeness(wanted: str, title: str) -> tuple[float, ...]:
    """The name counts first, since most probes of a file share their provider.

    DTrace writes a name's `__` as `-`, and so do the manuals of some programs.
    """
    provider, _, name = title.partition(":")
    wanted_provider, _, wanted_name = wanted.replace("-", "__").rpartition(":")
    pairs = (wanted_name, name), (wanted_provider or wanted_name, provider)
    return tuple(difflib.SequenceMatcher(None, a.lower(), b.lower()).ratio() for a, b in pairs)


class StaticProbes:
    def __init__(self, file: Elf, machine: Machine) -> None:
        self._file = file
        self._machine = machine
        self._variables: dict[str, set[int]] = {}

    @cached_property
    def _notes(self) -> list[SiteNote]:
        return sorted(read_notes(self._file), key=lambda note: note.address)

    @cached_property
    def _probes(self) -> dict[str, dict[int, list[SiteNote]]]:
        """By title and address. A linker that merges identical functions leaves several at one."""
        probes: dict[str, dict[int, list[SiteNote]]] = {}
        for note in self._notes:
            probes.setdefault(note.title, {}).setdefault(note.address, []).append(note)
        return probes

    def _notes_at(self, address: int) -> list[SiteNote]:
        return [note for note in self._notes if note.address == address]

    @cached_property
    def titles(self) -> list[str]:
        """Each probe's PROVIDER:NAME."""
        return sorted(self._probes)

    def require_any(self) -> None:
        if not self._file.code_start:
            raise ProbeError(
                f"{self._file.name} has no sections of code; probe the program or library itself, "
                "not its debug or object file"
            )
        if not self.titles:
            raise ProbeError(
                f"{self._file.name} has no static probes; they may be in one of its libraries, or "
                "need a build option such as --enable-dtrace"
            )

    def _semaphore(self, address: int, scope: Owners, warnings: list[str]) -> int:
        """The kernel wants all probes of one place to name the same."""
        first = next((note.semaphore for note in self._notes_at(address) if note.semaphore), 0)
        return semaphore_offset(self._file, first, scope, warnings)

    def semaphore_at(self, address: int, scope: Owners) -> int:
        """For a function's probe, which may lie on a site. Damaged notes do not hinder it."""
        with contextlib.suppress(ElfError):
            return self._semaphore(address, scope, [])
        return 0

    def _address_of(self, symbol: str) -> int:
        if symbol not in self._variables:
            self._variables[symbol] = self._file.addresses_of(symbol)
        if len(found := self._variables[symbol]) > 1:
            raise UnreadableError(f"{len(found)} variables are named {symbol}")
        if not found:
            raise UnreadableError(f"the file has no symbol {symbol[:100]}")
        return min(found)

    def refusal(self, problem: str, binary: str, wanted: str) -> ProbeError:
        """With the probes that are most like `wanted`, which is [PROVIDER:]NAME."""
        ranked = sorted(self.titles, key=lambda title: _likeness(wanted, title), reverse=True)
        nearest = (f"  {static_spec(binary, title)}" for title in ranked[:_NEAREST])
        heading = f"{problem}; --probe-list {STATIC}{binary} has all, and the nearest are"
        return ProbeError("\n".join([heading, *nearest]))

    def _site(self, notes: list[SiteNote], arguments: list[Argument], scope: Owners) -> Site:
        file, (note, *_) = self._file, notes
        position, function = file.offset_of(note.address), file.symbols.at(note.address)
        if position is None or not is_nop(file, note.address, function):
            raise ProbeError(
                f"the note of {note.title} points at {note.address:#x} of {file.name}, where there "
                "is no nop to probe; the file was changed after linking, so rebuild or reinstall it"
            )
        warnings = []
        if others := sorted({other.title for other in self._notes_at(note.address)} - {note.title}):
            warnings.append(
                f"it shares a site with {', '.join(others)}, whose hits show as its own"
            )
        context = SiteContext(self._machine, note.address, file.movable, self._address_of)
        operands = [split_operands(one.operands) for one in notes]
        values = plan_arguments(arguments, operands, context, warnings)
        within = f" in {demangle(function.name)}" if function else ""
        place = f"{note.title} at {note.address:#x}{within}, offset {position:#x} of {file.name}"
        site = Site(note.title, place, self._machine, file, position, False, values, warnings)
        site.semaphore = self._semaphore(note.address, scope, warnings)
        site.static, site.operands = True, note.operands
        return site

    def _argument_count(self, title: str) -> int:
        """At the site with the most."""
        sites = self._probes[title].values()
        return max(len(split_operands(note.operands)) for notes in sites for note in notes)

    def resolve(self, spec: Spec, scope: Owners) -> list[Site]:
        self.require_any()
        wanted = f"{spec.provider}:{spec.function}"
        titles = [wanted] if wanted in self.titles else fnmatch.filter(self.titles, wanted)
        if not titles:
            problem = f"{self._file.name} has no static probe {wanted}"
            if not spec.provider:
                problem = f"write a static probe as {STATIC_GRAMMAR}"
            raise self.refusal(problem, spec.binary or "", wanted)
        counts = {title: self._argument_count(title) for title in titles}
        check_arguments(spec, wanted, max(counts.values()))
        sites = []
        for title, count in counts.items():
            arguments = choose_arguments(spec, count)
            for notes in self._probes[title].values():
                sites.append(self._site(notes, arguments, scope))
            if not spec.arguments and count > len(arguments):
                sites[-1].warnings.append(
                    f"its rows have the first {len(arguments)} of its {count} arguments"
                )
        return sites
