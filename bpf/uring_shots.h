/*
 * A multishot operation has a row for each completion. All but the last come with no request, only
 * with the ring and the user_data, which a program may give to several.
 */

#if HAS_URING

#define SHOTS_MAX GROWING_SIZE(65536, 1024)
#define BUCKET_STEPS 128

struct shot_key {
    u64 ring_life;
    u64 user_data;
};

struct shot {
    u64 request; /* the latest, or 0 once that has ended */
    u64 users;
};

BPF_F_TABLE("hash", struct shot_key, struct shot, shots, SHOTS_MAX, GROWING_FLAGS);

static __always_inline void begin_shots(u64 ring, u64 request)
{
    struct shot_key key = {life_of(ring), user_data_of(request)};
    struct shot *earlier = shots.lookup(&key);
    struct shot shot = {request, earlier ? earlier->users + 1 : 1};
    shots.update(&key, &shot);
}

static __always_inline void end_shots(const struct submission *submission, u64 request)
{
    struct shot_key key = {submission->ring_life, submission->facts.user_data};
    struct shot *shot = shots.lookup(&key);
    if (!shot)
        return;
    if (shot->request == request)
        shot->request = 0;
    if (!--shot->users)
        shots.delete(&key);
}

/* Requests with one user_data that wait for a file. It is kept in a map, from the verifier. */
struct search {
    u64 node;
    u64 next_table;
    u64 woken;
    u32 woken_count;
    u32 has_latest;
};

static __always_inline void search_polling(volatile struct search *search,
                                           const struct completion *completion, u64 latest)
{
    u64 ring = completion->ring, user_data = completion->user_data;
    search->node = first_polling(ring + OFFSET(io_ring_ctx, cancel_table), user_data);
    search->next_table = 0;
#if HAS(io_ring_ctx, cancel_table_locked)
    search->next_table = first_polling(ring + OFFSET(io_ring_ctx, cancel_table_locked), user_data);
#endif
    search->woken_count = 0;
    search->has_latest = false;
#pragma nounroll
    for (int step = 0; step < BUCKET_STEPS; step++) {
        if (!search->node) {
            search->node = search->next_table;
            search->next_table = 0;
        }
        u64 node = search->node, request = node - OFFSET(io_kiocb, hash_node);
        if (!node)
            return;
        search->node = read_kernel(u64, node);
        if (user_data_of(request) != user_data)
            continue;
        if (request == latest)
            search->has_latest = true;
        if (READ(io_kiocb, poll_refs, u32, request) & POLL_OWNERS) {
            search->woken = request;
            search->woken_count++;
        }
    }
    search->woken_count = 2; /* or may be */
}

/* The request whose submission was seen, if it alone has this user_data. */
static __always_inline u64 only_shooter(const struct completion *completion)
{
    struct shot_key key = {life_of(completion->ring), completion->user_data};
    struct shot *shot = shots.lookup(&key);
    return shot && shot->users == 1 ? shot->request : 0;
}

/*
 * Otherwise it is the one that has been woken, or one so new that it has yet to wait. 0 if that
 * leaves a doubt.
 */
static __always_inline u64 find_shooter(const struct completion *completion, struct search *search)
{
    struct shot_key key = {life_of(completion->ring), completion->user_data};
    struct shot *shot = shots.lookup(&key);
    u64 latest = shot ? shot->request : 0;
    search_polling(search, completion, latest);
    if (latest && !search->has_latest)
        return search->woken_count ? 0 : latest;
    return search->woken_count == 1 ? search->woken : 0;
}

#endif
