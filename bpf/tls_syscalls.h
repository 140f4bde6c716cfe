/*
 * What --tls learns from syscalls, whether or not they are recorded: which socket carries a
 * connection, and when a process may have gained a library.
 *
 * A record that moves within a library's call tells the socket for sure. A program that gives the
 * library memory buffers moves the records itself, just before a read or just after a write. That
 * makes a guess, unless the thread has waited meanwhile, or has dealt with several at once.
 */

#define TLS_THREADS_MAX 16384
#define PROT_EXEC 4
#define MAP_ANONYMOUS 0x20
#define CALL_REACH 65536 /* of the stack, from a library's function down to its syscall */

#define RECORD_HEAD 5
#define FIRST_RECORD_TYPE 20
#define APPLICATION_DATA 23 /* the last type */
#define TLS_MAJOR 3
#define DTLS_MAJOR 0xfe
#define RECORD_TEXT_MAX 16384
#define RECORD_OVERHEAD_MAX 96 /* an IV, a MAC and a block of padding */

struct tls_thread {
    u64 frame;                  /* of the library's call in progress, or 0 */
    struct tls_socket inside;   /* what that call has used */
    struct tls_socket received; /* a record came from it, and no call has read since */
    u32 sockets_received;
    u32 objects_written; /* since the thread last sent a record */
    u64 written_object;
    u64 written_size;
    u64 flushed_object; /* what it writes below this frame has had its rows */
    u64 flushing_frame;
    u64 has_called;
};

/* Asks the collector to look at what a process has mapped. */
struct code_change {
    u64 pid;
    u64 time_ns;
};

BPF_ARRAY(syscall_watches, u8, ABI_COUNT *NUMBERS_PER_ABI);
BPF_TABLE("lru_hash", u64, struct tls_thread, tls_threads, TLS_THREADS_MAX);
/* By pid: when it last moved application data outside any probed call. */
BPF_TABLE("lru_hash", u32, u64, unprobed_records, TLS_THREADS_MAX);
/* The pids of those whose present program has come to a probe. */
BPF_TABLE("lru_hash", u32, u8, probed_processes, TLS_THREADS_MAX);
BPF_RINGBUF_OUTPUT(code_changes, CODE_CHANGE_BYTES / PAGE_SIZE);

static __always_inline u64 thread_life(void *task)
{
    return mix(bpf_get_current_task(), LOAD(task_struct, start_time, u64, task));
}

static __always_inline struct tls_thread *find_tls_thread(void *task)
{
    u64 key = thread_life(task);
    return tls_threads.lookup(&key);
}

static __always_inline struct tls_thread *create_tls_thread(void *task)
{
    u64 key = thread_life(task);
    struct tls_thread blank = {};
    tls_threads.insert(&key, &blank);
    return tls_threads.lookup(&key);
}

static __always_inline void tell_of_change(u32 pid, u64 time_ns)
{
    struct code_change change = {pid, time_ns};
    code_changes.ringbuf_output(&change, sizeof(change), BPF_RB_FORCE_WAKEUP);
}

/* The first of a process is a reason to look at it, in case a change has gone unseen. */
static __always_inline void note_unprobed_record(u32 pid)
{
    u64 now = bpf_ktime_get_ns();
    u64 *latest = unprobed_records.lookup(&pid);
    if (latest) {
        *latest = now;
        return;
    }
    unprobed_records.update(&pid, &now);
    tell_of_change(pid, now);
}

static __always_inline void note_probed(u32 pid)
{
    u8 yes = true;
    if (!probed_processes.lookup(&pid))
        probed_processes.update(&pid, &yes);
}

/* A child of vfork has its parent's memory, and is about to run another program. */
static __always_inline bool changes_code(const struct run *run, void *task, u8 watch,
                                         const u64 *args, s64 result)
{
    if (watch == WATCH_MAP)
        return args[2] & PROT_EXEC && !(args[3] & MAP_ANONYMOUS);
    if (result || pid_of(run, (u64)task) != tid_of(run, (u64)task))
        return false;
    return !READ(task_struct, vfork_done, u64, task);
}

static __always_inline u64 first_buffer(u32 abi, u8 watch, u64 argument)
{
    u64 address = argument;
    if (watch & WATCH_MESSAGE)
        read_user_word(abi, address + (is_narrow(abi) ? 8 : 16), &address); /* msg_iov */
    if (watch & (WATCH_MESSAGE | WATCH_VECTOR))
        read_user_word(abi, address, &address);
    return address;
}

static __always_inline bool is_record(const u8 *head)
{
    return head[0] >= FIRST_RECORD_TYPE && head[0] <= APPLICATION_DATA &&
           (head[1] == TLS_MAJOR || head[1] == DTLS_MAJOR);
}

/* Whether this can be the first record of a write of that size. */
static __always_inline bool may_hold(const u8 *head, u64 size)
{
    u64 length = head[3] << 8 | head[4];
    return head[0] == APPLICATION_DATA &&
           length - smaller(size, RECORD_TEXT_MAX) <= RECORD_OVERHEAD_MAX;
}

static __always_inline void guess_from_send(void *task, struct tls_thread *state,
                                            const struct tls_socket *socket, const u8 *head)
{
    bool fits = state->objects_written == 1 && may_hold(head, state->written_size);
    state->objects_written = 0;
    if (!fits)
        return;
    struct connection_key key;
    key_connection(&key, task, state->written_object);
    struct connection *connection = connections.lookup(&key);
    if (connection && connection->stream)
        join_socket(connection, &key, socket);
}

static __always_inline void follow_bytes(const struct run *run, void *task, u8 watch,
                                         s32 descriptor, const u8 *head)
{
    bool record = is_record(head);
    struct tls_thread *state = find_tls_thread(task);
    if (!state && !record)
        return;
    struct tls_socket socket = {socket_inode(task, descriptor), descriptor};
    if (socket.inode && !state)
        state = create_tls_thread(task);
    if (!socket.inode || !state)
        return;
    if (state->frame - LOAD(pt_regs, sp, u64, user_registers(task)) < CALL_REACH) {
        /* Other bytes may be the rest of a record, or else a callback's own. */
        socket.sure = record;
        if (record || !state->inside.inode)
            state->inside = socket;
        return;
    }
    if (!record) {
        if (watch & WATCH_RECEIVE)
            state->received.inode = 0;
        return;
    }
    if (head[0] == APPLICATION_DATA)
        note_unprobed_record(pid_of(run, (u64)task));
    if (watch & WATCH_SEND) {
        guess_from_send(task, state, &socket, head);
        return;
    }
    state->sockets_received += socket.inode != state->received.inode;
    state->received = socket;
}

static __always_inline void forget_received(struct tls_thread *state)
{
    state->received.inode = 0;
    state->sockets_received = 0;
}

int watch_syscall(struct bpf_raw_tracepoint_args *context)
{
    void *task = current_task();
    u32 abi = abi_of_call(task), index = plan_index(abi, number_of_call(task));
    s64 result = returned_value(context);
    u8 *found = syscall_watches.lookup(&index);
    struct run *run = this_run();
    if (!found || !*found || !run->enabled || (u64)result >= (u64)-MAX_ERRNO)
        return PASS_ON;
    u8 watch = *found;
    bool selected;
    struct thread *thread = traced_thread(run, task, &selected);
    if (!thread || thread->held)
        return PASS_ON;

    if (watch == WATCH_WAIT) {
        struct tls_thread *state = find_tls_thread(task);
        if (state) {
            forget_received(state);
            state->objects_written = 0;
        }
        return PASS_ON;
    }
    u64 args[6];
    read_arguments(user_registers(task), abi, args);
    if (watch & (WATCH_RECEIVE | WATCH_SEND)) {
        u8 head[RECORD_HEAD] = {};
        if (result >= RECORD_HEAD)
            bpf_probe_read_user(head, sizeof(head), (void *)first_buffer(abi, watch, args[1]));
        follow_bytes(run, task, watch, args[0], head);
    } else if (changes_code(run, task, watch, args, result)) {
        u32 pid = pid_of(run, (u64)task);
        if (watch == WATCH_START) {
            unprobed_records.delete(&pid);
            probed_processes.delete(&pid);
        }
        tell_of_change(pid, bpf_ktime_get_ns());
    }
    return PASS_ON;
}
