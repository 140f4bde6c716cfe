/*
 * Work that few calls need runs in tail calls. Each stage is compiled and verified once, for
 * entry and exit alike, which keeps its loops within what older verifiers accept.
 */

#define VECTOR_FAULTED (1 << SLOT_COUNT)

BPF_PROG_ARRAY(stages, 16);

static __always_inline void begin_event(struct thread *thread, u8 kind)
{
    struct event *event = &thread->event;
    event->head.kind = kind;
    event->head.flags = 0;
    event->head.pieces = 0;
    event->head.size = 0;
    event->tag = 0;
    event->file = 0;
    event->thread = thread->identity.id;
    thread->spoiled = false;
    thread->faulted = 0;
    thread->splitting = SPLITTING_OFF;
    thread->wanted_count = 0;
    thread->wanted_next = 0;
}

static __always_inline void begin_stage(struct thread *thread, u8 work)
{
    thread->work |= work;
    thread->cursor = 0;
    thread->resume = 0;
    thread->copied = 0;
    thread->step = 0;
}

static __always_inline void submit_event(void *context, struct thread *thread)
{
    thread->event.thread = thread->identity.id;
    if (thread->splitting)
        attach_split(thread);
    bool whole = thread->announced && !thread->spoiled;
    if (!whole || !(batch_call(context, thread) || send_event(context, thread)))
        count_loss(thread->event.head.kind);
}

static __always_inline void sample_wait(void *context, struct thread *thread)
{
    if (thread->work & WORK_WAIT_STACK)
        stages.call(context, WAIT_STACK_STAGE); /* if sampler.c has put it there */
}

/*
 * Goes on to the next stage that has work, then submits the event if it is complete. Past the
 * kernel's limit of 33 tail calls, what is left is skipped and the event is sent without it.
 */
static __always_inline int advance(void *context, struct thread *thread)
{
    if (thread->work & WORK_VECTOR) {
        u8 shape = thread->vector.shape;
        if (shape <= SHAPE_MESSAGES)
            stages.call(context, STAGE_MESSAGES);
        else if (shape == SHAPE_STRINGS)
            stages.call(context, STAGE_STRINGS);
        else if (shape == SHAPE_CONTROL_BLOCKS)
            stages.call(context, STAGE_CONTROL_BLOCKS);
        else
            stages.call(context, STAGE_DESCRIPTORS);
    }
    if (thread->work >= WORK_WHOLE)
        stages.call(context, thread->work & WORK_WHOLE ? STAGE_WHOLE : STAGE_TASK_IDS);
    if (thread->work & WORK_IMAGE)
        stages.call(context, STAGE_IMAGE);
    if (thread->wanted_next < thread->wanted_count)
        stages.call(context, STAGE_NAMES);

    u8 work = thread->work;
    thread->work = 0;
    if (work & WORK_SUBMIT)
        submit_event(context, thread);
    if (work < WORK_EXEC_ROW)
        return PASS_ON;
    if (work & WORK_OPERATION) {
        stages.call(context, OPERATION_END_STAGE);
        return_deputy();
        count_loss(KIND_IO_URING);
    }
    if (work & WORK_EXEC_ROW) {
        stages.call(context, STAGE_EXEC_ROW);
        count_loss(KIND_EXEC);
    }
    return PASS_ON;
}
