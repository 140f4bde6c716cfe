/*
 * Python's strings and line tables, each known by a hash of its content. An address would not do:
 * code that is freed leaves it to the next, and the process may be gone before anyone can ask it.
 */

#define HASH_BLOCK 32 /* no header is shorter */
#define SENT_OBJECTS 65536
#define OBJECT_UNREAD 1
#define OBJECT_NO_ROOM 2

/* Its content follows. */
struct python_object {
    u32 kind;
    u32 epoch;
    u64 id;
    u32 size;
    u32 width; /* of a character; 0 for bytes */
};

struct object_reader {
    u64 start; /* of the content */
    u64 left;  /* of it, to be hashed */
    u64 total; /* of all the objects of this walk */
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
static __always_inline bool hash_part(u32 slot, struct object_reader *reader)
{
    u64 size = smaller((reader->left + HASH_BLOCK - 1) & -HASH_BLOCK, VIEW_MAX);
    u64 *words = (u64 *)view(slot, reader->start + reader->left - size, size);
    if (!words)
        return false;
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
    return true;
}

int callback_hash_part(u64 *slot)
{
    struct object_reader *reader = reader_in(*slot);
    return !reader || !hash_part(*slot, reader);
}

/* False if it cannot be read, or is no plain string. */
static __always_inline bool measure(u32 slot, struct object_reader *reader,
                                    const struct python_layout *layout, u64 address, bool text)
{
    u64 start = text ? layout->ascii_text : layout->bytes;
    u8 *header = view(slot, address, start);
    if (!header)
        return false;
    u64 size = MEMBER(u64, header, layout->length), width = 0;
    if (text) {
        u32 state = MEMBER(u32, header, layout->state) >> layout->state_shift;
        if (!(state & PYTHON_COMPACT))
            return false;
        start = state & PYTHON_ASCII ? start : layout->wide_text;
        width = state & 7;
        size *= width;
    }
    reader->start = address + start;
    reader->left = reader->object.size = smaller(size, PYTHON_OBJECT_MAX);
    reader->total += reader->left;
    reader->object.width = width;
    u64 own_hash = MEMBER(u64, header, layout->length + 8); /* -1 until Python has needed it */
    reader->object.id = mix(size << 3 | width, own_hash);
    if (own_hash != -1)
        reader->left = 0;
    return true;
}

static __always_inline u64 *mark_of(const struct python_object *object)
{
    u32 index = object->id % SENT_OBJECTS;
    return sent_objects.lookup(&index);
}

/* 0 if it was sent, or else why not. */
u64 function_send_object(u64 slot)
{
    struct object_reader *reader = reader_in(slot);
    if (!reader)
        return OBJECT_NO_ROOM;
    struct python_object *object = &reader->object;
    u64 *sent = mark_of(object), size = object->size;
    OPAQUE(size);
    if (size > PYTHON_OBJECT_MAX ||
        bpf_probe_read_user(reader->content, size, (void *)reader->start))
        return OBJECT_UNREAD;
    object->kind = STACK_RECORD_PYTHON_OBJECT;
    size = below(object->size + 7, 2 * PYTHON_OBJECT_MAX) & -8;
    if (!sent || size > PYTHON_OBJECT_MAX ||
        snapshots.ringbuf_output(object, sizeof(*object) + size, BPF_RB_NO_WAKEUP))
        return OBJECT_NO_ROOM;
    *sent = object->id + object->epoch;
    return 0;
}

/*
 * The id of a str or a bytes, which is in the ring by then; or its address if it cannot be read,
 * as happens to one in the interpreter's file that was never touched; or 0 if the ring is full.
 */
static __always_inline u64 id_of_object(u32 slot, const struct python_layout *layout, u64 address,
                                        bool text)
{
    struct object_reader *reader = reader_in(slot);
    u64 unread = address & ~PYTHON_HASHED | 1;
    if (!reader || !measure(slot, reader, layout, address, text))
        return unread;
    if (!text && reader->left) /* few line tables have a hash, and a call costs as much as this */
        hash_part(slot, reader);
    if (reader->left)
        REPEAT((reader->left + VIEW_MAX - 1) / VIEW_MAX, hash_part, slot);
    if (reader->left)
        return unread;
    struct python_object *object = &reader->object;
    object->id |= PYTHON_HASHED;
    u64 *sent = mark_of(object);
    u64 problem = sent && *sent == object->id + object->epoch ? 0 : CALL(send_object, slot);
    return !problem ? object->id : problem == OBJECT_UNREAD ? unread : 0;
}
