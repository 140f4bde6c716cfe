import io
import os

import numpy as np
import pytest

from ptrace_tui.report.formats import FORMATS
from ptrace_tui.report.parallel import write_rows
from ptrace_tui.report.text import TextWriter
from ptrace_tui.report.writer import Look
from tests.support.builder import SessionBuilder


@pytest.fixture(scope="module")
def session(tmp_path_factory):
    builder = SessionBuilder()
    for number in range(19_000):
        builder.call("close", number % 50)
    return builder.open(tmp_path_factory.mktemp("parallel") / "s.ptui")


def written(kind, session, cores):
    writer = kind(session, out := io.BytesIO(), Look())
    assert list(write_rows(writer, np.arange(19_000), cores))[-1] == 19_000
    return out.getvalue()


@pytest.mark.parametrize("name", ["text", "json", "csv"])
def test_any_number_of_cores_writes_the_same(session, name):
    kind = FORMATS[name].writer()
    assert written(kind, session, 3) == written(kind, session, 1)


def test_workers_do_the_work_and_a_dead_one_loses_nothing(session):
    parent, in_parent = os.getpid(), []

    class Fragile(TextWriter):
        def rows(self, rows):
            rows = list(rows)
            in_parent.append(rows[0].number)
            if os.getpid() != parent and rows[0].number == 7 * 2048:
                os._exit(1)
            super().rows(rows)

    assert written(Fragile, session, 2) == written(TextWriter, session, 1)
    assert in_parent == [0, 7 * 2048, 9 * 2048]
