"""io_uring, page faults and tracepoints on this kernel. One trace serves for most."""

import pytest

from tests.support import faults, rings, tracepoints


@pytest.fixture(scope="module")
def traced(trace, build):
    script = [
        rings.script_of_scenes(build("uring", "-luring")),
        f"{build('faults')} kinds {faults.PAGES}",
    ]
    return trace("-F", "all", "-e", "io_uring,getppid", "sh", "-ec", "; ".join(script))


@pytest.mark.parametrize("scene", rings.SCENES)
def test_a_scene_of_io_uring(traced, scene):
    rings.check_scene(traced, scene)


def test_page_faults(traced):
    faults.check_counts(traced)
    faults.check_places(traced)


@pytest.fixture(scope="module")
def hits(trace, build):
    return trace("-e", tracepoints.CHOSEN, build("tracepoints"), tracepoints.COUNT).rows


def test_the_fields_of_tracepoints(hits, build):
    tracepoints.check_fields(hits, build("tracepoints"))


@pytest.mark.thorough
def test_tracepoints_agree_with_perf_stat(hits, build):
    counts, theirs = tracepoints.counts_of(hits), tracepoints.counts_of_perf(build("tracepoints"))
    assert {name: counts[name] for name in tracepoints.STEADY} == theirs


@pytest.mark.thorough
def test_fio(trace):
    modes = [mode for mode, options in rings.FIO_MODES.items() if "--direct" not in options]
    script = "; ".join(rings.fio_command(mode, "2M") for mode in rings.FIO_MODES)
    traced = trace("-e", "io_uring", "sh", "-ec", script)
    for mode in modes:
        rings.check_fio(traced, mode)
