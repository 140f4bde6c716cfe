"""Where Python's frames stand among the native ones."""

from ptrace_tui.symbols.modules import Module
from ptrace_tui.symbols.python.frames import FoundFrame
from ptrace_tui.symbols.python.weaving import places_by_address
from ptrace_tui.symbols.unwind import Backtrace, CodeSite

PYTHON, LIBC = Module(b"/bin/python3"), Module(b"/lib/libc.so")


def places(modules, stack_pointers, entries):
    native = Backtrace([CodeSite(module, 0, False) for module in modules], False)
    native.stack_pointers = stack_pointers
    return places_by_address(native, PYTHON, [FoundFrame(0, 0, 0, 1, 0, at) for at in entries])


def test_frames_stand_before_the_evaluation_that_holds_their_entry():
    modules = LIBC, PYTHON, LIBC, PYTHON
    assert places(modules, [100, 200, 300, 400, 500], [0, 250, 450]) == [1, 1, 3]


def test_frames_stand_after_a_callee_whose_frame_pointer_led_past_them():
    assert places([LIBC, PYTHON], [100, 400, 500], [0, 250, 450]) == [1, 1, 1]


def test_frames_beyond_a_cut_stack_come_last():
    assert places([LIBC, PYTHON], [100, 200, 300], [250, 900]) == [1, 2]
