"""Masking secrets in the environments that a session records."""

import re

from ptrace_tui.format.payload import MASK, Field, pack_fields, parse_fields
from ptrace_tui.syscalls.plan import Part

_SECRET_NAME = re.compile(
    rb"SECRET|TOKEN|PASSW(OR)?D|PASSPHRASE|CREDENTIAL|PRIVATE|COOKIE|APIKEY|AUTHORIZATION"
    rb"|(^|_)(KEYS?|PASS|AUTH|PAT|JWT|DSN|SALT)(_|$)|_PWD$",
    re.IGNORECASE,
)
_PUBLIC_NAMES = {b"SSH_AUTH_SOCK"}
# The password may hold an @, and a cut value may end inside it.
_URL_PASSWORD = re.compile(rb"(://[^/:@\s]*:)[^/\s]*@")
_CUT_URL_PASSWORD = re.compile(rb"(://[^/:@\s]*:)[^/@\s]*$")


def mask_variable(entry: bytes) -> bytes:
    name, _, value = entry.partition(b"=")
    if value and _SECRET_NAME.search(name) and name not in _PUBLIC_NAMES:
        return name + b"=" + MASK
    return _URL_PASSWORD.sub(rb"\1" + MASK + b"@", entry)


def mask_payload(payload: bytes) -> bytes:
    """The payload with each copy of the environment joined into one field, and masked."""
    kept: list[Field] = []
    copies: dict[tuple[int, int], list[bytes]] = {}
    for field in parse_fields(payload):
        if field.part == Part.ENVIRONMENT:
            copies.setdefault((field.arg, field.flags), []).append(field.data)
        else:
            kept.append(field)
    for (arg, flags), stretches in copies.items():
        *entries, cut = b"".join(stretches).split(b"\0")
        masked = map(mask_variable, [*entries, _CUT_URL_PASSWORD.sub(rb"\1" + MASK, cut)])
        kept.append(Field(arg, Part.ENVIRONMENT, flags, 0, b"\0".join(masked)))
    return pack_fields(kept)
