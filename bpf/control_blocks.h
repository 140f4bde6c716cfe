/* The blocks of io_submit, each with the start of what it writes, or with its iovecs. */

#define BLOCKS_PER_CALL 8
#define IOCB_CMD_PWRITE 1
#define IOCB_CMD_PREADV 7
#define IOCB_CMD_PWRITEV 8
#define BLOCK_SIZE 64

/* What a struct iocb has from this offset on. */
#define BLOCK_REQUEST 16
struct block_request {
    u16 opcode;
    u16 priority;
    s32 descriptor;
    u64 buffer;
    u64 length;
};

/* False if it could not be read. `resume` is one more than the descriptor that was last named. */
static __always_inline bool copy_block(struct thread *thread, u64 index)
{
    u64 address = user_word(thread, argument(&thread->event, thread->vector.arg), index);
    if (!copy_part(thread, PART_STRUCT, index, address, BLOCK_SIZE, BLOCK_SIZE))
        return false;
    struct block_request request;
    bpf_probe_read_user(&request, sizeof(request), (void *)(address + BLOCK_REQUEST));
    if (request.descriptor >= 0 && thread->resume != request.descriptor + 1)
        want_name(thread, request.descriptor, thread->vector.arg);
    thread->resume = request.descriptor + 1;
    u64 entry = 2 * word_size(thread);
    if (request.opcode == IOCB_CMD_PWRITE)
        copy_part(thread, PART_DATA, index, request.buffer, request.length, DATA_LIMIT);
    else if (request.opcode == IOCB_CMD_PREADV || request.opcode == IOCB_CMD_PWRITEV)
        copy_part(thread, PART_VECTOR, index, request.buffer, (u32)request.length * entry,
                  BLOCK_IOVECS * entry);
    return true;
}

int stage_control_blocks(struct bpf_raw_tracepoint_args *context)
{
    struct thread *thread = staged_thread();
    if (!thread)
        return PASS_ON;
#pragma nounroll
    for (int turn = 0; turn < BLOCKS_PER_CALL; turn++) {
        u64 index = thread->step++;
        u64 count = (u32)argument(&thread->event, thread->vector.length_arg);
        if (index >= smaller(count, BLOCKS_MAX) || !copy_block(thread, index)) {
            thread->work &= ~WORK_VECTOR;
            break;
        }
    }
    return advance(context, thread);
}
