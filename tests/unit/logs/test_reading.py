"""Logs as strace 4 to 7 write them, and as people keep them."""

import gzip
import itertools
import random

import pytest

from ptrace_tui.api import Error, open_session
from ptrace_tui.logs.conversion import Conversion
from ptrace_tui.logs.syntax import DEEPEST
from ptrace_tui.logs.text import LONGEST_LINE
from ptrace_tui.store.opening import open_input
from tests.support.running import run, wait_until

LOG = r"""
700   23:59:59.999100 execve("/bin/app", ["app", "-x"], 0x7ffc5 /* 3 vars */) = 0 <0.000200>
700   23:59:59.999400 openat(AT_FDCWD, "/etc/app.conf", O_RDONLY|O_CLOEXEC) = 3 <0.000010>
700   23:59:59.999500 read(3, "a = \"1\"\n", 4096) = 8 <0.000010>
700   23:59:59.999600 dup2(3, 9)        = 9 <0.000010>
700   23:59:59.999700 close(3)          = 0 <0.000010>
700   23:59:59.999800 pipe2([3, 4], 0)  = 0 <0.000010>
700   23:59:59.999900 vfork( <unfinished ...>
701   00:00:00.000100 write(4, "hello\n", 6) = 6 <0.000010>
701   00:00:00.000200 fstat(9, {st_mode=S_IFREG|0644, st_size=8, ...}) = 0 <0.000010>
701   00:00:00.000300 exit_group(3)     = ?
700   00:00:00.000400 <... vfork resumed>) = 701 <0.000500>
700   00:00:00.000450 read(3,  <unfinished ...>
701   00:00:00.000500 +++ exited with 3 +++
700   00:00:00.000600 <... read resumed>"hello\n", 64) = 6 <0.000150>
700   00:00:00.000700 --- SIGCHLD {si_signo=SIGCHLD, si_code=CLD_EXITED, si_pid=701, si_uid=0, si_status=3, si_utime=0, si_stime=0} ---
700   00:00:00.000800 access("/none", F_OK) = -1 ENOENT (No such file or directory) <0.000010>
700   00:00:00.000900 wait4(-1, [{WIFEXITED(s) && WEXITSTATUS(s) == 3}], 0, NULL) = 701 <0.000010>
700   00:00:00.001000 +++ killed by SIGSEGV (core dumped) +++
""".lstrip()  # noqa: E501


@pytest.fixture
def read(tmp_path):
    def rows_of(content, where=""):
        path = tmp_path / "log"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        with open_session(path) as session:
            rows_of.skipped, rows_of.notes = session.totals["skipped_lines"], session.notes
            return list(session.rows(where))

    return rows_of


def told(rows):
    return [(row["tid"], row["text"]) for row in rows]


def test_calls_files_processes_and_times_across_midnight(read):
    rows = read(LOG)
    assert told(rows) == [
        (700, 'execve(filename: "/bin/app", argv: ["app", "-x"], envp: [3 vars]) = 0'),
        (700, '+++ exec program: "/bin/app", argv: ["app", "-x"], cwd: ? +++'),
        (
            700,
            'openat(dfd: AT_FDCWD, filename: "/etc/app.conf", flags: O_RDONLY|O_CLOEXEC) = '
            "3</etc/app.conf>",
        ),
        (700, r'read(fd: 3</etc/app.conf>, buf: "a = \"1\"\n", count: 4096) = 8'),
        (700, "dup2(oldfd: 3</etc/app.conf>, newfd: 9) = 9</etc/app.conf>"),
        (700, "close(fd: 3</etc/app.conf>) = 0"),
        (700, "pipe2(fildes: [3<pipe:[?1]>, 4<pipe:[?1]>]) = 0"),
        (700, "+++ fork child_pid: 701, child_tid: 701 +++"),
        (701, r'write(fd: 4<pipe:[?1]>, buf: "hello\n", count: 6) = 6'),
        (701, "fstat(fd: 9</etc/app.conf>, statbuf: {st_mode: S_IFREG|0644, st_size: 8, ...}) = 0"),
        (701, "exit_group(error_code: 3) = ?"),
        (700, "vfork() = 701"),
        (701, "+++ exit status: 3 +++"),
        (700, r'read(fd: 3<pipe:[?1]>, buf: "hello\n", count: 64) = 6'),
        (700, "--- SIGCHLD code: CLD_EXITED, sender: 701, uid: 0, status: 3 ---"),
        (700, 'access(filename: "/none", mode: F_OK) = -1 ENOENT (No such file or directory)'),
        (700, "wait4(upid: -1, stat_addr: {exited: 3}) = 701"),
        (700, "+++ exit signal: SIGSEGV, core_dumped: 1 +++"),
    ]
    assert (rows[11]["ts_ns"], rows[11]["dur_ns"]) == (800_000, 500_000)
    assert (rows[8]["ts_ns"], rows[8]["comm"], read.skipped) == (1_000_000, "app", 0)


def test_what_a_log_lacks_is_null(read):
    row, unfinished = read("fstat(3, {st_mode=S_IFCHR|0620, ...}) = 0\nread(0, ")
    unknown = "ts_ns", "dur_ns", "pid", "tid", "comm", "abi", "file"
    assert [row[key] for key in unknown] == [None] * len(unknown)
    assert row["args"]["statbuf"] == {"st_mode": "S_IFCHR|0620"}
    assert (row["truncated"], "cpu" in row) == (["statbuf"], False)
    assert (unfinished["args"], unfinished["unfinished"]) == (
        {"fd": 0, "buf": None, "count": None},
        True,
    )


@pytest.mark.parametrize(
    ("changed", "skipped"),
    [
        ("\ufeff" + LOG, 0),
        (LOG.replace("\n", "\r\n"), 0),
        (LOG.replace("\n", "\n\n"), 0),
        (LOG.replace("\n", "  \n"), 0),
        (LOG.rstrip(), 0),
        (LOG.replace(" ", "\xa0"), 0),
        ("$ strace -f -tt -T app -x\n" + LOG + "Segmentation fault\n$ ", 3),
        ("```\n" + LOG + "```\n", 2),
        ("".join(f"    {line}\n" for line in LOG.splitlines()), 0),
        ("".join(f"[job 7] {line}\n" for line in LOG.splitlines()), 0),
        (LOG.replace("close(3)", "\x1b[33mclose\x1b[0m(3)"), 0),
        (LOG.replace('n", 6) = 6', 'n", 6hello\n) = 6'), 0),
        (LOG.replace("wait4(-1, ", "wait4(-1, one\ntwo (2), three\nfour"), 1),
        (LOG.replace("vfork( <", "vfork(/usr/bin/strace: Process 701 attached\n <"), 0),
        (LOG.replace("700   00:00:00.0008", "Enter a name: 700   00:00:00.0008"), 0),
        (b"caf\xe9 \0\n" + LOG.encode(), 1),
        (gzip.compress(LOG.encode()), 0),
    ],
    ids=lambda value: str(value) if isinstance(value, int) else "log",
)
def test_a_log_as_people_keep_it_gives_the_same_rows(read, changed, skipped):
    clean = read(LOG)
    assert read(changed) == clean
    assert read.skipped == skipped
    assert any("skipped" in note for note in read.notes) == bool(skipped)


def test_a_log_cut_anywhere_has_only_calls_of_the_whole(read):
    def calls(text):
        rows = read(text, "type == syscall")
        return [(r["tid"], r["name"], r["ret"], r["errno"]) for r in rows if "unfinished" not in r]

    whole, first_end = calls(LOG), LOG.index("\n") + 1
    for at in range(first_end, len(LOG), 13):
        found = calls(LOG[:at])
        assert found == whole[: len(found)]
    for at in range(1, first_end - 1, 3):
        assert (calls(LOG[at:]), read.skipped) == (whole[1:], 1)


@pytest.mark.parametrize(
    ("line", "text"),
    [
        (
            'open("/a", O_RDONLY|O_LARGEFILE) = -1 EACCES (Permission denied)',
            'open(filename: "/a", flags: O_RDONLY|O_LARGEFILE) = -1 EACCES (Permission denied)',
        ),
        ('pread(3, "ab", 2, 7) = 2', 'pread64(fd: 3, buf: "ab", count: 2, pos: 7) = 2'),
        ("nanosleep({1, 5}, NULL) = 0", "nanosleep(rqtp: {tv_sec: 1, tv_nsec: 5}) = 0"),
        (
            'execve("/a", ["a"], [/* 20 vars */]) = -1 ENOENT (No such file or directory)',
            'execve(filename: "/a", argv: ["a"], envp: [20 vars]) = -1 ENOENT (No such file or '
            "directory)",
        ),
        (
            'writev(1, [{"a", 1}, {"bc", 2}], 2) = 3',
            'writev(fd: 1, vec: [{iov_base: "a", iov_len: 1}, {iov_base: "bc", iov_len: 2}], '
            "vlen: 2) = 3",
        ),
        (
            "socket(PF_LOCAL, SOCK_STREAM|SOCK_CLOEXEC, 0) = 3",
            "socket(family: AF_UNIX, type: SOCK_STREAM|SOCK_CLOEXEC) = 3<UNIX:[?1]>",
        ),
        (
            "epoll_wait(4, [{EPOLLIN, {u32=5, u64=5}}], 8, -1) = 1",
            "epoll_wait(epfd: 4, events: [{events: EPOLLIN, data: 0x5}], maxevents: 8, timeout: -1)"
            " = 1",
        ),
        (
            "futex(0x10, FUTEX_WAKE_BITSET_PRIVATE, 1, 0x3) = 0",
            "futex(uaddr: 0x10, op: FUTEX_WAKE_BITSET|FUTEX_PRIVATE_FLAG, val: 1, val3: 3) = 0",
        ),
        (
            "_llseek(3, 4294967298, [4294967298], SEEK_SET) = 0",
            "_llseek(fd: 3, offset_high: 1, offset_low: 2, result: 4294967298, whence: SEEK_SET)"
            " = 0",
        ),
        (
            'openat(dfd=AT_FDCWD, filename="/a", flags=O_RDONLY|O_FUTURE) = 3</b\\76>(deleted)',
            'openat(dfd: AT_FDCWD, filename: "/a", flags: O_RDONLY|O_FUTURE) = 3</b> (deleted)>',
        ),
        ("close(3<TCPv6:[[::1]:1->[::1]:2]>) = 0", "close(fd: 3<TCPv6:[[::1]:1->[::1]:2]>) = 0"),
        ('close(3<UNIX-STREAM:[1->2,@"a"]>) = 0', "close(fd: 3<UNIX:[1->2,@a]>) = 0"),
        ("close(0</dev/null<char 1:3>>) = 0", "close(fd: 0</dev/null>) = 0"),
        ("read(0x3, 0x7f00, 0x40) = 0x2", "read(fd: 3, buf: 0x7f00, count: 64) = 2"),
        ("read(0,  <unfinished ...>) = ?", "read(fd: 0, buf: ?, count: ?) = ?"),
        ("sync() = -1 (errno 530)", "sync() = -1 E530 (Unknown error 530)"),
        (
            "sync() = -1 EIO (Input/output error) (INJECTED)",
            "sync() = -1 EIO (Input/output error) (INJECTED)",
        ),
        ("syscall_0x3e7(0x1, 0, 0, 0, 0, 0) = 0", "syscall_999(arg1: 0x1) = 0"),
        ("--- SIGINT (Interrupt) @ 0 (0) ---", "--- SIGINT code: ? ---"),
    ],
)
def test_the_spellings_of_each_version(read, line, text):
    assert [row["text"] for row in read(line + "\n")] == [text]


def test_the_first_process_is_known_again_when_it_gets_a_prefix(read):
    rows = read(
        'open("/a", O_RDONLY) = 3\n'
        "clone(child_stack=0, flags=SIGCHLDstrace: Process 9 attached\n"
        ", child_tidptr=0x7f) = 9\n"
        "[pid     8] wait4(-1,  <unfinished ...>\n"
        "[pid     9] close(3) = 0\n"
        "[pid     9] +++ exited with 0 +++\n"
        "<... wait4 resumed> NULL, 0, NULL) = 9\n"
        "fsync(3) = 0\n",
        "type == syscall",
    )
    found = [(row["pid"], row["name"], row["file"]) for row in rows]
    assert found == [
        *((8, "open", "/a"), (8, "clone", None), (9, "close", "/a")),
        *((8, "wait4", None), (8, "fsync", "/a")),
    ]


def test_a_child_that_runs_early_belongs_to_the_fork_that_returns_it(read):
    rows = read(
        '1 open("/one", O_RDONLY) = 3\n1 fork() = 2\n2 close(3) = 0\n2 open("/two", O_RDONLY) = 3\n'
        "1 vfork( <unfinished ...>\n2 vfork( <unfinished ...>\n7 fsync(3) = 0\n6 fsync(3) = 0\n"
        "1 <... vfork resumed>) = 6\n2 <... vfork resumed>) = 7\n",
        "name == fsync",
    )
    assert [(row["pid"], row["file"]) for row in rows] == [(7, "/two"), (6, "/one")]


@pytest.mark.parametrize(
    "log",
    [
        'open("/a", O_RDONLY) = 3\nopen("/b", O_RDONLY) = 3\nfsync(3) = 0\n',
        '5 open("/a", O_RDONLY) = 3\n6 close(3) = 0\n6 socket(AF_UNIX, SOCK_STREAM, 0) = 3\n'
        "5 fsync(3) = 0\n",
        'open("/a", O_RDONLY|O_CLOEXEC) = 3\nexecve("/b", ["b"], NULL) = 0\n'
        "fsync(3) = -1 EBADF (Bad file descriptor)\n",
        'openat(7, "a", O_RDONLY) = 3\nfsync(3) = 0\n',
        'open("/a", O_RDONLY) = 3\nclose_range(3, 4294967295, 0) = 0\nfsync(3) = 0\n',
    ],
    ids=["no closes", "threads from before", "closed by exec", "unknown directory", "a range"],
)
def test_a_descriptor_that_cannot_be_followed_has_no_name(read, log):
    assert [row["file"] for row in read(log, "name == fsync")] == [None]


def test_secrets_in_an_environment_are_masked(read):
    (row,) = read('execve("/a", ["a"], ["API_TOKEN=abc", "LONG=x"...]) = 0\n', "name == execve")
    assert row["args"]["envp"][0] == "API_TOKEN=<masked>"


def test_lines_past_the_limits_are_refused_by_name(read):
    deep = "ioctl(3, X, " + "[" * (DEEPEST + 9) + "]" * (DEEPEST + 9) + ") = 0\n"
    long = f'write(1, "{"a" * LONGEST_LINE}", 9) = 9\n'
    assert len(read("sync() = 0\n" + deep + long + "sync() = 0\n")) == 2
    assert read.skipped == 2
    assert [note[:18] for note in read.notes[1:]] == ["1 line longer than", "1 line nested deep"]


@pytest.mark.parametrize(
    ("content", "remedy"),
    [
        (LOG.encode("utf-16"), "iconv"),
        (b"% time     seconds  usecs/call     calls    errors syscall\n", "without -c"),
        (b"int main() {\n    return read(0, 0, 0);\n}\n", "not a ptrace-tui session or a log"),
    ],
)
def test_what_is_no_log_is_refused_with_a_remedy(read, content, remedy):
    with pytest.raises(Error, match=remedy):
        read(content)


def test_the_files_of_one_prefix_are_merged_by_time(tmp_path):
    (tmp_path / "t.9").write_text('1700000000.3 write(3, "a", 1) = 1 <0.1>\n')
    (tmp_path / "t.10").write_text(
        '1700000000.1 open("/a", O_RDWR) = 3 <0.01>\n1700000000.2 fork() = 9 <0.01>\n'
        "1700000000.25 wait4(9, NULL, 0, NULL) = 9 <0.3>\n"
    )
    (tmp_path / "t.txt").write_text("sync() = 0\n")
    with open_session(tmp_path / "t") as session:
        rows = [(row["pid"], row["name"], row["file"]) for row in session.rows("type == syscall")]
    assert rows == [(10, "open", "/a"), (10, "fork", None), (9, "write", "/a"), (10, "wait4", None)]


def test_a_growing_file_is_followed_to_the_end_of_its_process(tmp_path):
    def names():
        source.refresh()
        return [row.call.name for row in source.session.rows(range(source.session.stop))]

    with open(tmp_path / "log", "w", buffering=1) as log:
        print("sync() = 0\nread(0, ", end="", file=log, flush=True)
        source = open_input(log.name, follows=True)
        wait_until(lambda: names() == ["sync"] and source.session.unfinished())
        print('"a", 9) = 1\n+++ exited with 0 +++', file=log)
        wait_until(lambda: names() == ["sync", "read", "exit"] and source.done)
    assert not source.session.unfinished()
    assert not source.session.notes + source.session.damage()


def test_every_job_takes_a_log(tmp_path):
    log, other, saved = tmp_path / "a", tmp_path / "b", tmp_path / "saved"
    log.write_text(LOG)
    other.write_text(LOG.replace("-1 ENOENT (No such file or directory)", "0"))
    rows = run("-i", log, "--format", "json", "-w", saved).stdout
    assert run("-i", saved, "--format", "json").stdout == rows
    assert run("-i", "-", "--format", "json", input=LOG).stdout == rows
    assert "23:59:59.999400" in run("-i", log, "-T", "--no-tui").stdout
    assert "app/700 was killed by SIGSEGV" in run("-i", log, "--findings").stdout
    assert run("--diff", log, saved).returncode == 0
    different = run("--diff", log, other)
    assert (different.returncode, "/none" in different.stdout) == (1, True)
    for name in ("out.csv", "out.parquet", "out.pftrace"):
        assert run("-i", log, "-o", tmp_path / name).returncode == 0
        assert b"access" in (tmp_path / name).read_bytes() or name.endswith("parquet")


SCRAPS = [
    *'"\\()[]{}<>,=|*/ \n\r\0-+.?~@',
    *(
        "...",
        "/* ",
        " */",
        " => ",
        "\\x",
        "\\777",
        "0x",
        "9" * 30,
        "-1",
        "NULL",
        "é",
        "\udcff",
        "٣",
    ),
    *(
        " <unfinished ...>",
        "<... read resumed>",
        "[pid 1] ",
        " > /a(b+0x1) [0x2]\n",
        "+++ ",
        "--- ",
    ),
]
MORE = r"""
7 recvmsg(3<TCP:[1.1.1.1:1->2.2.2.2:2]>, {msg_name={sa_family=AF_INET, sin_port=htons(53), sin_addr=inet_addr("1.1.1.1")}, msg_namelen=28 => 16, msg_iov=[{iov_base="a", iov_len=1}], msg_iovlen=1, msg_control=[{cmsg_len=20, cmsg_level=SOL_SOCKET, cmsg_type=SCM_RIGHTS, cmsg_data=[5]}], msg_controllen=24, msg_flags=0}, 0) = 1
7 socketpair(AF_UNIX, SOCK_STREAM, 0, [3, 4]) = 0
7 accept4(3, {sa_family=AF_INET6, sin6_port=htons(1), sin6_flowinfo=htonl(0), inet_pton(AF_INET6, "::1", &sin6_addr), sin6_scope_id=0}, [128 => 28], SOCK_CLOEXEC) = 5
7 poll([{fd=3, events=POLLIN}], 1, -1) = 1 ([{fd=3, revents=POLLIN}])
7 pselect6(5, [3 4], NULL, NULL, {tv_sec=1, tv_nsec=0}, NULL) = 1 (in [4], left {tv_sec=0, tv_nsec=9})
7 clone3({flags=CLONE_VM|CLONE_FILES|CLONE_THREAD, exit_signal=0} => {parent_tid=[8]}, 88) = 8
8<name> rt_sigprocmask(SIG_BLOCK, ~[RTMIN RT_1], [INT], 8) = 0
8 getsockopt(3, SOL_SOCKET, SO_ERROR, [ECONNREFUSED], [4]) = 0
8 renameat2(AT_FDCWD</a>, "b", 3, "c", RENAME_NOREPLACE) = 0
8 mknodat(AT_FDCWD, "n", S_IFCHR|0600, makedev(0x1, 0x3)) = 0
8 execve("/b", ["b"], ["A=1"] <pid changed to 7 ...>
7 +++ superseded by execve in pid 8 +++
7 <... execve resumed>) = 0
[ Process PID=7 runs in 32 bit mode. ]
7 pread64(3, "a", 1, 4294967296) = 1
"""  # noqa: E501


def damaged(chance):
    text = list(chance.choice([LOG, MORE, LOG + MORE]))
    for _ in range(chance.randrange(1, 40)):
        at = chance.randrange(len(text))
        source = chance.randrange(len(text))
        scrap = [chance.choice(SCRAPS)] if chance.random() < 0.6 else text[source : source + 30]
        text[at : at + chance.choice([0, 0, 1, 5])] = scrap * chance.choice([0, 1, 1, 1, 3])
    return ("sync() = 0\n" + "".join(text)).encode("utf-8", "surrogateescape")


@pytest.mark.parametrize("seed", range(4))
def test_damaged_logs_give_rows_that_are_safe_to_show(read, seed):
    chance = random.Random(seed)
    for _ in range(40):
        rows = read(damaged(chance))
        assert rows
        assert all(row["text"].isprintable() for row in rows)


def test_how_a_log_arrives_makes_no_difference(tmp_path):
    chance, data = random.Random(1), (LOG + MORE).encode()

    def rows(blocks):
        with open(tmp_path / "session", "wb") as file:
            Conversion(file.write).convert(blocks)
        with open_session(tmp_path / "session") as session:
            return [row["text"] for row in session.rows("type == syscall")]

    for _ in range(9):
        cuts = sorted({0, len(data), *(chance.randrange(len(data)) for _ in range(12))})
        assert rows(data[a:b] for a, b in itertools.pairwise(cuts)) == rows([data])


def test_a_log_that_is_written_again_gains_no_value_that_it_lacked(tmp_path):
    lines = [
        'execve("/bin/app", ["app"], 0x7ffc5 /* 3 vars */) = 0',
        'execve("/bin/app", ["app"], ["A=b"])    = 0',
        "fstat(9, {st_mode=S_IFREG|0644, st_size=0, ...}) = 0",
        "getdents64(3, 0x5624f89b7500 /* 7 entries */, 32768) = 216",
        "clone3({flags=CLONE_PARENT_SETTID, exit_signal=0} => {parent_tid=[9]}, 88) = 9",
    ]
    (tmp_path / "log").write_text("\n".join(lines) + "\n")
    assert run("-i", tmp_path / "log", "--format", "strace").stdout.splitlines() == lines
