"""fetch.py ssl|asyncio PATH: one request to port 8443, through that module."""

import asyncio
import socket
import ssl
import sys

context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
request = f"GET {sys.argv[2]} HTTP/1.1\r\nHost: a\r\nConnection: close\r\n\r\n".encode()


async def fetch():
    reader, writer = await asyncio.open_connection("127.0.0.1", 8443, ssl=context)
    writer.write(request)
    await reader.read()


if sys.argv[1] == "asyncio":
    asyncio.run(fetch())
else:
    with context.wrap_socket(socket.create_connection(("127.0.0.1", 8443))) as link:
        link.sendall(request)
        while link.recv(4096):
            pass
