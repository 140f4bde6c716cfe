"""From the text of a probe to its sites, and to the words that could complete it."""

import bisect
import contextlib
import fnmatch
import os
from collections.abc import Iterator
from itertools import islice, takewhile

from ptrace_tui.errors import UserError
from ptrace_tui.probes.binaries import Owners, binary_names, find_binaries, identity
from ptrace_tui.probes.choosing import is_cold
from ptrace_tui.probes.kernel import Kernel
from ptrace_tui.probes.site import Site
from ptrace_tui.probes.spec import (
    RESULT,
    STATIC,
    STATIC_GRAMMAR,
    TYPES,
    ProbeError,
    is_static,
    parse_spec,
    split_binary,
    split_static,
    static_spec,
)
from ptrace_tui.probes.user import Binary

_COMPLETIONS_MAX = 200


class Resolver:
    """Keeps each file open once it is read, so a site's file stays the one that was resolved."""

    def __init__(self) -> None:
        self._binaries: dict[tuple[int, int, int], Binary] = {}
        self._kernel_names: list[str] = []

    def _find(self, name: str, scope: Owners, static: bool = False) -> Iterator[Binary]:
        for file in find_binaries(name, scope, static):
            key = *identity(file), os.fstat(file.stream.fileno()).st_mtime_ns
            if key in self._binaries:
                file.close()
            else:
                self._binaries[key] = Binary(file)
            yield self._binaries[key]

    def _has_program_called_usdt(self, scope: Owners) -> bool:
        """If so, `usdt:main` is a function of it."""
        with contextlib.suppress(UserError):
            return bool(list(self._find(STATIC.rstrip(":"), scope)))
        return False

    def resolve(self, text: str, scope: Owners) -> list[Site]:
        spec = parse_spec(text)
        if spec.binary is None:
            return Kernel().resolve(spec)
        cut_short = f"{spec.binary}:" == STATIC and spec.provider is None
        if cut_short and not self._has_program_called_usdt(scope):
            raise ProbeError(
                f"write a static probe as {STATIC_GRAMMAR}; --probe-list {STATIC}BINARY shows them"
            )
        files = self._find(spec.binary, scope, static=spec.provider is not None)
        return [site for file in files for site in file.resolve(spec, scope)]

    def _names(self, binary: str | None, scope: Owners) -> list[str]:
        if binary is None:
            self._kernel_names = self._kernel_names or [
                n for n in Kernel().names() if not is_cold(n)
            ]
            return self._kernel_names
        first, *others = [file.names for file in self._find(binary, scope)]
        return sorted(set(first).union(*others)) if others else first

    def _titles(self, binary: str, scope: Owners) -> list[str]:
        files = [file.static for file in self._find(binary, scope, static=True)]
        titles = sorted({title for file in files for title in file.titles})
        if not titles:
            files[0].require_any()
        return titles

    def _static_matching(self, pattern: str, scope: Owners) -> list[str]:
        """A single glob may fit either the provider or the name."""
        binary, globs = split_static(pattern.replace('"', ""))
        if not binary:
            raise ProbeError(f"name a program or library, as in {STATIC}BINARY[:PROVIDER][:GLOB]")
        glob = ":".join(glob or "*" for glob in globs) or "*"
        wanted = [glob] if len(globs) > 1 else [f"*:{glob}", f"{glob}:*"]
        titles = self._titles(binary, scope)
        found = {title for one in wanted for title in fnmatch.filter(titles, one)}
        if not found:
            problem = f"no static probe matches {pattern!r}"
            raise next(self._find(binary, scope, static=True)).static.refusal(problem, binary, glob)
        return [static_spec(binary, title) for title in sorted(found)]

    def matching(self, pattern: str, scope: Owners) -> list[str]:
        """What `[BINARY:]GLOB` or `usdt:BINARY[:PROVIDER][:GLOB]` picks, as a probe names it."""
        if not pattern.startswith(STATIC):
            return self._functions_matching(pattern, scope)
        plain = not is_static(pattern) and self._has_program_called_usdt(scope)
        functions = self._functions_matching(pattern, scope) if plain else []
        return functions or self._static_matching(pattern, scope)

    def _functions_matching(self, pattern: str, scope: Owners) -> list[str]:
        binary, glob = split_binary(pattern)
        prefix = "" if binary is None else f"{binary}:"
        return [prefix + name for name in fnmatch.filter(self._names(binary, scope), glob or "*")]

    def _static_binaries(self, scope: Owners) -> Iterator[str]:
        for name in binary_names(scope):
            with contextlib.suppress(UserError):
                self._titles(name, scope)
                yield f"{STATIC}{name}:"

    def _places(self, word: str, scope: Owners, kernel: bool) -> list[str]:
        if is_static(word):
            binary = split_static(word)[0]
            specs = [static_spec(binary, title) for title in self._titles(binary, scope)]
            return _starting(specs, word)
        if not word.startswith(STATIC):
            functions = self._functions(word, scope, kernel)
            return [*functions, STATIC] if word else functions
        plain = self._has_program_called_usdt(scope)
        functions = self._functions(word, scope, kernel) if plain else []
        return [*self._static_binaries(scope), *functions]

    def _functions(self, word: str, scope: Owners, kernel: bool) -> list[str]:
        if "%" in word:
            return [word.partition("%")[0] + "%return"]
        binary, start = split_binary(word)
        if binary is not None:
            return [f"{binary}:{name}" for name in _starting(self._names(binary, scope), start)]
        binaries = [f"{name}:" for name in binary_names(scope)]
        return binaries + (_starting(self._names(None, scope), word) if kernel and word else [])

    def _arguments(self, place: str, word: str, scope: Owners) -> list[str]:
        if ":" in word:
            return [f"{word.partition(':')[0]}:{kind}" for kind in TYPES]
        site, *others = self.resolve(place, scope)
        if is_static(place):
            fetches = max((one.values.fetches for one in (site, *others)), key=len)
            return [fetch.shape.name for fetch in fetches]
        names = [fetch.shape.name for fetch in site.values.fetches]
        names = names or [f"arg{number}" for number in range(1, 7)]
        return [*names, RESULT] if site.returns else names

    def complete(self, text: str, scope: Owners, kernel: bool) -> list[str]:
        """What the text's last word could be. `kernel`: whether to offer its functions."""
        head, _, word = text.lstrip().rpartition(" ")
        with contextlib.suppress(UserError):
            if head:
                found = self._arguments(head.split()[0], word, scope)
            else:
                found = self._places(word, scope, kernel)
            return [option for option in found if option.startswith(word)]
        return []


def _starting(names: list[str], start: str) -> list[str]:
    later = islice(names, bisect.bisect_left(names, start), None)
    return list(islice(takewhile(lambda name: name.startswith(start), later), _COMPLETIONS_MAX))
