"""Whether programs can read any kernel address with a plain load. See `copy_kernel` in kernel.h."""

import os

from ptrace_tui.collector.bpf.loader.instructions import with_kernel_functions
from ptrace_tui.symbols.btf import Btf, BtfKind
from ptrace_tui.system import opcodes as op
from ptrace_tui.system.bpf import RAW_TRACEPOINT_PROGRAM, load_program
from ptrace_tui.system.opcodes import assemble


def untyped_cast(btf: Btf) -> int:
    """The id of bpf_rdonly_cast, if this kernel lets it cast to void (6.17 on); else 0."""
    function = btf.named(BtfKind.FUNCTION).get("bpf_rdonly_cast", [0])[0]
    arguments = (op.MOVE, 1, 0, 0), (op.MOVE, 2, 0, 0)
    trial = assemble(
        [*arguments, (op.CALL, 0, 0, function), (op.LOAD_WORD, 0, 0, 0), (op.EXIT, 0, 0, 0)]
    )
    try:
        os.close(load_program(RAW_TRACEPOINT_PROGRAM, with_kernel_functions(trial), 0, 0))
    except OSError:
        return 0
    return function
