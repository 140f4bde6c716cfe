/*
 * The probes on a TLS library's functions. A return is seen at the function's `ret` instructions,
 * never through the kernel's trampoline, which some programs do not survive. A user probe runs
 * between its thread's syscalls, so the row is assembled in the thread's state.
 */

#define TLS_CALLS_MAX 16384

struct tls_plan {
    u8 role;
    u8 function; /* the row's number */
    u8 count;    /* how it tells the bytes that it moved */
    u8 abi;
    u16 sources[4]; /* of the arguments: places in pt_regs, unless they are on the stack */
    u16 stack_source;
    u16 result_source;
    u16 link_source; /* of the return address; 0 if that is on the stack */
};

struct tls_call_key {
    u64 thread;
    u64 frame;
};

struct tls_call {
    u64 caller;
    u64 start_ns;
    u64 object;
    u64 buffer;
    u64 asked;
    u64 count_address;
    u32 probe;
    u32 tag;
    u64 earlier_rows; /* of its connection, in its direction */
};

BPF_ARRAY(early_tls_calls, u64, 1);
BPF_HASH(tls_plans, u32, struct tls_plan, TLS_PROBES_MAX);
BPF_TABLE("lru_hash", struct tls_call_key, struct tls_call, tls_calls, TLS_CALLS_MAX);

static __always_inline u64 register_at(void *context, const struct tls_plan *plan, u64 source)
{
    u64 value = read_kernel(u64, (u64)context + source);
    return is_narrow(plan->abi) ? (u32)value : value;
}

static __always_inline u64 user_word(const struct tls_plan *plan, u64 address)
{
    u64 word;
    read_user_word(plan->abi, address, &word);
    return word;
}

static __always_inline u64 call_argument(void *context, const struct tls_plan *plan, u32 index)
{
    if (plan->abi == ABI_I386)
        return user_word(plan, register_at(context, plan, plan->stack_source) + 4 * (index + 1));
    return register_at(context, plan, plan->sources[index]);
}

static __always_inline u64 caller_of(void *context, const struct tls_plan *plan, u64 frame)
{
    return plan->link_source ? register_at(context, plan, plan->link_source)
                             : user_word(plan, frame);
}

static __always_inline u32 *rows_of(struct connection *connection, const struct tls_plan *plan)
{
    return plan->role == TLS_ROLE_READ ? &connection->reads : &connection->writes;
}

/* The handshake may mend an early guess. After that, a read is too weak a reason to change it. */
static __always_inline void guess_from_receipt(struct tls_thread *state,
                                               struct connection *connection,
                                               const struct connection_key *key)
{
    if (state->sockets_received == 1 && !(connection->socket.inode && has_moved_bytes(connection)))
        join_socket(connection, key, &state->received);
    forget_received(state);
}

/* Those that come before a send share its records, so the first says how long that one is. */
static __always_inline void await_send(struct tls_thread *state, u64 object, u64 size)
{
    if (state->objects_written && state->written_object == object)
        return;
    state->objects_written++;
    state->written_object = object;
    state->written_size = size;
}

static __always_inline void enter_call(void *context, const struct run *run, void *task,
                                       struct tls_thread *state, const struct tls_plan *plan,
                                       u32 probe)
{
    struct connection_key key;
    key_connection(&key, task, call_argument(context, plan, 0));
    if (plan->role == TLS_ROLE_END) {
        end_connection(&key);
        return;
    }
    struct connection *connection = connection_of(task, &key);
    if (!connection) {
        count_loss(KIND_TLS);
        return;
    }
    if (plan->role == TLS_ROLE_SET_SOCKET) {
        s32 descriptor = call_argument(context, plan, 1);
        struct tls_socket socket = {socket_inode(task, descriptor), descriptor, true};
        join_socket(connection, &key, &socket);
        return;
    }
    if (plan->role == TLS_ROLE_READ || plan->role == TLS_ROLE_HANDSHAKE)
        guess_from_receipt(state, connection, &key);
    if (plan->role == TLS_ROLE_HANDSHAKE)
        return;

    u64 frame = register_at(context, plan, plan->stack_source);
    if (plan->role == TLS_ROLE_FLUSH) {
        state->flushed_object = key.object;
        state->flushing_frame = frame;
        return;
    }
    struct tls_call_key call_key = {thread_life(task), frame};
    struct tls_call *earlier = tls_calls.lookup(&call_key);
    if (earlier && earlier->probe == probe)
        count_loss(KIND_TLS); /* that one was never seen to return */
    struct tls_call call = {
        .caller = caller_of(context, plan, frame),
        .object = key.object,
        .buffer = call_argument(context, plan, 1),
        .asked = call_argument(context, plan, 2),
        .count_address = call_argument(context, plan, 3),
        .probe = probe,
        .earlier_rows = *rows_of(connection, plan),
        .start_ns = bpf_ktime_get_ns(),
    };
    if (tls_calls.update(&call_key, &call))
        count_loss(KIND_TLS);
    state->frame = frame;
    state->inside.inode = 0;
    state->has_called = true;
    struct tls_call *stored = STACK_RING_PAGES ? tls_calls.lookup(&call_key) : NULL;
    if (stored) {
        stored->tag = take_stack(context, run, STACK_AT_PROBE);
        stored->start_ns = bpf_ktime_get_ns();
    }
}

/* The id that syscalls on the socket have. One that is closed or moved keeps the last. */
static __always_inline void name_socket(void *context, const struct run *run, void *task,
                                        struct thread *thread, struct connection *connection)
{
    struct tls_socket *socket = &connection->socket;
    if (socket->inode && socket_inode(task, socket->descriptor) == socket->inode) {
        u64 print = fingerprint(task, thread, socket->descriptor);
        connection->file = print ? known_id(run, print) : 0;
        if (print && !connection->file)
            connection->file = send_name(context, run, task, thread, print);
        thread->event.args[TLS_DESCRIPTOR_ARG] = socket->descriptor;
    } else {
        thread->event.args[TLS_DESCRIPTOR_ARG] = ~0ULL;
    }
    thread->event.file = connection->file;
    thread->event.args[TLS_GUESSED_ARG] = socket->inode && !socket->sure;
}

static __always_inline void begin_row(struct thread *thread, const struct tls_plan *plan,
                                      const struct tls_call *call, s64 result, u64 moved)
{
    struct event *event = &thread->event;
    begin_event(thread, KIND_TLS);
    event->head.abi = plan->abi;
    event->number = plan->function;
    event->tag = call->tag;
    event->start_ns = call->start_ns;
    event->end_ns = bpf_ktime_get_ns();
    event->result = result;
    event->args[TLS_OBJECT_ARG] = call->object;
    event->args[TLS_ASKED_ARG] = plan->count == TLS_COUNT_INT ? (u32)call->asked : call->asked;
    event->args[TLS_MOVED_ARG] = moved;
    thread->field_flags = plan->role == TLS_ROLE_READ ? FIELD_FLAG_OUT : 0;
    copy_bytes(thread, open_field(thread, 1, PART_DATA, 0), call->buffer, moved, DATA_LIMIT);
}

static __always_inline void end_call(void *context, const struct run *run, void *task,
                                     struct thread *thread, struct tls_thread *state,
                                     const struct tls_plan *plan, const struct tls_call *call,
                                     u64 frame, s64 result)
{
    struct connection_key key;
    key_connection(&key, task, call->object);
    struct connection *connection = connection_of(task, &key);
    if (!connection) {
        count_loss(KIND_TLS);
        return;
    }
    /* In some libraries one of these functions calls another, which has then made the row. */
    bool repeats = *rows_of(connection, plan) > call->earlier_rows ||
                   (state->flushed_object == call->object && frame < state->flushing_frame);
    if (state->frame == frame && (state->inside.sure || !connection->socket.inode))
        join_socket(connection, &key, &state->inside);
    if (result <= 0 || repeats)
        return;
    u64 moved = plan->count == TLS_COUNT_STORED ? user_word(plan, call->count_address) : result;
    if (!moved)
        return;
    ++*rows_of(connection, plan);
    if (plan->role == TLS_ROLE_WRITE && !state->inside.inode)
        await_send(state, call->object, moved);
    if (thread->in_call) {
        count_loss(KIND_SYSCALL); /* the kernel skipped its exit program */
        thread->in_call = false;
    }
    announce_self(context, run, task, thread);
    begin_row(thread, plan, call, result, moved);
    if (thread->event.end_ns - call->start_ns < MIN_DURATION_NS)
        return;
    thread->event.args[TLS_STREAM_ARG] = connection->stream;
    name_socket(context, run, task, thread, connection);
    if (!thread->announced || !send_event(context, thread))
        count_loss(KIND_TLS);
}

/*
 * It began before the probes, so its buffer is unknown. That only makes its own connection begin
 * later, where a loss would leave every connection in doubt.
 */
static __always_inline void count_early_call(void)
{
    u32 first = 0;
    u64 *count = early_tls_calls.lookup(&first);
    if (count)
        __sync_fetch_and_add(count, 1);
}

static __always_inline void leave_call(void *context, const struct run *run, void *task,
                                       struct thread *thread, struct tls_thread *state,
                                       const struct tls_plan *plan, u32 probe)
{
    u64 frame = register_at(context, plan, plan->stack_source);
    if (plan->role == TLS_ROLE_FLUSH) {
        if (frame >= state->flushing_frame)
            state->flushed_object = 0;
        return;
    }
    s64 result = register_at(context, plan, plan->result_source);
    if (plan->count != TLS_COUNT_LONG || is_narrow(plan->abi))
        result = (s32)result;
    struct tls_call_key key = {thread_life(task), frame};
    struct tls_call *call = tls_calls.lookup(&key);
    if (!call && result > 0 && !state->has_called) {
        count_early_call();
        state->has_called = true;
    }
    if (!call || call->probe != probe || call->caller != caller_of(context, plan, frame))
        return; /* a `ret` that other functions reach too */
    end_call(context, run, task, thread, state, plan, call, frame, result);
    state->frame = 0;
    tls_calls.delete(&key);
}

int on_probe(void *context)
{
    u64 cookie = bpf_get_attach_cookie(context);
    u32 scope = cookie >> 32, probe = cookie & (COOKIE_RETURN - 1);
    struct run *run = this_run();
    struct tls_plan *plan = tls_plans.lookup(&probe);
    void *task = current_task();
    if (!run->enabled || !plan || (scope && scope != pid_of(run, (u64)task)))
        return 0;
    bool selected;
    struct thread *thread = traced_thread(run, task, &selected);
    if (thread ? thread->held : !selected)
        return 0;
    note_probed(pid_of(run, (u64)task));
    struct tls_thread *state = find_tls_thread(task);
    if (!state)
        state = create_tls_thread(task);
    if (!thread || !state) {
        if (cookie & COOKIE_RETURN)
            count_loss(KIND_TLS);
    } else if (cookie & COOKIE_RETURN) {
        leave_call(context, run, task, thread, state, plan, probe);
    } else {
        enter_call(context, run, task, state, plan, probe);
    }
    return 0;
}
