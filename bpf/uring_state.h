/* What is remembered of io_uring's operations, and the rows of those that end in silence. */

#if HAS_URING

#define OPERATIONS_MAX GROWING_SIZE(131072, 1024)
#define KEPT_PAYLOAD_MAX (OPERATION_PAYLOAD_ROOM - sizeof(struct field) - sizeof(struct ring_facts))
#define FREE_LIST_STEPS 1024

/* Of a submission. As a condition, it holds if any bit of the mask is set. */
struct member {
    u64 offset;
    u64 mask;
};

/* Filled from syscalls/operations.py. */
struct operation_plan {
    struct plan plan;
    struct member members[6];
    struct member multishot_if;
    struct member other_if;
    u32 data_faults; /* the bits of `faulted` for a buffer, which is valid until the end */
    u8 request_arg;
    u8 buffer;
    u16 unused;
};

/* The start of a deputy, put aside. */
struct operation {
    struct thread_record identity;
    u8 states[8];
    struct submission submission;
    struct event event;
    u8 payload[OPERATION_PAYLOAD_ROOM];
};

_Static_assert(__builtin_offsetof(struct operation, payload) ==
                   __builtin_offsetof(struct thread, payload),
               "struct operation is not the start of struct thread");
_Static_assert(sizeof(struct operation) <= 1024 - 64, "struct operation outgrew its size class");

BPF_ARRAY(operation_plans, struct operation_plan, 2 * OPERATION_FORMS);
/* By request. A ring uses the same few over and over, so an entry stays until its ring has gone. */
BPF_F_TABLE("hash", u64, struct operation, operations, OPERATIONS_MAX, GROWING_FLAGS);
/* Operations that a program has undertaken to report, where another might too. */
BPF_TABLE("lru_hash", u64, u8, claimed, 1024);
/* How many rings were made at an address. A new one often gets all the memory of the one before. */
BPF_TABLE("lru_hash", u64, u32, ring_births, 4096);

static __always_inline struct operation_plan *operation_plan_of(const struct event *event)
{
    u32 index = is_narrow(event->head.abi) * OPERATION_FORMS + event->number;
    return operation_plans.lookup(&index);
}

static __always_inline u32 births_at(u64 ring)
{
    u32 *births = ring_births.lookup(&ring);
    return births ? *births : 0;
}

int on_io_uring_create(struct bpf_raw_tracepoint_args *context)
{
    u64 ring = context->args[1];
    u32 births = births_at(ring) + 1;
    ring_births.update(&ring, &births);
    return PASS_ON;
}

/* A count that has shrunk was only forgotten. */
static __always_inline bool ring_is_replaced(const struct submission *submission)
{
    return births_at(submission->ring) > submission->ring_births;
}

static __always_inline bool ring_is_gone(const struct submission *submission)
{
    return life_of(submission->ring) != submission->ring_life || ring_is_replaced(submission);
}

/* Whether an operation belongs to the ring that is now at this address. */
static __always_inline bool is_on(const struct operation *operation, u64 ring)
{
    return operation->submission.ring == ring && !ring_is_gone(&operation->submission);
}

static __always_inline bool is_recorded(const struct event *event)
{
    bool failed = event->result < 0 && !(event->head.flags & EVENT_FLAG_NO_RESULT);
    u64 duration = event->start_ns ? event->end_ns - event->start_ns : 0;
    return (failed || !ONLY_FAILURES) && duration >= MIN_DURATION_NS;
}

/* The caller has seen to it that there is room. */
static __always_inline void add_ring_facts(struct head *head, u8 *end,
                                           const struct ring_facts *facts)
{
    struct field *field = (struct field *)end;
    *field = (struct field){.arg = NO_ARG, .part = PART_RING, .size = sizeof(*facts)};
    bpf_probe_read_kernel(field + 1, sizeof(*facts), facts);
    head->size += sizeof(*field) + sizeof(*facts);
}

/* Sends a row with what was copied at the submission, and nothing of the outcome but the result. */
static __always_inline void send_as_submitted(void *context, struct operation *operation)
{
    struct event *event = &operation->event;
    u64 size = event->head.size;
    OPAQUE(size);
    if (size > KEPT_PAYLOAD_MAX || !is_recorded(event))
        return;
    add_ring_facts(&event->head, operation->payload + size, &operation->submission.facts);
    size += sizeof(*event) + sizeof(struct field) + sizeof(struct ring_facts);
    if (!announce_once(context, &operation->identity) || !send(context, NULL, &event->head, size))
        count_loss(KIND_IO_URING);
}

/*
 * With CQE_SKIP_SUCCESS no tracepoint tells of the end. It shows when the request is free or used
 * again, and the result is still in it. The row has the time of the submission, and no duration.
 * The result is read before the checks that it is still this operation's.
 */
static __always_inline void send_silent(void *context, u64 request, struct operation *operation,
                                        s32 result, bool has_result)
{
    struct event *event = &operation->event;
    u64 claim = mix(request, event->start_ns);
    u8 yes = true;
    if (claimed.insert(&claim, &yes) == -EEXIST)
        return;
    operation->submission.pending = false;
    if (operation->submission.facts.unseen)
        return; /* it may have ended, and had its row, just before it was found */
    if (has_result)
        event->result = result;
    else
        event->head.flags |= EVENT_FLAG_NO_RESULT;
    event->end_ns = event->start_ns ?: bpf_ktime_get_ns();
    event->start_ns = 0;
    send_as_submitted(context, operation);
}

static __always_inline u32 search_free_list(u64 node, u64 request)
{
#pragma nounroll
    for (int step = 0; step < FREE_LIST_STEPS; step++) {
        if (!node)
            return FLIGHT_GOES_ON;
        if (node == request + OFFSET(io_kiocb, comp_list))
            return FLIGHT_ENDED;
        node = read_kernel(u64, node);
    }
    return FLIGHT_UNKNOWN;
}

static __always_inline u32 search_free_lists(u64 ring, u64 request)
{
    u32 flight =
        search_free_list(READ(io_submit_state, free_list, u64, submit_state_of(ring)), request);
#if HAS(io_ring_ctx, locked_free_list)
    if (flight == FLIGHT_GOES_ON)
        return search_free_list(READ(io_ring_ctx, locked_free_list, u64, ring), request);
#endif
    return flight;
}

/* Whether a request that is free still holds this operation. Newer kernels poison its ring. */
static __always_inline bool is_intact(u64 request, const struct operation *operation)
{
    u64 ring = READ(io_kiocb, ctx, u64, request);
    return (ring == operation->submission.ring || (u32)ring == POISONED_POINTER) &&
           READ(io_kiocb, opcode, u8, request) == (operation->event.number & ~OTHER_FORM) &&
           user_data_of(request) == operation->submission.facts.user_data &&
           !ring_is_replaced(&operation->submission);
}

/* Run by the collector for each entry of `operations`. */
int settle_operation(struct bpf_raw_tracepoint_args *context)
{
    u64 request = context->args[0];
    struct operation *operation = operations.lookup(&request);
    if (!operation)
        return FLIGHT_ENDED;
    const struct submission *submission = &operation->submission;
    volatile u64 *start_ns = &operation->event.start_ns;
    u64 began_ns = *start_ns;
    bool gone = ring_is_gone(submission);
    if (submission->pending) {
        u32 flight = gone ? FLIGHT_ENDED : search_free_lists(submission->ring, request);
        if (flight != FLIGHT_ENDED || *start_ns != began_ns || !submission->pending)
            return flight;
        s32 result = result_of(request);
        send_silent(context, request, operation, result, is_intact(request, operation));
    }
    if (gone && ring_is_gone(submission))
        operations.delete(&request);
    return FLIGHT_ENDED;
}

#endif
