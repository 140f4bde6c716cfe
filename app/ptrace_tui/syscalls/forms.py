"""Memory with an encoding of its own. A function in decode/ reads each."""

from dataclasses import dataclass

from ptrace_tui.syscalls.plan import COPY_MAX, WHOLE_MAX
from ptrace_tui.syscalls.types import ArgumentSite, Role, Type


@dataclass(eq=False)
class Form(Type):
    name: str
    size: int  # or the most that it can have
    role: Role | None = None

    def size_at(self, site: ArgumentSite) -> int:
        return self.size


Characters = Form("text", 256)
Binary = Form("bytes", 256)
Names = Form("names", 1024)
SigSet = Form("signal set", 8)
OldSigSet = Form("first 32 signals", 4)
SigInfo = Form("siginfo", 128)
BitList = Form("CPU or node mask", 128)
FdSet = Form("descriptor set", 128, Role.WAITED_ON)
SocketAddress = Form("socket address", 128)
InternetAddress = Form("IP address", 16)
Dirents = Form("directory entries", COPY_MAX)
OldDirents = Form("old directory entries", COPY_MAX)
Capabilities = Form("capabilities", 24)
MulticastInterface = Form("IPv4 address, or a request that holds one", 12)
Plain = Form("int or bytes", 256)
HardwareAddress = Form("link-layer address", 32)
FirstIPv4 = Form("IPv4 address, in room for any", 16)
Natural = Form("unsigned number of any width, or a mere mark", 8)
Instructions = Form("instructions of a socket's filter", WHOLE_MAX)
CallInstructions = Form("instructions of seccomp's filter", COPY_MAX)
SocketFilter = Form("pointer to a socket's instructions, which were copied apart", 8)
CallFilter = Form("pointer to seccomp's instructions, which were copied apart", 8)
EthernetAddress = Form("Ethernet address, in room for any", 14)
IcmpFilter = Form("ICMP types that are blocked", 32)
ExtendedError = Form("error from a socket's queue, and its sender", 144)
ObjectInfo = Form("what bpf tells of a map, a program or a link", 256)
MountStrings = Form("statmount, with its strings", COPY_MAX)
StoredResult = Form("pointer to where the call stores its result", 8)
UnixName = Form("path or abstract name of a Unix socket", 108)
