/*
 * A row for each operation of io_uring. It is assembled in a deputy (state.h) by the code that
 * serves syscalls, and waits in `operations` from its submission to its completion.
 */
#include "uring_kernel.h"
#include "uring_state.h"
#include "uring_deputy.h"
#include "uring_shots.h"
#include "uring_buffers.h"

#if HAS_URING

#define PF_IO_WORKER 0x10
#define SPLICE_FIXED_INPUT (1U << 31)
#define RECEIVE_BUNDLE 16
#define MSG_WAITALL 0x100
#define BATCH_STEPS 128

static __always_inline u64 member_of(u64 sqe, const struct member *member)
{
    return read_kernel(u64, sqe + member->offset) & member->mask;
}

static __always_inline void mark_fixed(struct event *event, u64 arg)
{
    OPAQUE(arg);
    if (arg < 6 && event->args[arg] < FIXED_SLOTS)
        event->args[arg] |= FIXED_FILE;
}

/* Fills the deputy from a submission. NULL if the operation is not traced. */
static __always_inline struct operation_plan *read_submission(struct thread *deputy, u64 address)
{
    struct submission *submission = &deputy->submission;
    struct event *event = &deputy->event;
    struct sqe sqe;
    copy_kernel(&sqe, address);
    event->number = known_opcode(sqe.opcode);
    struct operation_plan *plan = operation_plan_of(event);
    if (!plan)
        return NULL;
    submission->multishot = member_of(address, &plan->multishot_if) != 0;
    if (member_of(address, &plan->other_if)) {
        event->number |= OTHER_FORM;
        plan = operation_plan_of(event);
    }
    if (!plan)
        return NULL;
#pragma unroll
    for (int arg = 0; arg < 6; arg++)
        event->args[arg] = member_of(address, &plan->members[arg]);
    if (sqe.flags & SQE_FIXED_FILE)
        mark_fixed(event, plan->request_arg);
    if (sqe.opcode == OPCODE_CLOSE && sqe.file_index) {
        event->args[0] = sqe.file_index - 1;
        mark_fixed(event, 0);
    }
    if ((sqe.opcode == OPCODE_SPLICE || sqe.opcode == OPCODE_TEE) &&
        sqe.op_flags & SPLICE_FIXED_INPUT)
        mark_fixed(event, 0);
    submission->facts.file_index = sqe.file_index;
    submission->facts.buffer = sqe.buffer;
    submission->facts.options = sqe.ioprio;
    submission->facts.flags = sqe.flags;
    submission->data = event->args[DATA_ARG];
    u64 first_of_chain = READ(io_submit_state, link, u64, submit_state_of(submission->ring));
    submission->chained = first_of_chain || sqe.flags & SQE_DRAIN;
    return plan;
}

/* The operations of one io_uring_enter share its stack. The kernel's own threads have none. */
static __always_inline u32 stack_of_submission(void *context, const struct run *run,
                                               const struct thread *thread)
{
    if (!STACK_RING_PAGES || LOAD(task_struct, flags, u32, current_task()) & PF_IO_WORKER)
        return 0;
    if (thread->in_call && thread->event.tag)
        return thread->event.tag;
    return take_stack(context, run, STACK_AT_CALL);
}

/* The borrowed deputy, with all that the submission itself holds; or NULL. */
static __always_inline struct thread *take_submission(void *context, u64 request, u64 sqe)
{
    struct run *run = this_run();
    void *task = current_task();
    bool selected;
    struct thread *thread = run->enabled ? traced_thread(run, task, &selected) : NULL;
    if (!thread)
        return NULL;
    u64 ring = READ(io_kiocb, ctx, u64, request);
    struct operation *earlier = operations.lookup(&request);
    if (earlier && earlier->submission.pending)
        send_silent(context, request, earlier, result_of(request), is_on(earlier, ring));
    /* Whatever fails from here on, the completion still makes a row. */
    sqe = sqe ?: sqe_of(ring, request);
    announce_self(context, run, task, thread);
    struct thread *deputy = sqe && thread->announced ? borrow_deputy() : NULL;
    if (!deputy)
        return NULL;
    deputy->identity = thread->identity;
    begin_operation(deputy, ring, request);
    struct operation_plan *plan = read_submission(deputy, sqe);
    if (deputy->submission.multishot)
        begin_shots(ring, request);
    if (deputy->event.number == OPCODE_PROVIDE_BUFFERS)
        note_provision(deputy);
    deputy->submission.pending = plan && plan->plan.traced;
    if (!deputy->submission.pending && !deputy->submission.multishot) {
        return_deputy();
        return NULL;
    }
    if (deputy->submission.pending)
        deputy->event.tag = stack_of_submission(context, run, thread);
    return deputy;
}

/* Puts the deputy's operation aside. Its payload is at most KEPT_PAYLOAD_MAX. */
static __always_inline void keep_operation(struct thread *deputy)
{
    u64 request = deputy->request;
    deputy->event.start_ns = bpf_ktime_get_ns();
    struct operation *kept = operations.lookup(&request);
    u64 size = deputy->event.head.size;
    OPAQUE(size);
    if (!kept || size > KEPT_PAYLOAD_MAX)
        operations.update(&request, (struct operation *)deputy);
    else
        bpf_probe_read_kernel(kept, __builtin_offsetof(struct operation, payload) + size, deputy);
}

#if ARGUMENTS(io_uring_submit_req)
int on_io_uring_submit_req(struct bpf_raw_tracepoint_args *context)
#else
int on_io_uring_submit_sqe(struct bpf_raw_tracepoint_args *context)
#endif
{
    struct thread *deputy = take_submission(context, submitted_request(context), 0);
    if (!deputy)
        return PASS_ON;
    deputy->phase = WHEN_ENTRY;
    if (deputy->submission.pending)
        stages.call(context, OPERATION_STAGE);
    else
        keep_operation(deputy); /* for the sake of end_shots */
    return give_up(false);
}

/* In place of a submission that the kernel refuses. Its completion follows within the same call. */
int on_io_uring_req_failed(struct bpf_raw_tracepoint_args *context)
{
    struct thread *deputy = take_submission(context, context->args[1], context->args[0]);
    if (!deputy)
        return PASS_ON;
    deputy->submission.refused = true;
    deputy->submission.faulted = ~0U;
    keep_operation(deputy);
    return give_up(false);
}

static __always_inline struct operation *kept_operation(const struct completion *completion)
{
    u64 request = completion->request;
    struct operation *kept = operations.lookup(&request);
    if (!kept || !is_on(kept, completion->ring))
        return NULL;
    return kept->submission.pending || kept->submission.multishot ? kept : NULL;
}

static __always_inline void retire(struct operation *kept, u64 request)
{
    if (kept->submission.multishot)
        end_shots(&kept->submission, request);
    kept->submission.pending = false;
    kept->submission.multishot = false;
}

static __always_inline void resume_operation(struct thread *deputy, const struct operation *kept)
{
    u64 size = kept->event.head.size;
    OPAQUE(size);
    if (size <= KEPT_PAYLOAD_MAX)
        bpf_probe_read_kernel(deputy, __builtin_offsetof(struct operation, payload) + size, kept);
    deputy->wanted_count = 0;
    deputy->wanted_next = 0;
}

int on_io_uring_complete(struct bpf_raw_tracepoint_args *context)
{
    struct run *run = this_run();
    struct completion completion = completion_of(context);
    bool last = completion.request;
    if (!run->enabled || completion.flags & CQE_NOTIFICATION)
        return PASS_ON;
    if (!last && !(completion.flags & CQE_MORE))
        return PASS_ON; /* a message from another ring */
    if (!last)
        completion.request = only_shooter(&completion);
    struct operation *kept = kept_operation(&completion);
    if (!kept && selection_of(run, bpf_get_current_task()) != SELECTION_TRACED)
        return PASS_ON;
    u64 now = bpf_ktime_get_ns();
    struct thread *deputy = borrow_deputy();
    if (!deputy) {
        count_loss(KIND_IO_URING);
        if (kept && last)
            retire(kept, completion.request);
        return PASS_ON;
    }
    if (!completion.request) {
        completion.request = find_shooter(&completion, (struct search *)deputy->name_text);
        if (!completion.request)
            return give_up(true);
        kept = kept_operation(&completion);
    }
    if (kept) {
        resume_operation(deputy, kept);
        kept->event.start_ns = now; /* each shot is timed from the one before */
        if (last)
            retire(kept, completion.request);
    } else {
        if (!adopt(context, run, deputy, &completion))
            return give_up(false);
        if (!last) {
            deputy->submission.multishot = true;
            begin_shots(completion.ring, completion.request);
            keep_operation(deputy);
            deputy->event.start_ns = 0;
        }
    }
    struct event *event = &deputy->event;
    event->end_ns = now;
    event->result = completion.result;
    if (!deputy->submission.pending || !is_recorded(event))
        return give_up(false);
    deputy->request = completion.request;
    deputy->submission.facts.completion_flags = completion.flags;
    deputy->phase = WHEN_RETRY;
    stages.call(context, OPERATION_STAGE);
    return give_up(true);
}

/*
 * In place of a completion, when its ring is full. The request is among those that the kernel is
 * completing at once. If it is not found there, it gets its row as a silent one.
 */
int on_io_uring_cqe_overflow(struct bpf_raw_tracepoint_args *context)
{
    struct run *run = this_run();
    struct completion completion = {.ring = context->args[0], .flags = context->args[3]};
    u64 node = READ(io_submit_state, compl_reqs, u64, submit_state_of(completion.ring));
    if (!run->enabled || completion.flags & CQE_NOTIFICATION)
        return PASS_ON;
#pragma nounroll
    for (int step = 0; step < BATCH_STEPS && node; step++, node = read_kernel(u64, node)) {
        completion.request = node - OFFSET(io_kiocb, comp_list);
        s32 result = result_of(completion.request);
        if (user_data_of(completion.request) != context->args[1] || result != (s32)context->args[2])
            continue;
        struct operation *kept = kept_operation(&completion);
        if (!kept)
            continue;
        bool traced = kept->submission.pending;
        retire(kept, completion.request);
        kept->event.end_ns = bpf_ktime_get_ns();
        kept->event.result = result;
        kept->submission.facts.completion_flags = completion.flags;
        if (traced)
            send_as_submitted(context, kept);
        break;
    }
    return PASS_ON;
}

#endif
