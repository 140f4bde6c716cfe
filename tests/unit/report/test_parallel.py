import io
import os

import numpy as np
import pytest

from ptrace_tui.report.formats import FORMATS
from ptrace_tui.report.parallel import write_rows
from ptrace_tui.report.text import TextWriter
from ptrace_tui.report.writer import Look
from tests.support.builder import SessionBuilder

ROWS = 2048 + 16 * 2119


@pytest.fixture(scope="module")
def session(tmp_path_factory):
    builder = SessionBuilder()
    for number in range(ROWS):
        builder.call("close", number % 50)
    return builder.open(tmp_path_factory.mktemp("parallel") / "s.ptui")


def written(kind, session, cores):
    writer = kind(session, out := io.BytesIO(), Look())
    assert list(write_rows(writer, np.arange(ROWS), cores))[-1] == ROWS
    return out.getvalue()


@pytest.mark.parametrize("name", ["text", "json", "csv"])
def test_any_number_of_cores_writes_the_same(session, name):
    kind = FORMATS[name].writer()
    assert written(kind, session, 3) == written(kind, session, 1)


def test_workers_do_the_work_and_a_dead_one_loses_nothing(session):
    parent, in_parent = os.getpid(), []

    class Fragile(TextWriter):
        rows_at_once = 2119

        def numbered(self, numbers):
            in_parent.append(numbers[0])
            if os.getpid() != parent and numbers[0] == 2048 + 4 * 2119:
                os._exit(1)
            super().numbered(numbers)

    assert written(Fragile, session, 2) == written(TextWriter, session, 1)
    assert in_parent == [0, *range(2048 + 4 * 2119, ROWS, 2 * 2119)]
