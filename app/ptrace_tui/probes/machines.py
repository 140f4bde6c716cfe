"""The machines whose functions can be probed, and how Go differs on them."""

from ptrace_tui.syscalls.abi import Abi
from ptrace_tui.system.machines import AARCH64, I386, X86_64, Machine

PROBED_MACHINES = {machine.abi.label: machine for machine in (X86_64, I386, AARCH64)}
GOROUTINE_REGISTERS = {Abi.X86_64: 14, Abi.AARCH64: 28}
_GO_ARGUMENTS = {Abi.X86_64: (0, 3, 2, 5, 4, 8, 9, 10, 11), Abi.AARCH64: tuple(range(16))}


def with_go_convention(machine: Machine) -> Machine:
    return machine._replace(arguments=_GO_ARGUMENTS.get(machine.abi, ()))
