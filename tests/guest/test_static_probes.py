"""Static probes through perf events, as before Linux 6.10, and in every process."""

from tests.support.marking import (
    PASSED,
    check_a_killed_tracer_lowers_the_semaphore,
    passed,
    trace_everything,
)


def test_arguments_are_read_and_semaphores_follow_the_probes(trace, build, spawn, attach):
    traced = trace_everything(trace, build, options=["--probe-everywhere"])
    assert passed(traced) == PASSED
    check_a_killed_tracer_lowers_the_semaphore(build("marked"), spawn, attach)
