/*
 * Function and static probes. One program serves them all, driven by a plan for each. A kprobe can
 * fire in the middle of a syscall, or of another probe, so each hit is assembled in a map entry of
 * its own and not in the thread's state.
 */

#define HITS_MAX GROWING_SIZE(65536, 4096)
#define STRING_ROOM (2 * DATA_LIMIT + 512)
#define HIT_PAYLOAD_MAX (STRING_ROOM + ARGUMENTS_MAX * 16)

#define MAX_URETPROBE_DEPTH 64
#define GO_STACK_TOP 8 /* in the runtime's struct g */

/* Adds the offset, then loads so many bytes from there, unless that is 0. */
struct step {
    s64 offset;
    u64 size;
};

struct fetch {
    u16 source;       /* a place in pt_regs */
    u16 index_source; /* of a second register, which is shifted left and added */
    u8 index_shift;
    s8 index_size; /* bytes of it that count; negative if they have a sign */
    u8 flags;
    u8 step_count;
    struct step steps[STEPS_MAX];
};

struct probe {
    u8 flags;
    u8 abi;
    u8 fetch_count;
    u8 result_bits; /* 0 for no result */
    u8 popped;      /* bytes that a return takes off the stack */
    u8 link_source; /* of the return address; 0 if that is on the stack */
    u16 stack_source;
    u16 result_source;
    u16 goroutine_source;
    u32 missed; /* returns; they are among the losses too */
    struct fetch fetches[ARGUMENTS_MAX];
};

/* One call in progress. A goroutine changes threads, so its `tid` is the process's. */
struct hit_key {
    u32 probe;
    u32 tid;
    u64 goroutine;
    u64 frame;
};

struct hit {
    u64 caller;
    u64 waiting; /* a bit for each fetch that the return has to finish */
    u64 values[ARGUMENTS_MAX];
    struct event event;
    u8 payload[HIT_PAYLOAD_MAX + sizeof(struct field) + DATA_LIMIT +
               8]; /* slack, for the verifier */
};

BPF_HASH(probes, u32, struct probe, PROBES_MAX);
BPF_ARRAY(blank_hit, struct hit, 1);
BPF_F_TABLE("hash", struct hit_key, struct hit, hits, HITS_MAX, GROWING_FLAGS);

static __always_inline u64 read_register(void *context, const struct probe *probe, u64 source)
{
    if (source == NO_REGISTER)
        return 0;
    u64 value = read_kernel(u64, (u64)context + source);
    return is_narrow(probe->abi) ? (u32)value : value;
}

/* What the first step starts from. */
static __always_inline u64 read_sources(void *context, const struct probe *probe,
                                        const struct fetch *fetch)
{
    u64 value = read_register(context, probe, fetch->source);
    if (fetch->index_source == NO_REGISTER)
        return value;
    u64 index = read_register(context, probe, fetch->index_source);
    if (fetch->index_size == -4)
        index = (s32)index;
    else if (fetch->index_size == 4)
        index = (u32)index;
    return value + (index << (fetch->index_shift & 63));
}

/* Kernel functions take pointers of both kinds; a program's never lead into the kernel. */
static __always_inline bool is_kernel_address(const struct probe *probe, u64 address)
{
    return probe->flags & PROBE_KERNEL && (s64)address < 0;
}

static __always_inline bool take_step(const struct probe *probe, const struct step *step,
                                      u64 *value)
{
    u64 address = *value + step->offset, size = step->size;
    *value = size ? 0 : address;
    if (!size)
        return true;
    if (is_narrow(probe->abi))
        address = (u32)address;  /* a negative index wraps round */
    size = ((size - 1) & 7) + 1; /* no change, but the verifier sees a bound */
    if (is_kernel_address(probe, address))
        return bpf_probe_read_kernel(value, size, (void *)address) == 0;
    return bpf_probe_read_user(value, size, (void *)address) == 0;
}

static __always_inline bool take_steps(const struct probe *probe, const struct fetch *fetch,
                                       u32 first, u64 *value)
{
#pragma nounroll
    for (u32 step = first; step < STEPS_MAX && step < fetch->step_count; step++)
        if (!take_step(probe, &fetch->steps[step], value))
            return false;
    return true;
}

/* The length of the string copied into the field, or -1. */
static __always_inline s64 fetch_string(const struct probe *probe, struct field *field, u64 address,
                                        u64 used)
{
    /* Two bytes more than are kept: one for the NUL, one to tell a cut string from an exact fit. */
    u64 size = smaller(DATA_LIMIT + 2, STRING_ROOM - used);
    if (used + 2 >= STRING_ROOM || !DATA_LIMIT)
        return -1;
    OPAQUE(size);
    if (size > DATA_LIMIT + 2)
        return -1;
    s64 length = is_kernel_address(probe, address)
                     ? bpf_probe_read_kernel_str(field + 1, size, (void *)address)
                     : read_user_string(field + 1, size, (void *)address);
    if (length != size)
        return length - 1;
    field->flags = FIELD_FLAG_CUT;
    return length - 2;
}

/*
 * Takes the later steps and adds the field. A string that cannot be read leaves its address,
 * unless there is another chance at the return: then, as after a failed step, the result is false.
 */
static __always_inline bool finish_fetch(const struct probe *probe, const struct fetch *fetch,
                                         struct hit *hit, u32 index, bool last_chance)
{
    u64 value = hit->values[index];
    if (!take_steps(probe, fetch, 1, &value))
        return false;
    u64 used = hit->event.head.size;
    OPAQUE(used);
    if (used > HIT_PAYLOAD_MAX)
        return true;
    struct field *field = (struct field *)(hit->payload + used);
    *field = (struct field){.arg = index, .part = PART_STRING};
    s64 size = fetch->flags & FETCH_STRING ? fetch_string(probe, field, value, used) : -1;
    if (size < 0) {
        if (fetch->flags & FETCH_STRING && !last_chance)
            return false;
        field->part = PART_STRUCT;
        *(u64 *)(field + 1) = value;
        size = sizeof(value);
    }
    field->size = size;
    hit->event.head.size += sizeof(*field) + size;
    return true;
}

static __always_inline void fetch_values(void *context, const struct probe *probe, struct hit *hit,
                                         bool returning)
{
    bool last_chance = returning || !(probe->flags & PROBE_RETURNS);
#pragma nounroll
    for (u32 index = 0; index < ARGUMENTS_MAX && index < probe->fetch_count; index++) {
        const struct fetch *fetch = &probe->fetches[index];
        if (returning == !!(fetch->flags & FETCH_RESULT)) {
            hit->values[index] = read_sources(context, probe, fetch);
            hit->waiting |= (u64)take_step(probe, &fetch->steps[0], &hit->values[index]) << index;
        }
        if (!(hit->waiting >> index & 1) || (fetch->flags & FETCH_LATE && !returning))
            continue;
        if (finish_fetch(probe, fetch, hit, index, last_chance))
            hit->waiting ^= 1ULL << index;
    }
}

/* The thread, if its probes are recorded. If not, `selected` tells whether that is a loss. */
static __always_inline struct thread *probed_thread(const struct run *run, void *task,
                                                    const struct probe *probe, bool *selected)
{
    /* With tracing off, a return only clears its entry. State made after the exit program has run
     * would pass to the next task at this address. */
    if (!run->enabled || LOAD(task_struct, flags, u32, task) & PF_EXITING)
        return find_thread(task);
    struct thread *thread = traced_thread(run, task, selected);
    bool executing = thread && thread->in_call && probe->flags & PROBE_KERNEL;
    if (!thread || !thread->held || executing)
        return thread;
    *selected = false;
    return NULL;
}

/* Go moves stacks, so there a frame is known by its goroutine and its depth. */
static __always_inline void follow_goroutine(void *context, const struct probe *probe, u32 pid,
                                             struct hit_key *key)
{
    u64 top;
    key->tid = pid;
    key->goroutine = read_register(context, probe, probe->goroutine_source);
    if (read_user_word(probe->abi, key->goroutine + GO_STACK_TOP, &top))
        key->frame = top - key->frame;
}

static __always_inline struct hit *begin_hit(struct hit_key *key)
{
    u32 first = 0;
    struct hit *blank = blank_hit.lookup(&first);
    if (!blank || hits.update(key, blank))
        return NULL;
    return hits.lookup(key);
}

/* Beyond a depth, the kernel puts no trampoline on a thread's stack. */
static __always_inline bool nests_too_deep(void *task, const struct probe *probe)
{
#if HAS(task_struct, utask) && HAS(uprobe_task, depth)
    if (!(probe->flags & (PROBE_KERNEL | PROBE_AT_EXITS)))
        return READ(uprobe_task, depth, u32, READ(task_struct, utask, u64, task)) >=
               MAX_URETPROBE_DEPTH;
#endif
    return false;
}

static __always_inline s64 result_of(void *context, const struct probe *probe)
{
    u32 spare = 64 - probe->result_bits;
    u64 raised = read_register(context, probe, probe->result_source) << spare;
    return probe->flags & PROBE_SIGNED ? (s64)raised >> spare : raised >> spare;
}

static __always_inline void send_hit(void *context, struct thread *thread, struct hit *hit)
{
    struct event *event = &hit->event;
    event->head.kind = KIND_PROBE;
    event->thread = thread->identity.id;
    u64 size = event->head.size;
    OPAQUE(size);
    if (!thread->announced || size > HIT_PAYLOAD_MAX ||
        !send(context, thread, &event->head, sizeof(*event) + size))
        count_loss(KIND_PROBE);
}

int on_probe(void *context)
{
    u64 cookie = bpf_get_attach_cookie(context);
    bool returning = cookie & COOKIE_RETURN;
    u32 scope = cookie >> 32;
    struct hit_key key = {.probe = cookie & (COOKIE_RETURN - 1)};
    struct run *run = this_run();
    struct probe *probe = probes.lookup(&key.probe);
    bool enabled = run->enabled;
    if (!probe || !(enabled || returning))
        return 0;
    /* The kernel runs a return probe for any process that has one there, whoever set it. */
    void *task = current_task();
    if (scope && scope != pid_of(run, (u64)task))
        return 0;
    bool selected = false;
    struct thread *thread = probed_thread(run, task, probe, &selected);
    if (!thread) {
        if (selected && !returning)
            count_loss(KIND_PROBE);
        return 0;
    }
    u64 now = bpf_ktime_get_ns(), caller = 0;
    if (enabled)
        announce_self(context, run, task, thread);
    key.tid = thread->identity.tid;
    key.frame = read_register(context, probe, probe->stack_source);
    if (probe->flags & PROBE_AT_EXITS && probe->link_source)
        caller = read_register(context, probe, probe->link_source);
    else if (probe->flags & PROBE_AT_EXITS)
        read_user_word(probe->abi, key.frame, &caller);
    else if (returning)
        key.frame -= probe->popped;
    if (probe->flags & PROBE_GOROUTINE)
        follow_goroutine(context, probe, thread->identity.pid, &key);

    struct hit *hit = hits.lookup(&key);
    bool pairs = probe->flags & PROBE_RETURNS;
    if (!returning) {
        /* An entry that is still there belongs to a call that was never seen to return. */
        bool too_deep = pairs && nests_too_deep(task, probe);
        if (too_deep || (hit && probe->flags & PROBE_COUNTS_MISSES)) {
            __sync_fetch_and_add(&probe->missed, 1);
            count_loss(KIND_PROBE);
        }
        if (too_deep)
            return 0;
        hit = begin_hit(&key);
    } else if (probe->flags & PROBE_AT_EXITS) {
        if (!hit || hit->caller != caller)
            return 0; /* a `ret` that other functions reach too */
    } else if (!hit) {
        hit = begin_hit(&key); /* it began before the probe, or in the parent of a fork */
    }
    if (!hit) {
        count_loss(KIND_PROBE);
        return 0;
    }

    struct event *event = &hit->event;
    event->number = key.probe;
    event->head.abi = probe->abi;
    fetch_values(context, probe, hit, returning);
    if (!returning)
        event->tag = take_stack(context, run,
                                probe->flags & PROBE_KERNEL ? STACK_IN_KERNEL : STACK_AT_PROBE);
    if (pairs && !returning) {
        hit->caller = caller;
        event->start_ns = bpf_ktime_get_ns();
        return 0;
    }
    event->end_ns = now;
    if (returning && probe->result_bits)
        event->result = result_of(context, probe);
    else
        event->head.flags = EVENT_FLAG_NO_RESULT;
    bool quick = returning && (event->start_ns ? now - event->start_ns : 0) < MIN_DURATION_NS;
    if (enabled && !quick)
        send_hit(context, thread, hit);
    hits.delete(&key);
    return 0;
}

/*
 * A string literal is often on a page that the program has not touched yet, and on_probe cannot
 * wait for a page. This program can, and runs just before it. It touches only the executable's own
 * image, where a fault cannot depend on another thread of the target, as with userfaultfd.
 */
int touch_strings(void *context)
{
    u32 id = bpf_get_attach_cookie(context);
    u64 task = bpf_get_current_task(), memory = READ(task_struct, mm, u64, task);
    struct run *run = this_run();
    struct probe *probe = probes.lookup(&id);
    if (!run->enabled || !probe || selection_of(run, task) != SELECTION_TRACED)
        return 0;
    u64 start = READ(mm_struct, start_code, u64, memory);
    u64 size = READ(mm_struct, end_data, u64, memory) - start;
#pragma nounroll
    for (u32 index = 0; index < ARGUMENTS_MAX && index < probe->fetch_count; index++) {
        const struct fetch *fetch = &probe->fetches[index];
        u64 address = read_sources(context, probe, fetch), byte;
        if (!(fetch->flags & FETCH_STRING) || !take_steps(probe, fetch, 0, &address))
            continue;
        if (address - start >= size)
            continue;
        bpf_copy_from_user(&byte, 1, (void *)address);
        bpf_copy_from_user(&byte, 1, (void *)smaller(address + DATA_LIMIT, start + size - 1));
    }
    return 0;
}
