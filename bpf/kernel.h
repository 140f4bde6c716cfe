/*
 * Reading kernel structures without their headers. The compiler step finds each use of these
 * macros and defines the member's offset from the running kernel's BTF. A member may be missing
 * only if HAS() asks about it.
 */
#define OFFSET(type, member) offset_##type##__##member
#define HAS(type, member) (offset_##type##__##member >= 0)

/* The id by which to call a kernel function, found the same way; 0 if there is none. */
#define FUNCTION(name) function_##name

/* How many arguments a tracepoint has, found the same way; 0 if there is none. */
#define ARGUMENTS(name) arguments_##name

/* A plain load. Only for pointers whose type the verifier knows: those reached from the task. */
#define LOAD(type, member, as, base) (*(as *)((char *)(base) + offset_##type##__##member))

/* A load through any address; 0 if it faults. */
#define READ(type, member, as, base) read_kernel(as, (u64)(base) + offset_##type##__##member)

/* A member of one bit. */
#define READ_BIT(type, member, base)                                                               \
    (read_kernel(u8, (u64)(base) + offset_##type##__##member) >> bit_##type##__##member & 1)

/* A setting that is filled in at loading, so that one compile serves for every value. */
#define LATE(placeholder)                                                                          \
    ({                                                                                             \
        u64 late_value;                                                                            \
        asm("%0 = %1 ll" : "=r"(late_value) : "i"(placeholder));                                   \
        late_value;                                                                                \
    })

/* The value of an array that has only one. Its address is filled in too, which spares a lookup. */
#define ONLY_VALUE(map) ((typeof(map.leaf) *)LATE(value_of_##map))

/*
 * bcc inlines every function, and the verifier follows every turn of a loop. These two spare it
 * that: bcc compiles `function_NAME` or `callback_NAME` as a program, and loader/linking.py puts it
 * behind its caller. A function takes one number and is verified once. A callback takes a pointer
 * to one, and is called so many times or until it returns 1.
 *
 * A chain of calls shares 512 bytes of stack. Python's walk takes 192 of them on older kernels,
 * which round each frame up to 32, so a program that takes stacks keeps its row in a map.
 */
#define CALL(name, number)                                                                         \
    ({ /* a variable, since bcc 0.18 crashes on a call of a cast */                                \
       u64 (*const function_called)(u64) = (void *)linked_function_##name;                         \
       function_called(number);                                                                    \
    })
#define REPEAT(times, name, number)                                                                \
    ({                                                                                             \
        u64 repeated_with = number;                                                                \
        repeat(times, LATE(linked_callback_##name), &repeated_with, 0);                            \
    })

/* Keeps clang from moving or merging a bounds check that the verifier has to see. */
#define OPAQUE(value) asm volatile("" : "+r"(value))

#define UPID_SIZE 16
#define AT_FDCWD (-100)
#define MAX_ERRNO 4095
#define EINTR 4
#define EEXIST 17
#define ERESTARTSYS 512
#define ERESTART_RESTARTBLOCK 516
#define SIGNAL_GROUP_EXIT 4
#define PF_EXITING 4
#define PF_FORKNOEXEC 0x40

/*
 * For a hash table that takes memory as it fills. Before BPF had an allocator of its own (6.1),
 * that was unsafe in a tracer and set off a kernel warning, so there it is made whole, and
 * `at_once` long.
 */
#if HAS(bpf_htab, ma)
#define GROWING_FLAGS BPF_F_NO_PREALLOC
#define GROWING_SIZE(most, at_once) most
#else
#define GROWING_FLAGS 0
#define GROWING_SIZE(most, at_once) at_once
#endif

/*
 * Fills `*to`, with zeros on a fault. UNTYPED_CAST is the id of a kernel function after which plain
 * loads will do, with no call to a helper; or 0.
 */
#if UNTYPED_CAST
static void *(*const untyped)(u64 address, u32 type) = (void *)UNTYPED_CAST;
#define copy_kernel(to, address) (*(to) = *(typeof(to))untyped(address, 0))
#else
#define copy_kernel(to, address) bpf_probe_read_kernel(to, sizeof(*(to)), (void *)(address))
#endif

#define read_kernel(as, address)                                                                   \
    ({                                                                                             \
        as value_read;                                                                             \
        copy_kernel(&value_read, address);                                                         \
        value_read;                                                                                \
    })

/* Its length with the NUL, or an error. Linux 6.12 and older leave out an empty string's NUL. */
static __always_inline s64 read_user_string(void *to, u64 size, const void *address)
{
    s64 length = bpf_probe_read_user_str(to, size, address);
    return length ? length : 1;
}

static __always_inline void *current_task(void)
{
    return (void *)bpf_get_current_task_btf();
}

/*
 * Tells the verifier that a value is below a power of two. Linux 6.1 forgets a comparison if clang
 * then takes the value from the stack, but it cannot miss a mask.
 */
static __always_inline u64 below(u64 value, u64 power_of_two)
{
    OPAQUE(value);
    return value & (power_of_two - 1);
}

static __always_inline u64 smaller(u64 left, u64 right)
{
    return left < right ? left : right;
}

static __always_inline u64 larger(u64 left, u64 right)
{
    return left > right ? left : right;
}
