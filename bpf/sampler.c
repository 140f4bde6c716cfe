/*
 * The programs behind --sample. They are compiled only when that is asked for, with the settings
 * of tracer.c and one more, and share that module's maps:
 *
 *   SAMPLE_PERIOD_NS  the time on a CPU, or in short waits, that one stack stands for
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
#include "identity.h"
#include "splits.h"
#include "stages.h"

BPF_PERCPU_ARRAY(sample_rows, struct event, 1);

/* Each CPU has a timer. One for each thread would have to be set at every context switch. */
int on_sample(struct bpf_raw_tracepoint_args *context)
{
    struct run *run = this_run();
    u64 task = bpf_get_current_task();
    if (!run->enabled || on_unwanted_cpu(KIND_SAMPLE) ||
        selection_of(run, task) != SELECTION_TRACED)
        return 0;
    u32 first = 0;
    struct event *event = sample_rows.lookup(&first);
    if (!event)
        return 0;
    *event = (struct event){.head.kind = KIND_SAMPLE};
    event->tag = take_stack(context, run, STACK_IN_SAMPLE);
    send_notice(context, run, task, event);
    return 0;
}

static __always_inline bool is_sampled(struct thread *thread, u64 waited_ns)
{
    if (waited_ns >= SAMPLE_PERIOD_NS)
        return true;
    thread->unsampled_ns += waited_ns;
    if (thread->unsampled_ns < SAMPLE_PERIOD_NS)
        return false;
    thread->unsampled_ns -= SAMPLE_PERIOD_NS;
    return true;
}

/* At the exit of a call that left its CPU. Only now is it known whether the wait was long. */
int stage_wait_stack(struct bpf_raw_tracepoint_args *context)
{
    struct run *run = this_run();
    struct thread *thread = find_thread(current_task());
    if (!thread)
        return PASS_ON;
    if (is_sampled(thread, thread->split.sleep_ns + thread->split.disk_ns))
        thread->event.tag = take_stack(context, run, STACK_AT_CALL);
    return advance(context, thread);
}
