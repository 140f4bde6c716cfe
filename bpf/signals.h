/*
 * A signal is a row when a thread takes it. Two sorts are never taken as themselves, and are rows
 * when they are sent: those ignored, and fatal ones, which the kernel turns into a bare SIGKILL.
 */

#define SIGKILL 9
#define SIGCHLD 17
#define SI_USER 0
#define SI_KERNEL 0x80
#define SI_TIMER (-2)
#define SI_SIGIO (-5)
#define SEND_SIG_NOINFO 0
#define SEND_SIG_PRIV 1
#define TRACE_SIGNAL_DELIVERED 0
#define TRACE_SIGNAL_IGNORED 1
#define NO_SENDER (-1)
/* Those that dump core: QUIT, ILL, TRAP, ABRT, BUS, FPE and SEGV; XCPU and XFSZ; and SYS. */
#define CRASH_SIGNALS (0x1f8ULL | 1ULL << 11 | 3ULL << 24 | 1ULL << 31)

struct signal_info {
    s32 number;
    s32 error;
    s32 code;
    s32 unused;
    u64 details[4]; /* the start of siginfo's union; most members begin with the sender's pid */
};

struct sender_key {
    u32 receiver;
    u32 number;
};

/* siginfo numbers the sender in the receiver's PID namespace. This has it in the collector's. */
BPF_TABLE("lru_hash", struct sender_key, u32, senders, 4096);
BPF_PERCPU_ARRAY(signal_rows, struct event, 1);

static __always_inline bool has_sender(const struct signal_info *info)
{
    if (info->code <= SI_USER)
        return info->code != SI_TIMER && info->code != SI_SIGIO;
    return info->number == SIGCHLD && info->code != SI_KERNEL;
}

static __always_inline void send_signal(void *context, const struct run *run, u64 task,
                                        struct event *event, const struct signal_info *info,
                                        s64 sender)
{
    event->head.kind = KIND_SIGNAL;
    event->number = info->number;
    event->head.abi = abi_of_call(current_task()) & ~1; /* the kernel's own siginfo is 64-bit */
    event->args[0] = (s64)info->code;
    event->args[1] = has_sender(info) && sender ? sender : NO_SENDER;
    event->args[2] = (s64)info->error;
    event->args[3] = info->details[0];
    event->args[4] = info->details[1];
    event->args[5] = info->details[2];
    if (info->number == SIGCHLD && info->code > SI_USER)
        event->result = info->details[3] + 1; /* the child's system time; 0 would be unknown */
    send_notice(context, run, task, event);
}

int on_signal_generate(struct bpf_raw_tracepoint_args *context)
{
    struct run *run = this_run();
    u64 source = context->args[1], task = context->args[2];
    u32 outcome = context->args[4];
    if (!run->enabled || selection_of(run, task) != SELECTION_TRACED)
        return PASS_ON;
    struct signal_info info = {.code = source == SEND_SIG_PRIV ? SI_KERNEL : SI_USER};
    if (source > SEND_SIG_PRIV)
        bpf_probe_read_kernel(&info, sizeof(info), (void *)source);
    info.number = context->args[0];
    u32 sender = pid_of(run, bpf_get_current_task());
    if (source > SEND_SIG_PRIV && shares_our_namespace(run, task))
        sender = info.details[0];

    u64 signal = READ(task_struct, signal, u64, task);
    bool exiting = READ(signal_struct, flags, u32, signal) & SIGNAL_GROUP_EXIT;
    bool fatal = exiting && READ(signal_struct, group_exit_code, s32, signal) == info.number;
    if (outcome == TRACE_SIGNAL_IGNORED ? !exiting : outcome == TRACE_SIGNAL_DELIVERED && fatal) {
        struct event event = {};
        send_signal(context, run, task, &event, &info, sender);
    } else if (outcome == TRACE_SIGNAL_DELIVERED) {
        struct sender_key key = {.receiver = pid_of(run, task), .number = info.number};
        senders.update(&key, &sender);
    }
    return PASS_ON;
}

int on_signal_deliver(struct bpf_raw_tracepoint_args *context)
{
    struct run *run = this_run();
    u64 source = context->args[1], task = bpf_get_current_task();
    if (!run->enabled || source <= SEND_SIG_PRIV || (s32)context->args[0] == SIGKILL ||
        selection_of(run, task) != SELECTION_TRACED)
        return PASS_ON;
    u32 number = context->args[0], first = 0;
    struct event *event = signal_rows.lookup(&first);
    if (!event)
        return PASS_ON;
    *event = (struct event){};
    if (number < 64 && CRASH_SIGNALS >> number & 1)
        event->tag = take_stack(context, run, STACK_AT_SIGNAL);
    struct signal_info info = {};
    bpf_probe_read_kernel(&info, sizeof(info), (void *)source);
    u32 sender = info.details[0];
    if (!shares_our_namespace(run, task)) {
        struct sender_key key = {.receiver = pid_of(run, task), .number = info.number};
        u32 *known = senders.lookup(&key);
        sender = known ? *known : 0;
    }
    send_signal(context, run, task, event, &info, sender);
    return PASS_ON;
}
