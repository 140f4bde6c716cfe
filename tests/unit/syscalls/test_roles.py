"""The roles in the syscall table are complete, and follow the arguments that select them."""

import pytest

from ptrace_tui.syscalls.abi import Abi, numbers
from ptrace_tui.syscalls.plan import CWD_ARG, RESULT_ARG
from ptrace_tui.syscalls.roles import names_that, roles
from ptrace_tui.syscalls.syscall import Awaited
from ptrace_tui.syscalls.table import lookup
from ptrace_tui.syscalls.types import Descriptor, Role, Switch
from ptrace_tui.syscalls.uapi import constants


def roles_of(name, *args, abi=Abi.X86_64):
    values = [constants(abi).get(arg, arg) for arg in args]
    return roles(lookup(abi, numbers(abi)[name]), abi, [*values, 0, 0, 0, 0, 0, 0])


def every_entry():
    return [(abi, lookup(abi, number)) for abi in Abi for number in numbers(abi).values()]


def test_every_call_with_a_descriptor_and_a_buffer_moves_bytes_or_is_known_not_to():
    others = {"fgetxattr", "fsetxattr", "readlinkat"}
    for abi, call in every_entry():
        plan, found = call.plan(abi, 32), roles(call, abi)
        buffers = [slot for slot in plan.slots if slot.part.name == "DATA"]
        vector = plan.vector and plan.vector.shape.name in ("IOVEC", "MESSAGE", "MESSAGES")
        if (vector or (buffers and call.fd_arg is not None)) and call.name not in others:
            assert found.data is not None, call.name
        moves = found.reads or found.writes or found.either_end is not None
        assert moves == (found.bytes_moved is not None or found.counts_messages), call.name


def test_every_descriptor_that_is_a_result_is_made():
    for _, call in every_entry():
        kinds = call.returns.cases.values() if isinstance(call.returns, Switch) else [call.returns]
        assert all(k.role is Role.MADE for k in kinds if isinstance(k, Descriptor)), call.name


def test_every_call_that_takes_a_timeout_waits():
    timeouts = {"timeout", "timeout_msecs", "u_abs_timeout", "tsp", "tvp", "uts", "rqtp", "utime"}
    for abi, call in every_entry():
        if timeouts & set(call.args):
            assert roles(call, abi).waits, call.name


@pytest.mark.parametrize(
    ("name", "source", "destination", "moved"),
    [
        ("read", 0, None, RESULT_ARG),
        ("pwritev2", None, 0, RESULT_ARG),
        ("sendfile", 1, 0, RESULT_ARG),
        ("splice", 0, 2, RESULT_ARG),
        ("tee", 0, 1, RESULT_ARG),
        ("copy_file_range", 0, 2, RESULT_ARG),
        ("mq_timedsend", None, 0, 2),
        ("sendmmsg", None, 0, None),
        ("process_vm_readv", None, None, RESULT_ARG),
    ],
)
def test_the_sides_of_a_transfer(name, source, destination, moved):
    found = roles_of(name)
    assert (found.source, found.destination, found.bytes_moved) == (source, destination, moved)


@pytest.mark.parametrize(
    ("call", "made"),
    [
        (("pipe2",), (0,)),
        (("recvmmsg",), (1,)),
        (("sendmsg",), ()),
        (("fcntl", 3, "F_DUPFD_CLOEXEC"), (RESULT_ARG,)),
        (("fcntl", 3, "F_GETFD"), ()),
        (("ioctl", 3, "TIOCGPTPEER"), (RESULT_ARG,)),
        (("bpf", "BPF_MAP_CREATE"), (RESULT_ARG,)),
        (("seccomp", 1, "SECCOMP_FILTER_FLAG_NEW_LISTENER"), (RESULT_ARG,)),
        (("seccomp", 1, 0), ()),
        (("signalfd4", 2**64 - 1), (RESULT_ARG,)),
        (("signalfd4", 3), ()),
        (("clone", "CLONE_PIDFD"), (2,)),
        (("getsockopt", 3, "SOL_SOCKET", "SO_PEERPIDFD"), (3,)),
        (("getsockopt", 3, "SOL_SOCKET", "SO_TYPE"), ()),
    ],
)
def test_what_makes_descriptors(call, made):
    assert roles_of(*call).made == made


def test_what_closes_descriptors():
    assert names_that(lambda found: found.closed is not None) == {"close", "dup2", "dup3"}
    assert roles_of("close_range").closed_range == (0, 1)


def test_a_command_decides_whether_a_call_waits():
    assert roles_of("fcntl", 3, "F_OFD_SETLKW").waits is Awaited.LOCK
    assert roles_of("fcntl", 3, "F_SETLK").waited_on == ()
    assert roles_of("futex", 0, 0x80).waits is Awaited.FUTEX
    assert roles_of("futex", 0, "FUTEX_WAKE").waits is None
    assert roles_of("pselect6").waited_on == (1, 2, 3)


def test_socketcall_has_the_roles_of_its_call():
    found = roles_of("socketcall", "SYS_RECVFROM", abi=Abi.I386)
    assert (found.inner.name, found.source, found.waits) == ("recvfrom", 1, Awaited.DATA)


def test_each_path_has_its_directory():
    assert roles_of("renameat2").paths == ((0, 1), (2, 3))
    assert roles_of("link").paths == ((CWD_ARG, 0), (CWD_ARG, 1))
