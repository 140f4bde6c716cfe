/*
 * The Python frames of the current thread, sent ahead of its snapshot. Nothing need be known of the
 * process, so its very first frames are seen: the thread's state is sought among its values of
 * pthread_setspecific, under each layout in turn. The collector believes the result only if the
 * interpreter's file has that layout. symbols/python/live.py walks a sleeping thread likewise.
 *
 *   PYTHON_WALKS  how many threads can be at this at once; 0 if the kernel cannot call back
 */

#if PYTHON_WALKS

#define WALK_ATTEMPTS 8
#define PYTHON_EPOCH_BITS 33
#define MOMENT_BITS 20 /* a millisecond, in which no interpreter can end and another begin */
#define KNOWN_CODES 512
#define WALK_BYTES_MAX (4 << 20) /* of names and tables, so that no walk holds its CPU for long */
#define THREAD_STATE_BYTES 184
#define CODE_BYTES 168
#define LOWEST_ADDRESS 65536
#define ENTRY_OWNER 3 /* and above: a frame on the C stack, which marks a call from C */

/* symbols/python/layouts.py has the meaning of each offset. */
struct python_layout {
    u8 thread_id;
    u8 frame;
    u8 frame_in_cframe;
    u8 previous_cframe;
    u8 frame_bytes;
    u8 previous;
    u8 code;
    u8 instruction;
    u8 owner;
    u8 is_entry;
    u8 copy_index;
    u8 first_line;
    u8 file;
    u8 name;
    u8 lines;
    u8 version;
    u8 copies;
    u8 bytecode;
    u8 type;
    u8 length;
    u8 bytes;
    u8 state;
    u8 state_shift;
    u8 ascii_text;
    u8 wide_text;
    u8 unused;
    u16 type_size;
};

#include "windows.h"
#include "python_objects.h"

struct python_frame {
    u64 name;
    u64 file;
    u64 lines;
    s32 first_line;
    s32 instruction;
    u64 entered; /* an address in the native frame that runs it, if C called it; else 0 */
};

struct known_code {
    u64 print;
    u64 name;
    u64 file;
    u64 lines;
};

/* Its frames follow, innermost first. */
struct python_stack {
    u32 kind;
    u32 tag;
    u32 layout;
    u32 complete;
};

struct python_walk {
    u64 users;
    u64 slot;
    u64 wanted;
    u64 self; /* as pthread_self gives it */
    u64 state;
    u64 moment;   /* of this thread in this interpreter */
    u64 next_key; /* an address */
    u64 untried;
    u64 frame; /* the next to read */
    u64 cframe;
    u64 code_type;
    u64 code; /* of `current` */
    u64 print;
    u64 file;
    u64 count;
    u64 ring_full;
    struct python_frame current;
    struct python_layout layout;
    u8 thread_state[256 + 8];
    u8 known[KNOWN_CODES * sizeof(struct known_code)];
    struct python_stack stack;
    u8 frames[PYTHON_FRAMES_MAX * sizeof(struct python_frame)];
};

BPF_ARRAY(python_layouts, struct python_layout, PYTHON_LAYOUTS);
BPF_ARRAY(python_walks, struct python_walk, PYTHON_WALKS);

static __always_inline struct python_walk *walk_in(u32 slot)
{
    return python_walks.lookup(&slot);
}

/* A read that faults is slow, so what is plainly no address is not tried. */
static __always_inline u8 *bytes_at(struct python_walk *walk, u64 address, u64 size)
{
    return address < LOWEST_ADDRESS ? NULL : view(walk->slot, address, size);
}

u64 function_read_word(u64 slot)
{
    struct python_walk *walk = walk_in(slot);
    u8 *bytes = walk ? bytes_at(walk, walk->wanted, sizeof(u64)) : NULL;
    return bytes ? *(u64 *)bytes : 0;
}

/* 0 if it cannot be read. */
static __always_inline u64 word_at(struct python_walk *walk, u64 address)
{
    walk->wanted = address;
    return CALL(read_word, walk->slot);
}

/* Where glibc or musl keeps the thread's first values of pthread_setspecific; 0 under neither. */
static __always_inline u64 find_keys(struct python_walk *walk, u64 task)
{
    u64 pointer = thread_pointer(task);
#if HAS(pt_regs, orig_ax)
    walk->self = pointer;
    u8 *head = bytes_at(walk, pointer, X86_64_MUSL_KEYS + 8);
    if (!head || MEMBER(u64, head, 0) != walk->self)
        return 0;
    return MEMBER(u64, head, X86_64_MUSL_KEYS) ?: walk->self + X86_64_GLIBC_KEYS;
#elif HAS(task_struct, robust_list)
    walk->self = pointer - AARCH64_MUSL_THREAD_SIZE;
    if (pointer && word_at(walk, walk->self) == walk->self)
        return word_at(walk, walk->self + AARCH64_MUSL_KEYS);
    u64 robust_list = READ(task_struct, robust_list, u64, task);
    walk->self = robust_list - AARCH64_GLIBC_ROBUST_LIST;
    return robust_list ? walk->self + AARCH64_GLIBC_KEYS : 0;
#else
    return 0;
#endif
}

static __always_inline bool marks_entry(const struct python_layout *layout, u8 *frame)
{
    return layout->owner && frame[layout->owner] >= ENTRY_OWNER;
}

/* From 3.14 on, the low bits say how it is counted. */
static __always_inline u64 code_of_frame(const struct python_layout *layout, u8 *frame)
{
    return MEMBER(u64, frame, layout->code) & -8;
}

/* Versions differ in the size of a frame object, and from 3.11 on in that of a code object. */
static __always_inline u64 frame_that_fits(struct python_walk *walk)
{
    struct python_layout *layout = &walk->layout;
    walk->frame = walk->cframe = MEMBER(u64, walk->thread_state, layout->frame);
    if (layout->frame_in_cframe != PYTHON_ABSENT)
        walk->frame = word_at(walk, walk->cframe + layout->frame_in_cframe);
    u8 *frame = bytes_at(walk, walk->frame, layout->frame_bytes);
    if (frame && marks_entry(layout, frame)) {
        walk->frame = MEMBER(u64, frame, layout->previous);
        frame = bytes_at(walk, walk->frame, layout->frame_bytes);
    }
    if (!frame)
        return 0;
    walk->code_type = word_at(walk, code_of_frame(layout, frame) + layout->type);
    u64 type = layout->bytecode ? walk->code_type : word_at(walk, walk->frame + layout->type);
    return word_at(walk, type + layout->length + 16) == layout->type_size ? walk->frame : 0;
}

int callback_try_layout(u64 *slot)
{
    struct python_walk *walk = walk_in(*slot);
    if (!walk)
        return 1;
    u32 index = walk->stack.layout;
    struct python_layout *layout = python_layouts.lookup(&index);
    if (layout && MEMBER(u64, walk->thread_state, layout->thread_id) == walk->self) {
        walk->layout = *layout;
        if ((walk->frame = frame_that_fits(walk)))
            return 1;
    }
    walk->stack.layout = (walk->stack.layout + 1) % PYTHON_LAYOUTS;
    return 0;
}

/* Begins with the layout that fitted last. */
int callback_try_key(u64 *slot)
{
    struct python_walk *walk = walk_in(*slot);
    if (!walk)
        return 1;
    walk->state = walk->untried & 1 ? word_at(walk, walk->next_key) : 0;
    walk->next_key += sizeof(u64);
    walk->untried >>= 1;
    if (walk->state && walk->state % 8 == 0 &&
        !bpf_probe_read_user(walk->thread_state, THREAD_STATE_BYTES, (void *)walk->state))
        REPEAT(PYTHON_LAYOUTS, try_layout, walk->slot);
    return walk->frame || !walk->untried;
}

/* From 3.12 on, code has a version that no other in its interpreter has. It spares three reads. */
static __always_inline bool read_code(struct python_walk *walk)
{
    struct python_layout *layout = &walk->layout;
    struct python_frame *frame = &walk->current;
    u8 *code = bytes_at(walk, walk->code, CODE_BYTES);
    struct object_reader *reader = reader_in(walk->slot);
    if (!code || MEMBER(u64, code, layout->type) != walk->code_type || !reader ||
        reader->total > WALK_BYTES_MAX)
        return false;
    frame->first_line = MEMBER(s32, code, layout->first_line);
    u64 version = layout->version ? MEMBER(u32, code, layout->version) : 0;
    u64 print = walk->print = version ? mix(walk->moment + walk->code, version) : 0;
    struct known_code *known = (struct known_code *)walk->known + print % KNOWN_CODES;
    if (print && known->print == print) {
        frame->name = known->name;
        frame->file = known->file;
        frame->lines = known->lines;
        walk->file = 0;
        return true;
    }
    frame->name = MEMBER(u64, code, layout->name);
    frame->lines = MEMBER(u64, code, layout->lines);
    if (MEMBER(u64, code, layout->file) != walk->file) {
        walk->file = MEMBER(u64, code, layout->file);
        frame->file = id_of_object(walk->slot, layout, walk->file, true);
    }
    frame->name = id_of_object(walk->slot, layout, frame->name, true);
    frame->lines = id_of_object(walk->slot, layout, frame->lines, false);
    walk->ring_full = !frame->name || !frame->lines || !frame->file;
    if (walk->ring_full)
        return false;
    known = (struct known_code *)walk->known + walk->print % KNOWN_CODES;
    *known = (struct known_code){walk->print, frame->name, frame->file, frame->lines};
    return true;
}

/* As the version's line table counts. Without the GIL, threads run copies of the bytecode. */
static __always_inline s32 instruction_of_frame(struct python_walk *walk, u8 *frame)
{
    struct python_layout *layout = &walk->layout;
    u64 at = MEMBER(u64, frame, layout->instruction), code = code_of_frame(layout, frame);
    if (!layout->bytecode)
        return at;
    u64 start = code + layout->bytecode;
    u32 copy = layout->copies ? MEMBER(u32, frame, layout->copy_index) : 0;
    if (copy)
        start = word_at(walk, word_at(walk, code + layout->copies) + 8 + 8 * copy);
    return (s64)(at - start) >> 1;
}

static __always_inline struct python_frame *frame_number(struct python_walk *walk, u64 number)
{
    OPAQUE(number);
    return number < PYTHON_FRAMES_MAX ? (struct python_frame *)walk->frames + number : NULL;
}

/* The walk is complete if it ends with no frame left to read. */
int callback_add_frame(u64 *slot)
{
    struct python_walk *walk = walk_in(*slot);
    if (!walk)
        return 1;
    struct python_layout *layout = &walk->layout;
    struct python_frame *added;
    u8 *frame = bytes_at(walk, walk->frame, layout->frame_bytes);
    if (!frame)
        return 1;
    u64 previous = MEMBER(u64, frame, layout->previous), code = code_of_frame(layout, frame);
    if (marks_entry(layout, frame)) {
        if ((added = frame_number(walk, walk->count - 1)) && !added->entered)
            added->entered = walk->frame;
        walk->frame = previous;
        return 0;
    }
    walk->current.entered = layout->is_entry && frame[layout->is_entry] ? walk->cframe : 0;
    walk->current.instruction = instruction_of_frame(walk, frame);
    if (walk->current.entered)
        walk->cframe = word_at(walk, walk->cframe + layout->previous_cframe);
    if (code != walk->code) {
        walk->code = code;
        if (!read_code(walk))
            return 1;
    }
    if (!(added = frame_number(walk, walk->count)))
        return 1;
    *added = walk->current;
    walk->count++;
    walk->frame = previous;
    return 0;
}

/* Each CPU has one, but a thread that is preempted or interrupted here keeps its own. */
static __always_inline struct python_walk *borrow_walk(void)
{
    u32 first = bpf_get_smp_processor_id();
#pragma nounroll
    for (u32 attempt = 0; attempt < WALK_ATTEMPTS; attempt++) {
        u32 slot = (first + attempt) % PYTHON_WALKS;
        struct python_walk *walk = walk_in(slot);
        if (!walk)
            break;
        walk->slot = slot;
        __sync_fetch_and_add(&walk->users, 1);
        if (*(volatile u64 *)&walk->users == 1)
            return walk;
        __sync_fetch_and_add(&walk->users, -1);
    }
    return NULL;
}

/* A bit for each value that may be an address. Most programs have none. */
static __always_inline u64 keys_to_try(struct python_walk *walk)
{
    u64 *keys = (u64 *)bytes_at(walk, walk->next_key, PYTHON_KEY_WORDS * sizeof(u64)), bits = 0;
    if (!keys)
        return 0;
#pragma unroll
    for (int index = PYTHON_KEY_WORDS - 1; index >= 0; index--) {
        u64 negated = -(keys[index] / LOWEST_ADDRESS);
        OPAQUE(negated); /* or clang makes a branch of it */
        bits = bits << 1 | negated >> 63;
        OPAQUE(bits);
    }
    return bits;
}

static __always_inline u64 find_frame(struct python_walk *walk)
{
    struct windows *windows = windows_in(walk->slot);
    if (!windows)
        return 0;
    close_windows(windows);
    walk->frame = 0;
    walk->next_key = find_keys(walk, bpf_get_current_task());
    if ((walk->untried = keys_to_try(walk)))
        REPEAT(PYTHON_KEY_WORDS, try_key, walk->slot);
    return walk->frame;
}

static __always_inline bool send_frames(struct python_walk *walk)
{
    struct object_reader *reader = reader_in(walk->slot);
    if (!reader)
        return false;
    u64 now = bpf_ktime_get_ns();
    reader->object.epoch = now >> PYTHON_EPOCH_BITS;
    walk->moment = mix(mix(bpf_get_current_pid_tgid(), walk->state), now >> MOMENT_BITS);
    walk->count = walk->code = walk->file = walk->ring_full = reader->total = 0;
    REPEAT(2 * PYTHON_FRAMES_MAX + 1, add_frame, walk->slot);
    u64 count = walk->count;
    OPAQUE(count);
    if (walk->ring_full || count > PYTHON_FRAMES_MAX)
        return false;
    walk->stack.kind = STACK_RECORD_PYTHON_STACK;
    walk->stack.complete = !walk->frame;
    u64 size = sizeof(walk->stack) + count * sizeof(struct python_frame);
    return !snapshots.ringbuf_output(&walk->stack, size, BPF_RB_NO_WAKEUP);
}

u64 function_send_python_frames(u64 tag)
{
    struct python_walk *walk = borrow_walk();
    if (!walk)
        return false;
    walk->stack.tag = tag;
    bool sent = !find_frame(walk) || send_frames(walk);
    __sync_fetch_and_add(&walk->users, -1);
    return sent;
}

/* False if the thread may have Python frames that were not sent. */
#define send_python_frames(tag) CALL(send_python_frames, tag)

#else

#define send_python_frames(tag) true

#endif
