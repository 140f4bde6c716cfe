"""--tls on other kernels, and for every process."""

import pytest

from tests.support.pythons import DISTRIBUTIONS
from tests.support.tls import ECHO, check_echoes, make_certificate, tls_rows

pytestmark = pytest.mark.thorough


@pytest.fixture(scope="module")
def certificate(tmp_path_factory):
    return make_certificate(tmp_path_factory.mktemp("certificate"))


def test_an_event_loop_in_a_child(trace, certificate):
    command = f"{DISTRIBUTIONS} {ECHO} {certificate} asyncio 5 2; :"
    traced = trace("--tls", "--no-syscalls", "sh", "-c", command)
    check_echoes(traced.rows, 5, 2, guessed=True)


def test_every_process_with_stacks(trace, certificate):
    command = DISTRIBUTIONS, ECHO, certificate, "blocking", 2, 2
    traced = trace("--tls", "--no-syscalls", "-a", "-k", *command)
    check_echoes(traced.rows, 2, 2, guessed=False)
    assert all(row["stack"][0]["symbol"] == row["name"] for row in tls_rows(traced.rows))
