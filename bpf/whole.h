/* What is too long for a slot: netlink's messages, and filters. It is copied at exit. */

#define AF_NETLINK 16
#define NETLINK_ROUTE 0
#define NETLINK_SOCK_DIAG 4
#define NETLINK_GENERIC 16
#define SO_ATTACH_FILTER 26
#define SO_ATTACH_REUSEPORT_CBPF 51

/* The last descriptor that was named gives a hint, so that other sockets and files pay nothing. */
static __always_inline void want_whole(struct thread *thread, const struct plan *plan)
{
    if (!plan->whole || (plan->whole < WHOLE_FILTER && thread->name.socket.family != AF_NETLINK))
        return;
    thread->whole = plan->whole;
    thread->whole_arg = plan->whole_arg;
    thread->whole_shape = plan->vector.shape;
    thread->work |= WORK_WHOLE;
}

/* Other protocols' bodies are not decoded, and some hold keys. */
static __always_inline bool is_decoded_netlink(struct thread *thread, s32 descriptor)
{
    const struct socket_facts *socket = &thread->name.socket;
    if (descriptor < 0 || !fingerprint(current_task(), thread, descriptor))
        return false;
    return socket->family == AF_NETLINK &&
           (socket->protocol == NETLINK_ROUTE || socket->protocol == NETLINK_SOCK_DIAG ||
            socket->protocol == NETLINK_GENERIC);
}

/* This and the next leave the address in `cursor`, and the length in `resume`. */
static __always_inline void find_filter(struct thread *thread, u64 arg)
{
    const struct event *event = &thread->event;
    u32 level = argument(event, arg - 2), name = argument(event, arg - 1);
    if (thread->whole == WHOLE_OPTION &&
        (level != SOL_SOCKET || (name != SO_ATTACH_FILTER && name != SO_ATTACH_REUSEPORT_CBPF)))
        return;
    thread->cursor = user_word(thread, argument(event, arg), 1);
    thread->resume = (u16)user_word(thread, argument(event, arg), 0) * FILTER_INSTRUCTION;
}

static __always_inline void find_buffer(struct thread *thread, u64 arg)
{
    const struct event *event = &thread->event;
    if (!is_decoded_netlink(thread, argument(event, arg - 1)))
        return;
    u64 address = argument(event, arg), length = argument(event, arg + 1);
    if (thread->whole_shape == SHAPE_MESSAGE)
        address = user_word(thread, address, MESSAGE_IOVEC);
    if (thread->whole_shape) {
        length = user_word(thread, address, 1);
        address = user_word(thread, address, 0);
    }
    if (thread->whole == WHOLE_RECEIVED)
        length = event->result > 0 ? smaller(length, event->result) : 0;
    thread->cursor = address;
    thread->resume = length > DATA_LIMIT ? length : 0;
}

int stage_whole(struct bpf_raw_tracepoint_args *context)
{
    struct thread *thread = staged_thread();
    if (!thread)
        return PASS_ON;
    thread->work &= ~WORK_WHOLE;
    thread->resume = 0;
    thread->field_flags = FIELD_FLAG_OUT;
    if (thread->whole < WHOLE_FILTER)
        find_buffer(thread, thread->whole_arg);
    else
        find_filter(thread, thread->whole_arg);
#pragma nounroll
    for (int stretch = 0; stretch < WHOLE_MAX / COPY_MAX && thread->resume; stretch++) {
        make_room(context, thread);
        struct field *field = open_field(thread, NO_ARG, PART_WHOLE, 0);
        if (!copy_bytes(thread, field, thread->cursor, thread->resume, COPY_MAX))
            break;
        thread->cursor += COPY_MAX;
        thread->resume -= smaller(thread->resume, COPY_MAX);
    }
    return advance(context, thread);
}
