"""Kernel probes, and probes that are not scoped to a process."""

import os
import subprocess
from pathlib import Path

import pytest

from ptrace_tui.probes.kernel import Kernel
from ptrace_tui.probes.spec import ProbeError, parse_spec
from ptrace_tui.symbols.kallsyms import kernel_symbols
from ptrace_tui.system.linux import kernel_version
from tests.support.probing import (
    Busy,
    Puppet,
    build_probed,
    check_tracers_keep_apart,
    hits,
    probes,
    rows_of,
)
from tests.support.running import X86, children, wait_until

TWICE = "load_elf_binary"  # built once for 64-bit programs, and once for 32-bit ones
READERS = 300


@pytest.fixture(scope="module")
def symbols():
    return kernel_symbols()


def addresses(symbols, name):
    return [symbol.address for symbol in symbols if symbol.name == name]


def from_stext(symbols, name):
    return addresses(symbols, name)[0] - addresses(symbols, "_stext")[0]


@pytest.fixture(scope="module")
def pipe_read(symbols):
    return "anon_pipe_read" if addresses(symbols, "anon_pipe_read") else "pipe_read"


@pytest.fixture(scope="module")
def rmdir(symbols):
    return "do_rmdir" if addresses(symbols, "do_rmdir") else "filename_rmdir"


@pytest.fixture(scope="module")
def root_opener(symbols):
    """The function that opens a file of the guest's root, its module, and its parameter."""
    on_9p = addresses(symbols, "v9fs_file_open")
    return ("v9fs_file_open", "9p", "file") if on_9p else ("ext4_file_open", "ext4", "filp")


@pytest.fixture(scope="module")
def traced(trace, build, symbols, pipe_read, rmdir, root_opener):
    file_open, module, file = root_opener
    second = addresses(symbols, TWICE)[1]
    narrow = build_probed(build, *["-m32"] * X86)
    options = probes(
        f"{narrow}:greet",
        f"{TWICE}@*%return $retval:s32",
        f"{TWICE}@{second:#x} second=arg1",
        f"_stext+{from_stext(symbols, 'unix_stream_recvmsg')}%return",
        f"{rmdir} dfd name->name",
        "do_sys_openat2%return filename",
        f"{file_open}@{module}%return {file}->f_path.dentry->d_name.name:string",
        f"{pipe_read}%return",
    )
    return trace(*options, build("probed_kernel"), narrow)


def test_a_name_of_two_functions_is_refused_with_both(symbols):
    with pytest.raises(ProbeError) as refusal:
        Kernel(symbols).resolve(parse_spec(TWICE))
    lines = str(refusal.value).splitlines()[1:]
    assert [line.split(":")[0].strip() for line in lines] == [
        f"{TWICE}@{address:#x}" for address in addresses(symbols, TWICE)
    ]
    assert len(lines) == 2 and all("between" in line for line in lines)


@pytest.mark.skipif(not X86, reason="needs a 32-bit program")
def test_all_of_them_or_the_chosen_one_is_probed(traced):
    rows = hits(traced.rows, TWICE)
    # The 64-bit loader takes the first program and turns down the second, which the other takes.
    assert [row["ret"] for row in rows if "second" not in row["args"]][-2:] == [-8, 0]
    assert [("second" in row["args"], row["ret"]) for row in rows][-3:] == [
        (False, -8),
        (True, None),
        (False, 0),
    ]


def test_a_return_probe_given_from_stext_goes_on_the_entry(traced):
    assert "nokaslr" not in Path("/proc/cmdline").read_text()
    (row,) = hits(traced.rows, "unix_stream_recvmsg")
    assert (row["ret"], row["args"]["size"]) == (-11, 7)
    assert row["dur_ns"] > 0


def test_a_return_probe_inside_a_function_is_refused(symbols):
    spec = parse_spec(f"_stext+{from_stext(symbols, 'vfs_read') + 16}%return")
    with pytest.raises(ProbeError, match="16 bytes into vfs_read; use vfs_read%return"):
        Kernel(symbols).resolve(spec)


def test_members_and_strings_are_read_from_both_address_spaces(traced, rmdir):
    (row,) = hits(traced.rows, rmdir)
    assert row["args"] == {"dfd": -100, "name->name": "/no/such/directory"}
    opened = [row["args"]["filename"] for row in hits(traced.rows, "do_sys_openat2")]
    assert "/etc/ld.so.cache" in opened


def test_a_modules_types_are_known(traced, root_opener):
    opened = [next(iter(row["args"].values())) for row in hits(traced.rows, root_opener[0])]
    assert "libc.so.6" in opened


def test_every_missed_return_is_counted(traced, pipe_read):
    missed = READERS - len(hits(traced.rows, pipe_read))
    assert 0 < missed < READERS and traced.totals["lost_other"] >= missed
    assert f"{pipe_read}: {missed} returns were missed" in traced.stderr


def test_a_string_on_an_untouched_page_is_read(traced):
    assert hits(traced.rows, "greet")[2]["args"]["name"] == "cold"


@pytest.mark.thorough
def test_two_tracers_with_return_probes_keep_apart(build, spawn, attach):
    check_tracers_keep_apart(build_probed(build), spawn, attach)


@pytest.mark.thorough
def test_everywhere_leaves_no_gap_and_takes_no_bystander(build, spawn, attach):
    program = build_probed(build)
    target, bystander = Puppet(spawn, program), Puppet(spawn, program)
    tracer = attach(*probes(f"{program}:relay%return"), "--probe-everywhere", "-p", target.pid)
    bystander.order("c")
    child = target.order("cfc")
    assert target.end() == 0
    assert [row["pid"] for row in hits(rows_of(tracer), "relay")] == [target.pid, child]
    assert "no probes" not in tracer.warnings


@pytest.mark.thorough
def test_hits_that_the_kernel_skips_are_told_where_it_counts_them(trace):
    traced = trace(*probes("htab_map_update_elem"), "true")  # the collector's own updates
    counts_them = kernel_version(os.uname().release) >= (6, 7)
    assert (traced.status, "skipped the probes" in traced.stderr) == (0, counts_them)


@pytest.mark.thorough
def test_no_kprobe_outlives_a_killed_tracer(spawn, attach, rmdir):
    listing = Path("/sys/kernel/debug/kprobes/list")
    if not listing.exists():
        subprocess.run(["mount", "-t", "debugfs", "none", "/sys/kernel/debug"], check=True)
    tracer = attach(*probes(f"{rmdir}%return"), "-p", spawn("sleep", "infinity").pid)
    assert rmdir in listing.read_text()
    (collector,) = children(tracer.pid)
    subprocess.run(["kill", "-KILL", str(collector), str(tracer.pid)])
    wait_until(lambda: rmdir not in listing.read_text(), "the kprobe to go")


@pytest.mark.thorough
def test_a_return_probe_shows_every_thread_of_a_busy_user(build, spawn, attach):
    program = build("busy")
    for directory in program.parents[:3]:
        directory.chmod(0o755)
    Busy(spawn, program, "setpriv", "--reuid=61001").check_all_show(attach, "-u", "61001")
