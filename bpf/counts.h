/* Counting calls in the kernel, for a summary that needs no rows. */

#define COUNT_CELLS 65536
#define ROWS_BEFORE_COUNTING 1000 /* for a brief thread, a row is cheaper than a new cell */
#define KEPT_BITS 6               /* of a duration: analysis/ has 32 buckets to a power of two */

struct count_key {
    u64 thread;
    u64 rounded_ns;
    s32 number;
    u16 abi;
    u16 error;
};

/* A cell belongs to one thread, so it needs no atomic operations. */
struct count {
    u64 calls;
    u64 total_ns;
    u64 min_ns;
    u64 max_ns;
};

#if COUNT_ONLY
BPF_HASH(counts, struct count_key, struct count, COUNT_CELLS);

static __always_inline u64 leading_bits(u64 value)
{
    u64 dropped = value >> KEPT_BITS;
#pragma unroll
    for (int shift = 1; shift < 64; shift *= 2)
        dropped |= dropped >> shift;
    return value & ~dropped;
}

/* False if the call has to be sent as a row after all, as when the map is full. */
static __always_inline bool count_call(struct thread *thread)
{
    const struct event *event = &thread->event;
    if (!thread->announced || thread->work || on_unwanted_cpu(KIND_SYSCALL))
        return false;
    if (thread->calls_sent < ROWS_BEFORE_COUNTING) {
        thread->calls_sent++;
        return false;
    }
    u64 duration = event->end_ns - event->start_ns;
    struct count_key key = {
        .thread = thread->identity.id,
        .rounded_ns = leading_bits(duration),
        .number = event->number,
        .abi = event->head.abi,
        .error = thread->phase & WHEN_FAILURE ? -event->result : 0,
    };
    struct count *count = counts.lookup(&key);
    if (!count) {
        struct count first = {1, duration, duration, duration};
        return counts.insert(&key, &first) == 0;
    }
    count->calls++;
    count->total_ns += duration;
    count->min_ns = smaller(count->min_ns, duration);
    count->max_ns = count->max_ns > duration ? count->max_ns : duration;
    return true;
}
#else
#define count_call(thread) false
#endif
