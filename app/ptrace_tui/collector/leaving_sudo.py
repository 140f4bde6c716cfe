"""Letting sudo end once it has started the collector.

While it stays, sudo-rs reads the keys typed at the user's terminal, and any sudo answers a stop of
its command by stopping the viewer and the workload too.
"""

import os

from ptrace_tui.collector.channel import Channel


def leave_sudo(channel: Channel, inodes: list[int]) -> None:
    """Goes on in a child, which the viewer adopts.

    `inodes` are those of the streams that the viewer gave sudo. A sudo that logs input or output
    puts pipes of its own between, and has to stay to serve them.
    """
    streams = channel.orders_fd, channel.session_fd, channel.replies_fd
    if [os.fstat(descriptor).st_ino for descriptor in streams] != inodes:
        return
    if os.fork():
        os._exit(0)
    os.setsid()
    channel.reply({"moved": os.getpid()})
