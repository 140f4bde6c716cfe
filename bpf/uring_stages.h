/* The stages that copy an operation's arguments, at its submission and at its completion. */

#if HAS_URING

static __always_inline bool is_fixed(u64 descriptor)
{
    return descriptor - FIXED_FILE < FIXED_SLOTS;
}

/* At the submission the request has no file yet. A chain may change a slot before it gets one. */
static __always_inline u64 file_in_slot(const struct submission *submission, u64 descriptor)
{
    return submission->chained ? 0 : fixed_file(submission->ring, descriptor - FIXED_FILE);
}

static __always_inline void name_own_file(const struct run *run, struct thread *deputy,
                                          const struct operation_plan *plan, bool at_home)
{
    void *task = current_task();
    const struct submission *submission = &deputy->submission;
    u8 arg = plan->plan.file_arg;
    u64 descriptor = arg == CWD_ARG ? (u32)AT_FDCWD : argument(&deputy->event, arg), file = 0;
    bool first_look = deputy->phase & WHEN_ENTRY || (submission->refused && at_home);
    if (arg == NO_ARG)
        return;
    if (!first_look && arg == plan->request_arg)
        file = READ(io_kiocb, file, u64, deputy->request);
    else if (first_look && is_fixed(descriptor))
        file = file_in_slot(submission, descriptor);
    if (!file && (!first_look || (s32)descriptor <= EXECUTABLE))
        return;
    u64 print =
        fingerprint_of(task, deputy, file ? place_of_file(file) : place_of(task, descriptor));
    if (!print)
        return;
    deputy->event.file = known_id(run, print);
    deputy->given_files[0] = file;
    if (!deputy->event.file)
        want_name(deputy, file ? GIVEN_FILE : descriptor, NO_ARG);
}

/* The far side of a splice. Its plan names it only if it is a descriptor. */
static __always_inline void name_other_file(struct thread *deputy,
                                            const struct operation_plan *plan)
{
    u64 descriptor = argument(&deputy->event, plan->request_arg);
    if (plan->request_arg == plan->plan.file_arg || !is_fixed(descriptor))
        return;
    deputy->given_files[1] = READ(io_kiocb, file, u64, deputy->request);
    want_name(deputy, descriptor, plan->request_arg);
}

/* The buffer that the kernel chose, or 0 if the bytes do not lie in one from its start. */
static __always_inline u64 chosen_buffer(struct thread *deputy, const struct operation_plan *plan)
{
    const struct ring_facts *facts = &deputy->submission.facts;
    u64 request = deputy->request;
    u32 opcode = deputy->event.number & ~OTHER_FORM;
    if (facts->flags & SQE_SELECTS_BUFFER) {
        if (!(facts->completion_flags & CQE_BUFFER))
            return 0;
    } else if (opcode == OPCODE_READV || opcode == OPCODE_READV_FIXED) {
        return 0;
    }
    if (plan->buffer == BUFFER_OF_READ)
        return READ(io_rw, addr, u64, request);
    u32 flags = READ(io_sr_msg, msg_flags, u32, request);
    if (facts->unseen)
        deputy->event.args[3] = flags;
    if (flags & (MSG_TRUNC | MSG_WAITALL) || READ(io_sr_msg, flags, u16, request) & RECEIVE_BUNDLE)
        return 0;
    if (facts->flags & SQE_SELECTS_BUFFER)
        return buffer_of_receive(&deputy->submission, request);
    return READ(io_sr_msg, buf, u64, request);
}

/*
 * A hash of where a vector's bytes lie. A program may reuse its iovecs once they are submitted,
 * and then they no longer say where the kernel put the bytes.
 */
static __always_inline u64 vector_print(struct thread *deputy, u8 shape)
{
    u64 array = deputy->submission.data;
    volatile u64 *print = &deputy->resume, *words = &deputy->cursor;
    *print = 0;
    *words = 2 * (u32)deputy->event.args[DATA_ARG + 1];
    if (shape == SHAPE_MESSAGE) {
        *print =
            mix(user_word(deputy, array, MESSAGE_NAME), user_word(deputy, array, MESSAGE_CONTROL));
        *words = 2 * user_word(deputy, array, MESSAGE_IOVEC_COUNT);
        array = user_word(deputy, array, MESSAGE_IOVEC);
    }
#pragma nounroll
    for (u64 index = 0; index < 2 * IOVEC_MAX && index < *words; index++)
        *print = mix(*print, user_word(deputy, array, index));
    return *print;
}

/* In place of the iovecs of a readv that have been reused. */
static __always_inline void copy_first_iovec(struct thread *deputy)
{
    const u64 *iovec = deputy->submission.first_iovec;
    bool narrow = is_narrow(deputy->event.head.abi);
    deputy->field_flags = FIELD_FLAG_OUT;
    struct field *field = open_field(deputy, DATA_ARG, PART_VECTOR, 0);
    if (!field || room_left(deputy) < 2 * sizeof(u64))
        return;
    if (deputy->event.args[DATA_ARG + 1] > 1)
        field->flags |= FIELD_FLAG_CUT;
    bpf_probe_read_kernel(field + 1, 2 * sizeof(u64), iovec);
    close_field(deputy, field, 2 * word_size(deputy));
    u64 base = narrow ? (u32)iovec[0] : iovec[0], length = narrow ? iovec[0] >> 32 : iovec[1];
    field = open_field(deputy, DATA_ARG, PART_DATA, 0);
    copy_bytes(deputy, field, base, smaller(length, deputy->event.result), DATA_LIMIT);
}

static __always_inline void check_vector(struct thread *deputy, u8 shape)
{
    struct submission *submission = &deputy->submission;
    u64 print = vector_print(deputy, shape);
    deputy->cursor = 0;
    deputy->resume = 0;
    if (deputy->phase & WHEN_ENTRY) {
        submission->vector_print = print;
        bpf_probe_read_user(submission->first_iovec, 2 * word_size(deputy),
                            (void *)submission->data);
        return;
    }
    if (!(deputy->work & WORK_VECTOR) || submission->refused || print == submission->vector_print)
        return;
    deputy->work &= ~WORK_VECTOR;
    if (shape == SHAPE_IOVEC && deputy->field_flags & FIELD_FLAG_OUT && !submission->facts.unseen)
        copy_first_iovec(deputy);
}

static __always_inline int end_stages(void *context, struct thread *deputy)
{
    struct submission *submission = &deputy->submission;
    struct event *event = &deputy->event;
    if (deputy->phase & WHEN_ENTRY) {
        event->args[DATA_ARG] = submission->data;
        submission->faulted &= deputy->faulted;
        submission->entry_length = deputy->entry_length;
        if (event->head.size > KEPT_PAYLOAD_MAX)
            send_piece(context, deputy);
        keep_operation(deputy);
        return give_up(false);
    }
    u64 size = event->head.size;
    OPAQUE(size);
    if (size <= PAYLOAD_MAX - sizeof(struct field) - sizeof(struct ring_facts))
        add_ring_facts(&event->head, deputy->payload + size, &submission->facts);
    submit_event(context, deputy);
    return give_up(false);
}

int stage_operation(struct bpf_raw_tracepoint_args *context)
{
    struct run *run = this_run();
    struct thread *deputy = find_thread(DEPUTY_KEY);
    struct operation_plan *plan = deputy ? operation_plan_of(&deputy->event) : NULL;
    if (!deputy || !plan)
        return give_up(true);
    struct submission *submission = &deputy->submission;
    struct event *event = &deputy->event;
    /* A ring is torn down by a thread of the kernel, which has other memory and descriptors. */
    bool at_home = READ(task_struct, mm, u64, bpf_get_current_task()) == submission->memory;
    deputy->work = WORK_OPERATION;
    if (COUNT_ONLY)
        return advance(context, deputy);
    name_own_file(run, deputy, plan, at_home);
    if (deputy->phase & WHEN_ENTRY) {
        if (submission->chained && plan->data_faults) {
            event->args[DATA_ARG] = 0;
            deputy->faulted = plan->data_faults;
        }
    } else {
        name_other_file(deputy, plan);
        if (plan->buffer)
            event->args[DATA_ARG] = chosen_buffer(deputy, plan);
        deputy->faulted = submission->faulted;
        deputy->entry_length = submission->entry_length;
        deputy->phase = at_home ? WHEN_RETRY | outcome_of(&plan->plan, event->result) : 0;
    }
    copy_arguments(deputy, &plan->plan);
    if (plan->plan.vector.shape && plan->plan.vector.shape < SHAPE_MESSAGES)
        check_vector(deputy, plan->plan.vector.shape);
    if (deputy->phase & WHEN_ENTRY)
        submission->faulted = plan->data_faults; /* until the stages have said which did */
    if (deputy->work == WORK_OPERATION && !deputy->wanted_count)
        return end_stages(context, deputy);
    return advance(context, deputy);
}

int stage_operation_end(struct bpf_raw_tracepoint_args *context)
{
    struct thread *deputy = find_thread(DEPUTY_KEY);
    return deputy ? end_stages(context, deputy) : give_up(true);
}

#endif
