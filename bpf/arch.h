/* Where each architecture keeps a syscall's ABI, number and arguments. */

static __always_inline bool is_narrow(u32 abi)
{
    return abi == ABI_I386 || abi == ABI_ARM;
}

static __always_inline void *user_registers(void *task)
{
    return (void *)bpf_task_pt_regs(task);
}

#if HAS(pt_regs, orig_ax) /* x86-64 */

#define TS_COMPAT 2 /* set for the length of a 32-bit call, also `int 0x80` from 64-bit code */

static __always_inline u32 abi_of_call(void *task)
{
    return LOAD(thread_info, status, u32, task) & TS_COMPAT ? ABI_I386 : ABI_X86_64;
}

static __always_inline s32 number_of_call(void *task)
{
    return LOAD(pt_regs, orig_ax, u64, user_registers(task));
}

#define user_instruction(task) LOAD(pt_regs, ip, u64, user_registers(task))

/* The low half of what the result's register held: here the number, on Arm the first argument. */
static __always_inline u32 result_at_entry(void *task)
{
    return number_of_call(task);
}

static __always_inline void read_arguments(void *task, u32 abi, u64 *args)
{
    void *registers = user_registers(task);
    u64 bx = LOAD(pt_regs, bx, u64, registers), cx = LOAD(pt_regs, cx, u64, registers);
    u64 dx = LOAD(pt_regs, dx, u64, registers), bp = LOAD(pt_regs, bp, u64, registers);
    u64 si = LOAD(pt_regs, si, u64, registers), di = LOAD(pt_regs, di, u64, registers);
    u64 r8 = LOAD(pt_regs, r8, u64, registers), r9 = LOAD(pt_regs, r9, u64, registers);
    u64 r10 = LOAD(pt_regs, r10, u64, registers);
    /* The verifier refuses loads at a computed offset, which clang makes of the branches below. */
    asm volatile("" ::: "memory");
    if (abi == ABI_I386) {
        args[0] = (u32)bx;
        args[1] = (u32)cx;
        args[2] = (u32)dx;
        args[3] = (u32)si;
        args[4] = (u32)di;
        args[5] = (u32)bp;
        return;
    }
    args[0] = di;
    args[1] = si;
    args[2] = dx;
    args[3] = r10;
    args[4] = r8;
    args[5] = r9;
}

#else /* aarch64 */

#define TIF_32BIT 22

static __always_inline u32 abi_of_call(void *task)
{
    return LOAD(thread_info, flags, u64, task) & (1 << TIF_32BIT) ? ABI_ARM : ABI_AARCH64;
}

static __always_inline s32 number_of_call(void *task)
{
    return LOAD(pt_regs, syscallno, s32, user_registers(task));
}

#define user_instruction(task) LOAD(pt_regs, pc, u64, user_registers(task))

static __always_inline u32 result_at_entry(void *task)
{
    return LOAD(pt_regs, orig_x0, u64, user_registers(task));
}

static __always_inline void read_arguments(void *task, u32 abi, u64 *args)
{
    char *registers = user_registers(task);
    u64 mask = abi == ABI_ARM ? 0xffffffff : ~0ULL;
    args[0] = LOAD(pt_regs, orig_x0, u64, registers) & mask;
#pragma unroll
    for (int index = 1; index < 6; index++)
        args[index] = LOAD(pt_regs, regs, u64, registers + 8 * index) & mask;
}

#endif

/* A pointer or long of the traced program; false if it cannot be read. */
static __always_inline bool read_user_word(u32 abi, u64 address, u64 *word)
{
    *word = 0;
    return bpf_probe_read_user(word, is_narrow(abi) ? 4 : 8, (void *)address) == 0;
}
