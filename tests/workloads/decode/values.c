/* Unions, signs, byte order, widths, and names that depend on their place. */

#include "expect.h"
#include <arpa/inet.h>
#include <linux/bpf.h>
#include <linux/filter.h>
#include <linux/perf_event.h>
#include <sys/ipc.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/un.h>

static void unions(void)
{
    struct perf_event_attr counter = {PERF_TYPE_SOFTWARE, sizeof(counter), .sample_freq = 99};
    CALL(perf_event_open, &counter, -1, -1, -1, 0);
    expect("perf_event_open(attr_uptr: {" ANY "config: CPU_CLOCK, sample_period: 99}, " ANY);
    counter.freq = counter.watermark = 1;
    counter.wakeup_watermark = 7;
    counter.config1 = 0x10;
    counter.config2 = 0x20;
    CALL(perf_event_open, &counter, -1, -1, -1, 0);
    expect("perf_event_open(attr_uptr: {" ANY "config: CPU_CLOCK, sample_freq: 99, freq: 1, watermark: 1,"
           " wakeup_watermark: 7, config1: 0x10, config2: 0x20}, " ANY);
    counter.type = PERF_TYPE_BREAKPOINT;
    CALL(perf_event_open, &counter, -1, -1, -1, 0);
    expect("perf_event_open(attr_uptr: {" ANY " bp_addr: 0x10, bp_len: 32}, " ANY);

    union bpf_attr element = {.map_fd = 99, .key = 0x10, .next_key = 0x20};
    CALL(bpf, BPF_MAP_GET_NEXT_KEY, &element, 24);
    expect("bpf(cmd: MAP_GET_NEXT_KEY, uattr: {map_fd: 99, key: 0x10, next_key: 0x20}, " ANY);
    union bpf_attr link = {.link_create = {99, {7}, BPF_XDP}};
    CALL(bpf, BPF_LINK_CREATE, &link, 16);
    expect("bpf(cmd: LINK_CREATE, uattr: {prog_fd: 99, target_ifindex: 7, attach_type: XDP}, " ANY);

    char device[40] = "lo";
    CALL(ioctl, -1, 0x8922 /* SIOCSIFMTU */, device);
    expect("ioctl(" ANY " arg: {ifrn_name: \"lo\", ifru_mtu: 0}) = -1 " ANY);

    struct sigevent event = {.sigev_signo = SIGUSR1, .sigev_notify = SIGEV_SIGNAL};
    event._sigev_un._tid = 1234;
    int timer;
    CALL(timer_create, 0, &event, &timer);
    expect("timer_create(" ANY "{sigev_notify: SIGNAL, sigev_signo: USR1}, " ANY);
}

static void signs(void)
{
    struct timespec sixties[] = {{-315619200, 0}, {-315619200, 0}};
    MUST(close(creat("old", 0600)) == 0 && utimensat(AT_FDCWD, "old", sixties, 0) == 0);
    char status[256];
#ifdef SYS_newfstatat
    CALL(newfstatat, AT_FDCWD, "old", status, 0);
#else
    CALL(fstatat64, AT_FDCWD, "old", status, 0);
#endif
    expect(IN_JSON ANY "\"st_atime\": -315619200, " ANY "\"st_mtime\": -315619200, " ANY);

    siginfo_t info = {.si_signo = SIGURG, .si_errno = -2, .si_code = SI_QUEUE};
    CALL(rt_sigqueueinfo, getpid(), SIGURG, &info);
    expect("rt_sigqueueinfo(" ANY " si_errno: -2, " ANY);
#ifdef SYS_alarm
    CALL(alarm, 4000000000U);
    expect("alarm(seconds: 4000000000) = 0");
    alarm(0);
#endif
}

static void byte_order(void)
{
    struct sockaddr_in6 six = {AF_INET6, htons(1), htonl(0x12345), IN6ADDR_LOOPBACK_INIT};
    CALL(connect, -1, &six, sizeof(six));
    expect("connect(" ANY " flowinfo: 0x12345}, " ANY);
    uint32_t value = htonl(INADDR_LOOPBACK);
    CALL(setsockopt, -1, IPPROTO_IP, IP_MULTICAST_IF, &value, 4);
    expect("setsockopt(" ANY " optval: \"127.0.0.1\", " ANY);
    value = htonl(3);
    CALL(setsockopt, -1, IPPROTO_IP, IP_UNICAST_IF, &value, 4);
    expect("setsockopt(" ANY " optval: 3, " ANY);
}

static void filters(void)
{
    struct sock_filter code[8] = {BPF_STMT(BPF_LD | BPF_LEN, 0), BPF_STMT(BPF_RET, 0xffff)};
    MUST(socket(AF_INET, SOCK_DGRAM, 0) == 3);
    struct sock_fprog program = {2, code};
    CALL(setsockopt, 3, SOL_SOCKET, SO_ATTACH_FILTER, &program, sizeof(program));
    expect("setsockopt(" ANY " optname: ATTACH_FILTER, optval: {len: 2, " ANY);
    socklen_t length = 8;
    CALL(getsockopt, 3, SOL_SOCKET, SO_GET_FILTER, code, &length);
    expect("getsockopt(" ANY " optname: GET_FILTER, optval: [{code: LD|W|LEN, k: 0},"
           " {code: RET|K, k: 0xffff}], optlen: 8 => 2) = 0");
    length = 0;
    CALL(getsockopt, 3, SOL_SOCKET, SO_GET_FILTER, code, &length);
    expect("getsockopt(" ANY " optval: %p, optlen: 0 => 2) = 0", code);
    close(3);
}

static void places(void)
{
    CALL(semget, 77, 1, IPC_NOWAIT);
    expect("semget(key: 77, nsems: 1, semflg: NOWAIT) = " ANY);
    CALL(msgget, 77, IPC_NOWAIT);
    expect("msgget(key: 77, msgflg: NOWAIT) = " ANY);
    CALL(shmget, 77, 1, 04000);
    expect("shmget(key: 77, size: 1, shmflg: HUGETLB) = " ANY);
    CALL(unshare, CLONE_FS | CLONE_VFORK);
    expect("unshare(unshare_flags: FS|0x4000) = -1 EINVAL " ANY);
    CALL(waitid, P_ALL, 0, NULL, WSTOPPED, NULL);
    expect("waitid(which: ALL, options: STOPPED) = " ANY);
    CALL(dup3, 98, 99, O_NONBLOCK);
    expect("dup3(oldfd: 98, newfd: 99, flags: 0x800) = " ANY);
    struct {
        struct cmsghdr head;
        char label[4];
    } control = {{CMSG_LEN(4), IPPROTO_IP, 3}, "abc"};
    struct msghdr message = {.msg_control = &control, .msg_controllen = CMSG_LEN(4)};
    CALL(sendmsg, -1, &message, 0);
    expect("sendmsg(" ANY "[{cmsg_level: IP, cmsg_type: SCM_SECURITY, cmsg_data: \"abc\"}]" ANY);
}

static void widths(void)
{
    uint64_t arguments[8] = {[4] = 1ULL << 32 | SIGCHLD};
    CALL(clone3, arguments, sizeof(arguments));
    expect("clone3(uargs: {exit_signal: 4294967313}, size: 64) = -1 " ANY);
#if __SIZEOF_LONG__ == 8
    long high = 1L << 32;
    CALL(pkey_alloc, high, high | 1);
    expect("pkey_alloc(flags: 0x100000000, init_val: ACCESS|0x100000000) = -1 " ANY);
    CALL(perf_event_open, NULL, 0, 0, -1, high | 8);
    expect("perf_event_open(" ANY " flags: FD_CLOEXEC|0x100000000) = -1 " ANY);
    CALL(process_vm_readv, 0, NULL, 0L, NULL, 0L, high);
    expect("process_vm_readv(pid: 0, flags: 0x100000000) = -1 " ANY);
    result = syscall(454, NULL, high | 0xffffffff, 1, 2);
    expect("futex_wake(mask: 8589934591, " ANY);
    CALL(ptrace, high | 7, high, NULL, 9L);
    expect("ptrace(request: 4294967303, pid: 4294967296, data: 0x9) = -1 " ANY);
    CALL(prctl, PR_SET_PDEATHSIG, high | SIGTERM);
    expect("prctl(option: SET_PDEATHSIG, arg2: 4294967311) = -1 " ANY);
#endif
}

static void full_fields(void)
{
    CALL(prctl, PR_SET_NAME, at_edge("fifteen letters", 15));
    expect("prctl(option: SET_NAME, arg2: \"fifteen letters\") = 0");
    struct sockaddr_un address = {AF_UNIX}, found;
    memset(address.sun_path, 'n', sizeof(address.sun_path));
    MUST(socket(AF_UNIX, SOCK_DGRAM, 0) == 3);
    unsigned long inode = inode_of(3);
    CALL(bind, 3, at_edge(&address, sizeof(address)), sizeof(address));
    expect("bind(fd: 3<UNIX:[%lu,%.108s]>, umyaddr: {family: UNIX, path: \"%.108s\"}, " ANY, inode,
           address.sun_path, address.sun_path);
    socklen_t length = sizeof(found);
    CALL(getsockname, 3, &found, &length);
    expect("getsockname(" ANY "path: \"%.108s\"}, usockaddr_len: 110 => 111) = 0", found.sun_path);
    char device[40] = "sixteen  letters\1";
    CALL(ioctl, 3, 0x8933 /* SIOCGIFINDEX */, device);
    expect("ioctl(" ANY " arg: {ifrn_name: \"sixteen  letters\"}) = -1 " ANY);
    close(3);
}

int main(void)
{
    unions();
    signs();
    byte_order();
    filters();
    places();
    widths();
    full_fields();
}
