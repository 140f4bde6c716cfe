/* What to copy for each syscall. Filled from the syscall table; see syscalls/plan.py. */

#define ABI_COUNT 4

struct slot {
    u8 op;
    u8 arg;
    u8 when;
    u8 part;
    u8 length_arg;
    u8 indirect; /* if not 0, the address is the pointer stored `indirect - 1` bytes into arg */
    u16 unit;
    u16 limit;
    u16 skip;
};

struct vector {
    u8 shape;
    u8 arg;
    u8 when;
    u8 length_arg;
    u16 count;
    u16 stride;
};

struct plan {
    u8 traced;
    u8 traits;
    u8 arg_count;
    u8 file_arg;
    u8 slot_count;
    u8 switch_arg; /* if not NO_ARG, this argument, masked, picks a plan from `variants` */
    u8 whole;
    u8 whole_arg;
    u32 switch_mask;
    u8 ids;
    u8 unused[3];
    struct vector vector;
    struct slot slots[SLOT_COUNT];
};

struct variant_key {
    u32 index;
    u32 value;
};

BPF_ARRAY(plans, struct plan, ABI_COUNT *NUMBERS_PER_ABI);
BPF_HASH(variants, struct variant_key, struct plan, 4096);

static __always_inline u32 plan_index(u32 abi, u32 number)
{
    return abi * NUMBERS_PER_ABI + (number < NUMBERS_PER_ABI ? number : NUMBERS_PER_ABI - 1);
}

static __always_inline struct plan *plan_of(u32 abi, u32 number)
{
    u32 index = plan_index(abi, number);
    return plans.lookup(&index);
}

/* Argument `index` of the event, or 0 for an index that names none. */
static __always_inline u64 argument(const struct event *event, u64 index)
{
    asm volatile("" : "+r"(index));
    return index < 6 ? event->args[index] : 0;
}

/* Takes the first words of socketcall's array for its unused arguments. */
static __always_inline void spread(struct event *event, s64 count)
{
#pragma unroll
    for (int index = 2; index < 6; index++) {
        u32 word = 0;
        s64 spare = index - count;
        asm volatile("" : "+r"(spare));
        s64 failed = bpf_probe_read_user(&word, 4, (void *)(event->args[1] + 4 * (index - 2)));
        event->args[index] = (word | (u32)(failed >> 63)) & spare >> 63;
    }
}

/* The plan for this call's command, where what its pointers hold depends on one. */
static __always_inline struct plan *variant_of(struct plan *plan, struct event *event)
{
    if (plan->switch_arg == NO_ARG)
        return plan;
    struct variant_key key = {
        .index = plan_index(event->head.abi, event->number),
        .value = argument(event, plan->switch_arg) & plan->switch_mask,
    };
    struct plan *variant = variants.lookup(&key);
    if (!variant)
        return plan;
    if (variant->traits & TRAIT_SPREADS)
        spread(event, variant->arg_count);
    return variant;
}
