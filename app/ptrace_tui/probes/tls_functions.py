"""The functions of TLS libraries that --tls probes. Each takes the library's object first."""

from enum import IntEnum
from typing import NamedTuple

from ptrace_tui.format.tls import TLS_FUNCTIONS


class TlsRole(IntEnum):
    READ = 1  # then a buffer and its size
    WRITE = 2
    FLUSH = 3  # writes again, through a probed function, what earlier calls have held back
    HANDSHAKE = 4
    SET_SOCKET = 5  # then a descriptor
    END = 6  # the object's next use is another connection


class ByteCount(IntEnum):
    """How a function tells what it moved."""

    INT = 0  # by its result
    LONG = 1
    STORED = 2  # through its fourth argument


class Hooked(NamedTuple):
    symbols: tuple[str, ...]  # the first that the file has
    role: TlsRole
    number: int = 0  # of its rows
    counting: ByteCount = ByteCount.INT

    @property
    def returns(self) -> bool:
        """Whether its return has to be seen too."""
        return self.role in (TlsRole.READ, TlsRole.WRITE, TlsRole.FLUSH)


def _moving(name: str, counting: ByteCount, *inner: str) -> Hooked:
    number, function = next(item for item in TLS_FUNCTIONS.items() if item[1].name == name)
    role = TlsRole.WRITE if function.sends else TlsRole.READ
    return Hooked((*inner, name), role, number, counting)


class TlsLibrary(NamedTuple):
    prefix: str  # of its functions
    telling: str  # a file without this name does not hold it
    functions: tuple[Hooked, ...]


_OPENSSL = (
    _moving("SSL_read", ByteCount.INT),
    _moving("SSL_write", ByteCount.INT),
    _moving("SSL_read_ex", ByteCount.STORED),
    _moving("SSL_write_ex", ByteCount.STORED),
    Hooked(("SSL_do_handshake",), TlsRole.HANDSHAKE),
    Hooked(("SSL_set_fd",), TlsRole.SET_SOCKET),
    Hooked(("SSL_clear",), TlsRole.END),
    Hooked(("SSL_free",), TlsRole.END),
)
_GNUTLS = (
    _moving("gnutls_record_recv", ByteCount.LONG),
    _moving("gnutls_record_send", ByteCount.LONG, "gnutls_record_send2"),
    Hooked(("gnutls_record_uncork",), TlsRole.FLUSH),
    Hooked(("gnutls_handshake",), TlsRole.HANDSHAKE),
    Hooked(("gnutls_transport_set_int2",), TlsRole.SET_SOCKET),
    Hooked(("gnutls_deinit",), TlsRole.END),
)
LIBRARIES = (
    TlsLibrary("SSL_", "SSL_read", _OPENSSL),
    TlsLibrary("gnutls_", "gnutls_record_recv", _GNUTLS),
)
