/*
 * Finding the buffer that the kernel chose for a receive. Before Linux 6.10 its address stays in
 * the request. Later only its id is told, which leads to it through its group.
 */

#define CHOOSES_BY_ID                                                                              \
    (HAS(buf_sel_arg, max_len) && HAS(io_sr_msg, buf_group) && HAS(io_ring_ctx, io_bl_xa) &&       \
     HAS(io_buffer_list, buf_ring) && HAS(io_buffer_list, head) && HAS(io_buffer_list, mask) &&    \
     HAS(io_buffer_list, flags) && HAS(xarray, xa_head) && HAS(xa_node, shift) &&                  \
     HAS(xa_node, slots))

#if HAS_URING && CHOOSES_BY_ID

#define XARRAY_NODE 2 /* in the low bits of an entry */
#define XARRAY_SLOTS 64
#define XARRAY_LEVELS 3 /* enough for an index of 16 bits */
#define GROUP_IS_RING 1
#define GROUP_IS_INCREMENTAL (HAS(io_buffer_list, buf_nr_pages) ? 4 : 2)
#define RING_STEPS 128
#define ANY_BUFFER (~0U)

struct ring_buffer {
    u64 address;
    u32 length;
    u16 id;
    u16 unused;
};

struct provision_key {
    u64 ring_life;
    u32 group;
    u32 id; /* ANY_BUFFER for a group's latest provision of several */
};

struct provision {
    u64 at_ns;
    u64 address;
    u32 length;
    u32 count;
    u64 first_id;
};

BPF_TABLE("lru_hash", struct provision_key, struct provision, provisions, 4096);

/* From the arguments of a provide_buffers. */
static __always_inline void note_provision(const struct thread *deputy)
{
    const u64 *args = deputy->event.args;
    struct provision provision = {bpf_ktime_get_ns(), args[0], args[1], args[2], args[4]};
    u32 id = provision.count == 1 ? provision.first_id : ANY_BUFFER;
    struct provision_key key = {deputy->submission.ring_life, args[3], id};
    provisions.update(&key, &provision);
}

static __always_inline u64 provided_buffer(u64 ring_life, u32 group, u32 id)
{
    struct provision_key key = {ring_life, group, id};
    struct provision *single = provisions.lookup(&key);
    key.id = ANY_BUFFER;
    struct provision *several = provisions.lookup(&key);
    if (single && (!several || single->at_ns > several->at_ns))
        return single->address;
    if (several && id - several->first_id < several->count)
        return several->address + (id - several->first_id) * several->length;
    return 0;
}

static __always_inline u64 xarray_entry(u64 array, u32 index)
{
    u64 entry = READ(xarray, xa_head, u64, array);
    if ((entry & 3) != XARRAY_NODE)
        return index ? 0 : entry;
#pragma unroll
    for (int level = 0; level < XARRAY_LEVELS; level++) {
        if ((entry & 3) != XARRAY_NODE)
            break;
        u64 node = entry - XARRAY_NODE;
        u64 slot = (index >> READ(xa_node, shift, u8, node)) % XARRAY_SLOTS;
        entry = read_kernel(u64, node + OFFSET(xa_node, slots) + slot * sizeof(u64));
    }
    return entry;
}

/* It is among the latest that the kernel took, unless the program has refilled that place. */
static __always_inline u64 ring_buffer(u64 group, u32 id)
{
    u64 buffers = READ(io_buffer_list, buf_ring, u64, group);
    u32 head = READ(io_buffer_list, head, u16, group),
        mask = READ(io_buffer_list, mask, u16, group);
#pragma nounroll
    for (u32 step = 1; step <= RING_STEPS; step++) {
        struct ring_buffer buffer;
        copy_kernel(&buffer, buffers + ((head - step) & mask) * sizeof(buffer));
        if (buffer.id == id)
            return buffer.address;
    }
    return 0;
}

static __always_inline u64 buffer_of_receive(const struct submission *submission, u64 request)
{
    u32 id = submission->facts.completion_flags >> CQE_BUFFER_SHIFT;
    u32 number = READ(io_sr_msg, buf_group, u16, request);
    u64 group = xarray_entry(submission->ring + OFFSET(io_ring_ctx, io_bl_xa), number);
    u32 flags = READ(io_buffer_list, flags, u16, group);
    if (!group || flags & GROUP_IS_INCREMENTAL)
        return 0;
    if (flags & GROUP_IS_RING)
        return ring_buffer(group, id);
    return provided_buffer(submission->ring_life, number, id);
}

#elif HAS_URING

#define note_provision(deputy)
#define buffer_of_receive(submission, request) READ(io_sr_msg, buf, u64, request)

#endif
