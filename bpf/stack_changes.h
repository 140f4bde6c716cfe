/*
 * Most of a thread's stack is as it was at its last call. So each of a few mirrors holds the latest
 * snapshot that went through it, as does a twin in collector/bpf/stacks/mirrors.py, and only the
 * words that differ are sent. The reader gets exactly the snapshot that it would have got whole.
 */

#if PYTHON_WALKS /* which says that the kernel has callbacks */

#define BLOCK_BYTES (MIRROR_BLOCK_WORDS * 8)
#define CHANGES_ROOM 8192                   /* words */
#define MIRRORED_MAX (124 * BLOCK_BYTES)    /* whose words and masks fit there */
#define REGISTERS_BLOCK (MIRROR_BLOCKS - 1) /* the stack ends before it */

/* Followed by a mask for each block from the stack's first on, and then the words that they mark.
 */
struct stack_changes {
    u32 kind;
    u32 tag;
    u64 time_ns;
    u64 start_stack;
    u64 end_code;
    u64 base;
    u32 pid;
    u32 size;
    u64 mirror;
};

struct mirror {
    u64 users;
    u64 known_from; /* the twin may differ in the blocks before this one */
    u64 first;      /* the block where this stack begins */
    u64 next;
    u64 count;                        /* of the words in `changes` */
    u64 fresh[2][MIRROR_BLOCK_WORDS]; /* a block of the stack, and the registers */
    u64 blocks[MIRROR_BLOCKS][MIRROR_BLOCK_WORDS];
    struct stack_changes head;
    u64 changes[CHANGES_ROOM];
};

BPF_ARRAY(mirrors, struct mirror, MIRRORS);

static __always_inline struct mirror *mirror_in(u32 slot)
{
    return mirrors.lookup(&slot);
}

/* Returns the block's mask. It has no branch for each word, which the verifier would follow. */
static __always_inline u64 add_changes(struct mirror *mirror, u64 *old, const u64 *fresh, u64 all)
{
    u64 any = all, mask = 0, count = mirror->count;
#pragma unroll
    for (int index = 0; index < MIRROR_BLOCK_WORDS; index++) {
        any |= old[index] ^ fresh[index];
        asm volatile("" : "+r"(any)::"memory"); /* or clang keeps every word on the stack */
    }
    if (!any)
        return 0;
#pragma nounroll
    for (u64 index = 0; index < MIRROR_BLOCK_WORDS; index++) {
        u64 word = fresh[index], difference = (word ^ old[index]) | all, negated = -difference;
        OPAQUE(negated);
        u64 differs = (difference | negated) >> 63;
        old[index] = mirror->changes[below(count, CHANGES_ROOM)] = word;
        count += differs;
        mask |= differs << index;
    }
    mirror->count = count;
    return mask;
}

int callback_mirror_block(u64 *slot)
{
    struct mirror *mirror = mirror_in(*slot);
    if (!mirror)
        return 1;
    u64 block = mirror->next++, turn = block - mirror->first;
    if (block < REGISTERS_BLOCK)
        bpf_probe_read_user(mirror->fresh[0], BLOCK_BYTES,
                            (void *)(mirror->head.base + turn * BLOCK_BYTES));
    u64 mask = add_changes(mirror, mirror->blocks[below(block, MIRROR_BLOCKS)],
                           mirror->fresh[below((block + 1) / MIRROR_BLOCKS, 2)],
                           (block - mirror->known_from) >> 63);
    mirror->changes[below(turn, MIRROR_BLOCKS)] = mask;
    return block >= REGISTERS_BLOCK;
}

static __always_inline bool send_through(struct mirror *mirror, u64 slot, u64 task)
{
    struct stack_changes *head = &mirror->head;
    u64 memory = READ(task_struct, mm, u64, task);
    void *registers = user_registers(current_task());
    head->start_stack = READ(mm_struct, start_stack, u64, memory);
    head->base = stack_base(registers);
    u64 size = whole_blocks(live_stack_bytes(task, head->start_stack, head->base));
    if (size > MIRRORED_MAX)
        return false;
    head->kind = STACK_RECORD_CHANGES;
    head->time_ns = bpf_ktime_get_ns();
    head->end_code = READ(mm_struct, end_code, u64, memory);
    head->pid = pid_of(this_run(), task);
    head->size = size;
    head->mirror = slot;
    bpf_probe_read_kernel(mirror->fresh[1], REGISTER_WORDS * sizeof(u64), registers);
    mirror->first = mirror->next = REGISTERS_BLOCK - size / BLOCK_BYTES;
    mirror->count = MIRROR_BLOCKS - mirror->first;
    REPEAT(MIRROR_BLOCKS, mirror_block, slot);
    size = sizeof(*head) + below(mirror->count, CHANGES_ROOM) * sizeof(u64);
    bool sent = !snapshots.ringbuf_output(head, size, BPF_RB_NO_WAKEUP);
    mirror->known_from = sent ? smaller(mirror->known_from, mirror->first) : MIRROR_BLOCKS;
    return sent;
}

u64 function_send_changes(u64 tag)
{
    u64 task = bpf_get_current_task(), slot = (u32)bpf_get_current_pid_tgid() % MIRRORS;
    struct mirror *mirror = mirror_in(slot);
    if (!mirror || was_probed(task))
        return false;
    bool sent = false;
    __sync_fetch_and_add(&mirror->users, 1);
    if (*(volatile u64 *)&mirror->users == 1) {
        mirror->head.tag = tag;
        sent = send_through(mirror, slot, task);
    }
    __sync_fetch_and_add(&mirror->users, -1);
    return sent;
}

/* For a thread in a call. False if its snapshot has to be sent whole. */
#define send_changes(tag) CALL(send_changes, tag)

#else

#define send_changes(tag) false

#endif
