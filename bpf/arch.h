/* Where each architecture keeps a syscall's ABI, number and arguments. */

static __always_inline bool is_narrow(u32 abi)
{
    return abi == ABI_I386 || abi == ABI_ARM;
}

static __always_inline void *user_registers(void *task)
{
    return (void *)bpf_task_pt_regs(task);
}

#define number_of_call(task) number_in(user_registers(task))

#if HAS(pt_regs, orig_ax) /* x86-64 */

#define TS_COMPAT 2 /* set for the length of a 32-bit call, also `int 0x80` from 64-bit code */

static __always_inline u32 abi_of_call(void *task)
{
    return LOAD(thread_info, status, u32, task) & TS_COMPAT ? ABI_I386 : ABI_X86_64;
}

#define number_in(registers) ((s32)LOAD(pt_regs, orig_ax, u64, registers))

#define user_instruction(task) LOAD(pt_regs, ip, u64, user_registers(task))

/* The low half of what the result's register held: here the number, on Arm the first argument. */
static __always_inline u32 result_at_entry(void *task)
{
    return number_of_call(task);
}

static __always_inline void read_arguments(void *registers, u32 abi, u64 *args)
{
    /* The verifier refuses loads at a computed offset, which clang would make of two like ends. */
    if (abi == ABI_I386) {
        args[0] = LOAD(pt_regs, bx, u32, registers);
        args[1] = LOAD(pt_regs, cx, u32, registers);
        args[2] = LOAD(pt_regs, dx, u32, registers);
        args[3] = LOAD(pt_regs, si, u32, registers);
        args[4] = LOAD(pt_regs, di, u32, registers);
        args[5] = LOAD(pt_regs, bp, u32, registers);
        asm volatile("" ::: "memory");
        return;
    }
    args[0] = LOAD(pt_regs, di, u64, registers);
    args[1] = LOAD(pt_regs, si, u64, registers);
    args[2] = LOAD(pt_regs, dx, u64, registers);
    args[3] = LOAD(pt_regs, r10, u64, registers);
    args[4] = LOAD(pt_regs, r8, u64, registers);
    args[5] = LOAD(pt_regs, r9, u64, registers);
}

#else /* aarch64 */

#define TIF_32BIT 22

static __always_inline u32 abi_of_call(void *task)
{
    return LOAD(thread_info, flags, u64, task) & (1 << TIF_32BIT) ? ABI_ARM : ABI_AARCH64;
}

#define number_in(registers) LOAD(pt_regs, syscallno, s32, registers)

#define user_instruction(task) LOAD(pt_regs, pc, u64, user_registers(task))

static __always_inline u32 result_at_entry(void *task)
{
    return LOAD(pt_regs, orig_x0, u64, user_registers(task));
}

static __always_inline void read_arguments(void *registers, u32 abi, u64 *args)
{
    u64 mask = abi == ABI_ARM ? 0xffffffff : ~0ULL;
    args[0] = LOAD(pt_regs, orig_x0, u64, registers) & mask;
#pragma unroll
    for (int index = 1; index < 6; index++)
        args[index] = LOAD(pt_regs, regs, u64, (char *)registers + 8 * index) & mask;
}

#endif

/* A pointer or long of the traced program; false if it cannot be read. */
static __always_inline bool read_user_word(u32 abi, u64 address, u64 *word)
{
    *word = 0;
    return bpf_probe_read_user(word, is_narrow(abi) ? 4 : 8, (void *)address) == 0;
}
