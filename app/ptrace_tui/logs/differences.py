"""The calls that strace shows otherwise than the kernel takes them."""

import re
from collections.abc import Callable, Sequence

from ptrace_tui.format.payload import OUT, Field, pack_fields
from ptrace_tui.logs.layouts import laid_out, little
from ptrace_tui.logs.numbers import number
from ptrace_tui.logs.syntax import inside, labelled, members
from ptrace_tui.syscalls.forms import FdSet
from ptrace_tui.syscalls.plan import Part
from ptrace_tui.syscalls.types import ArgumentSite

FORMER_NAMES = {
    "pread": "pread64",
    "pwrite": "pwrite64",
    "prlimit": "prlimit64",
    "_exit": "exit",
    "fstatat": "newfstatat",
}
_CLONE = {
    "flags": "clone_flags",
    "child_stack": "newsp",
    "parent_tid": "parent_tidptr",
    "parent_tidptr": "parent_tidptr",
    "child_tidptr": "child_tidptr",
    "tls": "tls",
}
_PAGE = 4096
_READY = re.compile(r"\b(in|out|except) (\[[\d ]*\])").findall


def _clone(texts: list[str], site: ArgumentSite) -> list[str]:
    own = {_CLONE.get(name): value for name, value in map(labelled, texts)}
    return [own.get(name, "") for name in site.positions] if "clone_flags" in own else texts


def _halves(texts: list[str], site: ArgumentSite) -> list[str]:
    """A position is shown whole, where the call takes a low and a high word."""
    high = number(texts[3], site.abi) >> 32 if site.abi.word == 4 else 0
    return [*texts[:4], str(high), *texts[4:]]


def _llseek(texts: list[str], site: ArgumentSite) -> list[str]:
    high, low = divmod(number(texts[1], site.abi), 1 << 32)
    return [texts[0], str(high), str(low), *texts[2:]]


REARRANGED: dict[str, Callable[[list[str], ArgumentSite], list[str]]] = {
    "clone": _clone,
    "_llseek": _llseek,
    "mmap2": lambda texts, site: [*texts[:5], str(number(texts[5], site.abi) // _PAGE)],
    **dict.fromkeys(("preadv", "pwritev", "preadv2", "pwritev2"), _halves),
}


def _polled(given: Sequence[bytes | None], remark: str, site: ArgumentSite) -> bytes:
    listed, cut = inside(remark[remark.index("[") : remark.rindex("]") + 1], "[]")
    if cut or not (asked := given[0]):
        return b""
    ready = {little(number(own["fd"], site.abi), 4): own["revents"] for own in map(members, listed)}
    answered = b"".join(
        asked[at : at + 6] + little(number(ready.get(asked[at : at + 4], "0"), site.abi), 2)
        for at in range(0, len(asked), 8)
    )
    return pack_fields([Field(0, Part.STRUCT, OUT, 0, answered)])


def _selected(given: Sequence[bytes | None], remark: str, site: ArgumentSite) -> bytes:
    ready = dict(_READY(remark))
    sets = (laid_out(FdSet, ready.get(name, "[]"), site, []) for name in ("in", "out", "except"))
    fields = (Field(arg, Part.STRUCT, OUT, 0, data) for arg, data in enumerate(sets, 1))
    return pack_fields(field for field in fields if given[field.arg] is not None)


# Given what the arguments hold and what follows a positive result: the call's outputs.
OUTPUTS: dict[str, Callable[[Sequence[bytes | None], str, ArgumentSite], bytes]] = {
    **dict.fromkeys(("poll", "ppoll", "ppoll_time64"), _polled),
    **dict.fromkeys(("select", "_newselect", "pselect6", "pselect6_time64"), _selected),
}
