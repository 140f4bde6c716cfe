/* Forks and exits: they keep the set of targets current, and are rows themselves. */

int on_sched_process_fork(struct bpf_raw_tracepoint_args *context)
{
    struct run *run = this_run();
    if (!(run->enabled || TREE))
        return PASS_ON;
    u64 parent = bpf_get_current_task(), child = forked_child(context);
    /* If the kernel skipped an exit, this task may have the address or the id of that one. */
    threads.delete(&child);
    deselect(run, child, pid_of(run, child) == tid_of(run, child));
    if (TREE && !run->enabled) {
        gather_child(run, parent, child);
        return PASS_ON;
    }
    if (selection_of(run, parent) != SELECTION_TRACED)
        return PASS_ON;
    if (!select_child(run, child))
        count_loss(KIND_FORK);
    struct event event = {.head.kind = KIND_FORK};
    event.args[0] = pid_of(run, child);
    event.args[1] = tid_of(run, child);
    event.args[2] = process_start(run, child);
    send_notice(context, run, parent, &event);
    return PASS_ON;
}

/* Processes whose end has been seen, each with the entry that it had in `targets`. */
BPF_TABLE("lru_hash", u64, u32, ended, 4096);

/*
 * Threads count themselves out some time before their tracepoint, so several can find none alive.
 * The first stands for the process. The rest get back the `selection` that it took away.
 */
static __always_inline bool ends_process(const struct run *run, u64 task, bool known,
                                         u32 *selection)
{
    u64 signal = READ(task_struct, signal, u64, task);
    if (READ(signal_struct, live, s32, signal))
        return false;
    u64 key = mix(signal, process_start(run, task));
    u32 *earlier = ended.lookup(&key);
    if (earlier && *earlier != SELECTION_NONE)
        *selection = *earlier;
    if (earlier || (!known && *selection == SELECTION_NONE))
        return false;
    u32 pid = pid_of(run, task);
    u32 *entry = targets.lookup(&pid);
    u32 had = entry ? *entry : SELECTION_NONE;
    return ended.insert(&key, &had) != -EEXIST;
}

static __always_inline bool exits_as_group(u64 task)
{
    return READ(signal_struct, flags, u32, READ(task_struct, signal, u64, task)) &
           SIGNAL_GROUP_EXIT;
}

/* As wait() gives it. A thread's own code lacks a core dump that another thread wrote. */
static __always_inline u32 process_status(u64 task)
{
    if (exits_as_group(task))
        return READ(signal_struct, group_exit_code, u32, READ(task_struct, signal, u64, task));
    return READ(task_struct, exit_code, u32, READ(task_struct, group_leader, u64, task));
}

int on_sched_process_exit(struct bpf_raw_tracepoint_args *context)
{
    struct run *run = this_run();
    u64 task = bpf_get_current_task();
    struct thread *thread = threads.lookup(&task);
    u32 selection = selection_of(run, task);
    bool last_thread = ends_process(run, task, thread, &selection);
    if (!thread && selection == SELECTION_NONE)
        return PASS_ON;
    if (thread && thread->in_call && run->enabled)
        count_loss(KIND_SYSCALL);
    threads.delete(&task);

    if (run->enabled && selection == SELECTION_TRACED) {
        struct event event = {.head.kind = KIND_EXIT};
        event.args[0] =
            last_thread ? process_status(task) : READ(task_struct, exit_code, u32, task);
        event.args[1] = last_thread;
        /* A process's probes hang on its first thread. Another thread's execve ends that too. */
        if (!last_thread && pid_of(run, task) == tid_of(run, task) && !exits_as_group(task))
            event.args[2] = pid_of(run, task);
        send_notice(context, run, task, &event);
    }
    /* Last, since the collector stops when no target is left. */
    deselect(run, task, last_thread);
    return PASS_ON;
}
