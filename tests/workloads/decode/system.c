/* Memory, time, IPC, BPF and the machine. */

#include "expect.h"
#include <linux/bpf.h>
#include <linux/perf_event.h>
#include <linux/seccomp.h>
#include <sys/ipc.h>
#include <sys/sysinfo.h>
#include <sys/time.h>
#include <sys/uio.h>
#include <sys/utsname.h>
#include <time.h>

#ifdef SYS_mmap2
#define SYS_map SYS_mmap2
#define MAP "mmap2"
#else
#define SYS_map SYS_mmap
#define MAP "mmap"
#endif

static void memory(void)
{
    void *pages =
        (void *)CALL(map, 0, 8192, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, 0, 0L);
    expect(MAP "(len: 8192, prot: READ|WRITE, flags: PRIVATE|ANONYMOUS) = %p", pages);
    CALL(madvise, pages, 4096, MADV_DONTNEED);
    expect("madvise(start: %p, len_in: 4096, behavior: DONTNEED) = 0", pages);
    CALL(mprotect, pages, 4096, PROT_NONE);
    expect("mprotect(start: %p, len: 4096, prot: NONE) = 0", pages);
    MUST(open("mapped", O_CREAT, 0600) == 3);
    CALL(map, 0, 4096, PROT_READ, MAP_SHARED, 3, 0L);
    expect(MAP "(len: 4096, prot: READ, flags: SHARED, fd: 3<%s/mapped>) = %p", here,
           (void *)result);
    close(3);
}

static void clocks(void)
{
    struct timespec now, brief = {0, 100};
    CALL(clock_gettime, CLOCK_BOOTTIME, &now);
    expect("clock_gettime(which_clock: BOOTTIME, tp: {tv_sec: %ld, tv_nsec: %ld}) = 0", now.tv_sec,
           now.tv_nsec);
#ifdef SYS_clock_gettime64
    int64_t wide[2];
    CALL(clock_gettime64, CLOCK_REALTIME, wide);
    expect("clock_gettime64(which_clock: REALTIME, tp: {tv_sec: %lld, tv_nsec: %lld}) = 0", wide[0],
           wide[1]);
#endif
    CALL(clock_nanosleep, CLOCK_MONOTONIC, 0, &brief, &now);
    expect("clock_nanosleep(which_clock: MONOTONIC, rqtp: {tv_sec: 0, tv_nsec: 100}, rmtp: %p) = 0",
           &now);
    CALL(timerfd_create, CLOCK_MONOTONIC, O_NONBLOCK);
    expect("timerfd_create(clockid: MONOTONIC, flags: NONBLOCK) = 3<anon_inode:[timerfd]>");
    struct itimerspec setting = {{1, 2}, {3, 4}};
    CALL(timerfd_settime, 3, 1, &setting, NULL);
    expect("timerfd_settime(ufd: 3<anon_inode:[timerfd]>, flags: ABSTIME, utmr: {it_interval:"
           " {tv_sec: 1, tv_nsec: 2}, it_value: {tv_sec: 3, tv_nsec: 4}}) = 0");
    close(3);
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGALRM};
    int timer;
    CALL(timer_create, CLOCK_REALTIME, &event, &timer);
    expect("timer_create(which_clock: REALTIME, timer_event_spec: {sigev_notify: SIGNAL,"
           " sigev_signo: ALRM}, created_timer_id: %d) = 0",
           timer);
}

static void ipc(void)
{
    long segment = CALL(shmget, IPC_PRIVATE, 5000, IPC_CREAT | 0600);
    expect("shmget(key: PRIVATE, size: 5000, shmflg: CREAT|0600) = %ld", segment);
    char status[256];
    CALL(shmctl, segment, IPC_STAT, status);
    expect("shmctl(shmid: %ld, cmd: IPC_STAT, buf: {shm_segsz: 5000, ...}) = 0", segment);
    long attributes[8] = {0, 2, 16};
    CALL(mq_open, "queue", O_RDWR | O_CREAT, 0600, attributes);
    expect("mq_open(u_name: \"queue\", oflag: RDWR|CREAT, mode: 0600, u_attr: {mq_maxmsg: 2,"
           " mq_msgsize: 16}) = " ANY);
    close(result);
}

static void kernel(void)
{
    struct utsname names;
    CALL(sethostname, "box", 3);
    expect("sethostname(name: \"box\", len: 3) = 0");
    CALL(uname, &names);
    expect("uname(name: {sysname: \"Linux\", nodename: \"box\", release: \"%s\", machine: \"%s\", "
           "...}) = 0",
           names.release, names.machine);
    struct sysinfo info;
    CALL(sysinfo, &info);
    expect("sysinfo(info: {uptime: %ld, totalram: %lu, freeram: %lu, procs: %d, ...}) = 0",
           info.uptime, info.totalram, info.freeram, info.procs);

    union bpf_attr map = {.map_type = BPF_MAP_TYPE_ARRAY,
                          .key_size = 4,
                          .value_size = 8,
                          .max_entries = 2,
                          .map_name = "counts"};
    CALL(bpf, BPF_MAP_CREATE, &map, 48);
    expect(
        "bpf(cmd: MAP_CREATE, uattr: {map_type: ARRAY, key_size: 4, value_size: 8, max_entries: 2,"
        " map_name: \"counts\"}, size: 48) = 3<anon_inode:bpf-map>");
    union bpf_attr element = {.map_fd = 3};
    CALL(bpf, BPF_MAP_FREEZE, &element, 4);
    expect("bpf(cmd: MAP_FREEZE, uattr: {map_fd: 3<anon_inode:bpf-map>}, size: 4) = 0");
    union bpf_attr pinned = {.pathname = (uintptr_t) "missing"};
    CALL(bpf, BPF_OBJ_GET, &pinned, 16);
    expect("bpf(cmd: OBJ_GET, uattr: {pathname: \"missing\", bpf_fd: 0, file_flags: 0}, size: 16) "
           "= -1 ENOENT " ANY);
    struct perf_event_attr counter = {PERF_TYPE_SOFTWARE, 64, PERF_COUNT_SW_DUMMY, .disabled = 1,
                                      .exclude_kernel = 1};
    CALL(perf_event_open, &counter, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
    expect("perf_event_open(attr_uptr: {type: SOFTWARE, size: 64, config: DUMMY, disabled: 1,"
           " exclude_kernel: 1}, pid: 0, cpu: -1, group_fd: -1, flags: FD_CLOEXEC) = " ANY);
    CALL(seccomp, SECCOMP_GET_ACTION_AVAIL, 0, &(unsigned){SECCOMP_RET_LOG});
    expect("seccomp(op: GET_ACTION_AVAIL, uargs: LOG) = 0");
    syscall(987, 1, 2, 3, 4, 5, 0xabcL);
    expect("syscall_987(arg1: 0x1, arg2: 0x2, arg3: 0x3, arg4: 0x4, arg5: 0x5, arg6: 0xabc) = -1 "
           "ENOSYS " ANY);
}

int main(void)
{
    memory();
    clocks();
    ipc();
    kernel();
}
