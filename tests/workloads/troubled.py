"""Does a little of everything, and plants one cause for each finding that a log can show."""

import ctypes
import fcntl
import os
import select
import signal
import socket
import sys
import threading


def files():
    with open("notes", "w") as notes:
        notes.write('caf\u00e9 <a> "b"\n' * 9)
    directory = os.open(".", os.O_RDONLY)
    fd = os.open("notes", os.O_RDWR, dir_fd=directory)
    copy = fcntl.fcntl(fd, fcntl.F_DUPFD, 50)
    os.close(fd)
    os.rename("notes", "odd <name>, \u00e9")
    os.preadv(copy, [bytearray(3), bytearray(5)], 2)
    fcntl.lockf(copy, fcntl.LOCK_EX)
    os.unlink("odd <name>, \u00e9")
    os.writev(copy, [b"ab", b"\0\xff"])
    os.close(copy)
    os.close(directory)


def sockets():
    with socket.create_server(("127.0.0.1", 0)) as server:
        client = socket.create_connection(server.getsockname())
        with client, server.accept()[0] as served:
            thread = threading.Thread(target=client.sendall, args=[b"GET / HTTP/1.1\r\n\r\n"])
            thread.start()
            select.select([served], [], [], 9)
            served.recv(99)
            thread.join()
            served.sendall(b"HTTP/1.1 204 No Content\r\n\r\n")
            poller = select.poll()
            poller.register(client, select.POLLIN)
            poller.poll()
            client.recv(99)
    one, other = socket.socketpair()
    with one, other, select.epoll() as epoll:
        epoll.register(other)
        socket.send_fds(one, [b"x"], [one.fileno()])
        epoll.poll()
        os.close(socket.recv_fds(other, 1, 1)[1][0])


def children():
    readable, writable = os.pipe()
    if not (pid := os.fork()):
        os.dup2(writable, 1)
        os.execv("/bin/echo", ["echo", "hello"])
    os.read(readable, 99)
    os.waitpid(pid, 0)
    if not (pid := os.fork()):
        os.kill(os.getpid(), signal.SIGUSR1)
    os.waitpid(pid, 0)
    os.set_blocking(readable, False)
    libc = ctypes.CDLL(None)
    for _ in range(1100):
        libc.read(readable, bytes(1), 1)


def troubles(mark):
    with socket.socket() as refused:
        refused.connect_ex(("127.0.0.1", mark + 1))
    ctypes.CDLL(None).dlopen(b"libplanted%d.so.7" % mark, 2)
    leaked = [os.open("/dev/null", os.O_RDONLY) for _ in range(30)]
    with open("dribbled", "wb", buffering=0) as file:
        for _ in leaked:
            file.write(b"x")


os.chdir(sys.argv[1])
files()
sockets()
children()
troubles(int(os.path.basename(sys.argv[1])))
