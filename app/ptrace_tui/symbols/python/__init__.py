"""CPython's frames: finding them, naming them, and their place among the native ones.

`bpf/python.h` walks them inside the thread, and `symbols/python/` names and places them.

- The thread's state is sought among its values of `pthread_setspecific`, under each known layout.
  BPF then needs no address from the collector, which would come too late for a short script. The
  current-thread variable is empty in a call, where the GIL is released.
- Frames count only if the interpreter's file has the layout that BPF chose. An unknown build may
  pass for a known one.
- Names and line tables are copied by BPF, and known by a hash of their content. Code that is freed
  leaves its address, and those of its strings, to the next. The process may be gone before it can
  be asked.
- From 3.12 on, a code object's version stands for that content for a millisecond. It spares three
  reads a frame. A new interpreter counts from the start again, but takes longer than that to begin.
- The first read in a page takes all that was lately used of it (`bpf/windows.h`). A read costs as
  much as copying 4 KiB.
- A frame stands before the native frame that holds its entry's address. Symbols do not tell every
  part of the evaluation in a stripped build. Before 3.11 there is no such address, and they are
  counted.
"""
