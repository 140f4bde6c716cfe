"""The command line of `--strace`: strace's own, as getopt reads it."""

import getopt
from typing import NamedTuple

from ptrace_tui.errors import UsageError

HELP = """\
usage: ptrace-tui --strace [options] COMMAND [ARG...]
       ptrace-tui --strace [options] -p PID

It takes strace's options, with strace's meanings, and prints strace's lines:
  alias strace='ptrace-tui --strace'

what to trace   -p PID  -f  -ff  -u USER  -E NAME[=VALUE]  --syscall-limit N
which calls     -e trace=SET  -e status=SET  -e signal=SET  -e trace-fds=SET  -P PATH  -z  -Z
each line       -t  -tt  -ttt  -r  -T  -n  -Y  -y  -yy  -k  -a COLUMN  -q  -qq  -e quiet=SET
                --pidns-translation
values          -s SIZE  -v  -x  -xx  -X raw|verbose  -e abbrev=SET  -e verbose=SET  -e raw=SET
                -e read=SET  -e write=SET  -e decode-fds=SET
output          -o FILE  -o '|COMMAND'  -A
summary         -c  -C  -w  -S KEY  -U COLUMNS  -O OVERHEAD
tampering       -e inject=SET:HOW  -e fault=SET

Their long forms work too. Any other option is refused by name. A summary's times are always those
of -w, and at most 4096 bytes of a buffer are shown."""

_LETTERS = "a:Ab:cCdDe:E:fFhiI:knNo:O:p:P:qrs:S:tTu:U:vVwxX:yYzZ"
# Long options: those that are a letter, then those with a value, and those that may have one.
_AS_LETTERS = {
    "columns=": "a",
    "output-append-mode": "A",
    "detach-on=": "b",
    "summary-only": "c",
    "summary": "C",
    "debug": "d",
    "env=": "E",
    "help": "h",
    "instruction-pointer": "i",
    "interruptible=": "I",
    "syscall-number": "n",
    "arg-names": "N",
    "output=": "o",
    "summary-syscall-overhead=": "O",
    "attach=": "p",
    "trace-path=": "P",
    "user=": "u",
    "string-limit=": "s",
    "summary-sort-by=": "S",
    "summary-columns=": "U",
    "no-abbrev": "v",
    "version": "V",
    "summary-wall-clock": "w",
    "const-print-style=": "X",
    "successful-only": "z",
    "failed-only": "Z",
    "failing-only": "Z",
}
_PLAIN = "follow-forks output-separately seccomp-bpf kill-on-exit always-show-pid pidns-translation"
_WITH_A_VALUE = (
    "trace trace-fds abbrev verbose raw signal signals status read write fault inject kvm "
    "namespace decode-pids argv0 syscall-limit stack-trace-frame-limit"
)
_IF_NO_VALUE = {
    **dict.fromkeys(("daemonize", "daemonized", "daemonised", "tips", "secontext"), ""),
    **dict.fromkeys(("stack-trace", "stack-traces", "absolute-timestamps", "timestamps"), ""),
    **dict.fromkeys(("quiet", "silent", "silence"), "attach,personality"),
    **dict.fromkeys(("relative-timestamps", "syscall-times"), "us"),
    "strings-in-hex": "all",
    "decode-fds": "path",
    "color": "auto",
}
_LONG = [*_AS_LETTERS, *_PLAIN.split(), *(f"{name}=" for name in _WITH_A_VALUE.split())]
_SAME = {
    "t": "trace",
    "a": "abbrev",
    "v": "verbose",
    "x": "raw",
    "s": "signal",
    "r": "read",
    "w": "write",
    "q": "quiet",
    "signals": "signal",
    "reads": "read",
    "writes": "write",
    "silent": "quiet",
    "silence": "quiet",
    "timestamps": "absolute-timestamps",
    **dict.fromkeys(("trace-fd", "fd", "fds"), "trace-fds"),
    "decode-fd": "decode-fds",
    "decode-pid": "decode-pids",
    "stack-traces": "stack-trace",
    **dict.fromkeys(("daemonized", "daemonised"), "daemonize"),
}
_QUALIFIERS = {*_WITH_A_VALUE.split()[:-3], "quiet", "decode-fds", "secontext"}


class StraceOption(NamedTuple):
    name: str  # a letter, a qualifier of -e, or a long name
    value: str
    typed: str


def _completed(word: str) -> str:
    """getopt has no options whose value may be left out."""
    names = [n for n in (*_IF_NO_VALUE, *_LONG) if len(word) > 2 and f"--{n}".startswith(word)]
    name = word[2:] if word[2:] in _IF_NO_VALUE else names[0] if len(names) == 1 else ""
    return f"--{name}={_IF_NO_VALUE[name]}" if name in _IF_NO_VALUE else word


def _option(flag: str, value: str) -> StraceOption:
    name = flag.lstrip("-")
    if flag == "-e":
        word, equals, rest = value.partition("=")
        if (name := _SAME.get(word, word)) in _QUALIFIERS and equals:
            return StraceOption(name, rest, f"-e {word}=")
        return StraceOption("trace", value, flag)
    if flag.startswith("--"):
        name = _AS_LETTERS.get(name) or _AS_LETTERS.get(f"{name}=") or _SAME.get(name, name)
    return StraceOption(name, value, flag)


def parse_strace(argv: list[str]) -> tuple[list[StraceOption], list[str]]:
    """The options in their order, and the command."""
    try:
        long = [*_LONG, *(f"{name}=" for name in _IF_NO_VALUE)]
        found, command = getopt.getopt(list(map(_completed, argv)), _LETTERS, long)
    except getopt.GetoptError as error:
        raise UsageError(f"--strace: {error.msg} (see ptrace-tui --strace -h)") from None
    return [_option(*each) for each in found], argv[len(argv) - len(command) :]
