"""What ip, ss, bwrap and the like do is named as deeply as by strace, and no value differs."""

import os
import re
import sys

import pytest

from tests.support.running import run
from tests.support.system_programs import PROGRAMS, compare, record

pytestmark = pytest.mark.privileged
ENGINES = "bpf", "ptrace"
IN_A_NETWORK = "unshare", "--net", "sh", "-ec"


@pytest.fixture(scope="module")
def work(tmp_path_factory):
    directory = tmp_path_factory.mktemp("programs")
    record(directory)
    return directory


@pytest.mark.parametrize("program", PROGRAMS)
def test_we_name_what_strace_names(work, program):
    tally = compare(work, program)
    assert tally.differences == []
    assert tally.named.total() > 1000
    assert tally.share() >= 0.97, tally.missed


@pytest.mark.parametrize(
    ("program", "right", "wrong"),
    [
        ("ip", "nla_type=IFLA_MTU}, 1400]", "nla_type=IFLA_MTU}, 1401]"),
        ("ip", "rtm_protocol=RTPROT_BOOT", "rtm_protocol=RTPROT_STATIC"),
        ("ss", "idiag_sport=htons(8080)", "idiag_sport=htons(36895)"),
        ("stty", "c_cflag=B9600|CS8", "c_cflag=B9600|CS8|CLOCAL"),
        ("bwrap", "SECCOMP_RET_ALLOW", "SECCOMP_RET_LOG"),
        ("fio", "aio_nbytes=4096", "aio_nbytes=4097"),
    ],
)
def test_the_comparison_notices_a_planted_error(work, tmp_path, program, right, wrong):
    (tmp_path / "session.ptui").symlink_to(work / "session.ptui")
    logs = {log.name: log.read_text() for log in work.glob(f"{program}.log.*")}
    name = next(name for name, text in logs.items() if right in text)
    (tmp_path / name).write_text(logs[name].replace(right, wrong, 1))
    assert len(compare(tmp_path, program).differences) == 1


def test_the_comparison_notices_a_name_that_we_lack(work, tmp_path):
    (tmp_path / "session.ptui").symlink_to(work / "session.ptui")
    for log in work.glob("losetup.log.*"):
        (tmp_path / log.name).write_text(log.read_text().replace("lo_number=", "lo_novelty="))
    assert compare(tmp_path, "losetup").missed["lo_novelty"] > 0


def replies(traced):
    """The decoded bodies of the messages that were received."""
    received = (row["args"]["msg"] for row in traced.calls("recvmsg") if row["ret"] > 0)
    buffers = (message["msg_iov"][0]["iov_base"] for message in received)
    return [
        m["data_decoded"] for b in buffers if isinstance(b, list) for m in b if "data_decoded" in m
    ]


def test_where_strace_is_mistaken_we_agree_with_the_kernel(trace):
    bound = (
        "import socket, os; s = socket.socket(socket.AF_UNIX); s.bind('door'); os.system('ss -xae')"
    )
    script = (
        "ip link set lo up; ping -c 3 -i 0.01 -s 100 ::1; ip -s link show lo\n"
        f'cat /proc/net/dev_snmp6/lo >counters; {sys.executable} -c "{bound}"'
    )
    traced = trace("-e", "recvmsg", *IN_A_NETWORK, script)
    bodies, here = [body.get("attrs", {}) for body in replies(traced)], traced.session.parent
    *_, link = (body for body in bodies if "IFLA_STATS64" in body)
    ours = link["IFLA_AF_SPEC"]["AF_INET6"]["IFLA_INET6_STATS"]
    kernel = dict(map(str.split, (here / "counters").read_text().splitlines()))
    for name in ("InOctets", "InDelivers", "OutRequests", "OutOctets", "InNoECTPkts", "InCEPkts"):
        label = "IPSTATS_MIB_" + re.sub("^In(?=NoECT|CE)", "", name).upper()
        assert ours[label] == int(kernel[f"Ip6{name}"]), name
    assert ours["IPSTATS_MIB_OUTOCTETS"] == 6 * 148

    (door,) = (body["UNIX_DIAG_VFS"] for body in bodies if "UNIX_DIAG_VFS" in body)
    device = (here / "door").stat().st_dev
    assert door["udiag_vfs_dev"] == f"{os.major(device)}:{os.minor(device)}"


@pytest.mark.parametrize("engine", ENGINES)
def test_a_dump_of_many_messages_is_whole_unless_less_is_asked_for(trace, engine):
    script = "for n in 1 2 3 4 5 6; do ip link add a$n type veth peer name b$n; done; ip link"
    traced = trace("--engine", engine, "-e", "recvmsg", *IN_A_NETWORK, script)
    names = {body.get("attrs", {}).get("IFLA_IFNAME") for body in replies(traced)}
    assert names >= {"lo", *(f"{end}{n}" for end in "ab" for n in range(1, 7))}
    assert max(row["ret"] for row in traced.calls()) > 12000
    assert not any("truncated" in row for row in traced.calls())

    wanted = 'args.msg.msg_iov.iov_base.data.attrs.IFLA_IFNAME == "b6"'
    assert "IFLA_MTU: 1500" in run("-i", traced.session, "--filter", wanted).stdout

    short = trace(
        "--engine", engine, "--string-limit", 48, "-e", "recvmsg", *IN_A_NETWORK, "ip link"
    )
    (cut,) = (row for row in short.calls() if "truncated" in row)
    assert 'attrs: {IFLA_IFNAME: "lo", IFLA_TXQLEN: 1000, ...}}}, ...]' in cut["text"]


@pytest.mark.parametrize("engine", ENGINES)
def test_ids_of_another_namespace_have_ours_beside_them(trace, engine):
    script = (
        "import os, signal\n"
        "if not (child := os.fork()): signal.pause()\n"
        "os.setpgid(child, child); os.getpid(); os.kill(-child, 9); os.waitpid(child, 0)\n"
        "try: os.kill(4242, 0)\n"
        "except OSError: pass"
    )
    inner = "unshare", "--pid", "--fork", sys.executable, "-Ic", script
    traced = trace("--engine", engine, "-e", "clone,getpid,kill,wait4", *inner)
    first, child = (row["child_pid"] for row in traced.of_type("process") if row["event"] == "fork")
    own = [row for row in traced.calls() if row["pid"] == first]
    (made,) = (row for row in own if row["name"] == "clone")
    *_, asked, killed, waited, missed = own
    assert (made["ret"], made["ret_decoded"]) == (2, {"there": 2, "here": child})
    assert asked["text"] == f"getpid() = 1 ({first} here)"
    assert killed["args"] == {
        "pid": -2,
        "pid_decoded": {"there": -2, "here": -child},
        "sig": "SIGKILL",
    }
    assert waited["text"].endswith(f" = 2 ({child} here)")
    assert missed["args"] == {"pid": 4242, "sig": 0}
    styled = run("--strace", "-f", "--pidns-translation", "-e", "getpid", *inner).stderr
    assert re.search(r"getpid\(\) += 1 /\* \d+ in strace's PID NS \*/", styled)
    outside = [row for row in traced.calls() if row["pid"] not in (first, child)]
    assert outside
    assert not any("here" in row["text"] for row in outside)


def test_as_strace_the_bodies_have_its_spelling():
    script = "ip address add 10.0.0.1/8 dev lo; ip link add x type none; stty -F /dev/ptmx cr1"
    printed = run("--strace", "-f", "-v", *IN_A_NETWORK[:-1], "-c", script).stderr
    for expected in (
        'ifa_index=1}, [[{nla_len=8, nla_type=IFA_LOCAL}, inet_addr("10.0.0.1")], [{nla_len=8, ',
        "{error=-EOPNOTSUPP, msg=[{nlmsg_len=",
        '[{nla_len=24, nla_type=NLMSGERR_ATTR_MSG}, "Unknown device type"]]], iov_len=',
        "c_oflag=NL0|CR1|TAB0|BS0|VT0|FF0|OPOST|ONLCR, ",
        "c_line=N_TTY, c_cc=[[VINTR]=0x3, ",
    ):
        assert expected in printed
