"""Each file here has a FEATURE, which the engine finds by itself.

io_uring's programs are compiled with the tracer's, and a second thread loads them. `bpf/faults.c`
and `bpf/chosen_tracepoints.c` are compiled only when asked for, and `bpf/uring_earlier.c` only for
a target that already has a ring.

- An operation is assembled in a deputy, a thread's state that belongs to the CPU. It is submitted
  in the middle of its thread's own call, and may end in any task. The code that copies a syscall's
  arguments then serves it unchanged.
- Between submission and completion it waits in a map, by the request's address, and the entry stays
  until its ring has gone. A ring uses the same few requests over and over, so nothing is allocated
  for each.
- Arguments are read from the submission queue's entry. Its layout is an interface, where the
  request's changes with each kernel.
- A ring is known by its address, a pointer that is cleared when it is freed, and a count of the
  rings made at that address. The next ring often gets the same memory, requests and all, and its
  results must not pass for the old one's.
- One that ends in silence is found when its request is used again, or on the ring's free list. No
  tracepoint tells of it.
- A multishot completion is matched by `user_data`, or else to the one request with that `user_data`
  which has been woken. It comes with no request. A doubt is counted as a loss.
- Faults come from perf's software events on each CPU, held by the worker for stacks. They exist on
  every architecture, tell of the end as well as the start, and need no kprobes.
- A mapping is found by walking the maple tree. `bpf_find_vma` needs a callback, which bcc cannot
  link, and gives up if the lock is taken.
- Minor faults at one instruction share a snapshot for a second. It names the code at a small part
  of the cost of a stack for each.
- One program copies any tracepoint's record, and the viewer decodes it. No compile depends on the
  tracepoints chosen, and a later release decodes an old session better.

`bpf/scheduler.c` and `bpf/sampler.c` are compiled and attached by workers, and only when asked for,
so a trace without them pays one test a call. On the screen the workers wait from the start, since
none may be forked once programs are attached.

- One record for each stint, sent when the thread is back on a CPU, through a ring of its own. It
  stands by itself, so a loss is a hole and spoils nothing else. The worker asks for stints in
  progress five times a second.
- A call's parts are added up in the kernel, and follow its payload only if it left its CPU. They
  are exact even when stints are lost, and filters read them from the row.
- A missed arrival is made up from the task's counters when it next leaves a CPU, or in a tail call
  at the exit of its call. The row is sent before the next switch. Some kernels miss about one
  timer's wake-up in a hundred.
- Interrupts are followed by their own tracepoints, and local packets from `netif_rx` to their
  receipt, with the sender's id. A program cannot ask whether it runs in an interrupt, where the
  current task is not the waker. The sender can be gone before the receipt.
- Throttling is the growth of the run queue's own total while the task was in it. That covers a
  quota on any ancestor, under either version of cgroups.
- Samples come from a timer on each CPU. One for each thread would be set anew at every context
  switch.
- Without `-k`, stacks are unwound and named at nice 15, from copies of up to 256 MiB. On a busy
  machine that work would be the very queue that is being measured.
- A wait's stack is taken at the call's exit, in a tail call. Only then is it known whether the wait
  was long.
"""
