"""Reading strace's log, and comparing one of its calls with one of ours."""

import re
from collections import Counter
from typing import NamedTuple

import numpy as np

from ptrace_tui.decode.values import (
    Brief,
    Changed,
    Compound,
    Constant,
    Items,
    NamedFd,
    Null,
    Number,
    Text,
    Twofold,
)
from ptrace_tui.format.kinds import Kind
from ptrace_tui.syscalls.errnos import errno_name

STRACE = ["strace", "-ff", "-v", "-y", "-xx", "-s", "300", "-qq", "-e", "signal=none"]

# Where we differ on purpose. Each is a pattern for "call argument: ours | theirs", and the reason.
INTENDED = {
    r"\w+ .*rlim_(cur|max): RLIM_INFINITY \| RLIM64_INFINITY": "one name serves for both widths",
    r"ioctl arg: (\d+)<.*> \| \1<b''>": "a descriptor is named as an ioctl's argument too",
    r"(rt_)?sigreturn errno: .*": "its result is a restored register, and no failure",
}

# strace's spellings of the same flags, which are rewritten before comparing; and the reason.
SPELLINGS = {
    (r"(FUTEX_\w+)_PRIVATE\b", r"\1|FUTEX_PRIVATE_FLAG"): "a futex's private flag is a flag",
    (r"AT_STATX_SYNC_AS_STAT", "0"): "a flag whose value is zero is left out",
    (r"^\w+ or ", ""): "an ioctl has one name, the generic one",
}

_LINE = re.compile(r"(\w+)\((.*)\) += (\?|-?\w+)(?:<.*?>(?:\(deleted\))?)?(?: (E[A-Z0-9_]+) )?(.*)")
_BRACKETS = {"(": 1, "[": 1, "{": 1, ")": -1, "]": -1, "}": -1}


class Call(NamedTuple):
    name: str
    args: list[str]
    result: int | None
    errno: str | None
    remark: str


def split(text):
    """At the commas that no bracket holds. With -xx, strings have neither."""
    parts, depth, start = [], 0, 0
    for mark in re.finditer(r"[][(){},]", text):
        depth += _BRACKETS.get(mark[0], 0)
        if mark[0] == "," and not depth:
            parts.append(text[start : mark.start()].strip())
            start = mark.end()
    return [*parts, text[start:].strip()] if text else []


def read_log(path):
    calls = []
    for line in path.read_text().splitlines():
        name, args, result, errno, remark = _LINE.fullmatch(
            re.sub(r" ?/\*.*?\*/", "", line)
        ).groups()
        calls.append(Call(name, split(args), to_number(result), errno, remark))
    return calls


def paired(session, log):
    """Our rows and strace's calls for the task whose id ends the log's name."""
    tids = np.array([thread.tid for thread in session.threads])[session.columns.thread]
    rows = session.rows(np.flatnonzero(tids == int(log.suffix[1:])))
    ours, theirs = [row for row in rows if row.call.kind is Kind.SYSCALL], read_log(log)
    # strace's own child makes a few calls before its execve, which strace leaves out.
    if len(ours) > len(theirs) and theirs[0].name == "execve":
        ours = ours[[row.call.name for row in ours].index("execve") :]
    return ours, theirs


def to_number(text):
    if factors := re.fullmatch(r"(\d+)\*1024", text):
        return int(factors[1]) * 1024
    if re.fullmatch(r"0\d+", text):
        return int(text, 8)
    return 0 if text == "NULL" else int(text, 0) if re.fullmatch(r"-?(\d+|0x\w+)", text) else None


def _bytes(text):
    return bytes.fromhex("".join(re.findall(r"\\x(..)", text)))


def _words(text):
    for pattern, ours in SPELLINGS:
        text = re.sub(pattern, ours, text)
    return {to_number(word) or word for word in text.split("|")} - {"0", "000"}


class Comparison:
    """Counts what was compared, by kind, and keeps what differed."""

    def __init__(self):
        self.compared = Counter()
        self.differences = []

    def check(self, kind, place, agree, ours, theirs):
        self.compared[kind] += 1
        if not agree:
            self.differences.append(f"{place}: {ours} | {theirs}")

    def call(self, row, event, theirs):
        name = event.name
        errno = errno_name(event.errno) if event.errno else None
        self.check("errno", f"{name} errno", errno == theirs.errno, errno, theirs.errno)
        if not errno and not theirs.errno and theirs.result is not None:
            agree = (row.raw.result - theirs.result) % 2**64 == 0
            self.check("result", f"{name} result", agree, row.raw.result, theirs.result)
        given = dict(zip(row.call.syscall.args, theirs.args, strict=False))
        if name == "clone":  # strace labels these, in an order of its own
            given = {"clone_flags": dict(arg.split("=", 1) for arg in theirs.args)["flags"]}
        for label, value in event.args:
            if label in given:
                self.value(f"{name} {label}", value, given[label])

    def value(self, place, ours, theirs):
        if isinstance(ours, Twofold):
            ours = ours.plain  # tests/support/named_values.py compares the richer one
        if isinstance(ours, Brief):
            ours = ours.whole()
        if isinstance(ours, Changed):
            ours = ours.before
        theirs = re.sub(r"^(\[.*?\]|\{.*\}) => .*|^\[(\w+) => \w+\]$", r"\1\2", theirs)
        if isinstance(ours, Compound):
            members = dict(part.partition("=")[::2] for part in split(theirs[1:-1]))
            for label, member in ours.children():
                if label in members:
                    self.value(f"{place}.{label}", member, members[label])
        elif isinstance(ours, Items):
            self.items(place, ours, theirs)
        elif isinstance(ours, Text):
            self.text(place, ours, theirs)
        else:
            self.scalar(place, ours, re.sub(r"^\[(.*)\]$", r"\1", theirs))

    def items(self, place, ours, theirs):
        if ours.items and all(isinstance(item, Constant) for item in ours.items):
            names = {item.short.replace("RT_0", "RTMIN") for item in ours.items}
            listed = set(theirs.strip("~[]").split())
            agree = (
                not names & listed and len(names | listed) == 64
                if "~" in theirs
                else names == listed
            )
            self.check("flags", place, agree, ours.text(), theirs)
        elif theirs.startswith("[") and " " not in theirs.replace(", ", ""):
            for item, other in zip(ours.items, split(theirs[1:-1]), strict=False):
                self.value(place, item, other)

    def text(self, place, ours, theirs):
        if theirs.startswith('"'):
            data = _bytes(theirs)
            shared = min(len(data), len(ours.data)) if ours.cut or theirs.endswith(".") else None
            agree = ours.data[:shared] == data[:shared]
            self.check("path" if ours.style == "path" else "data", place, agree, ours.data, data)

    def scalar(self, place, ours, theirs):
        head, _, name = theirs.partition("<")
        if isinstance(ours, Constant):
            if device := re.fullmatch(r"makedev\((\w+), (\w+)\)", head):
                head = f"{int(device[1], 0)}:{int(device[2], 0)}"
            self.check("flags", place, _words(ours.full) == _words(head), ours.full, head)
        elif isinstance(ours, NamedFd):
            name = _bytes(name)
            # strace -y says no more of a socket than that it is one.
            same_name = name == ours.name or (name.startswith(b"socket:") and b":[" in ours.name)
            agree = ours.number == to_number(head) and same_name
            self.check("descriptor", place, agree, ours.text(), f"{head}<{name}>")
        elif isinstance(ours, Number | Null) and not theirs.startswith("makedev(0, 0)"):
            value, other = ours.json() or 0, to_number(head)
            agree = other is not None and (value - other) % 2**64 == 0
            self.check("number", place, agree, ours.text(), theirs[:80])

    def unexplained(self):
        lines = set(self.differences)
        return sorted(line for line in lines if not any(re.fullmatch(p, line) for p in INTENDED))
