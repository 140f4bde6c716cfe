"""Some kernels run no program for a few wake-ups and switches. Here a copy of ours misses many."""

import pytest

from tests.support.copies import copy_source, replace_once
from tests.support.delays import MS, TRACER, alone, causes, objects
from tests.support.running import load_session

pytestmark = pytest.mark.privileged

WAKING = "    if (!stint->ran_ns && !MOVABLE) {"
ARRIVAL = "    now = now ? now : bpf_ktime_get_ns();"
IN_INTERRUPTS = "struct sender by = {}; find_sender(context, run, &by); if (!by.task) return 0;"
AFTER_OTHERS = "if (!now && clock->stint.left_ns) return 0;"


@pytest.fixture(scope="module", params=["wake-ups", "wake-ups and arrivals"])
def missing(request, tmp_path_factory):
    directory = tmp_path_factory.mktemp("missing")
    environment = copy_source(directory)
    replace_once(directory / "bpf/switches.h", WAKING, IN_INTERRUPTS + WAKING)
    if "arrivals" in request.param:
        replace_once(directory / "bpf/switches.h", ARRIVAL, AFTER_OTHERS + ARRIVAL)
    return environment


@pytest.mark.parametrize(("scenario", "ms"), [("pipes", 700), ("polling", 1000)])
def test_the_sleep_is_still_the_cause(build, missing, tmp_path, scenario, ms):
    alone(f"{TRACER} --report why -w session {build('delays')} {scenario}", tmp_path, missing)
    [slept] = objects(tmp_path / "session", "syscall", "--filter", "name == clock_nanosleep")
    assert (slept["waker"], slept["sleep_ns"]) == (None, pytest.approx(ms * MS, rel=0.02))
    first, *_ = causes(tmp_path / "session")
    assert (first["kind"], first["comm"], first["symbol"]) == ("sleep", "sleeper", "back_off")
    assert first["ns"] == pytest.approx(ms * MS, rel=0.1)


def test_quick_switches_lose_nothing(build, missing, tmp_path):
    alone(f"{TRACER} --sched -w session {build('delays')} switches 2000", tmp_path, missing)
    assert load_session(tmp_path / "session").totals.lost_other == 0
