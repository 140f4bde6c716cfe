/* Following each traced thread on and off the CPUs, and adding that to the call that it is in. */

#define TASK_UNINTERRUPTIBLE 2
#define TASK_DEAD 0x80
#define EARLY_WAKE_NS 50000 /* a wake-up longer than this before a sleep was for another */

static __always_inline void begin_pause(struct clock *clock, u64 task, u32 state)
{
    clock->does_io = READ_BIT(task_struct, in_iowait, task);
    clock->stint.pause = PAUSE_SLEEP;
    /* io_uring marks its waits as I/O, even for a socket. But those can be interrupted. */
    if (state & TASK_UNINTERRUPTIBLE)
        clock->stint.pause = clock->does_io ? PAUSE_DISK : PAUSE_DEEP_SLEEP;
}

static __always_inline struct split *split_of(u64 task)
{
    struct thread *thread = threads.lookup(&task);
    if (!thread || !thread->in_call || !thread->splitting)
        return NULL;
    if (thread->splitting == SPLITTING_STAYED) {
        __builtin_memset(&thread->split, 0, sizeof(thread->split));
        thread->splitting = SPLITTING_LEFT;
    }
    return &thread->split;
}

static __always_inline void add_to_call(struct split *split, const struct stint *stint)
{
    u64 waited_ns = stint->woken_ns - stint->left_ns;
    if (stint->pause == PAUSE_UNKNOWN)
        split->unknown_ns += waited_ns;
    else if (stint->pause == PAUSE_DISK)
        split->disk_ns += waited_ns;
    else
        split->sleep_ns += waited_ns;
    split->queue_ns += stint->until_ns - stint->woken_ns;
    split->throttled_ns += stint->throttled_ns;
    if (stint->pause != PAUSE_NONE && waited_ns >= split->longest_ns) {
        split->longest_ns = waited_ns;
        split->waker = stint->waker;
        split->woken_by = stint->woken_by;
    }
    split->left_ns = 0;
}

#if HAS(task_struct, sched_info) && HAS(sched_info, run_delay) && HAS(sched_info, last_queued) &&  \
    HAS(sched_info, pcount) && HAS(sched_entity, cfs_rq) && HAS(cfs_rq, rq)
/* Before Linux 5.14 the counts can be switched off. */
static __always_inline bool counts_queues(u64 task)
{
    return READ(sched_info, pcount, u64, task + OFFSET(task_struct, sched_info));
}

/* All the time that a task has spent in queues, by its own count. */
static __always_inline u64 queued_total(u64 task)
{
    u64 info = task + OFFSET(task_struct, sched_info);
    u64 total = READ(sched_info, run_delay, u64, info);
    u64 since = READ(sched_info, last_queued, u64, info);
    if (!since)
        return total;
    u64 queue = READ(sched_entity, cfs_rq, u64, task + OFFSET(task_struct, se));
    return total + READ(rq, clock, u64, READ(cfs_rq, rq, u64, queue)) - since;
}
#else
#define counts_queues(task) false
#define queued_total(task) 0
#endif

/* If its wake-up reached no program, the task's own count tells when that was, but not by whom. */
static __always_inline void settle_pause(struct clock *clock, u64 task, u64 now)
{
    struct stint *stint = &clock->stint;
    if (stint->pause == PAUSE_NONE || stint->pause == PAUSE_BIRTH)
        return;
    if (stint->woken_ns + EARLY_WAKE_NS < stint->left_ns) {
        u64 queued_ns = queued_total(task) - clock->queued_ns; /* 0 if it got a CPU at once */
        bool known = clock->switches && counts_queues(task) && queued_ns <= now - stint->left_ns;
        stint->pause = known ? stint->pause : PAUSE_UNKNOWN;
        stint->woken_ns = known ? now - queued_ns : 0;
        stint->waker = WAKER_NONE;
        stint->woken_by = 0;
        return;
    }
    bool by_device = stint->waker == WAKER_INTERRUPT;
    if (stint->waker == WAKER_DISK || (by_device && clock->does_io))
        stint->pause = PAUSE_DISK;
    if (stint->pause == PAUSE_DISK && by_device)
        stint->waker = WAKER_DISK;
}

/* The thread is back on a CPU. `split` is that of its call, or NULL. */
static __always_inline void end_stint(struct run *run, struct clock *clock, u64 task, u64 now,
                                      struct split *split)
{
    struct stint stint;
    settle_pause(clock, task, now);
    stint_until(clock, task, now, &stint);
    send_stint(run, &stint);
    if (split && split->left_ns == stint.left_ns)
        add_to_call(split, &stint);
    begin_stint(clock, now);
}

static __always_inline u64 switches_of(u64 task)
{
    return READ(task_struct, nvcsw, u64, task) + READ(task_struct, nivcsw, u64, task);
}

/* While the task runs, this is up to a tick behind. */
static __always_inline u64 runtime_of(u64 task)
{
    return READ(sched_entity, sum_exec_runtime, u64, task + OFFSET(task_struct, se));
}

static __always_inline void note_counters(struct clock *clock, u64 task, u64 switches)
{
    clock->switches = switches;
    clock->runtime_ns = runtime_of(task);
    clock->queued_ns = queued_total(task);
}

/* It came back as long ago as it has run since, and not before it left. */
static __always_inline u64 missed_arrival(const struct clock *clock, u64 task, u64 now)
{
    return now - smaller(runtime_of(task) - clock->runtime_ns, now - clock->stint.left_ns);
}

/*
 * Some switches reach no program. The task's own counters tell whether only its last arrival was
 * missed, and how long it has run since. If more was, what lies between stays a hole.
 */
static __always_inline void catch_up(struct run *run, struct clock *clock, u64 task, u64 now)
{
    u64 switches = switches_of(task);
    bool in_step = switches == clock->switches + 1;
    if (clock->stint.left_ns && in_step) {
        end_stint(run, clock, task, missed_arrival(clock, task, now), split_of(task));
    } else if (clock->stint.left_ns || !clock->stint.ran_ns || (clock->switches && !in_step)) {
        if (clock->stint.ran_ns)
            __sync_fetch_and_add(&run->lost_other, 1);
        begin_stint(clock, now);
    }
    note_counters(clock, task, switches);
}

/* The same at the exit of a call that was not seen to come back, since its row is sent now. */
int stage_arrival(struct bpf_raw_tracepoint_args *context)
{
    struct run *run = this_run();
    struct thread *thread = find_thread(current_task());
    if (!thread)
        return PASS_ON;
    u64 task = bpf_get_current_task();
    struct clock *clock = clocks.lookup(&task);
    struct split *split = &thread->split;
    if (clock && clock->stint.left_ns == split->left_ns && switches_of(task) == clock->switches)
        end_stint(run, clock, task, missed_arrival(clock, task, thread->event.end_ns), split);
    sample_wait(context, thread);
    return advance(context, thread);
}

static __always_inline void leave_cpu(struct bpf_raw_tracepoint_args *context, struct run *run,
                                      struct clock *clock, u64 task, u64 now)
{
    u32 state = context->args[0] ? 0 : READ(task_struct, __state, u32, task);
    announce_clock(context, run, task, clock);
    catch_up(run, clock, task, now);
    clock->stint.left_ns = now;
    if (state & TASK_DEAD || (MOVABLE && !is_exiting(task) && !fits_rule(task))) {
        struct stint stint;
        stint_until(clock, task, now, &stint);
        send_stint(run, &stint);
        struct split *split = split_of(task);
        if (split)
            split->left_ns = now;
        clocks.delete(&task);
        return;
    }
    if (state)
        begin_pause(clock, task, state);
    else
        mark_throttling(&clock->throttle, task);
    struct split *split = split_of(task);
    if (split && split->left_ns)
        split->unknown_ns += now - split->left_ns;
    if (split)
        split->left_ns = now;
}

int on_sched_switch(struct bpf_raw_tracepoint_args *context)
{
    struct run *run = scheduled_run();
    if (!run)
        return 0;
    u64 now = 0, task = context->args[1];
    struct clock *clock = clock_of(run, task);
    if (clock) {
        now = bpf_ktime_get_ns();
        leave_cpu(context, run, clock, task, now);
    }
    task = context->args[2];
    clock = clock_of(run, task);
    if (!clock)
        return 0;
    now = now ? now : bpf_ktime_get_ns();
    if (!clock->announced)
        announce_clock(context, run, task, clock);
    if (clock->stint.left_ns)
        end_stint(run, clock, task, now, split_of(task));
    else
        begin_stint(clock, now);
    return 0;
}

/* Unlike sched_wakeup, this always runs on the waker's CPU. */
int on_sched_waking(struct bpf_raw_tracepoint_args *context)
{
    struct run *run = scheduled_run();
    u64 task = context->args[0];
    struct clock *clock = run ? clock_of(run, task) : NULL;
    if (!clock)
        return 0;
    struct stint *stint = &clock->stint;
    u64 now = bpf_ktime_get_ns();
    if (!stint->ran_ns && !MOVABLE) { /* it has slept since before the start */
        stint->ran_ns = run->scheduling_ns;
        stint->left_ns = run->scheduling_ns;
        begin_pause(clock, task, READ(task_struct, __state, u32, task));
        note_counters(clock, task, switches_of(task));
    } else if (stint->left_ns && stint->woken_ns >= stint->left_ns) {
        return 0; /* its arrival was missed, and this is for a later sleep */
    }
    name_waker(context, run, stint);
    stint->woken_ns = now;
    return 0;
}

#if !HAS(task_struct, throttled)
/* Before Linux 6.18 a task can wake into a queue that is throttled. Only now is that one chosen. */
int on_sched_wakeup(struct bpf_raw_tracepoint_args *context)
{
    struct run *run = scheduled_run();
    u64 task = context->args[0];
    struct clock *clock = run ? clock_of(run, task) : NULL;
    if (clock && clock->stint.pause != PAUSE_NONE)
        mark_throttling(&clock->throttle, task);
    return 0;
}
#endif

int on_sched_wakeup_new(struct bpf_raw_tracepoint_args *context)
{
    struct run *run = scheduled_run();
    u64 task = context->args[0];
    if (!run)
        return 0;
    clocks.delete(&task); /* of an earlier task at this address, whose end was missed */
    struct clock *clock = clock_of(run, task);
    if (!clock)
        return 0;
    announce_clock(context, run, task, clock);
    struct stint *stint = &clock->stint;
    stint->ran_ns = stint->left_ns = stint->woken_ns = bpf_ktime_get_ns();
    stint->pause = PAUSE_BIRTH;
    name_waker(context, run, stint);
    mark_throttling(&clock->throttle, task);
    return 0;
}

/* Run by the collector on each CPU, for a thread that has run since before the start. */
int meet_current(struct bpf_raw_tracepoint_args *context)
{
    struct run *run = scheduled_run();
    u64 task = bpf_get_current_task();
    struct clock *clock = run ? clock_of(run, task) : NULL;
    if (!clock)
        return 0;
    announce_clock(context, run, task, clock);
    if (!clock->stint.ran_ns)
        begin_stint(clock, bpf_ktime_get_ns());
    return 0;
}

int on_sched_process_exec(struct bpf_raw_tracepoint_args *context)
{
    struct run *run = scheduled_run();
    u64 task = bpf_get_current_task();
    struct clock *clock = run ? clock_of(run, task) : NULL;
    if (!clock)
        return 0;
    clock->held = false;
    clock->announced = false; /* a second thread takes its leader's id */
    announce_clock(context, run, task, clock);
    return 0;
}
