"""Blocks on sockets of each kind, in each way, and prints the names that they should have."""

import ctypes
import fcntl
import json
import os
import select
import socket
import struct
import sys
import threading

SIOCSIFFLAGS, IFF_UP, PR_SET_NAME = 0x8914, 1, 15


def inet_name(protocol, sock, *, connected):
    form = "[{}]:{}" if sock.family == socket.AF_INET6 else "{}:{}"
    ends = [sock.getsockname(), sock.getpeername()] if connected else [sock.getsockname()]
    version = "v6" if sock.family == socket.AF_INET6 else ""
    return f"{protocol}{version}:[{'->'.join(form.format(*end) for end in ends)}]"


def inode(sock):
    return os.fstat(sock.fileno()).st_ino


def block(name, call, *args):
    def body():
        ctypes.CDLL(None).prctl(PR_SET_NAME, name.encode())
        call(*args)

    threading.Thread(target=body, daemon=True).start()


if "own-network" in sys.argv:
    fcntl.ioctl(socket.socket(), SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
names, far_ends = {}, []
for family, host in (socket.AF_INET, "127.0.0.1"), (socket.AF_INET6, "::1"):
    listener = socket.create_server((host, 0), family=family)
    client = socket.create_connection(listener.getsockname()[:2])
    far_ends.append(listener.accept())
    datagrams = socket.socket(family, socket.SOCK_DGRAM)
    datagrams.bind((host, 0))
    names[listener] = inet_name("TCP", listener, connected=False)
    names[client] = inet_name("TCP", client, connected=True)
    names[datagrams] = inet_name("UDP", datagrams, connected=False)
near, far = socket.socketpair()
names[near] = f"UNIX:[{inode(near)}->{inode(far)}]"
local = socket.create_server("listening.sock", family=socket.AF_UNIX)
names[local] = f"UNIX:[{inode(local)},listening.sock]"

poll, epoll = select.poll(), select.epoll()
for sock in names:
    poll.register(sock, select.POLLIN)
    epoll.register(sock, select.EPOLLIN)
    if sock.getsockopt(socket.SOL_SOCKET, socket.SO_ACCEPTCONN):
        block(f"on-{sock.fileno()}", sock.accept)
    else:
        block(f"on-{sock.fileno()}", sock.recv, 1)
block("in-poll", poll.poll)
block("in-epoll", epoll.poll)
block("in-select", select.select, list(names), [], [])
print(json.dumps({sock.fileno(): name for sock, name in names.items()}), flush=True)
if "headless" in sys.argv:
    ctypes.CDLL(None).pthread_exit(0)
sys.stdin.read()
