"""How today's output differs from a release's. Objects may gain members, and CSV columns."""

import csv
import json
import re

from google.protobuf.json_format import MessageToDict
from perfetto.protos.perfetto.trace.perfetto_trace_pb2 import Trace

_IS_JSON = re.compile(r'\[?\{"').match


def _items(command, lines):
    if "--format perfetto" in command:
        return [MessageToDict(one) for one in Trace.FromString(bytes.fromhex(lines[0])).packet]
    if "--format csv" in command:
        return [dict(enumerate(cells)) for cells in csv.reader(lines)]
    return [json.loads(line) if line.startswith("{") else line for line in lines if line]


def covers(new, old):
    if isinstance(old, dict) and isinstance(new, dict):
        return all(key in new and covers(new[key], value) for key, value in old.items())
    if isinstance(old, list) and isinstance(new, list):
        return len(new) == len(old) and all(map(covers, new, old))
    if isinstance(old, str) and isinstance(new, str) and all(map(_IS_JSON, (old, new))):
        return covers(json.loads(new), json.loads(old))  # a stack or arguments, in an export's cell
    return type(new) is type(old) and new == old


def _shown(mark, item):
    return f"{mark} {item if isinstance(item, str) else json.dumps(item)}"


def differences(command, old_lines, new_lines):
    """Each line or object that has gone, after `-`, and each that has come, after `+`."""
    new, at = _items(command, new_lines), 0
    for old in _items(command, old_lines):
        found = next((n for n in range(at, len(new)) if covers(new[n], old)), None)
        if found is None:
            yield _shown("-", old)
        else:
            yield from (_shown("+", item) for item in new[at:found])
            at = found + 1
    yield from (_shown("+", item) for item in new[at:])
