"""floor.py COMMAND...: runs it with empty programs on sys_enter and sys_exit.

That is the least that any BPF tracer of syscalls can cost.
"""

import subprocess
import sys

from ptrace_tui.system.bpf import (
    RAW_TRACEPOINT_PROGRAM,
    attach_raw_tracepoint,
    load_program,
)

RETURN_ZERO = bytes.fromhex("b700000000000000 9500000000000000")

if __name__ == "__main__":
    for name in ("sys_enter", "sys_exit"):
        program = load_program(RAW_TRACEPOINT_PROGRAM, RETURN_ZERO, 0, 0)
        attach_raw_tracepoint(program, name)
    sys.exit(subprocess.call(sys.argv[1:]))
