/* Ids from a PID namespace within the collector's, and what they are in that. */

#define ID_LEVELS 4 /* an id has 22 bits, and a node of the kernel's table takes 6 */
#define NODE_SLOTS 64
#define NODE_MARK 2 /* in the low bits of an entry that is a node */

/* `chosen` has a bit for each argument, and for the result. */
static __always_inline void want_ids(struct thread *thread, u8 chosen)
{
    thread->ids = chosen & thread->nested;
    if (thread->ids)
        thread->work |= WORK_TASK_IDS;
}

/* The struct pid that a namespace's table has in the place of this id. */
static __always_inline u64 entry_for(u64 namespace, u32 id)
{
#if HAS(pid_namespace, idr)
    u64 entry =
        READ(xarray, xa_head, u64, namespace + OFFSET(pid_namespace, idr) + OFFSET(idr, idr_rt));
#pragma unroll
    for (int level = 0; level < ID_LEVELS && (entry & 3) == NODE_MARK; level++) {
        u64 node = entry - NODE_MARK;
        u64 slot = (id >> (READ(xa_node, shift, u8, node) & 31)) % NODE_SLOTS;
        entry = read_kernel(u64, node + OFFSET(xa_node, slots) + slot * sizeof(u64));
    }
    return entry;
#else
    return 0;
#endif
}

/* 0 if there is none. The table may change under us, so what it gave is checked. */
static __always_inline u32 id_here(const struct run *run, u32 there)
{
    u64 own = READ(task_struct, thread_pid, u64, current_task());
    u64 at_its_level = OFFSET(pid, numbers) + READ(pid, level, u32, own) * UPID_SIZE;
    u64 namespace = READ(upid, ns, u64, own + at_its_level);
    u64 pid = entry_for(namespace, there);
    u64 ours = pid + OFFSET(pid, numbers) + run->pid_level * UPID_SIZE;
    u32 here = READ(upid, nr, u32, ours);
    bool is_it = READ(upid, nr, u32, pid + at_its_level) == there &&
                 READ(upid, ns, u64, pid + at_its_level) == namespace &&
                 READ(upid, ns, u64, ours) == run->pid_namespace;
    return is_it ? here : 0;
}

/* One id for each tail call. One below -1 stands for a group, whose id is its leader's. */
int stage_task_ids(struct bpf_raw_tracepoint_args *context)
{
    struct run *run = this_run();
    struct thread *thread = staged_thread();
    if (!thread)
        return PASS_ON;
    u64 arg = lowest_bit(thread->ids);
    thread->ids &= thread->ids - 1;
    if (!thread->ids)
        thread->work &= ~WORK_TASK_IDS;
    s32 given = arg == RESULT_ARG ? thread->event.result : argument(&thread->event, arg);
    u32 there = given < 0 ? -given : given;
    u32 here = given && given != -1 ? id_here(run, there) : 0;
    struct field *field = open_field(thread, NO_ARG, PART_PROCESS, 0);
    if (here && field && room_left(thread) >= sizeof(struct process_field)) {
        field->flags = thread->phase & WHEN_ENTRY ? 0 : FIELD_FLAG_OUT;
        *(struct process_field *)(field + 1) = (struct process_field){there, here};
        close_field(thread, field, sizeof(struct process_field));
    }
    return advance(context, thread);
}
