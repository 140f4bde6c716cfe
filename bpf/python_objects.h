/*
 * Python's strings and line tables, each known by a hash of its content. An address would not do:
 * code that is freed leaves it to the next, and the process may be gone before anyone can ask it.
 */

#define OBJECT_AT_ONCE 128 /* most are no longer, and take one read */
#define HASH_BLOCK 32
#define SENT_OBJECTS 65536
#define USER_PAGE 4096 /* or a part of one */

/* The object's bytes follow, from its header on. */
struct python_object {
    u32 kind;
    u32 epoch;
    u64 id;
    u32 start; /* of its content */
    u32 size;
    u32 width; /* of a character; 0 for bytes */
    u32 unused;
};

struct object_reader {
    u64 next; /* the offset of the block to hash */
    struct python_object object;
    u8 bytes[2 * PYTHON_OBJECT_MAX + 2 * OBJECT_AT_ONCE]; /* half is slack for the verifier */
};

/* Every object is sent anew in each epoch, so the collector may forget older ones. */
BPF_ARRAY(sent_objects, u64, SENT_OBJECTS);

#define MEMBER(as, bytes, offset) (*(as *)((bytes) + ((offset)&0xff & -sizeof(as))))

int callback_hash_block(struct object_reader **argument)
{
    struct object_reader *reader = *argument;
    u64 *words = (u64 *)(reader->bytes + (below(reader->next, 2 * PYTHON_OBJECT_MAX) & -8));
    reader->next += HASH_BLOCK;
    reader->object.id =
        mix(mix(mix(mix(reader->object.id, words[0]), words[1]), words[2]), words[3]);
    return 0;
}

/* From the header that was read. False if it is no plain string. */
static __always_inline bool measure_string(struct object_reader *reader,
                                           const struct python_layout *layout)
{
    u32 state = MEMBER(u32, reader->bytes, layout->state) >> layout->state_shift;
    bool compact = state & 8, ascii = state & 16;
    reader->object.width = state & 7;
    reader->object.start = ascii ? layout->ascii_text : layout->wide_text;
    reader->object.size *= reader->object.width;
    return compact;
}

static __always_inline bool read_object(struct object_reader *reader,
                                        const struct python_layout *layout, u64 address, bool text)
{
    struct python_object *object = &reader->object;
    /* The next page may not be there, unless the header itself reaches into it. */
    u64 header = text ? layout->ascii_text : layout->bytes;
    u64 first = smaller(USER_PAGE - address % USER_PAGE, OBJECT_AT_ONCE);
    first = first < header ? header : first;
    if (bpf_probe_read_user(reader->bytes, below(first, 2 * OBJECT_AT_ONCE), (void *)address))
        return false;
    object->size = smaller(MEMBER(u64, reader->bytes, layout->length), PYTHON_OBJECT_MAX);
    object->start = header;
    object->width = 0;
    if (text && !measure_string(reader, layout))
        return false;
    u64 end = smaller(object->start + object->size, PYTHON_OBJECT_MAX - 1);
    object->size = end - object->start;
    end = below(end, PYTHON_OBJECT_MAX);
    if (end > first && bpf_probe_read_user(reader->bytes, end, (void *)address))
        return false;
    u64 *after = (u64 *)(reader->bytes + end); /* the last block must hold nothing else */
    after[0] = after[1] = after[2] = after[3] = 0;
    return true;
}

/*
 * The id of a str or a bytes, which is in the ring by then; or its address if it cannot be read,
 * as happens to one in the interpreter's file that was never touched; or 0 if the ring is full.
 */
static __always_inline u64 send_object(struct object_reader *reader,
                                       const struct python_layout *layout, u64 address, bool text)
{
    struct python_object *object = &reader->object;
    if (!read_object(reader, layout, address, text))
        return address & ~PYTHON_HASHED | 1;
    object->id = mix(object->size, object->width);
    reader->next = object->start;
    REPEAT((object->size + HASH_BLOCK - 1) / HASH_BLOCK, hash_block, reader);
    u32 index = object->id % SENT_OBJECTS;
    object->id |= PYTHON_HASHED;
    u64 *sent = sent_objects.lookup(&index);
    if (!sent)
        return 0;
    if (*sent != object->id + object->epoch) {
        u64 size = below(object->start + object->size + 7, 2 * PYTHON_OBJECT_MAX) & -8;
        object->kind = STACK_RECORD_PYTHON_OBJECT;
        if (snapshots.ringbuf_output(object, sizeof(*object) + size, BPF_RB_NO_WAKEUP))
            return 0;
        *sent = object->id + object->epoch;
    }
    return object->id;
}
