"""Programs repeat themselves, so most calls need not be parsed again, or only in part."""

import re
from collections.abc import Callable
from typing import Any, NamedTuple

from ptrace_tui.logs.arguments import MALFORMED, Encoded
from ptrace_tui.logs.calls import LoggedCall, logged_call, parse_call
from ptrace_tui.logs.syntax import STRING, items
from ptrace_tui.syscalls.abi import Abi

_REMEMBERED, _LONGEST_REMEMBERED = 1 << 14, 512
_NEVER_ENDED = " <unfinished ...>) = ?"
# What varies most among calls that are otherwise alike: strings, and abbreviated structs.
_split = re.compile(rf'({STRING}(?:\.\.\.)?|\{{[^{{}}"]*+(?<=\.\.\.)\}})').split


class _Mould(NamedTuple):
    """A call without those."""

    head: tuple[object, ...]  # of its LoggedCall
    payloads: list[bytes]  # by argument
    values: list[Any]
    holes: list[tuple[int, Callable[[str], Encoded]]]
    written: int  # of a write: the length that its string has to have, unless that is cut


def _mould_of(call: LoggedCall, text: str, fillings: list[str]) -> _Mould | None:
    texts = items(text.partition("(")[2])[:-1]
    places = [arg for arg, each in enumerate(texts) if each in fillings]
    table = call.entry.independent(succeeded=call.outcome.succeeded)
    if [texts[arg] for arg in places] != fillings or places[-1] >= len(table):
        return None
    payloads = [
        pieces[each].payload for pieces, each in zip(table, texts[: places[-1] + 1], strict=False)
    ]
    start = b"".join(payloads)
    if not all(table[arg].is_text for arg in places) or not call.payload.startswith(start):
        return None
    payloads.append(call.payload[len(start) :])
    holes = [(arg, table[arg].encode) for arg in places]
    count = call.args[2] if call.entry.name == "write" else -1
    if count >= 0 and texts[2:] != [str(count)]:
        return None
    return _Mould(call[:-2], payloads, list(call.values), holes, count)


class KnownCalls(dict[str, LoggedCall | None]):
    """By their text. None for text that is no whole call."""

    def __init__(self, abi: Abi) -> None:
        self._abi = abi
        self._moulds: dict[str, _Mould | bool | None] = {}

    def __missing__(self, text: str) -> LoggedCall | None:
        if text[:1] in "<+- " or text.endswith("...>"):
            return None
        if len(text) > _LONGEST_REMEMBERED:
            return self._parse(text)
        parts = _split(text)
        key = "\n".join(parts[::2])
        mould = self._moulds.get(key, False)
        call = _cast(mould, parts) if type(mould) is _Mould else None
        if (
            call is None
            and (call := self._parse(text))
            and len(parts) > 1
            and mould in (False, True)
        ):
            # Many are met only once, so one is made when it is met again.
            self._moulds[key] = _mould_of(call, text, parts[1::2]) if mould else True
        if len(self) >= _REMEMBERED:
            self.clear()
            if len(self._moulds) >= _REMEMBERED:
                self._moulds.clear()
        self[text] = call
        return call

    def _parse(self, text: str) -> LoggedCall | None:
        if text.endswith(_NEVER_ENDED):
            text = text.removesuffix(_NEVER_ENDED) + ") = ?"
        return parse_call(text, self._abi)


def _cast(mould: _Mould, parts: list[str]) -> LoggedCall | None:
    head, payloads, values, holes, count = mould
    at = 1
    try:
        for arg, encode in holes:
            _, payloads[arg], _, _, values[arg] = encode(parts[at])
            at += 2
    except MALFORMED:
        return None
    if count >= 0 and values[1] is not None and len(values[1]) != count:
        return None
    return logged_call((*head, b"".join(payloads), tuple(values)))
