/*
 * The programs behind -F, on perf's events for the start of a page fault and for its end. They are
 * compiled only when that is asked for, with the settings of tracer.c and one more, and share that
 * module's maps:
 *
 *   ALL_STACKS  -k was given; else a minor fault has only its instruction
 */
#include "records.h"
#include "plan.h"
#include "kernel.h"
#include "hash.h"
#include "arch.h"
#include "tracepoints.h"
#include "state.h"
#include "select.h"
#include "output.h"
#include "batches.h"
#include "stacks.h"
#include "fields.h"
#include "identity.h"
#include "splits.h"
#include "stages.h"
#include "names.h"
#include "mappings.h"

#define KNOWN_INSTRUCTIONS 4096
#define TAG_LIFE_BITS 30 /* of nanoseconds: a live session drops its oldest tags */

/* The tag in the low half, and in the rest what it is for. */
BPF_ARRAY(known_instructions, u64, KNOWN_INSTRUCTIONS);

/* The ends of faults that reached us on a CPU, of any process. perf counts the others too. */
struct seen {
    u64 count;
    u8 apart[56];
};

BPF_ARRAY(seen_faults, struct seen, MAX_CPUS);
BPF_PERCPU_ARRAY(fault_rows, struct event, 1);

/* An exiting thread's state has been removed, and nothing would remove it again. */
static __always_inline struct thread *faulting_thread(const struct run *run)
{
    void *task = current_task();
    if (!run->enabled || LOAD(task_struct, flags, u32, task) & PF_EXITING)
        return NULL;
    bool selected;
    struct thread *thread = traced_thread(run, task, &selected);
    return thread && (!thread->held || has_let_go(bpf_get_current_task())) ? thread : NULL;
}

int on_fault(struct bpf_raw_tracepoint_args *context)
{
    struct run *run = this_run();
    struct thread *thread = faulting_thread(run);
    if (!thread)
        return 0;
    thread->fault_address = LOAD(bpf_perf_event_data, addr, u64, context);
    thread->fault_ns = bpf_ktime_get_ns();
    return 0;
}

/* A loop takes its faults at one instruction, so they share a snapshot. */
static __always_inline u32 tag_of_instruction(void *context, const struct run *run, u64 now)
{
    u64 task = bpf_get_current_task(), at = user_instruction(current_task());
    u64 code[2]; /* tells a library from another that was at its address */
    bpf_probe_read_user(code, sizeof(code), (void *)(at & -sizeof(code)));
    u64 print = mix(mix(READ(task_struct, mm, u64, task), process_start(run, task)), at);
    print = mix(mix(mix(print, code[0]), code[1]), now >> TAG_LIFE_BITS);
    u32 index = print % KNOWN_INSTRUCTIONS;
    volatile u64 *slot = known_instructions.lookup(&index);
    if (!slot)
        return 0;
    u64 known = *slot;
    if (known >> 32 == print >> 32)
        return known;
    u32 tag = take_stack(context, run, STACK_AT_FAULT);
    if (tag != LOST_TAG)
        *slot = print >> 32 << 32 | tag;
    return tag;
}

static __always_inline int end_fault(void *context, u32 fault)
{
    u32 cpu = bpf_get_smp_processor_id();
    struct seen *seen = seen_faults.lookup(&cpu);
    struct run *run = this_run();
    if (!seen)
        return 0;
    seen->count++;
    struct thread *thread = faulting_thread(run);
    u32 first = 0;
    struct event *event = fault_rows.lookup(&first);
    if (!thread || !event)
        return 0;
    u64 address = LOAD(bpf_perf_event_data, addr, u64, context);
    *event = (struct event){.head.kind = KIND_FAULT, .number = fault, .end_ns = bpf_ktime_get_ns()};
    if (address == thread->fault_address) /* or else its start was skipped */
        event->start_ns = thread->fault_ns;
    thread->fault_ns = 0;
    u64 took_ns = event->start_ns ? event->end_ns - event->start_ns : 0;
    if (took_ns < MIN_DURATION_NS || on_unwanted_cpu(KIND_FAULT))
        return 0;

    void *task = current_task();
    u64 memory = READ(task_struct, mm, u64, task);
    u64 area = mapping_at(memory, address, &thread->walk_dentry);
    volatile u64 *kind = &thread->walk_mount; /* so that the verifier's paths rejoin */
    *kind = kind_of_memory(memory, area);
    event->args[0] = address;
    event->args[2] = *kind;
    if (event->args[2] == MEMORY_FILE) {
        event->args[1] = offset_in_file(area, address);
        u64 print = fingerprint_of(task, thread, place_of_mapping(area));
        event->file = known_id(run, print) ?: send_name(context, run, task, thread, print);
    }
    if (ALL_STACKS || fault == FAULT_MAJOR)
        event->tag = take_stack(context, run, STACK_IN_KERNEL);
    else
        event->tag = tag_of_instruction(context, run, event->end_ns);
    announce_self(context, run, task, thread);
    event->thread = thread->identity.id;
    if (!thread->announced || !send(context, thread, &event->head, sizeof(*event)))
        count_loss(KIND_FAULT);
    return 0;
}

int on_minor_fault(struct bpf_raw_tracepoint_args *context)
{
    return end_fault(context, FAULT_MINOR);
}

int on_major_fault(struct bpf_raw_tracepoint_args *context)
{
    return end_fault(context, FAULT_MAJOR);
}

/* Run by the collector, with the number that perf counted and we did not see. */
int count_skipped_faults(struct bpf_raw_tracepoint_args *context)
{
    struct run *run = this_run();
    __sync_fetch_and_add(&run->lost_other, context->args[0]);
    return 0;
}
