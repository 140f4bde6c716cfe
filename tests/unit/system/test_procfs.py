"""Reading /proc while processes change."""

import os
import threading

from ptrace_tui.system import procfs


def test_a_thread_that_one_listing_passes_over_is_found(monkeypatch):
    """The kernel does that a few times in 100,000 listings of threads that come and go."""
    cut_short, listdir = [[str(os.getpid())]], os.listdir
    done = threading.Event()
    thread = threading.Thread(target=done.wait)
    thread.start()
    with monkeypatch.context() as patch:
        patch.setattr(os, "listdir", lambda path: cut_short.pop() if cut_short else listdir(path))
        found = procfs.threads_of(os.getpid())
    done.set()
    thread.join()
    assert thread.native_id in found
