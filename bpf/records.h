/* What the programs send. Mirrored by format/events.py and collector/bpf/records.py. */

#define PATH_MAX 4096
#define NAME_MAX 256

enum kind {
    KIND_SYSCALL = 0,
    KIND_PROBE = 1,
    KIND_SIGNAL = 2,
    KIND_FORK = 3,
    KIND_EXEC = 4,
    KIND_EXIT = 5,
    KIND_LOST = 6,
};

/* Records that are not rows. Their numbers continue those of enum kind. */
enum aside {
    ASIDE_PIECE = 16,
    ASIDE_THREAD = 17,
    ASIDE_NAME = 18,
    ASIDE_BATCH = 19, /* a head, followed by rows that look like records of the ring */
};

enum event_flag {
    EVENT_FLAG_NO_RESULT = 1,
    EVENT_FLAG_SCRIPT = 2,
    EVENT_FLAG_BEFORE_ATTACH = 8, /* `start_ns` is when tracing began */
};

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

enum part {
    PART_STRUCT = 0,
    PART_STRING = 1,
    PART_DATA = 2,
    PART_FILE = 3,
    PART_VECTOR = 4,
    PART_ADDRESS = 5,
    PART_CONTROL = 6,
    PART_ARGV = 7,
    PART_ENVIRONMENT = 8,
    PART_END = 9,
    PART_INDIRECT = 10,
    PART_TOTAL = 11,
    PART_ACCESS = 12,
};

enum field_flag {
    FIELD_FLAG_OUT = 1,
    FIELD_FLAG_CUT = 2,
    FIELD_FLAG_LATE = 4,
    FIELD_FLAG_IMAGE = 8,
};

#define RESULT_ARG 6
#define NO_ARG 255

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

enum name_flag {
    NAME_FLAG_DELETED = 1,
    NAME_FLAG_PARTIAL = 2,  /* the walk ended before the root */
    NAME_FLAG_DETACHED = 4, /* in no directory: a pipe, a socket, a memfd */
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
