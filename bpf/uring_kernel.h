/*
 * Reading io_uring's own structs, which differ from one kernel to the next. HAS_URING is 0 where
 * something is missing; then none of the programs for it are compiled.
 */

#define HAS_URING_REQUESTS                                                                         \
    (HAS(io_kiocb, cqe) && HAS(io_kiocb, ctx) && HAS(io_kiocb, opcode) && HAS(io_kiocb, flags) &&  \
     HAS(io_kiocb, file) && HAS(io_kiocb, comp_list) && HAS(io_kiocb, hash_node) &&                \
     HAS(io_kiocb, poll_refs) && HAS(io_cqe, user_data) && HAS(io_cqe, res) &&                     \
     HAS(io_cqe, flags) && HAS(io_rw, addr) && HAS(io_sr_msg, buf) && HAS(io_sr_msg, msg_flags) && \
     HAS(io_sr_msg, flags) && HAS(io_accept, file_slot) &&                                         \
     (HAS(io_kiocb, task) || (HAS(io_kiocb, tctx) && HAS(io_uring_task, task))))

#define HAS_URING_RINGS                                                                            \
    (HAS(io_ring_ctx, flags) && HAS(io_ring_ctx, refs) && HAS(io_ring_ctx, sq_array) &&            \
     HAS(io_ring_ctx, sq_sqes) && HAS(io_ring_ctx, cached_sq_head) &&                              \
     HAS(io_ring_ctx, sq_entries) && HAS(io_ring_ctx, submit_state) &&                             \
     HAS(io_ring_ctx, file_table) && HAS(io_ring_ctx, cancel_table) && HAS(io_hash_table, hbs) &&  \
     HAS(io_hash_table, hash_bits) && HAS(io_hash_bucket, list) && HAS(io_submit_state, link) &&   \
     HAS(io_submit_state, free_list) && HAS(io_submit_state, compl_reqs) && HAS(percpu_ref, data))

#define HAS_URING_TRACEPOINTS                                                                      \
    ((ARGUMENTS(io_uring_submit_req) == 1 || ARGUMENTS(io_uring_submit_sqe) == 2) &&               \
     (ARGUMENTS(io_uring_complete) == 3 || ARGUMENTS(io_uring_complete) == 7) &&                   \
     ARGUMENTS(io_uring_req_failed) == 3 && ARGUMENTS(io_uring_cqe_overflow) == 5 &&               \
     ARGUMENTS(io_uring_create) == 5)

#define HAS_URING_RECORDS                                                                          \
    (HAS(trace_event_raw_io_uring_submit_req, req) &&                                              \
     HAS(trace_event_raw_io_uring_complete, ctx) && HAS(trace_event_raw_io_uring_complete, req) && \
     HAS(trace_event_raw_io_uring_complete, user_data) &&                                          \
     HAS(trace_event_raw_io_uring_complete, res) &&                                                \
     HAS(trace_event_raw_io_uring_complete, cflags))

#define HAS_URING                                                                                  \
    (HAS_URING_REQUESTS && HAS_URING_RINGS && HAS_URING_TRACEPOINTS &&                             \
     (HAS_URING_RECORDS || !THROUGH_PERF))

#if HAS_URING

#define SQE_SIZE 64
#define SETUP_SQE128 (1 << 10)
#define SQE_FIXED_FILE 1
#define SQE_DRAIN 2
#define SQE_SELECTS_BUFFER 32
#define CQE_BUFFER 1
#define CQE_MORE 2
#define CQE_NOTIFICATION 8
#define CQE_BUFFER_SHIFT 16
#define FIXED_FILE_MARKS 7      /* in the low bits of a fixed file's pointer */
#define POLL_OWNERS 0x3fffffff  /* of a request's poll_refs */
#define POISONED_POINTER 0x1091 /* its low half */
#define BUCKET_SIZE 64
#define KERNEL_GOLDEN_RATIO 0x61c8864680b583ebULL

/* The members of struct io_uring_sqe that mean the same for every opcode. */
struct sqe {
    u8 opcode;
    u8 flags;
    u16 ioprio;
    u32 others[6];
    u32 op_flags;
    u64 user_data;
    u16 buffer;
    u16 personality;
    u32 file_index;
};

struct completion {
    u64 ring;
    u64 request; /* 0 if it is not a request's last */
    u64 user_data;
    s32 result;
    u32 flags;
};

#if THROUGH_PERF
#define submitted_request(context) LOAD(trace_event_raw_io_uring_submit_req, req, u64, context)
#else
#define submitted_request(context) ((context)->args[0])
#endif

static __always_inline struct completion completion_of(struct bpf_raw_tracepoint_args *context)
{
    struct completion found;
#if THROUGH_PERF
    found.ring = LOAD(trace_event_raw_io_uring_complete, ctx, u64, context);
    found.request = LOAD(trace_event_raw_io_uring_complete, req, u64, context);
    found.user_data = LOAD(trace_event_raw_io_uring_complete, user_data, u64, context);
    found.result = LOAD(trace_event_raw_io_uring_complete, res, s32, context);
    found.flags = LOAD(trace_event_raw_io_uring_complete, cflags, u32, context);
#else
    found.ring = context->args[0];
    found.request = context->args[1];
#if ARGUMENTS(io_uring_complete) == 3 /* from Linux 6.13 on, in the layout of an io_cqe */
    found.user_data = READ(io_cqe, user_data, u64, context->args[2]);
    found.result = READ(io_cqe, res, s32, context->args[2]);
    found.flags = READ(io_cqe, flags, u32, context->args[2]);
#else
    found.user_data = context->args[2];
    found.result = context->args[3];
    found.flags = context->args[4];
#endif
#endif
    return found;
}

#define user_data_of(request) READ(io_cqe, user_data, u64, (request) + OFFSET(io_kiocb, cqe))
#define result_of(request) READ(io_cqe, res, s32, (request) + OFFSET(io_kiocb, cqe))
#define submit_state_of(ring) ((ring) + OFFSET(io_ring_ctx, submit_state))

static __always_inline u64 owner_of(u64 request)
{
#if HAS(io_kiocb, task)
    return READ(io_kiocb, task, u64, request);
#else
    return READ(io_uring_task, task, u64, READ(io_kiocb, tctx, u64, request));
#endif
}

/*
 * A pointer that is cleared when the ring is freed. That to its counts per CPU would not do: it is
 * cleared soon after the ring is closed, while requests are still being cancelled.
 */
static __always_inline u64 life_of(u64 ring)
{
    return READ(percpu_ref, data, u64, ring + OFFSET(io_ring_ctx, refs));
}

static __always_inline u64 sqe_before_head(u64 ring, u32 distance)
{
    u32 entries = READ(io_ring_ctx, sq_entries, u32, ring);
    u64 index = (READ(io_ring_ctx, cached_sq_head, u32, ring) - distance) & (entries - 1);
    u64 array = READ(io_ring_ctx, sq_array, u64, ring);
    if (array)
        index = read_kernel(u32, array + index * sizeof(u32));
    if (READ(io_ring_ctx, flags, u32, ring) & SETUP_SQE128)
        index *= 2;
    return READ(io_ring_ctx, sq_sqes, u64, ring) + index * SQE_SIZE;
}

static __always_inline bool is_sqe_of(u64 request, u64 sqe)
{
    return read_kernel(u8, sqe) == READ(io_kiocb, opcode, u8, request) &&
           read_kernel(u64, sqe + __builtin_offsetof(struct sqe, user_data)) ==
               user_data_of(request);
}

/* For the request that is being submitted, or 0. On a mixed ring, a long one takes two places. */
static __always_inline u64 sqe_of(u64 ring, u64 request)
{
    u64 sqe = sqe_before_head(ring, 1);
    if (is_sqe_of(request, sqe))
        return sqe;
    sqe = sqe_before_head(ring, 2);
    return is_sqe_of(request, sqe) ? sqe : 0;
}

/* The file in a slot of the ring's own table, or 0. */
static __always_inline u64 fixed_file(u64 ring, u32 slot)
{
    u64 table = ring + OFFSET(io_ring_ctx, file_table), marked = 0;
#if HAS(io_file_table, files) && HAS(io_ring_ctx, nr_user_files)
    if (slot < READ(io_ring_ctx, nr_user_files, u32, ring))
        marked = read_kernel(u64, READ(io_file_table, files, u64, table) + slot * sizeof(u64));
#elif HAS(io_file_table, data) && HAS(io_rsrc_data, nr) && HAS(io_rsrc_data, nodes) &&             \
    HAS(io_rsrc_node, file_ptr)
    table += OFFSET(io_file_table, data);
    if (slot < READ(io_rsrc_data, nr, u32, table)) {
        u64 node = read_kernel(u64, READ(io_rsrc_data, nodes, u64, table) + slot * sizeof(u64));
        marked = READ(io_rsrc_node, file_ptr, u64, node);
    }
#endif
    return marked & ~FIXED_FILE_MARKS;
}

static __always_inline u64 first_in_bucket(u64 table, u64 bucket)
{
    u64 buckets = READ(io_hash_table, hbs, u64, table);
    return READ(io_hash_bucket, list, u64, buckets + bucket * BUCKET_SIZE);
}

/* Requests that wait for a file are hashed by their user_data. This is the first node, or 0. */
static __always_inline u64 first_polling(u64 table, u64 user_data)
{
    u32 bits = READ(io_hash_table, hash_bits, u32, table);
    return first_in_bucket(table, user_data * KERNEL_GOLDEN_RATIO >> (64 - bits));
}

#endif
