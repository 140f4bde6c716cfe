"""plain_kernel.py SESSION: cuts the kernel's release in its header to the upstream version."""

import dataclasses
import sys
from pathlib import Path

from ptrace_tui.format.records import HeaderEntry
from ptrace_tui.format.writer import encode_records
from ptrace_tui.store.opening import open_session

path = Path(sys.argv[1])
session, data = open_session(str(path)), path.read_bytes()
session.refresh()
(frame,) = (frame for frame in session.file.side_frames if frame.kind == HeaderEntry.KIND)
header = dataclasses.replace(session.header, kernel=session.header.kernel.partition("-")[0])
chunk = b"".join(encode_records(header.to_records()))
path.write_bytes(data[: frame.offset] + chunk + data[frame.end :])
