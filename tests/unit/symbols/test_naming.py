"""What the reading of DWARF is spent on, and which source files are vouched for."""

import os
import subprocess
import time
import weakref

import pytest

from ptrace_tui.format.stacks import PYTHON, FrameRecord
from ptrace_tui.symbols import naming
from ptrace_tui.symbols.access import NOBODY, Credentials, HeldRoot
from ptrace_tui.symbols.address_space import Layouts
from ptrace_tui.symbols.elf import open_elf
from ptrace_tui.symbols.modules import Module, Modules
from ptrace_tui.symbols.naming import Namer
from ptrace_tui.symbols.runs import ProgramRun
from ptrace_tui.symbols.sources import SourceDigests
from ptrace_tui.symbols.unwind import Backtrace, CodeSite, ScriptSite


@pytest.fixture
def site_in(build):
    """A place in one program, which goes by any path."""
    program = build("stacks")
    with open_elf(str(program)) as elf:
        offset = elf.offset_of(elf.symbols.named("third")[0].address)
    return lambda path: CodeSite(Module(path, program.open("rb")), offset, True)


def with_lines(namer, *sites):
    records = [one for some in namer.records([(1, Backtrace(sites, True), b"")]) for one in some]
    return {one.module for one in records if isinstance(one, FrameRecord) and one.line}


def test_the_programs_own_lines_are_read_first(site_in, monkeypatch):
    clock = iter(range(100))
    monkeypatch.setattr(naming.time, "thread_time", lambda: next(clock))
    namer = Namer(patience=1.5)
    paths = b"/lib/libc.so.6", b"/usr/lib/libssl.so.3", b"/srv/shop"
    assert with_lines(namer, *map(site_in, paths)) == {b"/srv/shop"}
    assert len(namer.new_problems()) == 2


def test_frames_that_fold_away_get_no_lines(site_in):
    python, node = site_in(b"/opt/lib/libpython3.12.so.1.0"), site_in(b"/opt/bin/node")
    script = ScriptSite(python.module, PYTHON, b"f", b"", 0, 1)
    assert with_lines(Namer(), python, script, node) == set()
    assert with_lines(Namer(), python, embedding := site_in(b"/srv/shop")) == {
        embedding.module.path
    }


def test_a_known_version_is_not_taken_for_an_unknown_one(tmp_path):
    (path := tmp_path / "shop.py").write_text("pass\n")
    digests, pid = SourceDigests(), os.getpid()

    def records(began_ns):
        run = ProgramRun(pid, began_ns)
        run.first_user = Credentials(os.getuid(), privileged=True)
        digests.add_script(bytes(path), pid, run)
        return sorted(record.size for record in digests.take())

    assert records(1) == []
    assert records(time.time_ns()) == [0, 5]
    assert records(time.time_ns()) == []


@pytest.mark.parametrize(
    ("path", "error"),
    [
        (b"/closed/file", PermissionError),
        (b"/secret", PermissionError),
        (b"/to_secret", PermissionError),
        (b"/loop", OSError),
        (b"/pipe", OSError),
        (b"/etc/passwd", FileNotFoundError),
        (b"/outside", FileNotFoundError),
        (b"/nul\0", FileNotFoundError),
    ],
)
def test_what_a_stranger_cannot_open(tmp_path, path, error):
    tmp_path.chmod(0o755)
    (tmp_path / "closed").mkdir(0o700)
    for name, mode in {"closed/file": 0o644, "secret": 0o640, "open": 0o644}.items():
        (tmp_path / name).touch(mode)
    links = {"to_secret": "/secret", "loop": "loop", "outside": "../" * 9 + "etc/passwd"}
    for name, target in links.items():
        (tmp_path / name).symlink_to(target)
    os.mkfifo(tmp_path / "pipe")
    root = HeldRoot(str(tmp_path), "/proc/self/ns/mnt")
    root.open(b"/../open", NOBODY).stream.close()
    with pytest.raises(error):
        root.open(path, NOBODY)


def test_none_of_the_kernels_files_is_read():
    with pytest.raises(OSError, match="kernel's"):
        HeldRoot.of(os.getpid()).open(b"/sys/devices/system/cpu/online", NOBODY)


@pytest.mark.privileged
def test_a_containers_mounts_outlive_it_for_a_while_only(spawn):
    script = "mount -t tmpfs none /mnt && echo a >/mnt/file && echo && read word"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    container = spawn("unshare", "--mount", "sh", "-c", script, **pipes)
    container.stdout.readline()
    layouts = Layouts(Modules())
    run = layouts.load(container.pid).run
    container.communicate()
    layouts.sweep()
    with run.root.open(b"/mnt/file", NOBODY).stream as file:
        assert file.read() == b"a\n"
    held = weakref.ref(run.root)
    layouts.sweep()
    layouts.sweep()
    assert held() is None
