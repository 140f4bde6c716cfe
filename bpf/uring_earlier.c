/*
 * Finding the operations of io_uring that were waiting for a file when tracing began. The collector
 * runs these programs on a duplicate of the ring's descriptor. They are compiled only if a target
 * has a ring, with the settings of tracer.c, and share that module's maps.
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
#include "uring_kernel.h"
#include "uring_state.h"
#include "uring_deputy.h"

struct ring_walk {
    u64 ring;
    u64 node;
};

BPF_ARRAY(ring_walks, struct ring_walk, 1);

static __always_inline struct ring_walk *this_walk(void)
{
    u32 first = 0;
    return ring_walks.lookup(&first);
}

/* The argument is a descriptor and, above it, the number of a bucket. False if there is none. */
int begin_bucket(struct bpf_raw_tracepoint_args *context)
{
    struct ring_walk *walk = this_walk();
    u64 file = file_of(current_task(), context->args[0]), bucket = context->args[0] >> 32;
    if (!walk || !file)
        return false;
    walk->ring = READ(file, private_data, u64, file);
    u64 table = walk->ring + OFFSET(io_ring_ctx, cancel_table);
    u64 count = 1 << READ(io_hash_table, hash_bits, u32, table);
#if HAS(io_ring_ctx, cancel_table_locked)
    if (bucket >= count) {
        bucket -= count;
        table = walk->ring + OFFSET(io_ring_ctx, cancel_table_locked);
    }
#endif
    walk->node = first_in_bucket(table, bucket);
    return bucket < count;
}

/* Takes the bucket's next request, unless it is known already. False if there is none. */
int adopt_next(struct bpf_raw_tracepoint_args *context)
{
    struct run *run = this_run();
    struct ring_walk *walk = this_walk();
    if (!walk)
        return false;
    u64 request = walk->node - OFFSET(io_kiocb, hash_node);
    struct completion found = {.ring = walk->ring, .request = request};
    bool still_waits = READ(hlist_node, pprev, u64, walk->node);
    if (!walk->node || !still_waits || READ(io_kiocb, ctx, u64, request) != found.ring)
        return false;
    walk->node = READ(hlist_node, next, u64, walk->node);
    struct thread *deputy = operations.lookup(&request) ? NULL : borrow_deputy();
    if (!deputy)
        return true;
    if (adopt(context, run, deputy, &found) && deputy->submission.pending) {
        void *task = current_task();
        u64 print = fingerprint_of(task, deputy, place_of_file(READ(io_kiocb, file, u64, request)));
        if (print)
            deputy->event.file =
                known_id(run, print) ?: send_name(context, run, task, deputy, print);
        operations.insert(&request, (struct operation *)deputy);
    }
    return_deputy();
    return true;
}
