/* Adding fields to the payload of a thread's event. What cannot be read adds no field. */

static __always_inline u64 room_left(const struct thread *thread)
{
    u64 used = thread->event.head.size + sizeof(struct field);
    return used < PAYLOAD_MAX ? PAYLOAD_MAX - used : 0;
}

/* Starts a field, which counts only once it is closed; NULL if the payload is full. */
static __always_inline struct field *open_field(struct thread *thread, u8 arg, u8 part, u8 index)
{
    u64 used = thread->event.head.size;
    OPAQUE(used);
    if (used > PAYLOAD_MAX - sizeof(struct field))
        return NULL;
    struct field *field = (struct field *)(thread->payload + used);
    field->arg = arg;
    field->part = part;
    field->flags = thread->field_flags;
    field->index = index;
    return field;
}

static __always_inline void close_field(struct thread *thread, struct field *field, u32 size)
{
    field->size = size;
    thread->event.head.size += sizeof(struct field) + size;
}

/* Fills an open field with `length` bytes of user memory, or `limit` of them; false on a fault. */
static __always_inline bool copy_bytes(struct thread *thread, struct field *field, u64 address,
                                       u64 length, u64 limit)
{
    if (!field)
        return true;
    u64 size = smaller(smaller(length, limit), room_left(thread));
    if (size < length)
        field->flags |= FIELD_FLAG_CUT;
    OPAQUE(size);
    if (size > COPY_MAX || bpf_probe_read_user(field + 1, size, (void *)address))
        return false;
    close_field(thread, field, size);
    return true;
}

/*
 * For a buffer that could not be read: the part on its first page. Not at entry, where the rest
 * may be there by the exit.
 */
static __always_inline bool copy_start(struct thread *thread, struct field *field, u64 address,
                                       u64 length, u64 limit)
{
    if (thread->phase & WHEN_ENTRY)
        return false;
    return copy_bytes(thread, field, address, length, smaller(limit, PAGE - address % PAGE));
}

/* Fills an open field with a C string of up to `limit` bytes, stored without its NUL. */
static __always_inline bool copy_string(struct thread *thread, struct field *field, u64 address,
                                        u64 limit)
{
    if (!field)
        return true;
    /* Two bytes more than are kept: one for the NUL, one to tell a cut string from an exact fit. */
    u64 size = smaller(limit + 2, room_left(thread));
    if (size < 2)
        return true;
    OPAQUE(size);
    if (size > COPY_MAX + 2)
        return true;
    s64 length = read_user_string(field + 1, size, (void *)address);
    if (length <= 0)
        return false;
    if (length == size) {
        field->flags |= FIELD_FLAG_CUT;
        length--;
    }
    close_field(thread, field, length - 1);
    return true;
}

/* Sends the payload so far ahead of its event. */
static __always_inline void send_piece(void *context, struct thread *thread)
{
    struct head *head = &thread->event.head;
    u8 kind = head->kind;
    if (!head->pieces)
        thread->event.chain = mix(bpf_ktime_get_ns(), thread->identity.id);
    head->kind = ASIDE_PIECE;
    if (!send_event(context, thread))
        thread->spoiled = true;
    head->kind = kind;
    head->pieces++;
    head->size = 0;
}

/* Does so if a whole copy might not fit behind it. */
static __always_inline void make_room(void *context, struct thread *thread)
{
    if (room_left(thread) < COPY_MAX + sizeof(struct field))
        send_piece(context, thread);
}
