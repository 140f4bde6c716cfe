/* What the programs remember: one struct for the run, and one for each traced thread. */

#define MAX_THREADS GROWING_SIZE(131072, 4096)

struct run {
    u32 enabled;
    u32 pid_level; /* the depth of the collector's PID namespace */
    u64 pid_namespace;
    u64 calibration_ns; /* once it is enabled, when that was */
    u64 name_epoch;     /* counts renames and mounts on the machine; from bit 32 on, renewals */
    u64 lost_calls;
    u64 lost_other;
    u64 scheduling_ns; /* since when the programs of scheduler.c are attached, or 0 */
    u64 registers_at;  /* in the kernel stack of any task */
};

enum splitting {
    SPLITTING_OFF = 0,
    SPLITTING_STAYED = 1, /* on its CPU, so far */
    SPLITTING_LEFT = 2,   /* and `split` is of this call */
};

enum work {
    WORK_VECTOR = 1,
    WORK_IMAGE = 2,
    WORK_SUBMIT = 4,
    WORK_EXEC_ROW = 8,
    WORK_WAIT_STACK = 16,
    WORK_OPERATION = 32,
    WORK_WHOLE = 64,
    WORK_TASK_IDS = 128,
};

/* What an operation of io_uring needs between its submission and its end. */
struct submission {
    struct ring_facts facts;
    u64 ring;
    u64 ring_life; /* with ring_births, tells the ring from a later one at its address */
    u64 memory;
    u64 data; /* the address of its buffer, iovecs or message */
    u64 vector_print;
    u64 first_iovec[2];
    u32 faulted;
    u32 entry_length;
    u8 pending;
    u8 multishot;
    u8 chained; /* it starts when others have ended, which may fill its buffer or its file's slot */
    u8 refused; /* at its submission, so that nothing has been copied */
    u32 ring_births;
};

/*
 * A thread's call is assembled in place between entry and exit. Since no other thread writes
 * here, a program that is preempted finds its data intact. The struct stays under 16 KiB with the
 * hash table's own header, the size class it is allocated from. The collector reads its start, up
 * to the payload.
 */
struct thread {
    struct thread_record identity;
    u8 announced; /* the identity reached the ring */
    u8 in_call;
    u8 held;    /* a workload before its execve */
    u8 spoiled; /* a piece was lost, so the whole event is */
    u8 work;
    u8 field_flags;               /* given to each field that is added */
    u8 phase;                     /* WHEN_ flags */
    u8 has_called;                /* an entry or an exit has been seen */
    struct submission submission; /* of a deputy */
    struct event event;
    /* A copy is checked against PAYLOAD_MAX at run time, but the verifier bounds its offset and
     * its size separately. The name's buffer is the slack that it asks for. */
    u8 payload[PAYLOAD_MAX];
    struct name_record name;
    u8 name_text[PATH_MAX + NAME_MAX];
    u32 faulted; /* a bit for each slot whose read failed at entry, and VECTOR_FAULTED */
    u32 entry_length;
    u32 calls_sent;
    u32 splitting;
    struct vector vector;
    u8 nested; /* all ones if its PID namespace lies within the collector's */
    u8 ids;    /* the arguments to translate, as in a plan */
    u8 whole;
    u8 whole_arg;
    u8 whole_shape;
    u64 cursor; /* progress of a stage that takes several tail calls */
    u64 resume;
    u32 copied;
    u32 step;
    u32 wanted_count;
    u32 wanted_next;
    struct {
        s32 descriptor;
        u32 arg;
    } wanted[WANTED_MAX];
    u64 walk_dentry;
    u64 walk_mount;
    struct split split;
    u64 unsampled_ns;   /* of short waits, since one had its stack taken */
    u64 fault_address;  /* of its latest page fault */
    u64 fault_ns;       /* and when that began */
    u64 request;        /* this and the rest are a deputy's */
    u64 given_files[2]; /* the row's own and another, where no descriptor leads to them */
};

_Static_assert(sizeof(struct thread) <= 16384 - 80, "struct thread outgrew its size class");

BPF_ARRAY(runs, struct run, 1);
BPF_ARRAY(blank_thread, struct thread, 1);
/* Keyed by the task's address, which unlike its id survives an execve by a second thread. */
BPF_F_TABLE("hash", u64, struct thread, threads, MAX_THREADS, GROWING_FLAGS);

static __always_inline struct run *this_run(void)
{
    return ONLY_VALUE(runs);
}

/* As `user_registers`, with no call to a helper where the kernel allows. Only for loads. */
static __always_inline void *registers_of(const struct run *run, void *task)
{
#if UNTYPED_CAST
    return untyped(LOAD(task_struct, stack, u64, task) + run->registers_at, 0);
#else
    return user_registers(task);
#endif
}

/* Tells processes of one pid apart. 0 for any older than the trace, which /proc can match. */
static __always_inline u64 process_start(const struct run *run, u64 task)
{
    u64 start = READ(task_struct, start_time, u64, READ(task_struct, group_leader, u64, task));
    return start < run->calibration_ns ? 0 : start;
}

static __always_inline struct thread *find_thread(void *task)
{
    u64 key = (u64)task;
    return threads.lookup(&key);
}

/*
 * An operation of io_uring is submitted in the middle of a thread's own call, and may end in any
 * task. So it is assembled in a deputy: a thread's state that belongs to the CPU, and is lent for
 * one run of a program with its tail calls.
 */
struct loan {
    u64 borrower;
    u64 users;
};

BPF_PERCPU_ARRAY(loans, struct loan, 1);

/* No task has an odd address. */
#define DEPUTY_KEY ((void *)(2ULL * bpf_get_smp_processor_id() + 1))

static __always_inline struct loan *this_loan(void)
{
    u32 first = 0;
    return loans.lookup(&first);
}

static __always_inline void return_deputy(void)
{
    struct loan *loan = this_loan();
    if (!loan)
        return;
    loan->borrower = 0;
    __sync_fetch_and_add(&loan->users, -1);
}

/* Whose event a stage is to work on. */
static __always_inline struct thread *staged_thread(void)
{
    u64 task = bpf_get_current_task();
    struct loan *loan = this_loan();
    return find_thread(loan && loan->borrower == task ? DEPUTY_KEY : (void *)task);
}

static __always_inline struct thread *create_thread(void *task)
{
    u32 first = 0;
    u64 key = (u64)task;
    struct thread *blank = blank_thread.lookup(&first);
    if (!blank)
        return NULL;
    threads.insert(&key, blank);
    return threads.lookup(&key);
}

/*
 * Run by the collector in its own context, to switch tracing on or off. Until it is on, this also
 * learns the collector's PID namespace, and lets it compare clocks, which differ in a time
 * namespace. The targets must be set first: what the programs learn of a task, they remember.
 */
int toggle(struct bpf_raw_tracepoint_args *context)
{
    struct run *run = this_run();
    u64 pid = READ(task_struct, thread_pid, u64, current_task());
    u32 level = READ(pid, level, u32, pid);
    run->pid_level = level;
    run->pid_namespace = READ(upid, ns, u64, pid + OFFSET(pid, numbers) + level * UPID_SIZE);
    if (!run->enabled) {
        volatile u64 *registers = &run->registers_at; /* the map makes a number of the pointer */
        *registers = (u64)user_registers(current_task());
        *registers -= READ(task_struct, stack, u64, current_task());
        run->calibration_ns = bpf_ktime_get_ns();
    }
    run->enabled = context->args[0];
    return 0;
}

/* Run by the collector when the programs of scheduler.c have been attached, or have gone. */
int toggle_scheduling(struct bpf_raw_tracepoint_args *context)
{
    struct run *run = this_run();
    run->scheduling_ns = context->args[0] ? bpf_ktime_get_ns() : 0;
    return 0;
}

/* Run by the collector. Every name is sent again, under a new id, so old ones can be forgotten. */
int renew_names(struct bpf_raw_tracepoint_args *context)
{
    struct run *run = this_run();
    __sync_fetch_and_add(&run->name_epoch, 1ULL << 32);
    return 0;
}
