"""The BPF engine.

- bcc compiles against `bpf/shim/`, with struct offsets from BTF. No kernel headers are needed.
- bcc runs in a process of its own, under the distribution's Python, and the collector loads the
  result. Our Python may bring libraries that LLVM cannot run on, as conda's does. A start from the
  cache never loads LLVM.
- Compiled programs are cached, in `/var/cache/ptrace-tui` for root and `~/.cache/ptrace-tui`
  otherwise. Compiling takes five times as long as the rest of a start. The key covers the source,
  bcc, the kernel and the settings that shape the code; the rest are filled in at loading, and a
  directory that others can write is not used.
- Raw tracepoints. They are the cheapest, need no tracefs, and vanish with their descriptors.
- Calls, forks and exits attach through perf where the kernel preempts programs. perf runs them with
  preemption off. The tracepoints' numbers come from tracefs, through a mount that is attached
  nowhere if need be.
- The collector looks up maps by running a small program. A lookup by `bpf()` switches off that
  CPU's perf programs, for as long as the caller is preempted in it.
- A call is assembled in a 16 KiB map value of its thread. Two whole paths fit, nothing is copied
  between entry and exit, preemption cannot mix two calls, and reading the map gives the calls
  blocked now.
- Rare work runs in tail calls (`bpf/stages.h`). Each loop is compiled and verified once, within
  what Linux 6.1 accepts.
- Rows carry hashes for their thread and file, and a name is sent once. Rows stay small. An id
  counts as sent only when the ring took it, so loss cannot make a name wrong.
- A file's id covers its dentry, inode number and generation, and is checked again after any rename
  or mount. The kernel reuses addresses at once, and a renamed directory changes the names below it.
- Each CPU sends small rows in batches of 8 KiB, which the collector also flushes at the start of a
  pass. A perf write costs as much as the rest of a call's tracing, whatever its size. A batch that
  does not fit the ring is counted row by row.
- From Linux 6.17, kernel structs are read with plain loads after `bpf_rdonly_cast`. It spares a
  helper call for each member. bcc cannot call kernel functions, so the instruction is marked at
  loading.
- An array of one value is reached by its address (`ONLY_VALUE`), and from 6.17 a call's registers
  by the task's stack. With retpolines, each helper and each lookup stalls the CPU.
- A batch is claimed without an atomic operation, unless programs preempt each other. Only an
  interrupt can then come between, and it leaves the count as it found it.
- At a call, only the words of a stack that changed are sent (`bpf/stack_changes.h`). A burst then
  fits in the ring before the first stack is unwound. Telling BPF which stacks are known would come
  too late for it, and a hash of the stack changes with any counter.
- The programs remember which tasks are no targets, but only while tracing is on. The rest of the
  machine pays one array read a call. A probe can fire before the targets are set.
- Loss is counted in BPF. The kernel reports its own count only with the next record, which may
  never come.
- Records carry a random marker. One numpy comparison finds them all; their sizes must then chain,
  so traced data cannot pose as one.
- Rows that end after a pass began wait for the next. Another CPU's ring may yet get an earlier one.
- The first thread to find none alive stands for its process's end, with the group's exit code.
  Threads count themselves out before their tracepoint, and only one of them knows of a core dump.
- Each program begins with a tail call that is never made. From Linux 6.13 on it would otherwise get
  one stack for each CPU, which threads that preempt each other in a user probe overwrite.
- The loader links subprograms itself (`loader/linking.py`). bcc inlines every function and cannot
  link a callback. A global function is verified once, and `bpf_loop`'s turns are not followed.
- Under `--tree`, the fork program takes in births until tracing is on. The collector then lists a
  family that cannot outgrow the list.
- A sleeping thread's registers are read by a dozen instructions that copy kernel memory. /proc
  tells two, ptrace would interrupt the call, and a compile would take longer than all of
  `--snapshot`.
- Each join in a program gets an explicit jump before loading. Before Linux 6.7 the verifier refuses
  a loop that is closed by falling through.
"""
