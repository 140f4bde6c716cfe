"""Asking the kernel over netlink."""

import contextlib
import socket
import struct
from collections.abc import Iterator

REQUEST, DUMP = 0x1, 0x300
_NETLINK_GENERIC = _CONTROLLER = 16
_GET_FAMILY, _FAMILY_ID, _FAMILY_NAME = 3, 1, 2
_HEAD = struct.Struct("=IHH8x")


def replies(link: socket.socket, kind: int, flags: int, body: bytes) -> Iterator[bytes]:
    """Sends a request, and gives the bodies of the replies that are of its kind."""
    link.send(_HEAD.pack(_HEAD.size + len(body), kind, flags) + body)
    while data := link.recv(1 << 16, socket.MSG_DONTWAIT):
        while data:
            size, its_kind, _ = _HEAD.unpack_from(data)
            if its_kind != kind:
                return
            yield data[_HEAD.size : size]
            data = data[size + 3 & ~3 :]


def attributes_of(data: bytes) -> dict[int, bytes]:
    attributes, at = {}, 0
    while at + 4 <= len(data):
        size, kind = struct.unpack_from("=HH", data, at)
        attributes[kind] = data[at + 4 : at + size]
        at += max(size + 3 & ~3, 4)
    return attributes


def generic_families() -> dict[str, int]:
    """The ids that this boot has given them so far, by name. Empty if we may not ask."""
    families = {}
    with (
        contextlib.suppress(OSError),
        socket.socket(socket.AF_NETLINK, socket.SOCK_RAW, _NETLINK_GENERIC) as link,
    ):
        for body in replies(link, _CONTROLLER, REQUEST | DUMP, bytes([_GET_FAMILY, 0, 0, 0])):
            own = attributes_of(body[4:])
            families[own[_FAMILY_NAME][:-1].decode()] = int.from_bytes(own[_FAMILY_ID], "little")
    return families
