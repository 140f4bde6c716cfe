"""Stacks for -k and --sample: from the kernel's snapshots to named frames.

1. BPF copies the registers and the live part of the stack to a ring of their own, and gives the row
   a tag. It does so at the call's entry, or at its exit under `--failure` and `--duration`, so that
   dropped calls cost nothing. Where a return probe has replaced a return address, it adds the real
   one from the kernel's `return_instances`. It walks Python's frames then too. At a syscall, a
   stack of up to 62 KiB is sent as the words that changed since the thread's last.
2. A worker process follows forks, execs and executable mappings through perf's `mmap2` records,
   whatever `-e` says. It opens each file as it is mapped, in the process's own mount namespace,
   checks its inode, and keeps it open.
3. One thread there unwinds each snapshot with `.eh_frame` or `.debug_frame`, against the mappings
   of that moment. It remembers which words of the stack decided the answer, so the next call from
   the same place costs one comparison.
4. Another names new addresses, reading only their compilation units, and appends frames, stacks and
   the tags' links to the session.

Neither the drain nor the screen waits for any of this. Text and JSON hold a row back until its
stack has come, so live output equals its replay.
"""
