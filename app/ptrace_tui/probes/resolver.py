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
from ptrace_tui.probes.spec import RESULT, TYPES, parse_spec, split_binary
from ptrace_tui.probes.user import Binary

_COMPLETIONS_MAX = 200


class Resolver:
    """Keeps each file open once it is read, so a site's file stays the one that was resolved."""

    def __init__(self) -> None:
        self._binaries: dict[tuple[int, int, int], Binary] = {}
        self._kernel_names: list[str] = []

    def _find(self, name: str, scope: Owners) -> Iterator[Binary]:
        for file in find_binaries(name, scope):
            key = *identity(file), os.fstat(file.stream.fileno()).st_mtime_ns
            if key in self._binaries:
                file.close()
            else:
                self._binaries[key] = Binary(file)
            yield self._binaries[key]

    def resolve(self, text: str, scope: Owners) -> list[Site]:
        spec = parse_spec(text)
        if spec.binary is None:
            return Kernel().resolve(spec)
        return [
            site for file in self._find(spec.binary, scope) for site in file.resolve(spec, scope)
        ]

    def _names(self, binary: str | None, scope: Owners) -> list[str]:
        if binary is None:
            self._kernel_names = self._kernel_names or [
                n for n in Kernel().names() if not is_cold(n)
            ]
            return self._kernel_names
        first, *others = [file.names for file in self._find(binary, scope)]
        return sorted(set(first).union(*others)) if others else first

    def matching(self, pattern: str, scope: Owners) -> list[str]:
        """The functions that `[BINARY:]GLOB` picks, each as a probe would name it."""
        binary, glob = split_binary(pattern)
        prefix = "" if binary is None else f"{binary}:"
        return [prefix + name for name in fnmatch.filter(self._names(binary, scope), glob or "*")]

    def _places(self, word: str, scope: Owners, kernel: bool) -> list[str]:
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
        site = self.resolve(place, scope)[0]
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
