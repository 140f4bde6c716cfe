"""Taking apart the text of a logged call. Each step takes time in proportion to its text."""

import re

DEEPEST = 32  # brackets within brackets

ESCAPE = r'\\(?:[0-3ntrvf"\\x]|[4-7](?![0-7]{2}))'
STRING = rf'"[^"\\]*+(?:{ESCAPE}[^"\\]*+)*+"'
# What -y and -Y put after a number: a path, or a socket's ends with an arrow between them.
NOTE = rf'<(?<=\w<)(?!<)(?>(?:[^<>"\\]++|{ESCAPE}|(?<=-)>(?=[\d\[])|{STRING}|<[^<>\\]*+>)*)>'
_ATOM = rf'[^,"<\[\]{{}}()/]++|{STRING}|{NOTE}|<|/\*.*?\*/|/(?!\*)'


def _bracketed(depth: int) -> str:
    inner = f"|{_bracketed(depth - 1)}" if depth > 1 else ""
    return rf"[\[{{(](?>(?:{_ATOM}|,{inner})*)[\]}})]"


# A list's items. Where the text stops being a list, all the rest is the last item.
items = re.compile(rf"((?>(?:{_ATOM}|{_bracketed(DEEPEST)})+)|.+)(?:, ?)?").findall
_QUOTED = re.compile(rf"({STRING})(\.\.\.)?").fullmatch
_COMMENT = re.compile(r" ?/\*.{0,999}?\*/")
_LABELLED = re.compile(r"([A-Za-z_][\w.]*)=(.*)").fullmatch
_APPLIED = re.compile(r"(\w+)\((.*)\)").fullmatch
_WORDS_AND_BRACKETS = re.compile(rf"{STRING}|[\[\]{{}}()]").findall


def unescaped(text: str) -> bytes:
    data = text.encode("utf-8", "surrogateescape")
    return data.decode("unicode_escape").encode("latin-1") if "\\" in text else data


def quoted(text: str) -> tuple[bytes, bool]:
    """A string's bytes, and whether it was cut. Raises ValueError for anything else."""
    if not (found := _QUOTED(text)):
        raise ValueError("no string")
    string, dots = found.groups()
    return unescaped(string[1:-1]), dots is not None


def uncommented(text: str) -> str:
    """Not for text that may hold a string."""
    return _COMMENT.sub("", text).strip() if "/*" in text else text


def inside(text: str, brackets: str) -> tuple[list[str], bool]:
    """The items between two brackets, and whether some were left out."""
    if text[:1] + text[-1:] != brackets:
        raise ValueError(f"no {brackets}")
    found = items(text[1:-1])
    cut = bool(found) and found[-1].startswith("...")
    return found[: -1 if cut else None], cut


def labelled(text: str) -> tuple[str, str]:
    """`name=value`; the name is empty if there is none."""
    return (found[1], found[2]) if (found := _LABELLED(text)) else ("", text)


def members(text: str) -> dict[str, str]:
    """Of a struct. One that has no name is under its position."""
    found = map(labelled, inside(text, "{}")[0])
    return {name or str(place): value for place, (name, value) in enumerate(found)}


def applied(text: str) -> tuple[str, list[str]]:
    """`makedev(0x1, 0x3)`; the name is empty if the text is nothing of the kind."""
    return (found[1], items(found[2])) if (found := _APPLIED(text)) else ("", [])


def is_too_deep(text: str) -> bool:
    depth = 0
    for token in _WORDS_AND_BRACKETS(text[: 1 << 16]):
        depth += (token in "[{(") - (token in "]})")
        if depth > DEEPEST + 1:
            return True
    return False
