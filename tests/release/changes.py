"""Every way in which today's output differs from a release's, but for added members and columns.

A change is a correction of a wrong result, or an addition that no reader of the rest trips on.
"""

import re
from typing import NamedTuple


class Change(NamedTuple):
    why: str
    commands: str  # a regular expression, searched for in the command line
    lines: str  # and one searched for in each difference, as comparing.py words it

    def explains(self, command, difference):
        return bool(re.search(self.commands, command) and re.search(self.lines, difference))


CHANGES = {
    "423961a": [
        Change(
            "clone3 has no pidfd without CLONE_PIDFD",
            "deadlock|family",
            r"clone3\(uargs",
        ),
        Change(
            "a call that began before the attach starts at 0, with a lower bound for its duration",
            "attached",
            r'flock|^. (call|total) |^\+ (Waits that ended|> at least)|^\+ .*"TYPE_SLICE_END"',
        ),
        Change(
            "a wait that began before the attach is marked so",
            "attached.* (perfetto|time)$",
            r"futex\(uaddr| stuck$",
        ),
        Change(
            "a summary tells of calls that have not returned",
            " -s( |$)",
            r'^\+ ({"type": "unfinished"|.* blocked for at least )',
        ),
        Change(
            "a summary keeps a probe apart from a syscall of its name",
            "probes.ptui( -s|$)",
            r'^. ({"type": "summary".*"flock"|\w+( \(probe\))? +(calls|\d+) +(errors|\d+) )',
        ),
        Change(
            "--duration leaves out quick probes, as it does when recording",
            "probes.ptui --duration",
            r"^- .*\( 0\.00[1-4] ms\)",
        ),
        Change(
            "the time report names the option that gives real CPU time",
            "--report time",
            r"^\+ working takes in queues",
        ),
        Change(
            "a request is timed to its last byte and has its role, and groups follow the list",
            "talk.ptui.* --report requests$",
            r"talk/\d+ 4<TCP|^\+ count +errors|^\+ .* TCP 127.0.0.1:8080$",
        ),
        Change(
            "pause is a wait",
            "deadlock.ptui --report waits",
            r"^\+ .*pause",
        ),
        Change(
            "a wait is a wait after a loss too",
            "loss.ptui --report time",
            "storm",
        ),
        Change(
            "the time report adds up each program",
            "--report time",
            r'^\+ ({"type": "program"|By program| +own +total|.* \d+  \w+$)',
        ),
        Change(
            "the time report lists the costliest child first",
            "family.* --report time$",
            "░ +42[89]4 family$",
        ),
        Change(
            "a call names each of its files: both of rename and sendfile, and those it passes",
            "--diff|port > 0",
            r"/srv/app/out/(old )?notes|^\+ .*SCM_RIGHTS",
        ),
    ],
}
