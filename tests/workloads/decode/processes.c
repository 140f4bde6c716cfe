/* Processes, signals, limits, credentials and scheduling. */

#include "expect.h"
#include <linux/capability.h>
#include <linux/futex.h>
#include <linux/sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>

static void children(void)
{
    int status;
    struct rusage usage;
    if (CALL(clone, CLONE_FS | SIGCHLD, 0, 0, 0, 0) == 0)
        _exit(3);
    long child = result;
    expect("clone(clone_flags: FS|CHLD) = %ld", child);
    CALL(wait4, child, &status, __WALL, &usage);
    char largest[40] = ""; /* the kernel may count none, and a line leaves out a zero */
    if (usage.ru_maxrss)
        sprintf(largest, " ru_maxrss: %ld,", usage.ru_maxrss);
    expect("wait4(upid: %ld, stat_addr: {exited: 3}, options: ALL, ru: {ru_utime: {tv_sec: 0, "
           "tv_usec: %ld},"
           " ru_stime: {" ANY "},%s ...}) = %ld",
           child, usage.ru_utime.tv_usec, largest, child);

    int handle;
    struct clone_args args = {CLONE_PIDFD, (uintptr_t)&handle, .exit_signal = SIGCHLD};
    if (CALL(clone3, &args, sizeof(args)) == 0)
        _exit(pause());
    child = result;
    expect("clone3(uargs: {flags: PIDFD, pidfd: 3, exit_signal: CHLD}, size: 88) = %ld", child);
    CALL(wait4, -1, &status, WNOHANG, NULL);
    expect("wait4(upid: -1, stat_addr: %p, options: NOHANG) = 0", &status);
    CALL(pidfd_send_signal, handle, SIGTERM, NULL, 0);
    expect("pidfd_send_signal(pidfd: 3<anon_inode:[pidfd]>, sig: TERM) = 0");
    siginfo_t info;
    CALL(waitid, P_PID, child, &info, WEXITED | WNOWAIT, NULL);
    expect("waitid(which: PID, upid: %ld, infop: {si_signo: CHLD, si_code: CLD_KILLED, si_pid: %ld,"
           " si_uid: 0, si_status: TERM}, options: EXITED|NOWAIT) = 0",
           child, child);
    CALL(wait4, child, &status, 0, NULL);
    expect("wait4(upid: %ld, stat_addr: {killed: TERM}) = %ld", child, child);

    char *argv[] = {"one", "", "two words", NULL}, *envp[] = {"A=1", "B=2", NULL};
    CALL(execve, "missing", argv, envp);
    expect("execve(filename: \"missing\", argv: [\"one\", \"\", \"two words\"], envp: [2 vars]) = -1 "
           "ENOENT " ANY);
}

static void signals(void)
{
    struct {
        void *handler;
        unsigned long flags;
        void *restorer;
        uint32_t mask[2];
    } action = {SIG_IGN, SA_RESTART | SA_RESETHAND, NULL, {1 << (SIGHUP - 1), 1 << 2}}, before;
    CALL(rt_sigaction, SIGUSR2, &action, &before, 8);
    expect("rt_sigaction(sig: USR2, act: {sa_handler: IGN, sa_flags: RESTART|RESETHAND,"
           " sa_mask: [HUP, RT_3], ...}, oact: {sa_handler: DFL, sa_mask: [], ...}, sigsetsize: 8) "
           "= 0");
    uint64_t most = ~(1ULL << (SIGINT - 1)), old, wanted = 1 << (SIGUSR1 - 1);
    CALL(rt_sigprocmask, SIG_SETMASK, &most, &old, 8);
    expect("rt_sigprocmask(how: SETMASK, nset: ~[INT], oset: [CHLD], sigsetsize: 8) = 0");
    int self = getpid();
    MUST(sigqueue(self, SIGUSR1, (union sigval){.sival_ptr = (void *)0x2a}) == 0);
    siginfo_t info;
    CALL(rt_sigtimedwait, &wanted, &info, NULL, 8);
    expect("rt_sigtimedwait(uthese: [USR1], uinfo: {si_signo: USR1, si_code: QUEUE, si_pid: %d,"
           " si_uid: 0, si_value: 0x2a}, sigsetsize: 8) = USR1",
           self);
    CALL(kill, self, 0);
    expect("kill(pid: %d, sig: 0) = 0", self);
    stack_t stack;
    CALL(sigaltstack, NULL, &stack);
    expect("sigaltstack(uoss: {ss_sp: 0, ss_flags: DISABLE, ss_size: 0}) = 0");
}

static void limits(void)
{
    struct rlimit64 none = {0, 0}, unlimited = {5, RLIM64_INFINITY}, old;
    MUST(setrlimit64(RLIMIT_CORE, &none) == 0);
    CALL(prlimit64, 0, RLIMIT_CORE, NULL, &old);
    expect("prlimit64(resource: CORE, old_rlim: {rlim_cur: 0, rlim_max: 0}) = 0");
    CALL(prlimit64, -1, RLIMIT_NOFILE, &unlimited, NULL);
    expect("prlimit64(pid: -1, resource: NOFILE, new_rlim: {rlim_cur: 5, rlim_max: INFINITY}) = -1 "
           "ESRCH " ANY);
    char name[16];
    CALL(prctl, PR_SET_NAME, "renamed", 1, 2, 3);
    expect("prctl(option: SET_NAME, arg2: \"renamed\") = 0");
    CALL(prctl, PR_GET_NAME, name, 0, 0, 0);
    expect("prctl(option: GET_NAME, arg2: \"renamed\") = 0");
    CALL(prctl, PR_CAP_AMBIENT, PR_CAP_AMBIENT_IS_SET, CAP_NET_RAW, 0, 0);
    expect("prctl(option: CAP_AMBIENT, arg2: IS_SET, arg3: NET_RAW) = 0");
}

static void scheduling(void)
{
    cpu_set_t cpus = {};
    int cpu = sched_getcpu(), word = 5;
    CPU_SET(cpu, &cpus);
    CALL(sched_setaffinity, 0, sizeof(cpus), &cpus);
    expect("sched_setaffinity(len: 128, user_mask_ptr: [%d]) = 0", cpu);
    memset(&cpus, 0xff, sizeof(cpus));
    CALL(sched_getaffinity, 0, sizeof(cpus), &cpus);
    expect("sched_getaffinity(len: 128, user_mask_ptr: [%d]) = %ld", cpu, result);
    CALL(sched_setscheduler, 0, SCHED_BATCH | SCHED_RESET_ON_FORK, &(int){0});
    expect("sched_setscheduler(policy: BATCH|RESET_ON_FORK, param: {sched_priority: 0}) = 0");
    struct timespec brief = {0, 1};
    CALL(futex, &word, FUTEX_WAIT_BITSET_PRIVATE | FUTEX_CLOCK_REALTIME, 0, &brief, 9, -1);
    expect("futex(uaddr: %p, op: WAIT_BITSET|PRIVATE_FLAG|CLOCK_REALTIME, val: 0,"
           " utime: {tv_sec: 0, tv_nsec: 1}, val3: BITSET_MATCH_ANY) = -1 EAGAIN " ANY,
           &word);
    CALL(futex, &word, FUTEX_WAKE, 1, 9, 9, 9);
    expect("futex(uaddr: %p, op: WAKE, val: 1) = 0", &word);
    CALL(futex, &word, FUTEX_WAKE_OP, 1, 2, &word, FUTEX_OP(FUTEX_OP_ADD, 3, FUTEX_OP_CMP_GT, 4));
    expect("futex(uaddr: %p, op: WAKE_OP, val: 1, utime: 2, uaddr2: %p,"
           " val3: {op: ADD, oparg: 3, cmp: GT, cmparg: 4}) = 0",
           &word, &word);
}

static void credentials(void)
{
#ifdef SYS_setgroups32
    CALL(setgroups, 2, (uint16_t[]){4, 27});
#else
    CALL(setgroups, 2, (uint32_t[]){4, 27});
#endif
    expect("setgroups(gidsetsize: 2, grouplist: [4, 27]) = 0");
    CALL(setresuid, -1, 0, -1);
    expect("setresuid(ruid: -1, euid: 0, suid: -1) = 0");
    struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct sets[2] = {{1 << CAP_KILL, 1 << CAP_KILL},
                                             {0, 1 << (CAP_BPF - 32)}};
    CALL(capset, &header, sets);
    expect("capset(header: {version: VERSION_3, pid: 0}, data: {effective: KILL, permitted: "
           "KILL|BPF, inheritable: 0}) = 0");
}

int main(void)
{
    /* Under ptrace even an ignored SIGCHLD interrupts a call. */
    MUST(syscall(SYS_rt_sigprocmask, SIG_SETMASK, &(uint64_t){1 << (SIGCHLD - 1)}, NULL, 8) == 0);
    children();
    signals();
    limits();
    scheduling();
    credentials();
}
