"""io_uring, page faults and tracepoints on this kernel. One trace serves for most."""

import subprocess

import pytest

from tests.support import faults, rings, tracepoints
from tests.support.running import trace_into

BRIEF_RINGS = 60


@pytest.fixture(scope="module")
def disk(tmp_path_factory):
    """Major faults and direct I/O need a block device."""
    directory = tmp_path_factory.mktemp("disk")
    make = "modprobe brd rd_nr=1 rd_size=65536 && busybox mke2fs -b 4096 /dev/ram0"
    subprocess.run(f"{make} && mount -t ext4 /dev/ram0 {directory}", shell=True, check=True)
    yield directory
    subprocess.run(["umount", "--lazy", directory], check=True)


@pytest.fixture(scope="module")
def traced(disk, build):
    script = [
        rings.script_of_scenes(build("uring", "-luring")),
        f"{build('uring', '-luring')} brief {BRIEF_RINGS}",
        f"{build('faults')} kinds {faults.PAGES}",
    ]
    return trace_into(disk, "-F", "all", "-e", "io_uring,getppid", "sh", "-ec", "; ".join(script))


@pytest.mark.parametrize("scene", rings.SCENES)
def test_a_scene_of_io_uring(traced, scene):
    rings.check_scene(traced, scene)


def test_a_ring_is_told_from_a_later_one_at_its_address(traced):
    rings.check_brief_rings(traced, BRIEF_RINGS)


def test_page_faults(traced):
    faults.check_counts(traced)
    faults.check_places(traced)


@pytest.fixture(scope="module")
def hits(trace, build):
    return trace("-e", tracepoints.CHOSEN, build("tracepoints"), tracepoints.COUNT).rows


def test_tracepoints(hits, build):
    tracepoints.check_fields(hits, build("tracepoints"))
    counts, theirs = tracepoints.counts_of(hits), tracepoints.counts_of_perf(build("tracepoints"))
    assert {name: counts[name] for name in tracepoints.STEADY} == theirs


@pytest.mark.thorough
def test_an_operation_from_before_the_attach(spawn, attach, build):
    rings.check_earlier_operation(spawn, attach, build("uring", "-luring"))


@pytest.mark.thorough
def test_a_silent_success_has_its_result_while_its_ring_lasts(attach, build):
    rings.check_silent_success(attach, build("uring", "-luring"))


@pytest.mark.thorough
def test_fio(disk):
    (disk / "fio").mkdir()
    script = "; ".join(rings.fio_command(mode, "2M") for mode in rings.FIO_MODES)
    traced = trace_into(disk / "fio", "-e", "io_uring", "sh", "-ec", script)
    for mode in rings.FIO_MODES:
        rings.check_fio(traced, mode)
