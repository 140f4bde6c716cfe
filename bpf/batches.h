/*
 * Writing to a perf ring costs as much as all the rest of a call's tracing, whatever the size. So
 * each CPU gathers small rows, and sends them as one record when it has no room for the next, or
 * when the collector asks at the start of a pass. See collector/bpf/rings/batches.py. Settings:
 *
 *   BATCHED_CPUS  a power of two above every CPU's number; 0 where threads have rings of their own
 */

#define BATCHED_PAYLOAD_ROOM 1024
#define PERF_RECORD_SAMPLE 9

#if BATCHED_CPUS

_Static_assert(KIND_SYSCALL == 0 && KIND_IO_URING == 8, "one bit tells the batched kinds apart");

/* Laid out as a record in the ring is, so that the collector reads both alike. */
struct batched_row {
    u32 type;
    u16 misc;
    u16 size;
    struct event event;
};

struct batch {
    struct head head;
    u8 rows[BATCH_ROOM];
    u8 slack[sizeof(struct batched_row) + BATCHED_PAYLOAD_ROOM + 8]; /* for the verifier */
};

struct batch_state {
    u32 users;
    u32 rows;
    u32 size;
    u32 limit;      /* below BATCH_ROOM; a small ring takes smaller batches */
    u32 operations; /* those of the rows that are io_uring's */
    u8 apart[108];  /* from the next CPU's cache line */
};

/* One value, so that the collector sees in one read which CPUs have rows waiting. */
struct batch_states {
    struct batch_state of[BATCHED_CPUS];
};

BPF_ARRAY(batches, struct batch, BATCHED_CPUS);
BPF_ARRAY(batch_states, struct batch_states, 1);

/*
 * A program that interrupts another has left again before that one goes on, so a plain addition
 * will do. Programs that preempt each other need the atomic one, which is slow.
 */
static __always_inline void add_users(struct batch_state *state, s32 more)
{
    asm volatile("" ::: "memory");
    if (MAY_SKIP)
        __sync_fetch_and_add(&state->users, more);
    else
        *(volatile u32 *)&state->users += more;
    asm volatile("" ::: "memory");
}

#define release_batch(state) add_users(state, -1)

/* NULL if we interrupted or preempted a program that has it. */
static __always_inline struct batch_state *claim_batch(u64 cpu)
{
    struct batch_state *state = &ONLY_VALUE(batch_states)->of[below(cpu, BATCHED_CPUS)];
    add_users(state, 1);
    if (*(volatile u32 *)&state->users == 1)
        return state;
    release_batch(state);
    return NULL;
}

static __always_inline void send_batch(void *context, struct batch_state *state,
                                       struct batch *batch)
{
    u64 size = state->size;
    if (!size)
        return;
    batch->head.kind = ASIDE_BATCH;
    struct run *run = this_run();
    if (!send(context, NULL, &batch->head, sizeof(struct head) + below(size, BATCH_ROOM))) {
        __sync_fetch_and_add(&run->lost_calls, state->rows - state->operations);
        __sync_fetch_and_add(&run->lost_other, state->operations);
    }
    state->operations = 0;
    state->size = 0;
    state->rows = 0;
}

static __always_inline bool add_row(void *context, struct batch_state *state, struct batch *batch,
                                    const struct thread *thread, u64 payload_size)
{
    u64 size = (sizeof(struct batched_row) + payload_size + 7) & ~7;
    if (state->size + size > state->limit)
        send_batch(context, state, batch);
    u64 used = state->size;
    if (size > state->limit)
        return false;
    struct batched_row *row = (struct batched_row *)(batch->rows + below(used, BATCH_ROOM));
    row->type = PERF_RECORD_SAMPLE;
    row->size = size;
    row->event = thread->event;
    if (payload_size) {
        payload_size = below(payload_size, BATCHED_PAYLOAD_ROOM);
        bpf_probe_read_kernel(row + 1, payload_size, thread->payload);
        /* A stale marker in the padding would send the collector down its slow path. */
        *(u64 *)((u8 *)(row + 1) + payload_size) = 0;
    }
    state->size = used + size;
    state->rows++;
    state->operations += thread->event.head.kind / KIND_IO_URING;
    return true;
}

/* Takes a syscall's or an operation's row, to be sent or counted as lost later; false if not. */
static __always_inline bool batch_call(void *context, struct thread *thread)
{
    struct head *head = &thread->event.head;
    if (head->kind & ~KIND_IO_URING || head->size >= BATCHED_PAYLOAD_ROOM ||
        on_unwanted_cpu(KIND_SYSCALL))
        return false;
    u32 cpu = bpf_get_smp_processor_id();
    head->marker = MARKER;
    head->cpu = cpu;
    struct batch *batch = batches.lookup(&cpu);
    struct batch_state *state = batch ? claim_batch(cpu) : NULL;
    if (!state)
        return false;
    bool added = add_row(context, state, batch, thread, head->size);
    release_batch(state);
    return added;
}

/* Run by the collector on the CPU that it names, unless that is offline. 0 if the batch is busy. */
int flush_batch(struct bpf_raw_tracepoint_args *context)
{
    u32 cpu = context->args[0];
    struct batch *batch = batches.lookup(&cpu);
    struct batch_state *state = batch ? claim_batch(cpu) : NULL;
    if (!state)
        return 0;
    send_batch(context, state, batch);
    release_batch(state);
    return 1;
}

#else
#define batch_call(context, thread) false
#endif
