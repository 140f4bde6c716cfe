"""Masking secrets in the environments that a session records."""

import re
from functools import lru_cache

from ptrace_tui.format.payload import MASK, Field, pack_fields, parse_fields
from ptrace_tui.syscalls.plan import Part

_SECRET_NAME = re.compile(
    rb"SECRET|TOKEN|PASSW(OR)?D|PASSPHRASE|CREDENTIAL|PRIVATE|COOKIE|APIKEY|AUTHORIZATION"
    rb"|(^|_)(KEYS?|PASS|AUTH|PAT|JWT|DSN|SALT)(_|$)|_PWD$",
    re.IGNORECASE,
)
_ENVIRONMENT = int(Part.ENVIRONMENT)
_PUBLIC_NAMES = {b"SSH_AUTH_SOCK"}
# The password may hold an @, and a cut value may end inside it.
_URL_PASSWORD = re.compile(rb"(://[^/:@\s]*:)[^/\s]*@")
_CUT_URL_PASSWORD = re.compile(rb"(://[^/:@\s]*:)[^/@\s]*$")


def mask_variable(entry: bytes) -> bytes:
    name, _, value = entry.partition(b"=")
    if value and _SECRET_NAME.search(name) and name not in _PUBLIC_NAMES:
        return name + b"=" + MASK
    return _URL_PASSWORD.sub(rb"\1" + MASK + b"@", entry)


@lru_cache(16)  # the processes of a build have the same few
def _masked_environment(strings: bytes) -> bytes:
    *entries, cut = strings.split(b"\0")
    return b"\0".join(map(mask_variable, [*entries, _CUT_URL_PASSWORD.sub(rb"\1" + MASK, cut)]))


def mask_payload(payload: bytes) -> bytes:
    """The payload with each copy of the environment joined into one field, and masked."""
    kept: list[Field] = []
    copies: dict[tuple[int, int], list[bytes]] = {}
    for field in parse_fields(payload):
        if field.part == _ENVIRONMENT:
            copies.setdefault((field.arg, field.flags), []).append(field.data)
        else:
            kept.append(field)
    for (arg, flags), stretches in copies.items():
        kept.append(Field(arg, _ENVIRONMENT, flags, 0, _masked_environment(b"".join(stretches))))
    return pack_fields(kept)
