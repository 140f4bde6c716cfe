"""What the ptrace-tui of this Python gives for a release's sessions, as JSON on standard output.

It uses only what is promised, so it runs under every release: `PYTHON outputs.py DIRECTORY`.
"""

import inspect
import json
import os
import re
import shlex
import sys
import tempfile
import traceback
from importlib.metadata import entry_points
from pathlib import Path

import pyarrow.parquet

from ptrace_tui import api

QUESTIONS = "waits", "lookups", "conversations", "requests", "time"
SHOWN = ["", "-s", "--findings", *(f"--report {question}" for question in QUESTIONS)]
FOR_EVERY_SESSION = [
    *SHOWN,
    *(f"{shown} --format json" for shown in SHOWN),
    *(f"--format {name}" for name in ("csv", "parquet", "perfetto")),
]
OTHERS = Path(__file__).with_name("commands.txt")


def run_in_child(main, arguments, out, err):
    """A new Python for each command would spend minutes on imports."""
    if child := os.fork():
        return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    os.dup2(out.fileno(), 1)
    os.dup2(err.fileno(), 2)
    status = 99
    try:
        status = main(arguments)
    except SystemExit as ending:
        status = ending.code
    except BaseException:
        traceback.print_exc()
    finally:
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(status)


def table_objects(table):
    """The types, then each row. Python's times have no nanoseconds."""
    types = {field.name: str(field.type) for field in table.schema}
    columns = [
        column.cast("int64") if pyarrow.types.is_timestamp(column.type) else column
        for column in table.columns
    ]
    return [types, *pyarrow.table(columns, table.column_names).to_pylist()]


def lines_of(arguments, data):
    if "parquet" in arguments and data:
        table = pyarrow.parquet.ParquetFile(pyarrow.BufferReader(data)).read(use_threads=False)
        return list(map(json.dumps, table_objects(table)))
    if "perfetto" in arguments:
        return [data.hex()]
    return data.decode().splitlines()


def command_output(main, line):
    arguments = shlex.split(line)
    with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
        status = run_in_child(main, arguments, out, err)
        out.seek(0)
        err.seek(0)
        lines = lines_of(arguments, out.read())
        return {"status": status, "out": lines, "err": err.read().decode().splitlines()}


def api_output(path):
    with api.open_session(path) as session:
        results = [
            session.header,
            session.totals,
            {"count": session.count(), "failed": session.count("failed")},
            *session.rows("failed or type != syscall"),
            *session.summary(by_thread=True),
            *table_objects(session.table("%file")),
        ]
    return {"status": 0, "out": list(map(json.dumps, results)), "err": []}


def api_names():
    """Each public name, with its parameters or its base classes."""
    things = {name: getattr(api, name) for name in api.__all__}
    things |= {f"Session.{n}": one for n, one in vars(api.Session).items() if n[0] != "_"}
    names = {}
    for name, thing in things.items():
        if isinstance(thing, type) and issubclass(thing, Exception):
            names[name] = {"is an Error": issubclass(thing, api.Error)}
        elif callable(thing):
            parameters = inspect.signature(thing).parameters.values()
            names[name] = {p.name: [p.kind.name, repr(p.default)] for p in parameters}
        else:
            names[name] = type(thing).__name__
    return {"status": 0, "out": [json.dumps(names)], "err": []}


def flags(main):
    """Each spelling that the help lists, with its choices."""
    text = "\n".join(command_output(main, "--help")["out"])
    listed = re.findall(r"(?:^  |, )(--?\w[\w-]*)(?: \{(.*?)\})?", text, re.MULTILINE)
    choices = {flag: dict.fromkeys(values.split(",")) for flag, values in listed}
    return {"status": 0, "out": [json.dumps(choices)], "err": []}


def outputs():
    main = entry_points(group="console_scripts")["ptrace-tui"].load()
    sessions = sorted(path.name for path in Path().glob("*.ptui"))
    lines = [f"-i {name} {more.strip()}".strip() for name in sessions for more in FOR_EVERY_SESSION]
    lines += [line for line in OTHERS.read_text().splitlines() if line and line[0] != "#"]
    found = {line: command_output(main, line) for line in lines}
    found |= {f"api {name}": api_output(name) for name in sessions}
    return found | {"api": api_names(), "flags": flags(main)}


if __name__ == "__main__":
    os.chdir(sys.argv[1])
    json.dump(outputs(), sys.stdout, indent=0)
