"""Socket addresses as answers name them."""

import socket
import sys
from typing import NamedTuple

from ptrace_tui.escape import printable


class Address(NamedTuple):
    text: str  # printable; empty unless it is an IP or a UNIX address
    port: int | None = None


def parse_address(data: bytes) -> Address:
    family = int.from_bytes(data[:2], sys.byteorder)
    port = int.from_bytes(data[2:4], "big")
    if family == socket.AF_INET and len(data) >= 8:
        return Address(f"{socket.inet_ntop(family, data[4:8])}:{port}", port)
    if family == socket.AF_INET6 and len(data) >= 24:
        return Address(f"[{socket.inet_ntop(family, data[8:24])}]:{port}", port)
    if family == socket.AF_UNIX and len(data) > 2:
        abstract = b"@" + data[3:].rstrip(b"\0")
        return Address(printable(data[2:].partition(b"\0")[0] or abstract))
    return Address("")


def is_socket(file: bytes) -> bool:
    """By its name, such as `TCP:[...]`."""
    return file[:1].isupper()
