"""The descriptors behind an epoll_wait's events, which carry only the program's own `data`."""

import struct
from itertools import islice

from ptrace_tui.analysis import families
from ptrace_tui.escape import printable
from ptrace_tui.format.payload import FILE_FIELD, parse_fields
from ptrace_tui.query.filter import parse_filter
from ptrace_tui.store.columns import Status
from ptrace_tui.store.processes import process_key
from ptrace_tui.store.row import Row
from ptrace_tui.store.session import Session
from ptrace_tui.store.sweeping import Effort
from ptrace_tui.syscalls.abi import Abi
from ptrace_tui.syscalls.plan import Part

_DELETE = 2
_MOST_SEARCHED = 50_000
_HERE = Effort(cores=1)


def _data(row: Row, arg: int) -> list[int]:
    """The `data` of each struct epoll_event in an argument. Only x86 packs the struct."""
    layout = struct.Struct("=4xQ" if row.call.abi in (Abi.X86_64, Abi.I386) else "=8xQ")
    for field in parse_fields(row.raw.payload):
        if field.arg == arg and field.part == Part.STRUCT:
            whole = field.data[: len(field.data) // layout.size * layout.size]
            return [data for (data,) in layout.iter_unpack(whole)]
    return []


def _registered(session: Session, control: Row) -> str:
    for field in parse_fields(control.raw.payload):
        if (field.arg, field.part, len(field.data)) == (2, Part.FILE, FILE_FIELD.size):
            fd, identity = FILE_FIELD.unpack_from(field.data)
            if name := session.names.get(identity):
                return f"{fd}<{printable(name.text)}>"
    return str(control.raw.args[2] % 2**32)


def ready_descriptors(
    session: Session, row: Row, effort: Effort = _HERE, start: int = 0
) -> list[str]:
    """`data 0x7f3a is 5<pipe:[9]>` for each event whose epoll_ctl lies from row `start` on."""
    if row.call.name not in families.EPOLLS or row.status != Status.OK:
        return []
    if not (wanted := dict.fromkeys(_data(row, 1), "")):
        return []
    fd, process = row.raw.args[0] % 2**32, process_key(row.thread)
    text = f"name == epoll_ctl and errno == 0 and pid == {row.thread.pid} and fd == {fd}"
    chosen = parse_filter(text)
    controls = chosen.matching(session, start, row.number, effort, backwards=True)
    for control in islice(controls, _MOST_SEARCHED):
        if process_key(control.thread) != process:
            break
        for data in _data(control, 3) if control.raw.args[1] != _DELETE else ():
            if wanted.get(data) == "":
                wanted[data] = _registered(session, control)
        if all(wanted.values()):
            break
    return [f"data {data:#x} is {descriptor}" for data, descriptor in wanted.items() if descriptor]
