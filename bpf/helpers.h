/*
 * Helpers that are newer than the oldest bcc that we support, by the kernel's numbers. The macros
 * hide a newer bcc's own. loader/compiler.py puts this file before each program's own.
 */
static u64 (*const get_attach_cookie)(void *context) = (void *)174;
static long (*const task_pt_regs)(void *task) = (void *)175;
static long (*const repeat)(u32 times, u64 callback, void *argument, u64 flags) = (void *)181;

#define bpf_get_attach_cookie get_attach_cookie
#define bpf_task_pt_regs task_pt_regs
