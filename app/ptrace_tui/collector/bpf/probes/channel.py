"""Between the collector and its probe worker: JSON objects, one a packet."""

import json
import socket
import zlib

from ptrace_tui.protocol import Message

_PACKET_MAX = 1 << 18


def connected_pair() -> tuple[socket.socket, socket.socket]:
    return socket.socketpair(type=socket.SOCK_SEQPACKET)


def send(channel: socket.socket, message: Message) -> None:
    """Compressed, since a packet must fit the socket's buffer and C++ names are long."""
    channel.send(zlib.compress(json.dumps(message).encode(), 1))


def receive(channel: socket.socket) -> Message | None:
    """None once the other end has gone."""
    try:
        packet = channel.recv(_PACKET_MAX)
    except ConnectionError:
        return None
    message: Message | None = json.loads(zlib.decompress(packet)) if packet else None
    return message
