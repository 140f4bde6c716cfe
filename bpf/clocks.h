/* Each traced thread's stint in progress: see format/stints.py. */

struct stint {
    u64 thread;
    u64 woken_by;
    u64 ran_ns;
    u64 left_ns; /* 0 while it runs */
    u64 woken_ns;
    u64 until_ns;
    u64 throttled_ns;
    u16 cpu;
    u8 pause;
    u8 waker;
    u8 open;
    u8 unused[3];
};

struct clock {
    struct thread_record identity;
    struct stint stint;
    struct throttle_mark throttle;
    u64 switches;   /* the task's own count, when it was last off a CPU; 0 if that was not seen */
    u64 runtime_ns; /* and its own time on CPUs */
    u64 queued_ns;  /* and in their queues */
    u64 looked_ns;  /* the `left_ns` of a sleep that a look has told of */
    u8 announced;
    u8 held;
    u8 does_io;
    u8 unused[5];
};

/* By the task's address. An entry outlasts its target, since an exit wakes others. */
BPF_F_TABLE("hash", u64, struct clock, clocks, MAX_THREADS, GROWING_FLAGS);
BPF_ARRAY(blank_clock, struct clock, 1);
BPF_RINGBUF_OUTPUT(stints, STINT_RING_PAGES);

static __always_inline struct run *scheduled_run(void)
{
    struct run *run = this_run();
    return run->enabled && run->scheduling_ns ? run : NULL;
}

/* As standing_of, for any task. */
static __always_inline u64 standing_of_other(u64 task)
{
    u64 tag = mix(task, READ(task_struct, start_time, u64, task));
    if (!MOVABLE)
        return tag;
    u64 cred = READ(task_struct, real_cred, u64, task);
    tag = mix(tag, (u64)READ(cred, uid, u32, cred) << 32 | READ(cred, euid, u32, cred));
    return mix(tag, cgroup_id(cgroup_of(task)));
}

static __always_inline bool is_exiting(u64 task)
{
    return READ(task_struct, flags, u32, task) & PF_EXITING;
}

/* A task that joins the targets gets a clock that is all zeros. NULL for any other. */
static __always_inline struct clock *clock_of(struct run *run, u64 task)
{
    u64 tag = standing_of_other(task);
    u64 *known = ignored_slot(tag);
    if (!MOVABLE && *known == tag)
        return NULL;
    struct clock *clock = clocks.lookup(&task);
    if (clock || *known == tag)
        return clock;
    u32 selection = selection_of(run, task);
    if (selection != SELECTION_TRACED && selection != SELECTION_HELD) {
        if (standing_of_other(task) == tag)
            *known = tag;
        return NULL;
    }
    u32 first = 0;
    struct clock *blank = blank_clock.lookup(&first);
    if (blank)
        clocks.insert(&task, blank);
    clock = clocks.lookup(&task);
    if (clock)
        clock->held = selection == SELECTION_HELD;
    else
        __sync_fetch_and_add(&run->lost_other, 1);
    return clock;
}

/* A task that is exiting may have lost its ids already. */
static __always_inline void announce_clock(void *context, const struct run *run, u64 task,
                                           struct clock *clock)
{
    struct thread_record *identity = &clock->identity;
    u64 comm = task + OFFSET(task_struct, comm);
    if (clock->held) {
        struct thread *thread = threads.lookup(&task);
        identity->id = thread && thread->in_call ? thread->identity.id : 0;
        return;
    }
    if (is_exiting(task) || (clock->announced && identity->comm[0] == read_kernel(u64, comm) &&
                             identity->comm[1] == read_kernel(u64, comm + 8)))
        return;
    describe_thread(run, task, identity);
    clock->announced = send(context, NULL, &identity->head, sizeof(*identity));
}

static __always_inline bool send_stint(struct run *run, struct stint *stint)
{
    if (!stint->thread)
        return true; /* of a workload before its execve */
    if (!stints.ringbuf_output(stint, sizeof(*stint), BPF_RB_NO_WAKEUP))
        return true;
    __sync_fetch_and_add(&run->lost_other, 1);
    return false;
}

static __always_inline void begin_stint(struct clock *clock, u64 now)
{
    __builtin_memset(&clock->stint, 0, sizeof(clock->stint));
    clock->stint.ran_ns = now;
    clock->stint.cpu = bpf_get_smp_processor_id();
    clock->throttle.queue = 0;
}

/* The stint as it stands at `now`. A wake-up can come just before the thread has left its CPU. */
static __always_inline void stint_until(const struct clock *clock, u64 task, u64 now,
                                        struct stint *stint)
{
    *stint = clock->stint;
    stint->thread = clock->identity.id;
    stint->until_ns = now;
    if (!stint->left_ns || stint->left_ns > now)
        stint->left_ns = now;
    if (stint->pause == PAUSE_NONE) {
        stint->woken_ns = stint->left_ns;
        stint->waker = WAKER_NONE;
        stint->woken_by = 0;
    } else if (!stint->woken_ns || stint->woken_ns > now) {
        stint->woken_ns = now;
    } else if (stint->woken_ns < stint->left_ns) {
        stint->woken_ns = stint->left_ns;
    }
    stint->throttled_ns = smaller(throttled_since(&clock->throttle, task), now - stint->woken_ns);
}

/* Run by the collector for each clock. The lowest bit asks for a sleep that was told of before. */
int look_at_clock(struct bpf_raw_tracepoint_args *context)
{
    struct run *run = this_run();
    u64 task = context->args[0] & ~1ULL;
    struct clock *clock = clocks.lookup(&task);
    if (!clock || !clock->stint.ran_ns)
        return 0;
    struct stint stint;
    stint_until(clock, task, bpf_ktime_get_ns(), &stint);
    stint.open = true;
    bool asleep = stint.left_ns < stint.woken_ns && stint.woken_ns == stint.until_ns;
    if (asleep && clock->looked_ns == stint.left_ns && !(context->args[0] & 1))
        return 0;
    if (send_stint(run, &stint) && asleep)
        clock->looked_ns = stint.left_ns;
    return 0;
}
