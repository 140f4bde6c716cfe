/* What the programs send. */

#define NAME_MAX 256

/*
 * Perf puts a 4-byte length before our data. Records are sent from `marker` on, so that length
 * takes the place of `perf_size` and every member is aligned in the ring as it is here.
 */
struct head {
    u32 perf_size;
    u32 marker;
    u8 kind;
    u8 abi;
    u8 flags;
    u8 pieces; /* earlier ASIDE_PIECE records that hold the start of the payload */
    u16 cpu;
    u16 size; /* bytes that follow the record's struct */
};

/* A row. A payload of fields follows it. */
struct event {
    struct head head;
    s32 number;
    u32 tag;   /* the number of its stack snapshot, or 0 */
    u64 chain; /* shared with its pieces, if it has any */
    u64 end_ns;
    u64 start_ns; /* 0 if the entry was not seen */
    u64 thread;
    u64 file;
    s64 result;
    u64 args[6];
};

/* See splits.h. */
struct split {
    u64 queue_ns;
    u64 throttled_ns;
    u64 disk_ns;
    u64 sleep_ns;
    u64 unknown_ns;
    u64 left_ns;    /* when it left its CPU; 0 once it has been seen to come back */
    u64 longest_ns; /* of its waits, the one that these two ended */
    u64 woken_by;
    u64 waker;
};

struct field {
    u8 arg;
    u8 part;
    u8 flags;
    u8 index;
    u32 size;
};

struct __attribute__((packed)) file_field {
    s32 descriptor;
    u64 id;
};

struct process_field {
    u32 there;
    u32 here;
};

/* The content of a PART_RING; see format/operations.py. */
struct ring_facts {
    u64 user_data;
    u32 completion_flags;
    u32 file_index;
    u16 buffer;
    u16 options;
    u8 flags;
    u8 unseen;
    u16 unused;
};

struct thread_record {
    struct head head;
    u64 id;
    u64 process_start_ns;
    u32 pid;
    u32 tid;
    u64 comm[2];
};

struct socket_facts {
    u16 family;
    u16 type;
    u16 protocol;
    u16 local_port;
    u16 peer_port; /* big-endian */
    u16 unused[3];
    u64 local[2];
    u64 peer[2];
};

/* Followed by the path's components, leaf first, each ending in NUL; or by a Unix address. */
struct name_record {
    struct head head;
    u64 id;
    u64 inode;
    u32 filesystem;
    u32 mode;
    struct socket_facts socket;
};
