"""Static probes in our own programs, in Python and in PostgreSQL."""

import csv
import re
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest

from ptrace_tui.cli.jobs.source import open_source
from tests.support.marking import (
    PASSED,
    READABLE_FLAGS,
    check_a_killed_tracer_lowers_the_semaphore,
    passed,
    trace_everything,
    wait_for_note,
)
from tests.support.probing import Puppet, hits, probes, rows_of
from tests.support.running import X86, run
from tests.support.servers import PostgreSQL
from tests.ui.driver import open_screen, screen_settings

pytestmark = pytest.mark.privileged

PIPES = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}


@pytest.fixture(scope="module")
def program(build):
    return build("marked", *READABLE_FLAGS)


@pytest.fixture(scope="module")
def traced(trace, build, program):
    return trace_everything(trace, build, options=["-k", "--probe", f"{program}:first"])


def test_every_site_has_its_arguments_as_the_note_types_them(traced):
    assert passed(traced) == PASSED
    assert list(hits(traced.rows, "shop:sizes")[0]["args"]) == [f"arg{n}" for n in range(1, 13)]
    assert hits(traced.rows, "shop:reals")[0]["text"] == (
        "shop:reals(arg1: 0.30000000000000004, arg2: 1.5)"
    )


def test_what_cannot_be_read_shows_as_such(traced):
    assert hits(traced.rows, "shop:forms")[0]["text"].endswith("arg7: ?, arg8: ?)")
    assert re.search(r"shop:forms: arg7 \(8f@.*\) shows as \?, since .* registers", traced.stderr)


def test_a_function_can_be_probed_on_a_site(traced):
    assert len(hits(traced.rows, "first")) == len(hits(traced.rows, "shop:first")) == 1


def test_a_stack_tells_the_sites_apart(traced):
    stacks = [row["stack"] for row in hits(traced.rows, "shop:order__start")]
    assert [[frame["symbol"] for frame in stack[:2]] for stack in stacks] == [
        ["start", "by_post"],
        ["start", "by_phone"],
    ]


def test_saved_rows_filter_summarise_and_export(traced):
    chosen = "name == shop:order__start and stack contains by_phone"
    shown = run("-i", traced.session, "--filter", chosen, "--format", "csv").stdout
    (row,) = csv.DictReader(shown.splitlines())
    assert row["text"] == 'shop:order__start(item: "tea", arg2: 2, *arg3: -7)'
    assert re.search(r"shop:order__start +2\b", run("-i", traced.session, "-s").stdout)


@pytest.mark.parametrize("flags", [("-no-pie", "-fno-pie"), ("-m32",) if X86 else ("-O0",)])
def test_other_builds_give_the_same_rows(trace, build, flags):
    assert passed(trace_everything(trace, build, *flags)) == PASSED


def test_each_hit_is_a_row_or_a_loss(trace, program):
    traced = trace(*probes(f"usdt:{program}:shop:order__start arg2"), "-m", 4, program, 20_000)
    counts = [row["args"]["arg2"] for row in traced.of_type("probe")]
    assert counts == sorted(set(counts), reverse=True)
    exec_and_exit = len(traced.of_type("process"))  # which may be lost as well
    assert len(counts) + exec_and_exit + traced.totals["lost_other"] == 20_000 + 2


def test_a_killed_tracer_lowers_the_semaphore(program, spawn, attach):
    check_a_killed_tracer_lowers_the_semaphore(program, spawn, attach)


async def test_the_dialog_completes_adds_and_removes_one(program, spawn):
    puppet, spec = Puppet(spawn, program), "usdt:marked:shop:order__start"
    options = screen_settings("--no-syscalls", "-p", puppet.pid)
    with open_source(options, terminal=False) as source:
        source.begin()
        async with open_screen(source) as ui:
            await ui.press("P")
            await ui.until("No probe is set")
            await ui.type(*"usdt:", "tab")
            await ui.until("usdt:marked:shop:sizes")
            await ui.type(*"shop:order__s", "tab")
            await ui.until(lambda: ui.app.focused.value == spec)
            await ui.press("enter")
            await ui.until(f"{spec}  2 places")
            assert puppet.order("cs") == 2
            await ui.press("ctrl+x")
            await ui.until(f"Removed {spec}")
            assert puppet.order("cs") == 0
            await ui.press("escape")
            assert puppet.end() == 0
            await ui.until(lambda: source.done)
            await ui.settle()
            assert ui.text().count("shop:order__start(") == 1


def test_python_tells_of_its_imports_and_collections(trace):
    specs = probes("usdt:python3:python:import__*__start arg1:string", "usdt:python3:python:gc__*")
    script = "import gc; gc.disable(); import colorsys; print(gc.collect(1))"
    traced = trace(*specs, "/usr/bin/python3", "-S", "-c", script)
    texts = [row["text"] for row in traced.of_type("probe")]
    at = texts.index('python:import__find__load__start(arg1: "colorsys")')
    assert texts[at + 1 : at + 3] == [
        "python:gc__start(arg1: 1)",
        f"python:gc__done(arg1: {int(traced.stdout)})",
    ]


def test_postgresql_tells_of_the_queries_of_old_and_new_backends(spawn, attach):
    def ask(client, query):
        client.stdin.write(f"{query}\n")
        return int(client.stdout.readline())

    with tempfile.TemporaryDirectory() as name:  # users other than root cannot enter pytest's
        server = PostgreSQL(Path(name))
        master = spawn(*server.command, cwd=name, stderr=subprocess.DEVNULL)
        try:
            server.wait_until_ready()
            old = spawn(*server.psql, **PIPES)
            old_pid = ask(old, "select pg_backend_pid();")
            spec = "usdt:postgres:postgresql:query__start arg1:string"
            tracer = attach(*probes(spec), "-p", f"{master.pid},{old_pid}")
            new = spawn(*server.psql, **PIPES)
            wait_for_note(tracer, "after its fork")
            new_pid = ask(new, "select pg_backend_pid();")
            assert ask(old, "select 6 * 7;") == 42
            for client in (old, new):
                client.communicate()
        finally:
            master.send_signal(signal.SIGINT)
            master.wait()
    rows = hits(rows_of(tracer), "postgresql:query__start")
    assert [(row["pid"], row["args"]["arg1"]) for row in rows] == [
        (new_pid, "select pg_backend_pid();"),
        (old_pid, "select 6 * 7;"),
    ]
