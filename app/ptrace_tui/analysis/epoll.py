"""The descriptors behind an epoll_wait's events, which carry only the program's own `data`."""

import struct

import numpy as np

from ptrace_tui.analysis import families
from ptrace_tui.analysis.scope import Scope
from ptrace_tui.escape import printable
from ptrace_tui.format.payload import FILE_FIELD, parse_fields
from ptrace_tui.store.columns import Status
from ptrace_tui.store.row import Row
from ptrace_tui.store.session import Session
from ptrace_tui.syscalls.abi import Abi
from ptrace_tui.syscalls.plan import Part

_DELETE = 2
_MOST_SEARCHED = 50_000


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


def ready_descriptors(session: Session, row: Row) -> list[str]:
    """`data 0x7f3a is 5<pipe:[9]>` for each event whose epoll_ctl was recorded."""
    if row.call.name not in families.EPOLLS or row.status != Status.OK:
        return []
    scope = Scope(session)
    place = row.number - scope.columns.start
    wanted = dict.fromkeys(_data(row, 1), "")
    if place < 0 or not wanted:
        return []
    places = scope.find({"epoll_ctl"})
    places = places[(places < place) & scope.ok(places)]
    same = (scope.columns.fd[places] == scope.columns.fd[place]) & (
        scope.process(places) == scope.process(place)
    )
    for control in session.rows(np.flip(places[same])[:_MOST_SEARCHED] + scope.columns.start):
        for data in _data(control, 3) if control.raw.args[1] != _DELETE else ():
            if wanted.get(data) == "":
                wanted[data] = _registered(session, control)
        if all(wanted.values()):
            break
    return [f"data {data:#x} is {descriptor}" for data, descriptor in wanted.items() if descriptor]
