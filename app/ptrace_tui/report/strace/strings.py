"""Bytes as strace quotes them."""

import re

_SHORT = {9: "\\t", 10: "\\n", 11: "\\v", 12: "\\f", 13: "\\r", 34: '\\"', 92: "\\\\"}
_ODD = re.compile(r"[^ !#-\[\]-~](?=([0-7])?)")
_ODD_IN_A_NAME = re.compile(r"[^ !#-;=?-\[\]-~](?=([0-7])?)")
_NO_TEXT = re.compile(rb"[^\t-\r -~]").search


def _octal(found: re.Match[str]) -> str:
    """In full only if a digit follows."""
    code = ord(found[0])
    return _SHORT.get(code) or (f"\\{code:03o}" if found[1] else f"\\{code:o}")


def _hex(found: re.Match[str]) -> str:
    return _SHORT.get(ord(found[0])) or f"\\x{ord(found[0]):02x}"


def escaped(data: bytes, hex: str, *, in_angles: bool = False) -> str:
    if hex == "all" or (hex == "non-ascii" and _NO_TEXT(data)):
        return "\\x" + data.hex(" ").replace(" ", "\\x") if data else ""
    odd = _ODD_IN_A_NAME if in_angles else _ODD
    return odd.sub(_hex if hex == "non-ascii-chars" else _octal, data.decode("latin-1"))
