"""The perf rings, and emptying them.

- A pass begins after 50 ms, when a ring holds 2 MiB, or when a first target ends. A pass with any
  rows has a fixed cost of 1 to 4 ms, the more the colder the caches.
- Under `-w` alone, rows gather for up to 0.5 s after a pass that had some. On a busy machine that
  fixed cost is the targets' own, and nobody is waiting to see them. Probes and `--buffers pid` need
  the passes, and keep them.
- A pass of 8 MiB or more is shared among up to eight threads (`collector/lanes.py`). It means that
  one thread is behind. Each reads a group of CPUs' rings; one sort gives the order; then each
  makes, compresses and sums up a chunk. numpy and Arrow let go of Python's lock, and processes
  would have to copy the rows.
- Only the first thread writes, masks and applies limits. Those depend on the rows before.
"""
