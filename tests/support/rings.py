"""What the scenes of tests/workloads/uring.c must show, and fio's modes."""

import json
import re
import subprocess
from collections import defaultdict

from tests.support.delays import objects
from tests.support.running import count_calls, load_session, wait_until

# In the order of their user_data. `*` stands for anything.
SCENES = {
    "files": """
        openat(dfd: AT_FDCWD, filename: "missing", flags: O_RDONLY, user_data: 0x1) = -1 ENOENT *
        openat(*"notes", flags: O_RDWR|O_CREAT, mode: 0600, user_data: 0x2) = *</*/notes>
        write(fd: *</*/notes>, buf: "hello world", count: 11, pos: 0, user_data: 0x3) = 11
        read(fd: *</*/notes>, buf: "world", count: 64, pos: 6, sqe_flags: IOSQE_ASYNC, *) = 5
        readv(*[{iov_base: "hell", iov_len: 4}, {iov_base: "o world", iov_len: 16}], *) = 11
        fsync(fd: *</*/notes>, flags: IORING_FSYNC_DATASYNC, user_data: 0x6) = 0
        statx(dfd: AT_FDCWD, filename: "notes", *stx_size: 11, *) = 0
        close(fd: *</*/notes>, user_data: 0x8) = 0
        renameat(*oldname: "notes", newdfd: AT_FDCWD, newname: "kept", user_data: 0x9) = 0
        read(fd: 99, buf: 0x*, count: 1, pos: 0, user_data: 0xa) = -1 EBADF *
        openat(dfd: AT_FDCWD, filename: "refused", *) = -1 EINVAL *
        unlinkat(dfd: AT_FDCWD, pathname: "//*//nowhere", user_data: 0xc) = -1 E*
        op_120(fd: 5, len: 6, user_data: 0xd) = -1 EINVAL *
    """,
    "fixed": """
        openat(*filename: "new", flags: O_RDONLY, file_index: 0, sqe_flags: IOSQE_IO_LINK, *) = 0
        read_fixed(fd: fixed[0]</*/new>, buf: "fresh", count: 5, pos: 0, buf_index: 0, *) = 5
        write_fixed(fd: fixed[1]</*/old>, buf: "fresh", count: 5, *) = 5
        splice(fd_in: fixed[0]</*/new>, off_in: 0, fd_out: fixed[2]<pipe:[*]>, *) = 5
        close(fd: fixed[0]</*/new>, user_data: 0x5) = 0
    """,
    "endings": """
        timeout(ts: {tv_sec: 0, tv_nsec: 20000000}, user_data: 0x1) = -1 ETIME *
        read(fd: 3<pipe:[*]>, buf: 0x*, sqe_flags: IOSQE_IO_LINK, *) = -1 ECANCELED *
        link_timeout(ts: {tv_sec: 0, tv_nsec: 20000000}, user_data: 0x3) = -1 ETIME *
        read(fd: 3<pipe:[*]>, buf: 0x*, user_data: 0x4) = -1 ECANCELED *
        async_cancel(key: 0x4, *) = 0
        close(fd: 99, *) = -1 EBADF *
        nop(user_data: 0x7) = -1 ECANCELED *
        readv(fd: 3<pipe:[*]>, vec: [{iov_base: "this", iov_len: 16}], *) = 4
        write(fd: 4<pipe:[*]>, buf: "quiet", *IOSQE_CQE_SKIP_SUCCESS, user_data: 0x9) = *
        write(fd: 3<pipe:[*]>, buf: "loud", *) = -1 EBADF *
        poll_add(fd: 4<pipe:[*]>, events: POLLIN, user_data: 0xb) = -1 ECANCELED *
        write(fd: 4<pipe:[*]>, buf: "last", *) = *
    """,
    "sockets": """
        accept(fd: 3<TCP:*>, ioprio: IORING_ACCEPT_MULTISHOT, cqe_flags: *MORE, *) = 6<TCP:[*->*]>
        accept(fd: 3<TCP:*>, *) = 8<TCP:[*->*]>
        accept(fd: 3<TCP:*>, *) = -1 ECANCELED *
        recv(fd: 6<TCP:*>, ubuf: "one", buf_group: 7, buffer_id: 0, *) = 3
        recv(fd: 8<TCP:*>, ubuf: "two", buf_group: 7, buffer_id: 1, *) = 3
        recv(fd: 6<TCP:*>, ubuf: "three", buf_group: 7, buffer_id: 2, *) = 5
        recv(fd: *<TCP:*>, buf_group: 7, *) = -1 ECANCELED *
        recv(fd: *<TCP:*>, buf_group: 7, *) = -1 ECANCELED *
        send_zc(fd: 6<TCP:*>, buff: "zero", len: 4, *) = 4
        recvmsg(fd: 5<TCP:*>, msg: {msg_iov: [{iov_base: "zero", iov_len: 16}], *) = 4
        provide_buffers(addr: 0x*, len: 8, nr: 2, bgid: 9, bid: 0, user_data: 0x5) = 0
        read(fd: 7<TCP:*>, buf: "legacy", count: 8, pos: -1, buf_group: 9, buffer_id: 0, *) = 6
        async_cancel(key: 0x1, *) = 0
        socket(family: AF_INET, type: SOCK_STREAM, *) = 3<TCP:*>
        connect(fd: 3<TCP:*>, uservaddr: {*addr: "127.0.0.1"}, *) = -1 ECONNREFUSED *
        recv(fd: 7<TCP:*>, ubuf: "second", size: 8, buf_group: 9, buffer_id: 1, *) = 6
    """,
    "overflow": "\n".join(f"write(fd: 3</dev/null>, *count: {n}, *) = {n}" for n in range(1, 41)),
}

FIO_MODES = {
    "plain": "",
    "vectored": "--nonvectored=0",
    "direct": "--direct=1",
    "fixed": "--direct=1 --fixedbufs --registerfiles",
    "polled": "--sqthread_poll --registerfiles",
    "workers": "--force_async=1",
    "batched": "--iodepth_batch_submit=8 --iodepth_batch_complete_min=4 --fsync=50",
}


def script_of_scenes(program):
    return "; ".join(f"mkdir {scene}; (cd {scene}; exec {program} {scene})" for scene in SCENES)


def rows_of(traced, word):
    """Of the processes that had this word among their arguments."""
    pids = {row["pid"] for row in traced.of_type("process") if word in row.get("argv", [])[1:]}
    return [row for row in traced.rows if row.get("pid") in pids]


def check_scene(traced, scene):
    rows = [row for row in rows_of(traced, scene) if row["type"] == "io_uring"]
    rows.sort(key=lambda row: row["args"]["user_data"])
    expected = [line.strip() for line in SCENES[scene].strip().splitlines()]
    assert len(rows) == len(expected), [row["text"] for row in rows]
    for row, line in zip(rows, expected, strict=True):
        pattern = ".*".join(map(re.escape, f"io_uring {line}".split("*")))
        assert re.fullmatch(pattern, row["text"]), f"{row['text']} is not {line}"


def check_brief_rings(traced, count):
    """The result of a silent write may have gone with its ring, but it is never another's."""
    results = defaultdict(list)
    for row in traced.of_type("io_uring"):
        results[row["args"]["user_data"]].append(row["errno"] or row["ret"])
    assert results[0x101] == ["ECANCELED"] * count
    assert len(results[0x102]) == count
    assert set(results[0x102]) <= {5, None}


def check_silent_success(attach, uring):
    tracer = attach("-e", "io_uring", uring, "silent", stdin=subprocess.PIPE)
    wait_until(lambda: count_calls(load_session(tracer.session), "write"))
    tracer.communicate(b"")
    [row] = objects(tracer.session, "io_uring")
    assert (row["args"]["buf"], row["ret"], row["dur_ns"]) == ("quiet", 5, None)


def fio_command(mode, size):
    return (
        f"fio --name={mode} --filename={mode} --ioengine=io_uring --rw=randrw --bsrange=4k-16k "
        f"--size={size} --iodepth=16 --output-format=json --output={mode}.json {FIO_MODES[mode]}"
    )


def check_fio(traced, mode):
    directory = traced.session.parent
    [job] = json.loads((directory / f"{mode}.json").read_text())["jobs"]
    rows = [row for row in traced.of_type("io_uring") if row["file"] == str(directory / mode)]
    for way in ("read", "write"):
        sizes = [row["ret"] for row in rows if row["name"].startswith(way)]
        assert (len(sizes), sum(sizes)) == (job[way]["total_ios"], job[way]["io_bytes"])
        assert len(sizes) > 10
    assert all(row["dur_ns"] > 0 for row in rows)


def check_earlier_operation(spawn, attach, uring):
    stuck = spawn(uring, "stuck", stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    stuck.stdout.readline()
    tracer = attach("-p", stuck.pid)
    [row] = wait_until(lambda: list(load_session(tracer.session).in_flight.values()))
    assert (row.call.name, row.file[:5], row.began_before_attach) == ("read", b"pipe:", True)
    stuck.communicate(b"at last")
    tracer.wait()
    [row] = objects(tracer.session, "io_uring")
    assert (row["args"]["buf"], row["ret"], row["dur_ns"]) == ("at last", 7, None)
