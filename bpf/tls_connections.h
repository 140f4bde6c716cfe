/* The connection that each object of a TLS library stands for, and the socket under it. */

#define TLS_CONNECTIONS_MAX 65536

struct tls_socket {
    u64 inode; /* its number; 0 for no socket */
    s32 descriptor;
    u32 sure; /* or else a guess */
};

struct connection_key {
    u64 program;
    u64 object;
};

struct connection {
    u64 stream; /* 0 once it has ended */
    u64 began_ns;
    struct tls_socket socket;
    u64 file;  /* the socket's id, as last seen */
    u32 reads; /* calls that moved bytes */
    u32 writes;
};

struct socket_owner {
    struct connection_key key;
    u64 stream;
};

BPF_TABLE("lru_hash", struct connection_key, struct connection, connections, TLS_CONNECTIONS_MAX);
BPF_TABLE("lru_hash", u64, struct socket_owner, socket_owners, TLS_CONNECTIONS_MAX);

static __always_inline u64 socket_inode(void *task, s32 descriptor)
{
    u64 file = descriptor < 0 ? 0 : file_of(task, descriptor);
    u64 inode = file ? READ(file, f_inode, u64, file) : 0;
    if (!inode || (READ(inode, i_mode, u16, inode) & S_IFMT) != S_IFSOCK)
        return 0;
    return READ(inode, i_ino, u64, inode);
}

/* Tells apart the processes, and the programs that one runs in turn. A fork keeps `exec_id`. */
static __always_inline u64 program_of(u64 task, u64 exec_id)
{
    u64 leader = READ(task_struct, group_leader, u64, task);
    return mix(mix(leader, READ(task_struct, start_time, u64, leader)), exec_id);
}

static __always_inline void key_connection(struct connection_key *key, void *task, u64 object)
{
    key->program = program_of((u64)task, LOAD(task_struct, self_exec_id, u64, task));
    key->object = object;
}

static __always_inline void begin_stream(struct connection *connection,
                                         const struct connection_key *key)
{
    __builtin_memset(connection, 0, sizeof(*connection));
    connection->began_ns = bpf_ktime_get_ns();
    connection->stream = mix(mix(key->program, key->object), connection->began_ns) | 1;
}

/* The parent's connection at this address, if it is older than the fork. */
static __always_inline struct connection *inherited_connection(void *task, u64 object)
{
    u64 leader = READ(task_struct, group_leader, u64, task);
    u64 parent = READ(task_struct, real_parent, u64, leader);
    struct connection_key key = {
        .program = program_of(parent, LOAD(task_struct, self_exec_id, u64, task)),
        .object = object,
    };
    struct connection *found = connections.lookup(&key);
    if (!found || found->began_ns > READ(task_struct, start_time, u64, leader))
        return NULL;
    return found;
}

/* It stays in the map, or a child would take its parent's connection for the next one there. */
static __always_inline void end_connection(struct connection_key *key)
{
    struct connection ended = {};
    connections.update(key, &ended);
}

static __always_inline struct connection *connection_of(void *task, struct connection_key *key)
{
    struct connection *connection = connections.lookup(key);
    if (!connection) {
        struct connection *inherited = inherited_connection(task, key->object);
        if (inherited)
            connections.update(key, inherited);
        else
            end_connection(key);
        connection = connections.lookup(key);
    }
    if (connection && !connection->stream)
        begin_stream(connection, key);
    return connection;
}

static __always_inline bool has_moved_bytes(const struct connection *connection)
{
    return connection->reads | connection->writes;
}

static __always_inline bool still_owns(struct socket_owner *owner, u64 inode)
{
    struct connection *connection = connections.lookup(&owner->key);
    return connection && connection->socket.inode == inode;
}

/* A guess never replaces what is sure, nor takes the socket of another connection. */
static __always_inline void join_socket(struct connection *connection,
                                        const struct connection_key *key,
                                        const struct tls_socket *socket)
{
    u64 inode = socket->inode;
    if (!inode)
        return;
    if (inode == connection->socket.inode) {
        connection->socket.descriptor = socket->descriptor;
        connection->socket.sure |= socket->sure;
        return;
    }
    if (connection->socket.sure && !socket->sure)
        return;
    if (connection->socket.sure)
        begin_stream(connection, key); /* the object has been used again, and we missed that */

    struct socket_owner *owner = socket_owners.lookup(&inode);
    if (owner && owner->key.object == key->object && owner->key.program != key->program) {
        /* It has come through a fork, and the parent has freed its own copy. */
        if (!has_moved_bytes(connection))
            connection->stream = owner->stream;
    } else if (owner && !socket->sure && still_owns(owner, inode)) {
        return;
    }
    connection->socket = *socket;
    connection->file = 0;
    struct socket_owner self = {*key, connection->stream};
    socket_owners.update(&inode, &self);
}
