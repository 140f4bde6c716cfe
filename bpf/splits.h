/*
 * How a call's time was spent off the CPU. The programs of scheduler.c add it up, and it follows
 * the row's payload. A call that stayed on its CPU has only a flag.
 */

static __always_inline void attach_split(struct thread *thread)
{
    struct head *head = &thread->event.head;
    if (thread->splitting == SPLITTING_STAYED) {
        head->flags |= SPLIT_FLAG_STAYED;
        return;
    }
    u64 size = head->size;
    OPAQUE(size);
    if (size > PAYLOAD_MAX - sizeof(struct split))
        return;
    bpf_probe_read_kernel(thread->payload + size, sizeof(struct split), &thread->split);
    head->size = size + sizeof(struct split);
    head->flags |= SPLIT_FLAG_ATTACHED;
}
