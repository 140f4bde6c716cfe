/*
 * Python's strings and line tables, each known by a hash of its content. An address would not do:
 * code that is freed leaves it to the next, and the process may be gone before anyone can ask it.
 */

#define HASH_BLOCK 32 /* no header is shorter */
#define SENT_OBJECTS 65536

/* Its content follows. */
struct python_object {
    u32 kind;
    u32 epoch;
    u64 id;
    u32 size;
    u32 width; /* of a character; 0 for bytes */
};

struct object_reader {
    struct python_layout layout;
    u32 is_text;
    u64 address;
    u64 start; /* of the content */
    u64 left;  /* of it, to be hashed */
    struct python_object object;
    u8 content[PYTHON_OBJECT_MAX];
};

BPF_ARRAY(object_readers, struct object_reader, PYTHON_WALKS);
/* Every object is sent anew in each epoch, so the collector may forget older ones. */
BPF_ARRAY(sent_objects, u64, SENT_OBJECTS);

#define MEMBER(as, bytes, offset) (*(as *)((bytes) + (offset)))

static __always_inline struct object_reader *reader_in(u32 slot)
{
    return object_readers.lookup(&slot);
}

static __always_inline u64 stir(u64 lane, u64 word)
{
    lane = (lane ^ word) * GOLDEN_RATIO;
    return lane ^ lane >> 32;
}

/* From the end backwards, so that a short block is filled from the header and not from beyond. */
int callback_hash_part(u64 *slot)
{
    struct object_reader *reader = reader_in(*slot);
    if (!reader)
        return 1;
    u64 size = smaller((reader->left + HASH_BLOCK - 1) & -HASH_BLOCK, VIEW_MAX);
    u64 *words = (u64 *)view(*slot, reader->start + reader->left - size, size);
    if (!words)
        return 1;
    reader->left -= smaller(size, reader->left);
    u64 a = reader->object.id, b = a, c = a, d = a;
#pragma nounroll
    for (u64 done = 0; done < size && done < VIEW_MAX; done += HASH_BLOCK, words += 4) {
        a = stir(a, words[0]);
        b = stir(b, words[1]);
        c = stir(c, words[2]);
        d = stir(d, words[3]);
        OPAQUE(done);
    }
    reader->object.id = mix(mix(a, b), mix(c, d));
    return 0;
}

/* False if it cannot be read, or is no plain string. */
static __always_inline bool measure(u32 slot, struct object_reader *reader)
{
    struct python_layout *layout = &reader->layout;
    u64 start = reader->is_text ? layout->ascii_text : layout->bytes;
    u8 *header = view(slot, reader->address, start);
    if (!header)
        return false;
    u64 size = MEMBER(u64, header, layout->length), width = 0;
    if (reader->is_text) {
        u32 state = MEMBER(u32, header, layout->state) >> layout->state_shift;
        if (!(state & PYTHON_COMPACT))
            return false;
        start = state & PYTHON_ASCII ? start : layout->wide_text;
        width = state & 7;
        size *= width;
    }
    reader->start = reader->address + start;
    reader->left = reader->object.size = smaller(size, PYTHON_OBJECT_MAX);
    reader->object.width = width;
    reader->object.id = (size << 3 | width) * GOLDEN_RATIO;
    return true;
}

static __always_inline u64 as_unread(struct object_reader *reader)
{
    return reader->address & ~PYTHON_HASHED | 1;
}

u64 function_send_object(u64 slot)
{
    struct object_reader *reader = reader_in(slot);
    if (!reader)
        return 0;
    struct python_object *object = &reader->object;
    if (!measure(slot, reader))
        return as_unread(reader);
    REPEAT((reader->left + VIEW_MAX - 1) / VIEW_MAX, hash_part, slot);
    if (reader->left)
        return as_unread(reader);
    u32 index = object->id % SENT_OBJECTS;
    object->id |= PYTHON_HASHED;
    u64 *sent = sent_objects.lookup(&index);
    if (!sent)
        return 0;
    if (*sent == object->id + object->epoch)
        return object->id;
    u64 size = object->size;
    OPAQUE(size);
    if (size > PYTHON_OBJECT_MAX ||
        bpf_probe_read_user(reader->content, size, (void *)reader->start))
        return as_unread(reader);
    object->kind = STACK_RECORD_PYTHON_OBJECT;
    size = below(object->size + 7, 2 * PYTHON_OBJECT_MAX) & -8;
    if (size > PYTHON_OBJECT_MAX ||
        snapshots.ringbuf_output(object, sizeof(*object) + size, BPF_RB_NO_WAKEUP))
        return 0;
    *sent = object->id + object->epoch;
    return object->id;
}

/*
 * The id of a str or a bytes, which is in the ring by then; or its address if it cannot be read,
 * as happens to one in the interpreter's file that was never touched; or 0 if the ring is full.
 */
static __always_inline u64 send_object(u32 slot, struct object_reader *reader, u64 address,
                                       bool text)
{
    reader->address = address;
    reader->is_text = text;
    return CALL(send_object, slot);
}
