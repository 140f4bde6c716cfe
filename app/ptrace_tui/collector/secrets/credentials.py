"""Masking the credentials of protocols in traced bytes. Every length stays, so the framing holds.

Nothing here follows a connection, since its start may not have been seen: each secret is known by
what stands right before it.
"""

import re
from collections.abc import Iterator

from ptrace_tui.format.payload import MASK
from ptrace_tui.wire.header_blocks import HEADERS, KnownHeaders, block_bounds
from ptrace_tui.wire.queries import PASSWORD

_PATTERNS = (  # the last group of each is the secret
    (b"authorization:", re.compile(rb"authorization:[ \t]*([^\r\n\0]*)")),
    (b"cookie:", re.compile(rb"cookie:[ \t]*([^\r\n\0]*)")),
    (b"password", PASSWORD),
    # Redis's inline commands
    (b"auth", re.compile(rb"(?:\A|\n)(?:(?:hello|migrate) [ -~]*? )?auth2? ([^\r\n]*)")),
    (b"config set ", re.compile(rb"config set [ -~]*?(?:pass|auth)[!-~]* ([^\r\n\0]*)")),
    (b"acl setuser ", re.compile(rb"acl setuser [!-~]+ ([^\r\n\0]*)")),
)
_SECRET_HEADERS = b"authorization", b"proxy-authorization", b"cookie", b"set-cookie"
_FLAGS = rb"[\x00\x01\x04\x05\x08\x09\x0c\x0d\x20-\x2d]"
_HEADERS_FRAME = rb"\x00[\x00-\x40].\x01%s[\x00-\x7f]..." % _FLAGS
# Redis's commands with a password among their further arguments.
_COMMAND = re.compile(
    rb"\*(\d{1,3})\r\n\$\d\r\n(auth|hello|migrate|acl\r\n\$7\r\nsetuser|config\r\n\$3\r\nset)\r\n"
)
_ARGUMENT = re.compile(rb"\$(\d{1,9})\r\n")
_SECRET_SETTING = re.compile(rb"pass|auth")
_PASSWORD_MESSAGE = rb"p\x00\x00[\x00-\x3f]."  # PostgreSQL's, whatever the method
_IN_FRAMES = re.compile(_HEADERS_FRAME, re.DOTALL)
_AS_MESSAGE = re.compile(_PASSWORD_MESSAGE, re.DOTALL)
_ITS_START = re.compile(rb"p(?:\x00{0,2}|\x00\x00[\x00-\x3f])")
_BEFORE_A_SECRET = 64  # bytes that are enough to know one by
_LONGEST_CARRIED = 20_000

# For RE2: whatever has a secret matches this.
SIGNS = "(?si)auth|cookie:|password|migrate|setuser|config\\s|" + "|".join(
    pattern.decode() for pattern in (_HEADERS_FRAME, _PASSWORD_MESSAGE)
)

# Where its message begins, and its own bounds. It may reach past the bytes at hand, or be empty:
# then it tells of a message that is not whole.
_Secret = tuple[int, int, int]


def _in_text(lowered: bytes) -> Iterator[_Secret]:
    """Looking for a word first is much quicker."""
    for word, pattern in _PATTERNS:
        for found in pattern.finditer(lowered) if word in lowered else ():
            yield found.start(), found.start(pattern.groups), found.end(pattern.groups)


def _in_commands(lowered: bytes) -> Iterator[_Secret]:
    for command in _COMMAND.finditer(lowered):
        name, at, before = command[2], command.end(), b""
        begun = name == b"auth" or name.startswith(b"acl")
        for _ in range(int(command[1]) - 1 - name.count(b"$")):
            if not (argument := _ARGUMENT.match(lowered, at)):
                if b"\n" not in lowered[at:]:
                    yield command.start(), len(lowered), len(lowered)
                break
            start, stop = argument.end(), argument.end() + int(argument[1])
            if begun or (name.startswith(b"config") and _SECRET_SETTING.search(before)):
                yield command.start(), start, stop
            before, at = lowered[start:stop], stop + 2
            begun = begun or before in (b"auth", b"auth2")


def _in_frames(data: bytes) -> Iterator[_Secret]:
    """True frames do not overlap, so bytes that are made to look like many are given up on."""
    at, room = 0, 3 * len(data)
    while room > 0 and (frame := _IN_FRAMES.search(data, at)):
        at, start = frame.start() + 1, frame.end()
        length, flags = int.from_bytes(frame[0][:3], "big"), frame[0][4]
        if not frame[0][-1] % 2:  # a client's streams are odd
            continue
        payload = data[start : start + length]
        room -= len(payload)
        first, stop = block_bounds(HEADERS, flags, length, payload)
        for field in KnownHeaders().read(payload[first:stop], whole=False):
            if field.name in _SECRET_HEADERS and field.start < field.stop <= stop - first:
                yield frame.start(), start + first + field.start, start + first + field.stop
        if len(payload) < length:
            yield frame.start(), len(data), len(data)


def _in_password_message(data: bytes, carried: int) -> Iterator[_Secret]:
    """One is sent by itself, though it may be read in parts."""
    for start in {0, carried}:
        if found := _AS_MESSAGE.match(data, start):
            yield start, found.end(), start + 1 + int.from_bytes(found[0][1:], "big")
        elif _ITS_START.fullmatch(data, start) and not data[:start][-1:].isalpha():
            yield start, len(data), len(data)


def _masked_part(size: int, offset: int) -> bytes:
    return MASK.ljust(size, b"*") if size >= len(MASK) and not offset else b"*" * size


def mask_credentials(data: bytes, carried: bytes = b"") -> tuple[bytes, bytes]:
    """The bytes, masked; and what to carry to the next of their stream, if those adjoin them."""
    both, skip = carried + data, len(carried)
    lowered, masked = both.lower(), None
    unfinished = []
    finders = _in_text(lowered), _in_commands(lowered), _in_frames(both)
    for finder in (*finders, _in_password_message(both, skip)):
        for begins, start, end in finder:
            if end >= len(both):
                unfinished.append(begins)
            first, stop = max(start, skip), min(end, len(both))
            if first < stop:
                masked = masked or bytearray(data)
                masked[first - skip : stop - skip] = _masked_part(stop - first, first - start)
    carry = both[min(unfinished, default=-_BEFORE_A_SECRET) :]
    if len(carry) > _LONGEST_CARRIED:
        carry = carry[:_BEFORE_A_SECRET]
    return bytes(masked) if masked else data, carry
