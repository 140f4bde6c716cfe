/* Arguments that lead to more memory or to descriptors: iovecs, messages, descriptor arrays. */

#define BATCH_MAX 1024 /* the messages that one sendmmsg or recvmmsg can move */
#define ROOM_KEPT 64   /* for a batch's total */
#define CONTROL_STEPS 32
#define SET_WORDS 16 /* descriptors below 1024 are named in an fd_set */
#define SCM_RIGHTS 1
#define SCM_PIDFD 4

/* Every member of a msghdr takes one word, and an mmsghdr adds one for the length. */
enum message_word {
    MESSAGE_NAME,
    MESSAGE_NAME_LENGTH,
    MESSAGE_IOVEC,
    MESSAGE_IOVEC_COUNT,
    MESSAGE_CONTROL,
    MESSAGE_CONTROL_LENGTH,
    MESSAGE_FLAGS,
    MESSAGE_LENGTH,
};

static __always_inline u64 word_size(const struct thread *thread)
{
    /* The 32-bit ABIs have the odd numbers. Without a branch, the verifier has half the paths. */
    u64 narrow = thread->event.head.abi & 1;
    OPAQUE(narrow);
    return 8 - 4 * narrow;
}

/* Word `index` of an array in user memory; 0 if it cannot be read. */
static __always_inline u64 user_word(const struct thread *thread, u64 array, u64 index)
{
    u64 word = 0, size = word_size(thread);
    bpf_probe_read_user(&word, size, (void *)(array + index * size));
    return word;
}

static __always_inline bool copy_part(struct thread *thread, u8 part, u8 index, u64 address,
                                      u64 length, u64 limit)
{
    u64 room = room_left(thread);
    if (room < ROOM_KEPT)
        return true;
    struct field *field = open_field(thread, thread->vector.arg, part, index);
    limit = smaller(limit, room - ROOM_KEPT);
    if (copy_bytes(thread, field, address, length, limit) ||
        (part == PART_DATA && copy_start(thread, field, address, length, limit)))
        return true;
    thread->faulted |= VECTOR_FAULTED;
    return false;
}

/* Walks control messages a step at a time: over a header, or over one passed descriptor. */
static __always_inline void want_passed_descriptors(struct thread *thread, u64 control, u64 length)
{
    u64 end = control + length;
    thread->cursor = control;
    thread->resume = control;
#pragma nounroll
    for (int step = 0; step < CONTROL_STEPS; step++) {
        u64 word = word_size(thread), at = thread->cursor;
        if (at + 4 <= thread->resume) {
            want_name(thread, user_int(at), thread->vector.arg);
            thread->cursor = at + 4;
            continue;
        }
        at = control + ((thread->resume - control + word - 1) & -word);
        u64 size = user_word(thread, at, 0);
        if (at >= end || size < word + 8 || size > end - at)
            return;
        s32 type = user_int(at + word + 4);
        bool rights =
            user_int(at + word) == SOL_SOCKET && (type == SCM_RIGHTS || type == SCM_PIDFD);
        thread->resume = at + size;
        thread->cursor = rights ? at + word + 8 : at + size;
    }
}

/* Copies an iovec array and its buffers, of which `total` bytes in all are valid. */
static __always_inline void copy_iovecs(struct thread *thread, u64 array, u64 count, u64 total,
                                        bool discarded)
{
    u64 entry = 2 * word_size(thread);
    if (!copy_part(thread, PART_VECTOR, 0, array, (u32)count * entry, IOVEC_MAX * entry))
        return;
    /* Held in the map, where the verifier does not track them, so that its paths rejoin. */
    thread->cursor = discarded ? 0 : count;
    thread->resume = total;
#pragma nounroll
    for (u64 index = 0; index < IOVEC_MAX && index < thread->cursor; index++) {
        u64 length = smaller(user_word(thread, array, 2 * index + 1), thread->resume);
        thread->resume -= length;
        copy_part(thread, PART_DATA, index, user_word(thread, array, 2 * index), length,
                  DATA_LIMIT);
    }
}

/* Adds up the lengths that the call left in its mmsghdrs. */
static __always_inline void add_total(struct thread *thread, u64 array)
{
    volatile u64 *total = &thread->resume;
    u64 word = word_size(thread);
    *total = 0;
#pragma nounroll
    for (u64 index = 0; index < BATCH_MAX && index < thread->event.result; index++) {
        u32 length;
        if (bpf_probe_read_user(&length, 4, (void *)(array + (8 * index + MESSAGE_LENGTH) * word)))
            return;
        *total += length;
    }
    struct field *field = open_field(thread, thread->vector.arg, PART_TOTAL, 0);
    if (!field || room_left(thread) < sizeof(u64))
        return;
    field->flags = FIELD_FLAG_OUT;
    *(u64 *)(field + 1) = *total;
    close_field(thread, field, sizeof(u64));
}

/* One iovec array or one message for each tail call. */
int stage_messages(struct bpf_raw_tracepoint_args *context)
{
    struct thread *thread = staged_thread();
    if (!thread)
        return PASS_ON;
    const struct event *event = &thread->event;
    u8 shape = thread->vector.shape;
    bool out = thread->field_flags & FIELD_FLAG_OUT;
    u64 array = argument(event, thread->vector.arg);
    if (thread->copied) { /* the total is yet to be added */
        thread->copied = 0;
        add_total(thread, array);
        return advance(context, thread);
    }
    u64 count = (u32)argument(event, thread->vector.length_arg);
    u64 total = out ? event->result : ~0ULL;
    u64 messages = shape != SHAPE_MESSAGES ? 1 : smaller(out ? total : count, MESSAGES_MAX);
    u64 index = thread->step++;
    if (index + 1 >= messages)
        thread->work &= ~WORK_VECTOR;
    if (index >= messages || !array)
        return advance(context, thread);

    bool discarded = false;
    if (shape != SHAPE_IOVEC) {
        u64 size = (shape == SHAPE_MESSAGES ? 8 : 7) * word_size(thread);
        u64 header = array + index * size;
        if (!copy_part(thread, PART_STRUCT, index, header, size, size))
            return advance(context, thread);
        u64 address = user_word(thread, header, MESSAGE_NAME);
        u64 length = (u32)user_word(thread, header, MESSAGE_NAME_LENGTH);
        if (address)
            copy_part(thread, PART_ADDRESS, index, address, length, ADDRESS_MAX);
        if (address && !out)
            want_socket_directory(thread, address, thread->vector.arg);
        address = user_word(thread, header, MESSAGE_CONTROL);
        length = user_word(thread, header, MESSAGE_CONTROL_LENGTH);
        if (address && copy_part(thread, PART_CONTROL, index, address, length, CONTROL_MAX))
            want_passed_descriptors(thread, address, length);
        if (out && shape == SHAPE_MESSAGES)
            total = (u32)user_word(thread, header, MESSAGE_LENGTH);
        array = user_word(thread, header, MESSAGE_IOVEC);
        count = user_word(thread, header, MESSAGE_IOVEC_COUNT);
        u64 arg = thread->vector.arg, flags_arg = arg + (shape == SHAPE_MESSAGE ? 1 : 2);
        discarded = out && discards(argument(event, arg - 1), argument(event, flags_arg));
    }
    copy_iovecs(thread, array, count, total, discarded);
    return advance(context, thread);
}

static __always_inline void want_listed_descriptors(struct thread *thread)
{
    const struct vector *vector = &thread->vector;
    u64 array = argument(&thread->event, vector->arg);
    thread->cursor = vector->count ?: (u32)argument(&thread->event, vector->length_arg);
#pragma nounroll
    for (u64 index = 0; index < WANTED_MAX && index < thread->cursor; index++) {
        s32 descriptor = user_int(array + index * vector->stride);
        if (descriptor >= 0)
            want_name(thread, descriptor, vector->arg);
    }
}

/* Takes the lowest set bit of a word: its position, by counting the bits below it. */
static __always_inline u64 lowest_bit(u64 word)
{
    u64 lower = (word & -word) - 1;
    OPAQUE(lower); /* or a newer clang sees the idiom and uses a table, which bcc cannot load */
    lower -= lower >> 1 & 0x5555555555555555;
    lower = (lower & 0x3333333333333333) + (lower >> 2 & 0x3333333333333333);
    return ((lower + (lower >> 4)) & 0x0f0f0f0f0f0f0f0f) * 0x0101010101010101 >> 56;
}

/* The three sets of select(), in consecutive arguments. Each step loads a word or takes a bit. */
static __always_inline void want_set_descriptors(struct thread *thread)
{
    const struct event *event = &thread->event;
#pragma nounroll
    for (int step = 0; step < 2 * SET_WORDS + WANTED_MAX; step++) {
        u64 limit = smaller((u32)argument(event, thread->vector.length_arg), SET_WORDS * 64);
        u64 bits = thread->cursor;
        if (bits) {
            u64 descriptor = (thread->step - 1) * 32 + lowest_bit(bits);
            thread->cursor = bits & (bits - 1);
            if (descriptor < limit)
                want_name(thread, descriptor, thread->vector.arg);
            continue;
        }
        u64 offset = 4 * thread->step++;
        if (offset * 8 >= limit)
            return;
#pragma unroll
        for (int set = 0; set < 3; set++) {
            u32 word = 0;
            bpf_probe_read_user(&word, 4, (void *)(event->args[1 + set] + offset));
            thread->cursor |= word;
        }
    }
}

int stage_descriptors(struct bpf_raw_tracepoint_args *context)
{
    struct thread *thread = staged_thread();
    if (!thread)
        return PASS_ON;
    thread->work &= ~WORK_VECTOR;
    if (thread->vector.shape == SHAPE_DESCRIPTORS)
        want_listed_descriptors(thread);
    else
        want_set_descriptors(thread);
    return advance(context, thread);
}
