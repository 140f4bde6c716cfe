"""The grammar: `[BINARY:]FUNC[@WHERE][+OFFSET|:LINE][%return] [[NAME=]ARG[:TYPE]...]`.

The place of a static probe is `usdt:BINARY:PROVIDER:NAME`, where the last two can be globs.
"""

import difflib
import re
from collections.abc import Iterable
from dataclasses import dataclass, replace

from ptrace_tui.errors import UsageError
from ptrace_tui.escape import printable
from ptrace_tui.protocol import PROBE_GRAMMAR

ARGUMENTS_MAX = 12
STEPS_MAX = 6
RESULT = "$retval"
EVERY = "*"
STATIC = "usdt:"
STATIC_GRAMMAR = f"{STATIC}BINARY:PROVIDER:NAME"
STATIC_NOTES = ".note.stapsdt"  # the section
TYPES = (*(f"{style}{bits}" for style in "sux" for bits in (8, 16, 32, 64)), "string")

_TEXT_MAX = 4096
_WORD = re.compile(r"""(?:"[^"]*"|[^\s"])+""")
# A lone colon ends the binary, unless a line number follows it: `::` belongs to a C++ name.
_BINARY = re.compile(r"(.*?)(?<!:):(?!:|[0-9]+(?:%\w*)?$)(.*)", re.DOTALL)
_PLACE = re.compile(
    r"(?P<function>[^@%]+?)(?:@(?P<where>[^%]+?))?"
    r"(?:\+(?P<offset>0x[0-9a-fA-F]{1,16}|[0-9]{1,19})|(?<!:):(?P<line>[0-9]{1,9}))?"
    r"(?:%(?P<suffix>.*))?"
)
_STATIC_PARTS = r"(?s)(.*?)(?::([^:/]*))?(?::([^:/]*))?"
_NOT_STATIC = {
    r"%[^:/]*": "a static probe is a point in the code, and has no %return",
    r"\+[^:/]*": "a static probe lies where its note says, and takes no +OFFSET",
    r"@[^:]*": "a static probe is set at all its sites, and takes no @WHERE",
    r":[0-9]+": "a static probe lies where its note says, and takes no :LINE",
}
_NAME = r"[^\W\d]\w*"
_ARGUMENT = re.compile(
    rf"(?:(?P<label>{_NAME})=)?(?P<source>(?P<stars>\**)(?P<root>\$?{_NAME})"
    rf"(?P<members>(?:(?:->|\.){_NAME})*))(?::(?P<type>.*))?"
)


class ProbeError(UsageError):
    """A probe that cannot be understood or placed."""

    def __init__(self, message: str) -> None:
        super().__init__("\n".join(map(printable, message.split("\n"))))


@dataclass(frozen=True)
class Argument:
    label: str
    root: str  # a variable, `arg1` and so on, or `$retval`
    members: tuple[str, ...] = ()
    stars: int = 0  # dereferences, after the members
    type: str | None = None


@dataclass(frozen=True)
class Spec:
    text: str
    binary: str | None  # None for the kernel
    function: str
    where: str | None = None
    offset: int = 0
    line: int | None = None
    returns: bool = False
    arguments: tuple[Argument, ...] = ()
    provider: str | None = None  # of a static probe, whose name is in `function`

    def at(self, function: str, offset: int) -> "Spec":
        """The same probe, once its place is known as a distance into a function."""
        return replace(self, function=function, offset=offset, line=None)


def nearest(word: str, known: Iterable[str]) -> str:
    """A suggestion to end a message with, if there is one."""
    alike = (name for name in known if abs(len(name) - len(word)) <= 3 and word[:1] in name[:3])
    close = difflib.get_close_matches(word, list(alike), 1)
    return f"; did you mean {close[0]}?" if close else ""


def split_binary(word: str) -> tuple[str | None, str]:
    match = _BINARY.fullmatch(word)
    return (match[1], match[2]) if match else (None, word)


def is_static(word: str) -> bool:
    """`usdt:main` and `usdt:main:12` are in a program that is called usdt."""
    return word.startswith(STATIC) and split_binary(word.removeprefix(STATIC))[0] is not None


def split_static(word: str) -> tuple[str, list[str]]:
    """The binary, and up to two names after it."""
    match = re.fullmatch(_STATIC_PARTS, word.removeprefix(STATIC))
    assert match
    return match[1], [name for name in match.groups()[1:] if name is not None]


def static_spec(binary: str, title: str) -> str:
    quoted = f'"{binary}"' if re.search(r"\s", binary) else binary
    return f"{STATIC}{quoted}:{title}"


def _argument(word: str, returns: bool) -> Argument:
    match = _ARGUMENT.fullmatch(word)
    if not match:
        raise ValueError(f"write {word} as [NAME=]ARG[:TYPE], like size, p->next, *out or arg1:s32")
    root, kind = match["root"], match["type"]
    if root.startswith("$") and root != RESULT:
        raise ValueError(f"{root} is unknown; the result is {RESULT}")
    if root == RESULT and not returns:
        raise ValueError(f"{RESULT} exists only at the return; add %return to the function")
    if kind is not None and kind not in TYPES:
        raise ValueError(f"{kind!r} is no type; use s8..s64, u8..u64, x8..x64 or string")
    members = tuple(re.findall(_NAME, match["members"]))
    return Argument(match["label"] or match["source"], root, members, len(match["stars"]), kind)


def _arguments(words: list[str], returns: bool) -> tuple[Argument, ...]:
    arguments = tuple(_argument(word, returns) for word in words)
    if len(arguments) > ARGUMENTS_MAX:
        raise ValueError(f"a probe takes at most {ARGUMENTS_MAX} arguments")
    labels = [argument.label for argument in arguments]
    if twice := [label for label in labels if labels.count(label) > 1]:
        raise ValueError(f"{twice[0]} is given twice; name one with NAME=")
    return arguments


def _parse_static(text: str, place: str, words: list[str]) -> Spec:
    """Without a provider it is refused later, when the file can tell the right one."""
    for ending, reason in _NOT_STATIC.items():
        if re.fullmatch(rf"{STATIC}.*:[^:/]*:[^:/]+?{ending}", place):
            raise ValueError(f"{reason}; leave that out")
    binary, names = split_static(place)
    if not binary or not names or not names[-1]:
        raise ValueError(f"write a static probe as {STATIC_GRAMMAR}; --probe-list shows them")
    if any(RESULT in word for word in words):
        raise ValueError(f"a static probe has no {RESULT}; its arguments are arg1, arg2 and so on")
    provider = names[0] if len(names) > 1 else ""
    return Spec(text, binary, names[-1], arguments=_arguments(words, False), provider=provider)


def _parse(text: str) -> Spec:
    if len(text) > _TEXT_MAX or not text.replace("\t", " ").isprintable():
        raise ValueError("it is too long, or holds control characters")
    if text.count('"') % 2:
        raise ValueError("a quote is not closed")
    first, *rest = [word.replace('"', "") for word in _WORD.findall(text)] or [""]
    if is_static(first):
        return _parse_static(text, first, rest)
    binary, place = split_binary(first)
    match = _PLACE.fullmatch(place)
    if not match or binary == "":
        raise ValueError(f"write it as {PROBE_GRAMMAR}")
    if match["suffix"] not in (None, "return"):
        raise ValueError(f"%{match['suffix']} is unknown; the place can end in %return alone")
    returns = match["suffix"] is not None
    offset = match["offset"] or "0"
    return Spec(
        text,
        binary,
        match["function"],
        match["where"],
        int(offset, 16 if offset.startswith("0x") else 10),
        int(match["line"]) if match["line"] else None,
        returns,
        _arguments(rest, returns),
    )


def parse_spec(text: str) -> Spec:
    try:
        return _parse(text.strip())
    except ValueError as error:
        raise ProbeError(f"probe {text[:200]!r}: {error}") from None
