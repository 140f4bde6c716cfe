"""The worker behind --tls, which keeps probes on the TLS libraries of the targets.

`bpf/tls.c` is compiled only for `--tls`. A worker (`collector/bpf/tls/`) holds its programs, and
sets its probes with the machinery of function probes.

- A second program on every syscall's exit. It finds sockets whatever `-e` says, and a trace without
  `--tls` pays nothing.
- It wakes the worker at each fork, exec and mapping of code. A pass of the drain comes 50 ms later,
  when curl has finished.
- A process gets only the probes of what it has mapped. Most processes of a build use no TLS, and an
  older kernel is slow to remove probes.
- Returns are seen only at `ret`s, found through `.eh_frame` where symbols end. One set of probes
  then suits every program that maps the file, Go's and C++'s too.
- A row is assembled in its thread's state. A user probe never fires within a syscall, so the code
  that names descriptors serves it.
- A guess needs the head of a TLS record, and a socket has one owner. An event loop also reads pipes
  and plain sockets, and flushes one connection after writing to another.
"""
