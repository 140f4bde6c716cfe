"""Sessions for the screen's tests."""

from ptrace_tui.format.columns import EventFlag, RawEvent
from ptrace_tui.format.kinds import Kind
from ptrace_tui.format.payload import FILE_FIELD, OUT, Field
from ptrace_tui.store.source import Source
from ptrace_tui.syscalls.abi import Abi, numbers
from ptrace_tui.syscalls.plan import RESULT_ARG, Part
from tests.support.builder import SessionBuilder

CWD = -100
MS = 1_000_000
WALL_NS = 1_700_000_000 * 10**9
REQUEST = b"GET /index.html HTTP/1.1\r\nHost: example.test\r\n\r\n"
HOSTILE = b"[/x][b \x1b[31m\xc2\x9b\xe2\x80\xae\xff[@click=app.quit]"


def opens(builder, path, result, **more):
    fields = [Field(1, Part.STRING, 0, 0, path)]
    if result >= 0:
        fields.append(
            Field(RESULT_ARG, Part.FILE, 0, 0, FILE_FIELD.pack(result, builder.name(path)))
        )
    builder.call("openat", CWD, 0x1000, 0, result=result, fields=fields, **more)


def moves(builder, call, fd, name, data, **more):
    fields = [Field(1, Part.DATA, OUT * (call == "read"), 0, data)]
    file = builder.name(name)
    builder.call(call, fd, 0x1000, len(data), result=len(data), file=file, fields=fields, **more)


def executes(builder, thread, *argv):
    words = Field(1, Part.ARGV, 0, 0, b"".join(word + b"\0" for word in argv))
    builder.row(Kind.EXEC, thread=thread, fields=[words, Field(1, Part.END, 0, 0, b"")])


def blocks(builder, thread, name, *, flags=0):
    flags |= EventFlag.UNFINISHED | EventFlag.NO_RESULT
    columns = {"abi": Abi.X86_64, "number": numbers(Abi.X86_64)["read"], "flags": flags}
    args = 7, 0x1000, 64, 0, 0, 0
    builder.blocked.append(
        RawEvent(Kind.SYSCALL, 7 * MS, -1, thread, file=builder.name(name), args=args, **columns)
    )


def server():
    """A parent with two threads and a child. The comments give row numbers."""
    b = SessionBuilder(target="./server --port 80", wall_ns=WALL_NS)
    worker, child = b.thread(100, 101, b"worker"), b.thread(200, 200, b"gzip")
    executes(b, b.main, b"./server", b"--port", b"80")  # 0
    opens(b, b"/etc/server.conf", -2, gap=MS)  # 1
    opens(b, b"/srv/data.db", 3, gap=MS)  # 2
    moves(b, "read", 3, b"/srv/data.db", REQUEST, dur=4 * MS)  # 3
    moves(b, "write", 5, b"TCP:[127.0.0.1:80->127.0.0.1:4000]", b"200 OK", thread=worker)  # 4
    b.row(Kind.FORK, 200, 200, 1, gap=MS)  # 5
    executes(b, child, b"gzip", b"-9", b"a b")  # 6
    moves(b, "read", 3, b"/srv/data.db", b"inherited", thread=child)  # 7
    opens(b, b"/root/secret", -13, thread=child, gap=MS)  # 8
    b.row(Kind.EXIT, 1 << 8, 1, thread=child)  # 9
    b.call("fsync", 3, file=b.name(b"/srv/data.db"), dur=150 * MS)  # 10
    for _ in range(60):  # 11 to 70
        b.call("getpid", result=100, gap=MS)
    opens(b, b"/etc/late.conf", -2)  # 71
    blocks(b, worker, b"pipe:[42]", flags=EventFlag.BEFORE_ATTACH)
    return b


def hostile():
    b = SessionBuilder(target=HOSTILE.decode("utf-8", "replace"), restrictions=["[/x]"])
    thread = b.thread(7, 7, HOSTILE[:15])
    opens(b, b"/" + HOSTILE, 3, thread=thread)
    moves(b, "write", 3, b"/" + HOSTILE, HOSTILE, thread=thread)
    opens(b, b"/lib/lib" + HOSTILE + b".so", -2, thread=thread)
    executes(b, thread, HOSTILE, HOSTILE)
    blocks(b, b.main, HOSTILE)
    return b


class Growing(Source):
    """A session file that the test goes on writing."""

    stopped = False

    def growing(self):
        return not self.stopped

    def stop(self):
        self.stopped = True
