/* Calls whose first argument says what the others are, and filters. */

#include "expect.h"
#include <elf.h>
#include <linux/audit.h>
#include <linux/bpf.h>
#include <linux/filter.h>
#include <linux/io_uring.h>
#include <linux/keyctl.h>
#include <linux/perf_event.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/uio.h>

#define WIDE_POINTER(pointer) ((uintptr_t)(pointer))

static void settings(void)
{
    CALL(prctl, PR_SET_DUMPABLE, 1, 0, 0, 0);
    expect(IN_JSON "{\"option\": \"PR_SET_DUMPABLE\", \"arg2\": 1, \"arg2_decoded\":"
                   " \"SUID_DUMP_USER\"}");
    CALL(prctl, PR_GET_DUMPABLE, 0, 0, 0, 0);
    expect("prctl(option: GET_DUMPABLE) = USER");
    CALL(prctl, PR_MCE_KILL, PR_MCE_KILL_SET, PR_MCE_KILL_EARLY, 0, 0);
    expect("prctl(option: MCE_KILL, arg2: SET, arg3: EARLY) = 0");
    CALL(prctl, PR_MCE_KILL_GET, 0, 0, 0, 0);
    expect("prctl(option: MCE_KILL_GET) = EARLY");
    CALL(prctl, PR_SET_PTRACER, PR_SET_PTRACER_ANY, 0, 0, 0);
    expect("prctl(option: SET_PTRACER, arg2: ANY) = " ANY);
    CALL(membarrier, 0, 0, 0);
    expect("membarrier(cmd: QUERY) = " ANY "PRIVATE_EXPEDITED|" ANY);
}

static void keys(void)
{
    int key = CALL(add_key, "user", "name", "secret", 6, KEY_SPEC_THREAD_KEYRING);
    CALL(keyctl, KEYCTL_SETPERM, key, 0x3f010000, 0x1234, 0x5678);
    expect("keyctl(option: SETPERM, arg2: %d, arg3: USR_VIEW|POS_VIEW|POS_READ|POS_WRITE|"
           "POS_SEARCH|POS_LINK|POS_SETATTR) = 0",
           key);
    CALL(keyctl, KEYCTL_SET_TIMEOUT, key, 100, 0x1234, 0);
    expect(IN_JSON "{\"option\": \"KEYCTL_SET_TIMEOUT\", \"arg2\": %d, \"arg3\": 100,"
                   " \"arg4\": 4660, \"arg5\": 0}",
           key);
    char room[16];
    CALL(keyctl, KEYCTL_READ, key, room, sizeof(room), 0);
    expect("keyctl(option: READ, arg2: %d, arg3: %p, arg4: 16) = 6", key, room);
    CALL(keyctl, KEYCTL_CAPABILITIES, room, 1, 0, 0);
    expect("keyctl(option: CAPABILITIES, arg2: {first: CAPABILITIES|" ANY "}, arg3: 1) = 2");
}

static void tracing(void)
{
    struct iovec registers = {NULL, 0};
    CALL(ptrace, PTRACE_GETREGSET, 0, NT_PRSTATUS, &registers);
    expect("ptrace(request: GETREGSET, pid: 0, addr: PRSTATUS, data: {" ANY);
    CALL(ptrace, PTRACE_SETSIGMASK, 0, 8, &(uint64_t){1 << (SIGINT - 1)});
    expect("ptrace(request: SETSIGMASK, pid: 0, addr: 8, data: [INT]) = -1 ESRCH" ANY);

    struct perf_event_attr counter = {PERF_TYPE_HW_CACHE, sizeof(counter), 0x10102};
    CALL(perf_event_open, &counter, -1, -1, -1, 0);
    expect("perf_event_open(" ANY "config: {cache: LL, op: WRITE, result: MISS}}, " ANY);
    counter.type = PERF_TYPE_HARDWARE;
    counter.config = PERF_COUNT_HW_BRANCH_MISSES;
    CALL(perf_event_open, &counter, -1, -1, -1, 0);
    expect(IN_JSON ANY "\"config\": 5, " ANY
                       "\"config_decoded\": \"PERF_COUNT_HW_BRANCH_MISSES\"" ANY);
}

static void programs(void)
{
    struct bpf_insn code[] = {{BPF_ALU64 | BPF_MOV | BPF_K, .imm = -1}, {BPF_JMP | BPF_EXIT}};
    union bpf_attr load = {.prog_type = BPF_PROG_TYPE_SOCKET_FILTER,
                           .insn_cnt = 2,
                           .insns = WIDE_POINTER(code),
                           .license = WIDE_POINTER("GPL"),
                           .prog_name = "all"};
    int program = CALL(bpf, BPF_PROG_LOAD, &load, sizeof(load));
    expect(IN_JSON ANY "\"insns\": [{\"code\": \"BPF_ALU64|BPF_MOV|BPF_K\", \"dst_reg\":"
                       " \"BPF_REG_0\", \"src_reg\": \"BPF_REG_0\", \"off\": 0, \"imm\": -1},"
                       " {\"code\": \"BPF_JMP|BPF_EXIT|BPF_K\", " ANY);
    struct bpf_prog_info info = {};
    union bpf_attr ask = {.info = {program, sizeof(info), WIDE_POINTER(&info)}};
    CALL(bpf, BPF_OBJ_GET_INFO_BY_FD, &ask, sizeof(ask));
    expect("bpf(" ANY "info: {type: SOCKET_FILTER, id: %u, name: \"all\", ...}}, " ANY, info.id);
}

static void rings(void)
{
    int ring = CALL(io_uring_setup, 2, &(struct io_uring_params){});
    int files[] = {1, -1};
    struct io_uring_rsrc_register table = {.nr = 2, .data = WIDE_POINTER(files)};
    CALL(io_uring_register, ring, IORING_REGISTER_FILES2, &table, sizeof(table));
    expect("io_uring_register(" ANY "opcode: REGISTER_FILES2, arg: {nr: 2, data: [1, -1]}, " ANY);
    uint64_t probe[4] = {};
    if (CALL(io_uring_register, ring, IORING_REGISTER_PROBE, probe, 2) == 0)
        expect(IN_JSON ANY "\"ops\": [{\"op\": \"IORING_OP_NOP\", \"flags\":"
                           " \"IO_URING_OP_SUPPORTED\"}, {\"op\": \"IORING_OP_READV\", " ANY);
}

static void filters(void)
{
    static struct sock_filter code[1000] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 4),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, AUDIT_ARCH_I386, 0, 3),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, 88, 0, 3),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, 88, 0, 0), /* of any other ABI */
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 28),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    CALL(seccomp, SECCOMP_SET_MODE_FILTER, 0, &(struct sock_fprog){9, code});
    expect("seccomp(op: SET_MODE_FILTER, uargs: {len: 9, filter: [{code: LD|W|ABS, k: arch},"
           " {code: JMP|JEQ|K, k: I386, jt: 0, jf: 3}, {code: LD|W|ABS, k: nr},"
           " {code: JMP|JEQ|K, k: reboot, jt: 0, jf: 3}, {code: RET|K, k: ERRNO|EPERM},"
           " {code: LD|W|ABS, k: nr}, {code: JMP|JEQ|K, k: 0x58, jt: 0, jf: 0},"
           " {code: LD|W|ABS, k: args[1] >> 32}, {code: RET|K, k: ALLOW}]}) = 0");
    code[999] = (struct sock_filter){0xffff, .k = 999};
    CALL(prctl, PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){1000, code}, 0, 0);
    expect("prctl(" ANY "{code: LD|W|IMM, k: 0}, {code: 0xffff, k: 0x3e7}]}) = -1 EINVAL" ANY);
    CALL(seccomp, SECCOMP_SET_MODE_FILTER, 0, &(struct sock_fprog){1, (void *)8});
    expect("seccomp(op: SET_MODE_FILTER, uargs: {len: 1, filter: 0x8}) = -1 EFAULT" ANY);
}

int main(void)
{
    settings();
    keys();
    tracing();
    programs();
    rings();
    filters();
}
