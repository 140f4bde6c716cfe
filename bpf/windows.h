/*
 * Reading many small things of the current process. A read costs far more than its bytes do, and
 * one walk needs much what the last did. So the first read in a page takes all that was lately used
 * of that page. Nothing that was read is kept from one walk to the next.
 *
 * A `slot` is the number of the walk's own entry, in this file's map and in others.
 */

#define WINDOWS 4096     /* many, since two pages that share one take turns in it */
#define WINDOW_PAGE 4096 /* a page, or a part of one */
#define WINDOW_ROOM 131072
#define WINDOW_MEMORY 256 /* rounds, after which what was used is learnt anew */
#define VIEW_MAX 512

/* `low` and `high` are offsets in the page. The last thing may reach into the next one. */
struct window {
    u64 page;
    u32 round; /* it has bytes in that one alone */
    u32 at;    /* where `low` is among them */
    u32 low;
    u32 high;
};

struct windows {
    u32 round;
    u32 filled;
    u64 wanted;
    u64 wanted_size;
    u8 of[WINDOWS * sizeof(struct window)];
    u8 bytes[WINDOW_ROOM + 2 * WINDOW_PAGE];
};

BPF_ARRAY(window_sets, struct windows, PYTHON_WALKS);

static __always_inline struct windows *windows_in(u32 slot)
{
    return window_sets.lookup(&slot);
}

static __always_inline void close_windows(struct windows *windows)
{
    windows->round++;
    windows->filled = 0;
}

static __always_inline struct window *window_on(struct windows *windows, u64 page)
{
    return (struct window *)windows->of + page * GOLDEN_RATIO / (-1ULL / WINDOWS + 1);
}

static __always_inline bool fill_window(struct windows *windows, struct window *window)
{
    u64 size = below(window->high - window->low, 2 * WINDOW_PAGE);
    window->round = windows->round;
    window->at = windows->filled;
    windows->filled += size + 7 & -8;
    u8 *to = windows->bytes + below(window->at, WINDOW_ROOM);
    return !bpf_probe_read_user(to, size, (void *)(window->page + window->low));
}

u64 function_open_window(u64 slot)
{
    struct windows *windows = windows_in(slot);
    if (!windows)
        return false;
    if (windows->filled >= WINDOW_ROOM - 4 * WINDOW_PAGE)
        close_windows(windows);
    u64 low = windows->wanted % WINDOW_PAGE, page = windows->wanted - low;
    u64 high = low + windows->wanted_size;
    struct window *window = window_on(windows, page);
    if (window->page == page && (window->round ^ windows->round) < WINDOW_MEMORY) {
        window->low = smaller(low, window->low);
        window->high = larger(high, window->high);
        if (fill_window(windows, window))
            return true; /* else the next page may have gone */
    }
    *window = (struct window){.page = page, .low = low, .high = high};
    if (fill_window(windows, window))
        return true;
    window->high = 0;
    return false;
}

/* Where `size` bytes at an address are until the next view, or NULL. At most VIEW_MAX. */
static __always_inline u8 *view(u32 slot, u64 address, u64 size)
{
    struct windows *windows = windows_in(slot);
    if (!windows)
        return NULL;
    u64 low = address % WINDOW_PAGE, page = address - low;
    struct window *window = window_on(windows, page);
    /* One branch, from which the verifier learns nothing that would keep its paths apart. */
    u64 closed = (low - window->low | window->high - low - size) >> 63;
    closed |= window->page ^ page | window->round ^ windows->round;
    OPAQUE(closed);
    if (closed) {
        windows->wanted = address;
        windows->wanted_size = size;
        if (!CALL(open_window, slot))
            return NULL;
    }
    return windows->bytes + below(window->at + low - window->low, WINDOW_ROOM);
}
