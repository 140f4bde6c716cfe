/*
 * Snapshots for -k and --sample: a thread's registers and the live part of its user stack. They go
 * to a ring of their own, which collector/bpf/stacks/ reads, so they cannot crowd out rows. A row
 * carries only its snapshot's tag.
 */

/* Where the thread is, which says how to read its instruction pointer. */
enum stack_place {
    STACK_AT_CALL = 0,   /* after a syscall or call instruction */
    STACK_AT_PROBE = 1,  /* on a probed instruction */
    STACK_IN_KERNEL = 2, /* in a kprobe: the kernel's frames are taken too */
    STACK_IN_SAMPLE = 3, /* as are any that a timer interrupted */
    STACK_AT_FAULT = 4,  /* of which only the instruction is wanted */
    STACK_AT_SIGNAL = 5, /* on the instruction that caused it, or after a call */
};

#if STACK_RING_PAGES

#define TAG_ATTEMPTS 8
#define STACK_BLOCK 1024 /* divides a page, so that a page never touched spoils no other */
#define STACK_BLOCKS_MAX 128
#define UNKNOWN_STACK_BYTES 32768
#define STACK_REACH (8 << 20)
#define RED_ZONE 128
#define KERNEL_FRAMES_MAX 64
#define RETURNS_MAX 64 /* the kernel's own limit on nested return probes */
#define REGISTER_WORDS (HAS(pt_regs, orig_ax) ? 21 : 34)

/* The stack's bytes follow. */
struct snapshot {
    u32 kind;
    u32 tag;
    u64 time_ns;
    u64 start_stack; /* with end_code, tells one program of a process from the next */
    u64 end_code;
    u64 base; /* the address of the first byte */
    u32 pid;
    u32 size;
    u32 kernel_size;
    u32 exact; /* the instruction pointer is on an instruction, not after it */
    u64 kernel[KERNEL_FRAMES_MAX];
    u64 registers[34];
    u64 trampoline;
    u64 return_count;
    struct {
        u64 stack;
        u64 address;
    } returns[RETURNS_MAX];
};

struct stack_counts {
    u64 tags;
    u64 lost;
};

BPF_RINGBUF_OUTPUT(snapshots, STACK_RING_PAGES);
BPF_ARRAY(stack_counts, struct stack_counts, 1);
BPF_PERCPU_ARRAY(reserving_task, u64, 1);

/* Arm kernels before 5.18 cannot fetch and add at once. A step of exactly one was ours alone. */
static __always_inline u32 next_tag(struct stack_counts *counts)
{
    volatile u64 *tags = &counts->tags;
#pragma nounroll
    for (int attempt = 0; attempt < TAG_ATTEMPTS; attempt++) {
        u64 before = *tags;
        __sync_fetch_and_add(&counts->tags, 1);
        if (*tags == before + 1)
            return before < FIRST_SLEEPING_TAG ? before + 1 : LOST_TAG;
    }
    return LOST_TAG;
}

static __always_inline u64 thread_pointer(u64 task)
{
    u64 thread = task + OFFSET(task_struct, thread);
#if HAS(thread_struct, fsbase)
    return READ(thread_struct, fsbase, u64, thread);
#elif HAS(thread_struct, uw)
    return READ(thread_struct, uw, u64, thread);
#else
    return 0;
#endif
}

#include "python.h"

/* The main stack ends where exec began it. C libraries put a thread's own data above its stack. */
static __always_inline u64 live_stack_bytes(u64 task, u64 start_stack, u64 base)
{
    u64 bytes = smaller(start_stack + RED_ZONE - base, thread_pointer(task) - base);
    return bytes < STACK_REACH ? bytes : UNKNOWN_STACK_BYTES;
}

#define stack_base(registers) ((READ(pt_regs, sp, u64, registers) - RED_ZONE) & -STACK_BLOCK)
#define whole_blocks(bytes) (((bytes) + STACK_BLOCK - 1) & -STACK_BLOCK)

#if HAS(task_struct, utask)
#define was_probed(task) READ(task_struct, utask, u64, task)
#else
#define was_probed(task) 0
#endif

#include "stack_changes.h"

/* A return probe swaps its function's return address for a trampoline. These are the real ones. */
static __always_inline void add_returns(struct snapshot *snapshot, u64 task, u64 memory)
{
    snapshot->trampoline = 0;
    snapshot->return_count = 0;
#if HAS(task_struct, utask) && HAS(uprobe_task, return_instances) &&                               \
    HAS(mm_struct, uprobes_state) && HAS(uprobes_state, xol_area) && HAS(xol_area, vaddr) &&       \
    HAS(return_instance, stack) && HAS(return_instance, orig_ret_vaddr) &&                         \
    HAS(return_instance, next)
    u64 probed = was_probed(task);
    if (!probed)
        return;
    u64 area = READ(uprobes_state, xol_area, u64, memory + OFFSET(mm_struct, uprobes_state));
    snapshot->trampoline = READ(xol_area, vaddr, u64, area);
    u64 instance = READ(uprobe_task, return_instances, u64, probed);
#pragma nounroll
    for (int index = 0; index < RETURNS_MAX && instance; index++) {
        snapshot->returns[index].stack = READ(return_instance, stack, u64, instance);
        snapshot->returns[index].address = READ(return_instance, orig_ret_vaddr, u64, instance);
        snapshot->return_count = index + 1;
        instance = READ(return_instance, next, u64, instance);
    }
#endif
}

/*
 * Sends the Python frames, reserves room for `bytes` of the stack at `base`, and copies them. NULL
 * if the stack is lost, or was `sent` as changes.
 */
static __always_inline struct snapshot *copy_stack(u64 task, u32 tag, u64 base, u64 bytes,
                                                   enum stack_place place, bool *sent)
{
    /* A kprobe inside the ring's lock would wait for its own thread for ever. No timer fires there.
     */
    u32 first = 0;
    volatile u64 *reserving = reserving_task.lookup(&first);
    if (!reserving || (*reserving == task && place != STACK_IN_SAMPLE))
        return NULL;
    u64 interrupted = place == STACK_IN_SAMPLE ? *reserving : 0;
    *reserving = task;
    if (place != STACK_AT_FAULT && !send_python_frames(tag)) {
        *reserving = interrupted;
        return NULL;
    }
    if (place == STACK_AT_CALL && send_changes(tag)) {
        *reserving = interrupted;
        *sent = true;
        return NULL;
    }
    /* The verifier must know the size, so it follows each of these few in turn. */
    u64 room = 2 * STACK_BLOCK;
#pragma nounroll
    while (room < bytes && room < STACK_BLOCKS_MAX * STACK_BLOCK) {
        room *= 2;
        OPAQUE(room);
    }
    *reserving = task;
    struct snapshot *snapshot = snapshots.ringbuf_reserve(sizeof(struct snapshot) + room);
    *reserving = interrupted;
    if (!snapshot)
        return NULL;
    snapshot->base = base;
    snapshot->size = smaller(whole_blocks(bytes), room);
    volatile u32 *size = &snapshot->size;
#pragma nounroll
    for (u64 done = 0; done < room && done < *size; done += STACK_BLOCK) {
        OPAQUE(done);
        bpf_probe_read_user((char *)(snapshot + 1) + done, STACK_BLOCK, (void *)(base + done));
    }
    return snapshot;
}

/* Sends the current thread's stack, and returns the tag for its row. */
static __always_inline u32 take_stack(void *context, const struct run *run, enum stack_place place)
{
    u32 first = 0;
    struct stack_counts *counts = stack_counts.lookup(&first);
    if (!counts)
        return 0;
    u64 task = bpf_get_current_task(), memory = READ(task_struct, mm, u64, task);
    void *registers = user_registers(current_task());
    u64 start_stack = READ(mm_struct, start_stack, u64, memory);
    u64 base = stack_base(registers);
    u64 bytes = place == STACK_AT_FAULT ? 0 : live_stack_bytes(task, start_stack, base);
    volatile u32 tag = next_tag(counts); /* volatile: the verifier then sees one path, not eight */
    bool as_changes = false;
    struct snapshot *snapshot =
        tag == LOST_TAG ? NULL : copy_stack(task, tag, base, bytes, place, &as_changes);
    if (as_changes)
        return tag;
    if (!snapshot) {
        __sync_fetch_and_add(&counts->lost, 1);
        return LOST_TAG;
    }
    snapshot->kind = STACK_RECORD_SNAPSHOT;
    snapshot->time_ns = bpf_ktime_get_ns();
    snapshot->start_stack = start_stack;
    snapshot->end_code = READ(mm_struct, end_code, u64, memory);
    snapshot->pid = pid_of(run, task);
    snapshot->tag = tag;
    snapshot->exact = place == STACK_AT_PROBE;
    snapshot->kernel_size = 0;
    if (place == STACK_IN_KERNEL || place == STACK_IN_SAMPLE) {
        s64 size = bpf_get_stack(context, snapshot->kernel, sizeof(snapshot->kernel), 0);
        snapshot->kernel_size = size > 0 ? size : 0;
    }
    if (place >= STACK_IN_KERNEL)
        snapshot->exact = number_of_call(current_task()) < 0;
    bpf_probe_read_kernel(snapshot->registers, REGISTER_WORDS * sizeof(u64), registers);
    add_returns(snapshot, task, memory);
    u32 sent = snapshot->tag;
    snapshots.ringbuf_submit(snapshot, BPF_RB_NO_WAKEUP);
    return sent;
}

#else

static __always_inline u32 take_stack(void *context, const struct run *run, enum stack_place place)
{
    return 0;
}

#endif

static __always_inline bool replaces_registers(const struct plan *plan)
{
    return plan->traits & (TRAIT_EXECUTES | TRAIT_RESTORES_REGISTERS);
}

/*
 * A call's stack is taken at its entry, so that it shows while the call blocks. When most calls
 * will be dropped it is taken at the exit, unless the call replaces the registers.
 */
static __always_inline bool takes_stack_at_entry(const struct plan *plan)
{
    return (!ONLY_FAILURES && !MIN_DURATION_NS) || replaces_registers(plan);
}
