/*
 * Who or what wakes a thread. In an interrupt it is not the current task, and a program cannot ask
 * whether it is in one. So each CPU's interrupts are followed as they begin and end.
 */

#define PF_KTHREAD 0x200000
#define TIMER_SOFTIRQ 1
#define NET_TX_SOFTIRQ 2
#define NET_RX_SOFTIRQ 3
#define BLOCK_SOFTIRQ 4
#define HRTIMER_SOFTIRQ 8
#define PACKET_SLOTS 4096
#define JOURNAL 0x3264626a /* "jbd2": ext4's thread, for which an fsync waits */

/* It may be gone when its packet arrives: ksoftirqd or another CPU can receive that much later. */
struct sender {
    u64 task; /* 0 for none */
    u64 start_time;
    u64 thread; /* its id, if it is traced */
};

struct interrupts {
    u32 hard; /* each a WAKER_, or 0 outside one */
    u32 soft;
    u64 soft_task;        /* a real-time kernel can preempt a soft one */
    struct sender sender; /* of the packet that is being received, if it is from this machine */
};

/* A packet on its way through the loopback device or a veth pair. */
struct packet {
    u64 key;
    struct sender sender;
};

BPF_PERCPU_ARRAY(interrupts, struct interrupts, 1);
BPF_ARRAY(packets, struct packet, PACKET_SLOTS);

static __always_inline struct interrupts *interrupts_here(void)
{
    u32 first = 0;
    return interrupts.lookup(&first);
}

static __always_inline int set_hard(u32 waker)
{
    struct interrupts *here = interrupts_here();
    if (here)
        here->hard = waker;
    return 0;
}

static __always_inline int set_soft(u32 waker)
{
    struct interrupts *here = interrupts_here();
    if (here) {
        here->soft = waker;
        here->soft_task = bpf_get_current_task();
        here->sender.task = 0;
    }
    return 0;
}

int on_irq_handler_entry(struct bpf_raw_tracepoint_args *context)
{
    return set_hard(WAKER_INTERRUPT);
}

int on_irq_handler_exit(struct bpf_raw_tracepoint_args *context)
{
    return set_hard(WAKER_NONE);
}

int on_hrtimer_expire_entry(struct bpf_raw_tracepoint_args *context)
{
    return set_hard(WAKER_TIMER);
}

int on_hrtimer_expire_exit(struct bpf_raw_tracepoint_args *context)
{
    return set_hard(WAKER_NONE);
}

int on_softirq_entry(struct bpf_raw_tracepoint_args *context)
{
    /* A digit for each vector. clang would make a table of branches, which bcc cannot load. */
    const u64 kinds = WAKER_TIMER << 4 * TIMER_SOFTIRQ | WAKER_NETWORK << 4 * NET_TX_SOFTIRQ |
                      WAKER_NETWORK << 4 * NET_RX_SOFTIRQ | WAKER_DISK << 4 * BLOCK_SOFTIRQ |
                      (u64)WAKER_TIMER << 4 * HRTIMER_SOFTIRQ;
    u32 waker = kinds >> 4 * (context->args[0] & 15) & 15;
    return set_soft(waker ? waker : WAKER_INTERRUPT);
}

int on_softirq_exit(struct bpf_raw_tracepoint_args *context)
{
    return set_soft(WAKER_NONE);
}

/* The interrupt in which this CPU is, or WAKER_NONE. `sender` gets that of its packet, if any. */
static __always_inline u8 interrupt_here(struct sender *sender)
{
    struct interrupts *here = interrupts_here();
    if (!here || here->hard)
        return here ? here->hard : WAKER_NONE;
    if (!here->soft || here->soft_task != bpf_get_current_task())
        return WAKER_NONE;
    if (here->sender.task)
        *sender = here->sender;
    return here->soft;
}

/* Some interrupts have no tracepoint, so a task that is neither in a call nor exiting gives 0. */
static __always_inline u64 acting_task(void)
{
    u64 task = bpf_get_current_task();
    if (READ(task_struct, flags, u32, task) & (PF_KTHREAD | PF_EXITING))
        return READ(task_struct, pid, u32, task) ? task : 0;
    return number_of_call(current_task()) >= 0 ? task : 0;
}

/* Who this CPU works for: the current task, or in an interrupt the sender of the packet. */
static __always_inline u8 find_sender(void *context, struct run *run, struct sender *sender)
{
    u8 interrupt = interrupt_here(sender);
    u64 task = interrupt ? 0 : acting_task();
    if (!task)
        return interrupt;
    sender->task = task;
    sender->start_time = READ(task_struct, start_time, u64, task);
    struct clock *clock = clock_of(run, task);
    if (!clock)
        return WAKER_NONE;
    announce_clock(context, run, task, clock);
    sender->thread = clock->identity.id;
    return WAKER_THREAD;
}

static __always_inline struct packet *packet_slot(u64 buffer, u64 *key)
{
    *key = mix(buffer, READ(sk_buff, dev, u64, buffer));
    u32 index = *key % PACKET_SLOTS;
    return packets.lookup(&index);
}

int on_netif_rx(struct bpf_raw_tracepoint_args *context)
{
    u64 key;
    struct run *run = scheduled_run();
    struct packet *packet = packet_slot(context->args[0], &key);
    if (!run || !packet)
        return 0;
    struct sender sender = {};
    find_sender(context, run, &sender);
    packet->sender = sender;
    packet->key = key;
    return 0;
}

int on_netif_receive_skb(struct bpf_raw_tracepoint_args *context)
{
    u64 key;
    struct packet *packet = packet_slot(context->args[0], &key);
    struct interrupts *here = interrupts_here();
    if (!packet || !here)
        return 0;
    here->sender = packet->sender;
    if (packet->key == key)
        packet->key = 0;
    else
        here->sender.task = 0;
    return 0;
}

/* Its id, once the ring has taken its ids and name. 0 if it lies outside our PID namespace. */
static __always_inline u64 announce_outsider(void *context, const struct run *run, u64 task)
{
    if (!tid_of(run, task))
        return 0;
    struct thread_record identity = {};
    describe_thread(run, task, &identity);
    identity.head.kind = ASIDE_OUTSIDER;
    return announce_once(context, &identity) ? identity.id : 0;
}

static __always_inline bool is_journal(u64 task)
{
    return READ(task_struct, flags, u32, task) & PF_KTHREAD &&
           READ(task_struct, comm, u32, task) == JOURNAL;
}

static __always_inline void name_waker(void *context, struct run *run, struct stint *stint)
{
    struct sender sender = {};
    u8 waker = find_sender(context, run, &sender);
    stint->waker = sender.thread ? WAKER_THREAD : waker;
    stint->woken_by = sender.thread;
    if (!sender.task || stint->waker == WAKER_THREAD)
        return;
    stint->waker = WAKER_OUTSIDE;
    if (READ(task_struct, start_time, u64, sender.task) != sender.start_time)
        return;
    if (is_journal(sender.task))
        stint->waker = WAKER_DISK;
    else
        stint->woken_by = announce_outsider(context, run, sender.task);
}
