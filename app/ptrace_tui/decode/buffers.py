"""Decoding what was read or written: as records where the kernel defines them, else as bytes."""

import signal
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import accumulate

from ptrace_tui.decode.context import Context
from ptrace_tui.decode.scalars import signed
from ptrace_tui.decode.siginfo import child_status, code_of
from ptrace_tui.decode.structs import number, read_as
from ptrace_tui.decode.values import Brief, Composite, Items, Number, Remark, Text, Value
from ptrace_tui.format.payload import whole_of
from ptrace_tui.syscalls import records
from ptrace_tui.syscalls.memory import Struct
from ptrace_tui.syscalls.types import ArgumentSite

Members = dict[str, Value]
Records = Iterator[tuple[int, Value]]  # each with its offset
Splitter = Callable[[ArgumentSite, bytes, Context], Records]

NETLINK = b"NETLINK:["
_CONTINUED = Brief(Remark("(continued)"), lambda: Items([]))
_WITH_A_NAME = tuple(f"FAN_EVENT_INFO_TYPE_{age}DFID_NAME" for age in ("", "OLD_", "NEW_"))
_HANDLE_AT = 12  # in such a record, after the header and the file system's id


def _members(kind: Struct, site: ArgumentSite, data: bytes, context: Context) -> Members:
    return dict(read_as(kind, site, data, context).children())


def _record(members: Members, *, cut: bool = False) -> Value:
    return Composite(list(members.items()), sparse=True, cut=cut)


def _name(data: bytes, *, cut: bool) -> Value:
    name, end, _ = data.partition(b"\0")
    return Text(name, cut and not end, "path")


def _counters(name: str, site: ArgumentSite, data: bytes, context: Context) -> Records:
    if len(data) % 8 == 0:
        for at in range(0, len(data), 8):
            yield at, Composite([(name, Number(number(data[at : at + 8])))])


def _signals(site: ArgumentSite, data: bytes, context: Context) -> Records:
    size = records.SignalRecord.size_at(site)
    for at in range(0, len(data), size):
        own = data[at : at + size]
        members = _members(records.SignalRecord, site, own, context)
        if "ssi_code" in members:
            which, code = number(own[:4]), members["ssi_code"].json()
            members["ssi_code"] = code_of(site.abi, which, code)
            if which == signal.SIGCHLD and code > 0 and "ssi_status" in members:
                members["ssi_status"] = child_status(code, members["ssi_status"].json())
        yield at, _record(members, cut=len(own) < size)


def _faults(site: ArgumentSite, data: bytes, context: Context) -> Records:
    size = records.FaultRecord.size_at(site)
    for at in range(0, len(data), size):
        own = data[at : at + size]
        yield at, read_as(records.FaultRecord, site, own, context, cut=len(own) < size)


def _watch_events(site: ArgumentSite, data: bytes, context: Context) -> Records:
    at, size = 0, records.WatchRecord.size_at(site)
    while at + size <= len(data):
        members = _members(records.WatchRecord, site, data[at : at + size], context)
        end = at + size + members["len"].json()
        if end > at + size:
            members["name"] = _name(data[at + size : end], cut=end > len(data))
        yield at, _record(members)
        at = end


def _fanotify_infos(site: ArgumentSite, data: bytes, context: Context) -> Iterator[Value]:
    at, size = 0, records.FanotifyInfo.size_at(site)
    while at + size <= len(data):
        members = _members(records.FanotifyInfo, site, data[at : at + size], context)
        length, kind = max(members["len"].json(), size), members["info_type"].json()
        own = data[at : at + length]
        cut = len(own) < length
        if kind == "FAN_EVENT_INFO_TYPE_PIDFD" and not cut:
            members["pidfd"] = context.descriptor(site.arg, signed(number(own[size:])))
        elif kind in _WITH_A_NAME:
            name_at = _HANDLE_AT + 8 + number(own[_HANDLE_AT : _HANDLE_AT + 4])
            members["name"] = _name(own[name_at:], cut=cut)
        else:
            members["data"] = Text(own[size:], cut)
        yield _record(members)
        at += length


def _fanotify_events(site: ArgumentSite, data: bytes, context: Context) -> Records:
    at, size = 0, records.FanotifyRecord.size_at(site)
    while at + size <= len(data):
        members = _members(records.FanotifyRecord, site, data[at : at + size], context)
        end = at + max(members["event_len"].json(), size)
        if end > at + size:
            infos = _fanotify_infos(site, data[at + size : end], context)
            members["info"] = Items(list(infos), end > len(data))
        yield at, _record(members)
        at = end


_WRITTEN: dict[bytes, Splitter] = {b"anon_inode:[eventfd]": partial(_counters, "count")}
_READ: dict[bytes, Splitter] = _WRITTEN | {
    b"anon_inode:[timerfd]": partial(_counters, "expirations"),
    b"anon_inode:[perf_event]": partial(_counters, "value"),
    b"anon_inode:[signalfd]": _signals,
    b"anon_inode:[userfaultfd]": _faults,
    b"anon_inode:inotify": _watch_events,
    b"anon_inode:[fanotify]": _fanotify_events,
}


def _records(site: ArgumentSite, out: bool, data: bytes, cut: bool, context: Context) -> Records:
    if not context.file.startswith(NETLINK):
        return (_READ if out else _WRITTEN)[context.file](site, data, context)
    from ptrace_tui.decode.netlink.messages import messages  # slow to import

    return messages(context.file[len(NETLINK) :].partition(b":")[0], data, cut, context)


def has_records(file: bytes, out: bool) -> bool:
    return file.startswith(NETLINK) or file in (_READ if out else _WRITTEN)


def _whole(text: Text, context: Context) -> Text:
    """A first buffer that was cut may have been copied again, with no such limit."""
    whole = whole_of(context.fields) if text.cut else None
    return Text(*whole) if whole else text


def buffer(site: ArgumentSite, out: bool, data: bytes, cut: bool, context: Context) -> Value:
    if not has_records(context.file, out):
        return Text(data, cut)
    text = _whole(Text(data, cut), context)
    found = [record for _, record in _records(site, out, text.data, text.cut, context)]
    return Items(found, text.cut) if found else Text(data, cut)


def buffers(site: ArgumentSite, out: bool, texts: Sequence[Text], context: Context) -> list[Value]:
    """Consecutive buffers. A record that spans several is shown in the one where it begins."""
    values: list[Value] = list(texts)
    if not texts or not has_records(context.file, out):
        return values
    texts = [_whole(texts[0], context), *texts[1:]]
    joined = next((texts[: index + 1] for index, text in enumerate(texts) if text.cut), texts)
    ends = list(accumulate(len(text.data) for text in joined))
    begun: dict[int, list[Value]] = {}
    data = b"".join(text.data for text in joined)
    for at, record in _records(site, out, data, joined[-1].cut, context):
        begun.setdefault(bisect_right(ends, at), []).append(record)
    for index, text in enumerate(joined if begun else ()):
        if index in begun or text.cut:
            values[index] = Items(begun.get(index, []), text.cut)
        elif text.data:
            values[index] = _CONTINUED
    return values
