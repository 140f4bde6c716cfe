"""Rows of plain text from a TLS library. Each has one field of data."""

from typing import NamedTuple

# What the registers hold. `result` is the function's own, which need not count bytes.
DESCRIPTOR_ARG = 0  # of the socket; all ones if it is unknown
OBJECT_ARG = 1  # the address of the library's object
ASKED_ARG = 2  # bytes
MOVED_ARG = 3  # bytes
GUESSED_ARG = 4  # 1 if the socket is a guess
STREAM_ARG = 5  # the same in all rows of one TLS connection, and in no other's


class TlsFunction(NamedTuple):
    name: str
    sends: bool


# By a row's `number`.
TLS_FUNCTIONS = {
    1: TlsFunction("SSL_read", sends=False),
    2: TlsFunction("SSL_write", sends=True),
    3: TlsFunction("SSL_read_ex", sends=False),
    4: TlsFunction("SSL_write_ex", sends=True),
    5: TlsFunction("gnutls_record_recv", sends=False),
    6: TlsFunction("gnutls_record_send", sends=True),
}


def tls_name(number: int) -> str:
    return TLS_FUNCTIONS[number].name if number in TLS_FUNCTIONS else f"tls_{number}"
