"""Small chunks: each kind is a dataclass, whose annotations give its columns.

A member that is added needs a default, which it has in files from before.
"""

import dataclasses
from dataclasses import dataclass
from functools import cache
from typing import Annotated, Any, ClassVar, Protocol, TypeVar, get_type_hints

import pyarrow as pa

Id = Annotated[int, "unsigned"]

_ARROW: dict[Any, pa.DataType] = {
    int: pa.int64(),
    Id: pa.uint64(),
    bool: pa.bool_(),
    str: pa.string(),
    bytes: pa.binary(),
}


class Record(Protocol):
    KIND: ClassVar[str]  # at most 8 characters
    __dataclass_fields__: ClassVar[dict[str, Any]]


R = TypeVar("R", bound=Record)


@dataclass(frozen=True, slots=True)
class Thread:
    """A thread under one name. A process is its `pid` together with `process_start_ns`."""

    KIND: ClassVar[str] = "threads"
    id: Id
    pid: int
    tid: int
    process_start_ns: Id
    comm: bytes


@dataclass(slots=True)
class Name:
    """What a descriptor refers to: a path, `pipe:[7]`, `TCP:[127.0.0.1:80->127.0.0.1:4000]`."""

    KIND: ClassVar[str] = "names"
    id: Id
    text: bytes
    inode: Id
    mode: int
    deleted: bool


@dataclass(frozen=True, slots=True)
class Resumed:
    """The thread has left the call that a `blocked` chunk showed it in."""

    KIND: ClassVar[str] = "resumed"
    tid: int


@dataclass(frozen=True, slots=True)
class Count:
    """Calls that the kernel counted in place of sending rows. They took about equally long."""

    KIND: ClassVar[str] = "counts"
    thread: Id
    number: int
    abi: int
    errno: int  # 0 unless they failed
    calls: int
    total_ns: int
    min_ns: int
    max_ns: int


@dataclass(frozen=True, slots=True)
class Note:
    """Something that the user should know about this recording."""

    KIND: ClassVar[str] = "notes"
    time_ns: int
    text: str


@dataclass(frozen=True, slots=True)
class End:
    """The last chunk of a whole session."""

    KIND: ClassVar[str] = "end"
    time_ns: int
    reason: str
    rows: int
    lost_calls: int
    lost_other: int


@dataclass(frozen=True, slots=True)
class HeaderEntry:
    """One entry of the header; the value is JSON."""

    KIND: ClassVar[str] = "header"
    key: str
    value: str


@cache
def schema_of(kind: type[Record]) -> pa.Schema:
    hints = get_type_hints(kind, include_extras=True)
    return pa.schema([(f.name, _ARROW[hints[f.name]]) for f in dataclasses.fields(kind)])
