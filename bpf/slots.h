/* Copying the arguments that a plan's slots describe. */

#define NOT_WRITTEN (~0ULL) /* in place of a length */
#define FMODE_WRITE 2
#define SOL_SOCKET 1
#define SO_GET_FILTER 26
#define FILTER_INSTRUCTION 8
#define MSG_TRUNC 0x20
#define MSG_ERRQUEUE 0x2000
#define SOCK_STREAM 1
#define IPPROTO_TCP 6
#define IPPROTO_MPTCP 262

static __always_inline s32 user_int(u64 address)
{
    s32 value;
    return bpf_probe_read_user(&value, sizeof(value), (void *)address) ? -1 : value;
}

static __always_inline u32 read_size(u64 address)
{
    s32 size = user_int(address);
    return size > 0 ? size : 0;
}

/* Under MSG_TRUNC, TCP counts the bytes and leaves the buffer as it was. */
static __always_inline bool discards(s32 descriptor, u64 flags)
{
    if ((flags & (MSG_TRUNC | MSG_ERRQUEUE)) != MSG_TRUNC)
        return false;
    u64 file = descriptor < 0 ? 0 : file_of(current_task(), descriptor);
    if (!file)
        return true; /* closed meanwhile, so we cannot tell */
    u64 sock = READ(socket, sk, u64, READ(file, private_data, u64, file));
    u16 protocol = READ(sock, sk_protocol, u16, sock);
    return READ(sock, sk_type, u16, sock) == SOCK_STREAM &&
           (protocol == IPPROTO_TCP || protocol == IPPROTO_MPTCP);
}

/* An indirect slot is socketcall's, which has the arguments in an array. */
static __always_inline u64 length_received(const struct event *event, const struct slot *slot)
{
    u64 descriptor = event->args[0], room = event->args[2], flags = event->args[3];
    if (slot->indirect) {
        descriptor = user_int(event->args[1]);
        room = read_size(event->args[1] + 8);
        flags = user_int(event->args[1] + 12);
    }
    return discards(descriptor, flags) ? NOT_WRITTEN : smaller(event->result, room);
}

static __always_inline u64 option_unit(const struct event *event)
{
    bool filter = (u32)event->args[1] == SOL_SOCKET && (u32)event->args[2] == SO_GET_FILTER;
    return filter ? FILTER_INSTRUCTION : 1;
}

static __always_inline u64 length_of(struct thread *thread, const struct slot *slot, u64 address)
{
    const struct event *event = &thread->event;
    u64 given = argument(event, slot->length_arg);
    /* Many lengths are ints, whose register may hold anything in its upper half. */
    u64 count = (u32)given ? (u32)given : smaller(given, 0xffffffff);
    switch (slot->op) {
    case OP_COUNTED:
        return count * slot->unit;
    case OP_RETURNED:
        return smaller(event->result, slot->length_arg == NO_ARG ? ~0U : count) * slot->unit;
    case OP_RECEIVED:
        return length_received(event, slot);
    case OP_FITTED:
        return count && event->result <= count ? event->result * slot->unit : NOT_WRITTEN;
    case OP_SIZED:
        return smaller(read_size(given), thread->entry_length);
    case OP_OPTION:
        return smaller(read_size(given), thread->entry_length) * option_unit(event);
    case OP_SELF_SIZED:
        count = read_size(address + slot->length_arg);
        return count > slot->unit ? count : slot->unit;
    case OP_HELD:
        return (u64)read_size(argument(event, slot->arg) + slot->length_arg) * slot->unit;
    case OP_BITS:
        return (count + 7) / 8;
    case OP_ENCODED:
        return count >> 30 & slot->unit && count >> 16 & 0x3fff ? count >> 16 & 0x3fff
                                                                : NOT_WRITTEN;
    }
    return slot->unit;
}

/* Names the working directory if a Unix address is relative to it; false on a fault. */
static __always_inline bool want_socket_directory(struct thread *thread, u64 address, u8 arg)
{
    struct {
        u16 family;
        char first;
    } start;
    if (bpf_probe_read_user(&start, 3, (void *)address))
        return false;
    if (start.family == AF_UNIX && start.first && start.first != '/')
        want_name(thread, AT_FDCWD, arg);
    return true;
}

static __always_inline void add_access(struct thread *thread, s32 descriptor, u8 arg)
{
    u64 file = descriptor < 0 ? 0 : file_of(current_task(), descriptor);
    struct field *field = open_field(thread, arg, PART_ACCESS, 0);
    if (!file || !field || !room_left(thread))
        return;
    *(u8 *)(field + 1) = READ(file, f_mode, u32, file) / FMODE_WRITE & 1;
    close_field(thread, field, 1);
}

/* False if the memory could not be read. */
static __always_inline bool copy_slot(struct thread *thread, const struct slot *slot)
{
    const struct event *event = &thread->event;
    u64 value = slot->arg == RESULT_ARG ? event->result : argument(event, slot->arg);
    if (slot->op == OP_DESCRIPTOR || slot->op == OP_DIRECTORY) {
        if (slot->indirect)
            value = user_int(value + slot->indirect - 1);
        if ((s32)value >= 0 || (slot->op == OP_DIRECTORY && (s32)value == AT_FDCWD))
            want_name(thread, value, slot->arg);
        return true;
    }
    if (slot->op == OP_ACCESS) {
        add_access(thread, value, slot->arg);
        return true;
    }
    if (value && slot->indirect &&
        !read_user_word(event->head.abi, value + slot->indirect - 1, &value))
        return false;
    if (!value)
        return true;
    if (slot->op == OP_SOCKET_DIRECTORY)
        return want_socket_directory(thread, value, slot->arg);
    /* Held in the map, where the verifier does not track it, so that its paths rejoin. */
    volatile u64 *length = &thread->cursor;
    *length = length_of(thread, slot, value);
    if (*length == NOT_WRITTEN)
        return true;
    struct field *field = open_field(thread, slot->arg, slot->part, slot->indirect);
    if (slot->op == OP_STRING) {
        if (copy_string(thread, field, value, slot->limit))
            return true;
        if (!slot->unit)
            return false;
    }
    value += slot->skip;
    return copy_bytes(thread, field, value, *length, slot->limit) ||
           (slot->part == PART_DATA && copy_start(thread, field, value, *length, slot->limit));
}

/*
 * Whether something is to be copied in this phase; if so, sets the flags that its fields get.
 * BPF cannot fault a page in, so a read at entry often fails where the call's own read will not.
 */
static __always_inline bool is_due(struct thread *thread, u8 when, u32 fault_bit)
{
    u8 phase = thread->phase;
    if (when & phase & ~WHEN_RETRY) {
        thread->field_flags = phase & WHEN_ENTRY ? 0 : FIELD_FLAG_OUT;
        return true;
    }
    thread->field_flags = FIELD_FLAG_LATE;
    return when & phase & WHEN_RETRY && thread->faulted & fault_bit;
}

static __always_inline void copy_arguments(struct thread *thread, const struct plan *plan)
{
#pragma nounroll
    for (u64 index = 0; index < SLOT_COUNT && index < plan->slot_count; index++) {
        const struct slot *slot = &plan->slots[index];
        if ((slot->op == OP_SIZED || slot->op == OP_OPTION) && thread->phase & WHEN_ENTRY)
            thread->entry_length = read_size(argument(&thread->event, slot->length_arg));
        if (is_due(thread, slot->when, 1 << index) && !copy_slot(thread, slot))
            thread->faulted |= 1 << index;
    }
    if (!plan->vector.shape)
        return;
    bool due = is_due(thread, plan->vector.when, VECTOR_FAULTED);
    bool totalled = plan->vector.shape == SHAPE_MESSAGES && thread->phase & WHEN_POSITIVE;
    if (!due && !totalled)
        return;
    thread->vector = plan->vector;
    begin_stage(thread, WORK_VECTOR);
    thread->copied = totalled;
    if (!due)
        thread->step = MESSAGES_MAX;
}
