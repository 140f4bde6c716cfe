/*
 * Sending records, and counting those that could not be sent. Settings:
 *
 *   THREAD_RINGS  how many threads can have a ring of their own; 0 with per-CPU buffers
 *   SOME_CPUS     calls are recorded on the `wanted_cpus` alone
 */

#define ENOSPC 28
#define MAX_CPUS 8192

BPF_PERF_OUTPUT(cpu_rings);
/* CPUs whose ring is missing or dead, as after going offline. The collector opens another. */
BPF_HASH(stale_cpus, u32, u32, MAX_CPUS);

#if SOME_CPUS
BPF_ARRAY(wanted_cpus, u32, MAX_CPUS);
#endif

#if THREAD_RINGS
/* As BPF_PERF_OUTPUT declares it, but with a slot for each thread in place of each CPU. */
struct thread_rings_table_t {
    int key;
    u32 leaf;
    int (*perf_submit)(void *, void *, u32);
    u32 max_entries;
};
__attribute__((section("maps/perf_array"))) struct thread_rings_table_t thread_rings = {
    .max_entries = THREAD_RINGS};

/*
 * The kernel writes only to the event of the thread that is running, so a slot that is out of date
 * fails and never reaches another thread's ring.
 */
static __always_inline bool send_to_own_ring(void *context, u32 tid, void *data, u64 size)
{
    u32 *slot = ring_slots.lookup(&tid);
    if (!slot) {
        if (!ring_requests.lookup(&tid))
            ring_requests.insert(&tid, &tid);
        return false;
    }
    /* bcc gives perf_submit no index: it passes whatever this macro stands for. */
#pragma push_macro("CUR_CPU_IDENTIFIER")
#undef CUR_CPU_IDENTIFIER
#define CUR_CPU_IDENTIFIER (*slot)
    return thread_rings.perf_submit(context, data, size) == 0;
#pragma pop_macro("CUR_CPU_IDENTIFIER")
}
#endif

/* -C leaves out rows, but for the lives of processes. Names are kept from every CPU too. */
static __always_inline bool on_unwanted_cpu(u32 kind)
{
#if SOME_CPUS
    u32 cpu = bpf_get_smp_processor_id();
    u32 *wanted = wanted_cpus.lookup(&cpu);
    bool kept = kind == KIND_FORK || kind == KIND_EXEC || kind == KIND_EXIT || kind >= ASIDE_PIECE;
    return !kept && !(wanted && *wanted);
#else
    return false;
#endif
}

/*
 * Sends `size` bytes of a record that starts with `head`; false if it is lost. A thread whose own
 * ring is full, or not yet open, uses its CPU's.
 */
static __always_inline bool send(void *context, struct thread *thread, struct head *head, u64 size)
{
    if (on_unwanted_cpu(head->kind))
        return true;
    u32 cpu = bpf_get_smp_processor_id();
    head->marker = MARKER;
    head->cpu = cpu;
    size -= sizeof(head->perf_size);
#if THREAD_RINGS
    if (thread && send_to_own_ring(context, thread->identity.tid, &head->marker, size))
        return true;
#endif
    int error = cpu_rings.perf_submit(context, &head->marker, size);
    if (error && error != -ENOSPC)
        stale_cpus.insert(&cpu, &cpu);
    return !error;
}

static __always_inline void count_loss(u32 kind)
{
    struct run *run = this_run();
    if (on_unwanted_cpu(kind))
        return;
    if (kind == KIND_SYSCALL)
        __sync_fetch_and_add(&run->lost_calls, 1);
    else
        __sync_fetch_and_add(&run->lost_other, 1);
}

/* Sends the thread's event with its payload as it stands. */
static __always_inline bool send_event(void *context, struct thread *thread)
{
    u64 size = thread->event.head.size;
    OPAQUE(size);
    if (size > PAYLOAD_MAX)
        return false;
    OPAQUE(size); /* or clang may work out the sum before the check, and keep that */
    return send(context, thread, &thread->event.head, sizeof(struct event) + size);
}
