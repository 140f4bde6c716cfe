"""The collector's end of the conversation with the viewer."""

import contextlib
import json
import os
from collections import deque

from ptrace_tui.protocol import REPLY_PREFIX, Message, encode_message


class Channel:
    """Takes over the standard streams, so that nothing a library prints can reach them."""

    def __init__(self) -> None:
        self.orders_fd = os.dup(0)
        self.session_fd = os.dup(1)
        self.replies_fd = os.dup(2)
        self._partial = b""
        self._orders: deque[Message] = deque()
        self.closed = False
        with open(os.devnull, "r+b") as null:
            for descriptor in (0, 1, 2):
                os.dup2(null.fileno(), descriptor)

    def _read(self) -> None:
        data = os.read(self.orders_fd, 1 << 16)
        self.closed = not data
        *lines, self._partial = (self._partial + data).split(b"\n")
        self._orders.extend(map(json.loads, lines))

    def first_order(self) -> Message | None:
        while not self._orders and not self.closed:
            self._read()
        return self._orders.popleft() if self._orders else None

    def receive(self) -> list[Message]:
        """The orders that have arrived. Call it when `orders_fd` is readable."""
        self._read()
        # "wake" has done its work by arriving, and wants no reply.
        orders = [order for order in self._orders if order.get("order") != "wake"]
        self._orders.clear()
        return orders

    def reply(self, message: Message) -> None:
        data = REPLY_PREFIX + encode_message(message)
        with contextlib.suppress(OSError):  # the viewer has gone, and the orders end too
            while data:
                data = data[os.write(self.replies_fd, data) :]
