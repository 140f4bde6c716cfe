"""echoes.py PORT: has Redis echo numbers, four to a call, for ever."""

import itertools
import socket
import sys
import time

link = socket.create_connection(("127.0.0.1", int(sys.argv[1]))).makefile("rwb")
for first in itertools.cycle(range(100_000, 999_000, 4)):
    link.writelines(b"*2\r\n$4\r\nECHO\r\n$6\r\n%d\r\n" % (first + n) for n in range(4))
    link.flush()
    link.read(4 * len(b"$6\r\n100000\r\n"))
    time.sleep(0.001)
