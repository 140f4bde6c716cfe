/* Borrowing the deputy (state.h), and beginning an operation in it. */

#if HAS_URING

/* NULL only where programs are preempted, or memory is short. */
static __always_inline struct thread *borrow_deputy(void)
{
    struct loan *loan = this_loan();
    if (!loan)
        return NULL;
    __sync_fetch_and_add(&loan->users, 1);
    struct thread *deputy = NULL;
    if (*(volatile u64 *)&loan->users == 1)
        deputy = find_thread(DEPUTY_KEY) ?: create_thread(DEPUTY_KEY);
    if (deputy)
        loan->borrower = bpf_get_current_task();
    else
        __sync_fetch_and_add(&loan->users, -1);
    return deputy;
}

static __always_inline int give_up(bool lost)
{
    return_deputy();
    if (lost)
        count_loss(KIND_IO_URING);
    return PASS_ON;
}

static __always_inline void begin_operation(struct thread *deputy, u64 ring, u64 request)
{
    struct submission *submission = &deputy->submission;
    __builtin_memset(submission, 0, sizeof(*submission));
    submission->ring = ring;
    submission->ring_life = life_of(ring);
    submission->ring_births = births_at(ring);
    submission->memory = READ(task_struct, mm, u64, bpf_get_current_task());
    submission->facts.user_data = user_data_of(request);
    submission->pending = true;
    begin_event(deputy, KIND_IO_URING);
    deputy->request = request;
    deputy->announced = true;
    deputy->event.head.abi = abi_of_call(current_task());
    deputy->event.head.cpu = bpf_get_smp_processor_id();
    deputy->event.result = 0;
}

/* An opcode that the table cannot hold is none that a kernel has. */
static __always_inline u32 known_opcode(u8 opcode)
{
    return smaller(opcode, OTHER_FORM - 1);
}

/*
 * Fills the deputy for a request that was submitted before tracing began. Of its arguments, only
 * the file and a buffer that it filled can still be known. False if it is not to have a row.
 */
static __always_inline bool adopt(void *context, const struct run *run, struct thread *deputy,
                                  const struct completion *completion)
{
    u64 request = completion->request, owner = owner_of(request);
    if (selection_of(run, owner) != SELECTION_TRACED)
        return false;
    describe_thread(run, owner, &deputy->identity);
    begin_operation(deputy, completion->ring, request);
    deputy->announced = announce_once(context, &deputy->identity);
    struct submission *submission = &deputy->submission;
    submission->memory = READ(task_struct, mm, u64, owner);
    submission->facts.unseen = true;
    submission->facts.flags = READ(io_kiocb, flags, u8, request) & SQE_SELECTS_BUFFER;
    struct event *event = &deputy->event;
    u32 opcode = known_opcode(READ(io_kiocb, opcode, u8, request));
    bool gives_descriptor = opcode == OPCODE_ACCEPT && !READ(io_accept, file_slot, u32, request);
    event->number = gives_descriptor ? opcode : opcode | OTHER_FORM;
    event->start_ns = 0;
    __builtin_memset(event->args, 0, sizeof(event->args));
    struct operation_plan *plan = operation_plan_of(event);
    if (!plan)
        return false;
    u64 arg = plan->plan.file_arg;
    OPAQUE(arg);
    if (arg < 6)
        event->args[arg] = (u32)-1;
    submission->pending = plan->plan.traced;
    return true;
}

#endif
