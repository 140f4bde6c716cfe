/*
 * Rows carry 64-bit ids in place of the names of threads and files. An id is a hash of what it
 * stands for, and counts as sent only once the ring took its record, so a lost record can leave a
 * name missing but never wrong.
 */

#define KNOWN_NAMES 65536
#define ANNOUNCED_IDS 4096
#define EXECUTABLE (-101) /* in place of a descriptor: the running program's file */
#define GIVEN_FILE (-102) /* this and any lower number: one of the thread's `given_files` */
#define S_IFMT 0170000
#define S_IFSOCK 0140000
#define SOCKFS_MAGIC 0x534f434b
#define AF_UNIX 1
#define AF_INET 2
#define AF_INET6 10

static __always_inline void describe_thread(const struct run *run, u64 task,
                                            struct thread_record *record)
{
    u64 leader = READ(task_struct, group_leader, u64, task);
    record->head.kind = ASIDE_THREAD;
    record->process_start_ns = process_start(run, task);
    record->pid = tid_of(run, leader);
    record->tid = tid_of(run, task);
    bpf_probe_read_kernel(record->comm, sizeof(record->comm),
                          (void *)(task + OFFSET(task_struct, comm)));
    u64 id = mix(record->process_start_ns, (u64)record->pid << 32 | record->tid);
    record->id = mix(mix(id, record->comm[0]), record->comm[1]);
}

/* Sends the current thread's identity unless the ring has it already, name and all. */
static __always_inline void announce_self(void *context, const struct run *run, void *task,
                                          struct thread *thread)
{
    struct thread_record *identity = &thread->identity;
    if (thread->announced && identity->comm[0] == LOAD(task_struct, comm, u64, task) &&
        identity->comm[1] == LOAD(task_struct, comm, u64, (char *)task + 8))
        return;
    describe_thread(run, (u64)task, identity);
    thread->nested = shares_our_namespace(run, (u64)task) ? 0 : ~0;
    thread->announced = send(context, thread, &identity->head, sizeof(*identity));
}

/* The ids that `announce_once` has sent, or most of them. */
BPF_ARRAY(announced_ids, u64, ANNOUNCED_IDS);

/* For any task, from any context. False if the ring did not take it. */
static __always_inline bool announce_once(void *context, struct thread_record *identity)
{
    u64 id = identity->id + identity->head.kind;
    u32 index = id % ANNOUNCED_IDS;
    u64 *known = announced_ids.lookup(&index);
    if (!known || (*known != id && !send(context, NULL, &identity->head, sizeof(*identity))))
        return false;
    *known = id;
    return true;
}

/* Sends a row with no payload on behalf of any task, from any context. */
static __always_inline void send_notice(void *context, const struct run *run, u64 task,
                                        struct event *event)
{
    struct thread_record identity = {};
    describe_thread(run, task, &identity);
    event->thread = identity.id;
    event->end_ns = bpf_ktime_get_ns();
    if (!announce_once(context, &identity) || !send(context, NULL, &event->head, sizeof(*event)))
        count_loss(event->head.kind);
}

/* `check` ties the id to a fingerprint and an epoch, and exposes an entry torn by two writers. */
struct known_name {
    u64 id;
    u64 check;
};

BPF_ARRAY(known_names, struct known_name, KNOWN_NAMES);

struct place {
    u64 mount;
    u64 dentry;
};

/* The first members of a dentry, read at once. */
struct dentry_start {
    u64 words[OFFSET(dentry, d_inode) / 8 + 1];
};

#define DENTRY_WORD(start, offset) ((start)->words[(offset) / 8])

static __always_inline u64 file_of(void *task, s32 descriptor)
{
    if (descriptor == EXECUTABLE)
        return READ(mm_struct, exe_file, u64, LOAD(task_struct, mm, void *, task));
    void *table = LOAD(files_struct, fdt, void *, LOAD(task_struct, files, void *, task));
    if ((u32)descriptor >= LOAD(fdtable, max_fds, u32, table))
        return 0;
    return read_kernel(u64, LOAD(fdtable, fd, u64, table) + (u64)(u32)descriptor * 8);
}

static __always_inline void describe_socket(u64 file, struct socket_facts *facts)
{
    u64 sock = READ(socket, sk, u64, READ(file, private_data, u64, file));
    facts->family = READ(sock_common, skc_family, u16, sock);
    facts->type = READ(sock, sk_type, u16, sock);
    facts->protocol = READ(sock, sk_protocol, u16, sock);
    if (facts->family == AF_UNIX) {
#if HAS(unix_sock, addr) && HAS(unix_sock, peer)
        u64 peer = READ(sock, sk_socket, u64, READ(unix_sock, peer, u64, sock));
        u64 peer_inode = READ(file, f_inode, u64, READ(socket, file, u64, peer));
        facts->peer[0] = READ(inode, i_ino, u64, peer_inode);
        facts->local[0] = READ(unix_sock, addr, u64, sock);
#endif
        return;
    }
    if (facts->family != AF_INET && facts->family != AF_INET6)
        return;
    facts->local_port = READ(sock_common, skc_num, u16, sock);
    if (!facts->local_port) { /* TCP gives it up on a reset, while the socket is still in use */
        u16 port = READ(inet_sock, inet_sport, u16, sock);
        facts->local_port = port << 8 | port >> 8;
    }
    facts->peer_port = READ(sock_common, skc_dport, u16, sock);
    if (facts->family == AF_INET) {
        facts->local[0] = READ(sock_common, skc_rcv_saddr, u32, sock);
        facts->peer[0] = READ(sock_common, skc_daddr, u32, sock);
        return;
    }
#if HAS(sock_common, skc_v6_daddr) && HAS(sock_common, skc_v6_rcv_saddr)
    bpf_probe_read_kernel(facts->local, 16, (void *)(sock + OFFSET(sock_common, skc_v6_rcv_saddr)));
    bpf_probe_read_kernel(facts->peer, 16, (void *)(sock + OFFSET(sock_common, skc_v6_daddr)));
#endif
}

/* The address of a file's struct place, or 0 for no file. */
static __always_inline u64 place_of_file(u64 file)
{
    return file ? file + OFFSET(file, f_path) : 0;
}

/* The same for a descriptor or AT_FDCWD. */
static __always_inline u64 place_of(void *task, s32 descriptor)
{
    if (descriptor == AT_FDCWD)
        return (u64)LOAD(task_struct, fs, void *, task) + OFFSET(fs_struct, pwd);
    return place_of_file(file_of(task, descriptor));
}

/*
 * Starts the name record of a place. Returns a hash of all that the name depends on, short of its
 * ancestors, or 0 if there is no place. Addresses alone would not do: the kernel hands them to the
 * next file at once.
 */
static __always_inline u64 fingerprint_of(void *task, struct thread *thread, u64 source)
{
    if (!source)
        return 0;
    void *filesystem = LOAD(task_struct, fs, void *, task);
    struct place place;
    struct dentry_start start;
    copy_kernel(&place, source);
    if (!place.dentry)
        return 0;
    copy_kernel(&start, place.dentry);
    thread->walk_dentry = place.dentry;
    thread->walk_mount = place.mount - OFFSET(mount, mnt);

    u64 inode = DENTRY_WORD(&start, OFFSET(dentry, d_inode));
    u64 parent = DENTRY_WORD(&start, OFFSET(dentry, d_parent));
    bool unhashed = !DENTRY_WORD(&start, OFFSET(dentry, d_hash) + OFFSET(hlist_bl_node, pprev));
    struct name_record *name = &thread->name;
    name->inode = READ(inode, i_ino, u64, inode);
    name->head.flags = unhashed && parent != place.dentry ? NAME_FLAG_DELETED : 0;
    name->socket.family = 0;

    u64 hash = mix(mix(mix(place.mount, place.dentry), parent + unhashed), inode);
    hash = mix(hash, DENTRY_WORD(&start, OFFSET(dentry, d_name) + OFFSET(qstr, hash_len)));
    hash = mix(mix(hash, name->inode), READ(inode, i_generation, u32, inode));
    hash = mix(hash, READ(path, dentry, u64, (u64)filesystem + OFFSET(fs_struct, root)));
    if (parent != place.dentry)
        return hash | 1;

    /* Anonymous files share one inode and have no hashed name: only the text tells them apart. */
    u64 text[2] = {};
    u64 leaf = DENTRY_WORD(&start, OFFSET(dentry, d_name) + OFFSET(qstr, name));
    bpf_probe_read_kernel_str(text, sizeof(text), (void *)leaf);
    hash = mix(mix(hash, text[0]), text[1]);
    if ((READ(inode, i_mode, u16, inode) & S_IFMT) == S_IFSOCK) {
        struct socket_facts *socket = &name->socket;
        __builtin_memset(socket, 0, sizeof(*socket));
        describe_socket(source - OFFSET(file, f_path), socket);
        hash = mix(hash, socket->local_port << 16 | socket->peer_port);
        hash = mix(mix(hash, socket->local[0]), socket->local[1]);
        hash = mix(mix(hash, socket->peer[0]), socket->peer[1]);
    }
    return hash | 1;
}

static __always_inline u64 fingerprint(void *task, struct thread *thread, s32 descriptor)
{
    return fingerprint_of(task, thread, place_of(task, descriptor));
}

static __always_inline struct known_name *name_slot(u64 print)
{
    u32 index = (print >> 32) % KNOWN_NAMES;
    return known_names.lookup(&index);
}

/* The id under which this fingerprint's name was sent, or 0 if it has to be walked. */
static __always_inline u64 known_id(const struct run *run, u64 print)
{
    struct known_name *known = name_slot(print);
    if (!known)
        return 0;
    u64 id = *(volatile u64 *)&known->id;
    return known->check == mix(mix(print, id), run->name_epoch) ? id : 0;
}

/* Queues a descriptor for the naming stage. `arg` is its argument, or NO_ARG for event.file. */
static __always_inline void want_name(struct thread *thread, s32 descriptor, u32 arg)
{
    u64 count = thread->wanted_count;
    OPAQUE(count);
    if (count >= WANTED_MAX)
        return;
    thread->wanted[count].descriptor = descriptor;
    thread->wanted[count].arg = arg;
    thread->wanted_count = count + 1;
}
