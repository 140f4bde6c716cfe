/*
 * The one program behind -e SYSTEM:NAME, which copies a tracepoint's record as it stands. It is
 * compiled only when that is asked for, with the settings of tracer.c, and shares that module's
 * maps. perf runs it, never twice at once on a CPU, with the index of a `record_plan` for a cookie.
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
#include "stacks.h"
#include "identity.h"

#define RECORD_MAX 4096
#define POINTED_MAX 256 /* of a string */
#define HIT_ROOM 8192

/* Of a field that says where an array lies: the low half counts from `base`, the high its bytes. */
struct locator {
    u16 offset;
    u16 base;
};

struct record_plan {
    u32 id;
    u32 size; /* up to the end of its last field */
    struct locator locators[LOCATORS_MAX];
    u16 strings[POINTED_STRINGS_MAX]; /* the offsets of pointers to them */
};

struct record_row {
    struct event event;
    u8 payload[HIT_ROOM + sizeof(struct field) + RECORD_MAX]; /* the verifier adds the two bounds */
};

BPF_ARRAY(record_plans, struct record_plan, CHOSEN_TRACEPOINTS_MAX);
BPF_PERCPU_ARRAY(record_rows, struct record_row, 1);

static __always_inline struct field *next_field(struct record_row *row)
{
    return (struct field *)(row->payload + below(row->event.head.size, HIT_ROOM));
}

static __always_inline void add_record(struct record_row *row, const struct record_plan *plan,
                                       u64 record)
{
    struct field *field = next_field(row);
    *field = (struct field){.part = PART_STRUCT, .size = plan->size};
    volatile u32 *end = &field->size;
#pragma nounroll
    for (int index = 0; index < LOCATORS_MAX && plan->locators[index].offset; index++) {
        u32 where = read_kernel(u32, record + plan->locators[index].offset);
        u32 last = plan->locators[index].base + (where & 0xffff) + (where >> 16);
        if (last > *end)
            *end = last;
    }
    u64 size = below(smaller(*end - FIRST_OWN_BYTE, RECORD_MAX - 1), RECORD_MAX);
    if (bpf_probe_read_kernel(field + 1, size, (void *)(record + FIRST_OWN_BYTE)))
        return;
    field->size = size;
    row->event.head.size += sizeof(*field) + size;
}

/* Its `arg` is the pointer's place among the words of the record. */
static __always_inline void add_string(struct record_row *row, u64 record, u32 offset)
{
    struct field *field = next_field(row);
    void *pointer = (void *)read_kernel(u64, record + offset);
    s64 size = bpf_probe_read_kernel_str(field + 1, POINTED_MAX + 2, pointer);
    if (size < 0)
        return;
    size = size ? size - 1 : 0;
    *field = (struct field){.arg = offset / sizeof(u64), .part = PART_STRING};
    field->flags = size > POINTED_MAX ? FIELD_FLAG_CUT : 0;
    field->size = smaller(size, POINTED_MAX);
    row->event.head.size += sizeof(*field) + field->size;
}

int on_chosen_tracepoint(struct bpf_raw_tracepoint_args *context)
{
    struct run *run = this_run();
    u64 task = bpf_get_current_task();
    if (!run->enabled || on_unwanted_cpu(KIND_TRACEPOINT))
        return PASS_ON;
    u32 selection = selection_of(run, task);
    if (selection != SELECTION_TRACED && !(selection == SELECTION_HELD && has_let_go(task)))
        return PASS_ON;
    u32 first = 0, index = bpf_get_attach_cookie(context);
    struct record_plan *plan = record_plans.lookup(&index);
    struct record_row *row = record_rows.lookup(&first);
    if (!plan || !row)
        return PASS_ON;
    struct event *event = &row->event;
    event->head = (struct head){.kind = KIND_TRACEPOINT, .flags = EVENT_FLAG_NO_RESULT};
    event->number = plan->id;
    event->end_ns = bpf_ktime_get_ns();
    add_record(row, plan, (u64)context);
#pragma nounroll
    for (int string = 0; string < POINTED_STRINGS_MAX && plan->strings[string]; string++)
        add_string(row, (u64)context, plan->strings[string]);
    event->head.abi = abi_of_call(current_task());
    event->tag = take_stack(context, run, STACK_IN_KERNEL);
    struct thread_record identity = {};
    describe_thread(run, task, &identity);
    event->thread = identity.id;
    u64 size = sizeof(*event) + below(event->head.size, HIT_ROOM);
    if (!announce_once(context, &identity) || !send(context, NULL, &event->head, size))
        count_loss(KIND_TRACEPOINT);
    return PASS_ON;
}
