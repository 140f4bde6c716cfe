import pytest

from ptrace_tui.cli.main import main
from ptrace_tui.format.columns import EventFlag
from ptrace_tui.format.kinds import Kind
from ptrace_tui.format.payload import CUT, OUT, Field
from ptrace_tui.syscalls.plan import Part
from tests.support.builder import SessionBuilder

HOSTILE = b"=1+1\x1b[2J\xc2\x9b\xe2\x80\xae\xff\n"


@pytest.fixture(scope="session")
def saved(tmp_path_factory):
    """Six syscalls, a signal, a loss and an exit; one more call never returned."""
    b = SessionBuilder(host="web-1", wall_ns=1_700_000_000 * 10**9)
    evil = b.thread(200, 201, HOSTILE)
    hosts, odd = b.name(b"/etc/hosts"), b.name(b"/tmp/" + HOSTILE)
    b.call(
        "openat", -100, 1, result=-2, fields=[Field(1, Part.STRING, 0, 0, b"/notes")], gap=412_000
    )
    b.call("read", 3, 1, 99, result=2, file=hosts, fields=[Field(1, Part.DATA, OUT, 0, b"a\n")])
    cut = Field(1, Part.DATA, CUT, 0, HOSTILE)
    b.call("write", 4, 1, 999, result=999, file=odd, fields=[cut], thread=evil, dur=20_000_000)
    b.row(Kind.SIGNAL, 0, 7, number=15)
    b.row(Kind.LOST, 1234, 1, thread=0)
    b.call("read", 3, 1, 99, result=2, file=hosts, fields=[Field(1, Part.DATA, OUT, 0, b"b\n")])
    b.call("read", 3, 1, 99, result=-11, file=hosts, dur=2000)
    b.call("exit_group", 0, dur=-1, flags=EventFlag.NO_RESULT)
    b.row(Kind.EXIT, 0, 1)
    b.call("read", 5, 1, 99, file=hosts, dur=-1, thread=evil, flags=EventFlag.NO_RESULT)
    b.blocked.append(b.events.pop())
    return b.save(tmp_path_factory.mktemp("report") / "saved.ptui", rows_per_chunk=4)


@pytest.fixture
def replay(saved, capfd):
    """Runs the command line on the saved session, in this process; gives `.out` and `.err`."""

    def run(*args, status=0, session=saved):
        assert main(["-i", str(session), *map(str, args)]) == status
        return capfd.readouterr()

    return run
