/* The naming stage: gives each wanted descriptor an id, and sends the names not yet sent. */

#define DEPTH_MAX 192 /* directories and mounts above a file */
#define LOOKUPS_PER_CALL 4
#define UNIX_PATH_MAX 109 /* sun_path, and the NUL that the kernel adds to a path that fills it */
#define NSFS_MAGIC 0x6e736673

static __always_inline void add_component(struct thread *thread, u64 text)
{
    u64 used = thread->name.head.size;
    OPAQUE(used);
    if (used >= PATH_MAX)
        return;
    s64 size = bpf_probe_read_kernel_str(thread->name_text + used, NAME_MAX, (void *)text);
    if (size > 0)
        thread->name.head.size = used + size;
}

static __always_inline void add_dentry(struct thread *thread, u64 dentry)
{
    u64 name = dentry + OFFSET(dentry, d_name);
    thread->name.id = mix(thread->name.id + dentry, READ(qstr, hash_len, u64, name));
    add_component(thread, READ(qstr, name, u64, name));
}

/* Climbs to the root that the task itself sees, across mounts. */
static __always_inline void walk_path(void *task, struct thread *thread)
{
    struct place root;
    u64 filesystem = LOAD(task_struct, fs, u64, task);
    copy_kernel(&root, filesystem + OFFSET(fs_struct, root));
#pragma nounroll
    for (int depth = 0; depth < DEPTH_MAX && thread->name.head.size < PATH_MAX; depth++) {
        u64 dentry = thread->walk_dentry, mount = thread->walk_mount;
        u64 vfsmount = mount + OFFSET(mount, mnt);
        if (!((dentry ^ root.dentry) | (vfsmount ^ root.mount)))
            return;
        if (dentry == READ(vfsmount, mnt_root, u64, vfsmount)) {
            thread->walk_dentry = READ(mount, mnt_mountpoint, u64, mount);
            thread->walk_mount = READ(mount, mnt_parent, u64, mount);
            if (thread->walk_mount == mount)
                return;
            continue;
        }
        thread->walk_dentry = READ(dentry, d_parent, u64, dentry);
        if (thread->walk_dentry == dentry)
            break;
        add_dentry(thread, dentry);
    }
    thread->name.head.flags |= NAME_FLAG_PARTIAL;
}

static __always_inline void add_unix_address(struct thread *thread)
{
#if HAS(unix_address, len) && HAS(unix_address, name)
    u64 address = thread->name.socket.local[0];
    u64 size = READ(unix_address, len, u32, address) - sizeof(u16);
    OPAQUE(size);
    if (size > UNIX_PATH_MAX)
        return;
    address += OFFSET(unix_address, name) + sizeof(u16);
    if (!bpf_probe_read_kernel(thread->name_text, size, (void *)address))
        thread->name.head.size = size;
#endif
}

/* Completes the name record that fingerprint() began. */
static __always_inline void build_name(void *task, struct thread *thread, u64 print)
{
    struct name_record *name = &thread->name;
    u64 dentry = thread->walk_dentry;
    u64 inode = READ(dentry, d_inode, u64, dentry);
    u64 mount_root = READ(vfsmount, mnt_root, u64, thread->walk_mount + OFFSET(mount, mnt));
    name->head.kind = ASIDE_NAME;
    name->head.size = 0;
    name->id = print;
    name->mode = READ(inode, i_mode, u16, inode);
    name->filesystem = READ(super_block, s_magic, u64, READ(dentry, d_sb, u64, dentry));
    if (dentry == mount_root || READ(dentry, d_parent, u64, dentry) != dentry) {
        walk_path(task, thread);
        return;
    }
    name->head.flags |= NAME_FLAG_DETACHED;
    if (name->socket.family == AF_UNIX) {
        add_unix_address(thread);
    } else if (name->filesystem == NSFS_MAGIC) {
        u64 operations = READ(ns_common, ops, u64, READ(inode, i_private, u64, inode));
        add_component(thread, READ(proc_ns_operations, name, u64, operations));
    } else {
        add_dentry(thread, dentry);
    }
}

/* The id of a name that the ring now has, or 0. */
static __always_inline u64 send_name(void *context, const struct run *run, void *task,
                                     struct thread *thread, u64 print)
{
    u64 epoch = run->name_epoch;
    build_name(task, thread, print);
    struct known_name *known = name_slot(print);
    u64 renewals = epoch >> 32;
    u64 id = (thread->name.id + 2 * renewals) | 1, size = thread->name.head.size;
    thread->name.id = id;
    OPAQUE(size);
    if (!known || size > sizeof(thread->name_text))
        return 0;
    /* An equal id means that the rename which prompted this walk was somewhere else. */
    if (known->id != id &&
        !send(context, thread, &thread->name.head, sizeof(struct name_record) + size))
        return 0;
    known->id = id;
    known->check = mix(mix(print, id), epoch);
    return id;
}

/* Gives the id to the descriptor at the front of the queue, and takes that off. */
static __always_inline void deliver_name(struct thread *thread, u64 id)
{
    u64 next = thread->wanted_next++ % WANTED_MAX;
    u32 arg = thread->wanted[next].arg;
    if (arg == NO_ARG) {
        thread->event.file = id;
        return;
    }
    struct field *field = open_field(thread, arg, PART_FILE, 0);
    if (!id || !field || room_left(thread) < sizeof(struct file_field))
        return;
    field->flags = thread->phase & WHEN_ENTRY ? 0 : FIELD_FLAG_OUT;
    struct file_field *file = (struct file_field *)(field + 1);
    file->descriptor = thread->wanted[next].descriptor;
    file->id = id;
    close_field(thread, field, sizeof(*file));
}

static __always_inline u64 next_wanted_place(void *task, const struct thread *thread)
{
    u64 next = thread->wanted_next % WANTED_MAX;
    s32 descriptor = thread->wanted[next].descriptor;
    if (descriptor > GIVEN_FILE)
        return place_of(task, descriptor);
    u64 own = thread->given_files[0], other = thread->given_files[1];
    return place_of_file(thread->wanted[next].arg == NO_ARG ? own : other);
}

/* Each tail call answers a few known descriptors and walks at most one path. */
int stage_names(struct bpf_raw_tracepoint_args *context)
{
    void *task = current_task();
    struct run *run = this_run();
    struct thread *thread = staged_thread();
    if (!thread)
        return PASS_ON;
    u64 unknown = 0;
#pragma nounroll
    for (int lookup = 0; lookup < LOOKUPS_PER_CALL; lookup++) {
        if (thread->wanted_next >= thread->wanted_count)
            break;
        u64 print = fingerprint_of(task, thread, next_wanted_place(task, thread));
        u64 id = print ? known_id(run, print) : 0;
        if (print && !id) {
            unknown = print;
            break;
        }
        deliver_name(thread, id);
    }
    if (unknown)
        deliver_name(thread, send_name(context, run, task, thread, unknown));
    return advance(context, thread);
}
