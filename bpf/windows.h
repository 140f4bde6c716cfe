/*
 * Reading many small things of the current process. A read costs far more than its bytes do, and
 * one walk needs much what the last did. So the first read in a page takes all that was used of
 * that page last time. Nothing that was read is kept from one walk to the next.
 */

#define WINDOWS 4096     /* many, since two pages that share one take turns in it */
#define WINDOW_PAGE 4096 /* a page, or a part of one */
#define WINDOW_ROOM 131072
#define VIEW_MAX 512

/* Its places are offsets in the page. The last thing used may reach into the next. */
struct window {
    u64 page;
    u32 round;
    u32 at; /* where `low` is among the bytes */
    u32 low;
    u32 high;
    u32 used_low;
    u32 used_high;
};

struct windows {
    u32 round; /* a window of another has no bytes */
    u32 filled;
    u8 of[WINDOWS * sizeof(struct window)];
    u8 bytes[WINDOW_ROOM + 2 * WINDOW_PAGE];
};

static __always_inline void close_windows(struct windows *windows)
{
    windows->round++;
    windows->filled = 0;
}

static __always_inline bool fill_window(struct windows *windows, struct window *window)
{
    u64 size = below(window->high - window->low, 2 * WINDOW_PAGE);
    if (windows->filled + size + 8 >= WINDOW_ROOM)
        close_windows(windows);
    window->round = windows->round;
    window->at = windows->filled + window->low % 8;
    windows->filled += (size + 15) & -8;
    u8 *to = windows->bytes + below(window->at, WINDOW_ROOM);
    return !bpf_probe_read_user(to, size, (void *)(window->page + window->low));
}

static __always_inline bool open_window(struct windows *windows, struct window *window, u64 page,
                                        u32 low, u32 high)
{
    bool known = window->page == page;
    window->low = known ? smaller(low, window->used_low) : low;
    window->high = known ? larger(high, window->used_high) : high;
    if (!known || window->round != windows->round) {
        window->used_low = low;
        window->used_high = high;
    }
    window->page = page;
    if (fill_window(windows, window))
        return true;
    window->low = low; /* the next page may have gone */
    window->high = high;
    if (known && fill_window(windows, window))
        return true;
    window->page = 1;
    return false;
}

/* Where `size` bytes at an address are until the next view, or NULL. At most VIEW_MAX. */
static __always_inline u8 *view(struct windows *windows, u64 address, u64 size)
{
    u64 low = address % WINDOW_PAGE, page = address - low, high = low + size;
    u64 index = page * GOLDEN_RATIO / (-1ULL / WINDOWS + 1);
    struct window *window = (struct window *)windows->of + index;
    bool open = window->page == page && window->round == windows->round && low >= window->low &&
                high <= window->high;
    if (!open && !open_window(windows, window, page, low, high))
        return NULL;
    window->used_low = smaller(window->used_low, low);
    window->used_high = larger(window->used_high, high);
    return windows->bytes + below(window->at + low - window->low, WINDOW_ROOM);
}
