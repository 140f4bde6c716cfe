/* The UAPI headers that constants and layouts are taken from, and the few that they leave out. */

#define _GNU_SOURCE
#include <sys/socket.h> /* the kernel leaves AF_*, MSG_* and struct sockaddr to libc */

#undef SO_PASSCRED /* asm/socket.h skips several names if this is defined */

#include <linux/types.h>

#include <asm/ioctls.h>
#include <asm/socket.h>
#include <asm/stat.h>
#include <asm/statfs.h>
#include <asm/termbits.h>
#include <asm/termios.h>
#include <linux/time.h>
#include <linux/fcntl.h>
#include <linux/fs.h>
#include <linux/stat.h>
#include <linux/aio_abi.h>
#include <linux/audit.h>
#include <linux/blkpg.h>
#include <linux/blkzoned.h>
#include <linux/bpf.h>
#include <linux/capability.h>
#include <linux/close_range.h>
#include <linux/dm-ioctl.h>
#include <linux/errqueue.h>
#include <linux/eventfd.h>
#include <linux/eventpoll.h>
#include <linux/fadvise.h>
#include <linux/falloc.h>
#include <linux/fanotify.h>
#include <linux/fib_rules.h>
#include <linux/fiemap.h>
#include <linux/filter.h>
#include <linux/futex.h>
#include <linux/gen_stats.h>
#include <linux/genetlink.h>
#include <linux/hw_breakpoint.h>
#include <linux/icmp.h>
#include <linux/icmpv6.h>
#include <linux/if.h>
#include <linux/if_addr.h>
#include <linux/if_addrlabel.h>
#include <linux/if_arp.h>
#include <linux/if_bridge.h>
#include <linux/if_ether.h>
#include <linux/if_link.h>
#include <linux/if_packet.h>
#include <linux/if_tun.h>
#include <linux/in.h>
#include <linux/in6.h>
#include <linux/inet_diag.h>
#include <linux/inotify.h>
#include <linux/io_uring.h>
#include <linux/ioprio.h>
#include <linux/ipc.h>
#include <linux/ipv6.h>
#include <linux/kcmp.h>
#include <linux/kexec.h>
#include <linux/keyctl.h>
#include <linux/landlock.h>
#include <linux/loop.h>
#include <linux/lsm.h>
#include <linux/magic.h>
#include <linux/membarrier.h>
#include <linux/memfd.h>
#include <linux/mempolicy.h>
#include <linux/mman.h>
#include <linux/module.h>
#include <linux/mount.h>
#include <linux/mqueue.h>
#include <linux/msg.h>
#include <linux/neighbour.h>
#include <linux/net.h>
#include <linux/net_tstamp.h>
#include <linux/netconf.h>
#include <linux/netfilter_ipv4.h>
#include <linux/netlink.h>
#include <linux/netlink_diag.h>
#include <linux/nexthop.h>
#include <linux/nsfs.h>
#include <linux/openat2.h>
#include <linux/packet_diag.h>
#include <linux/perf_event.h>
#include <linux/personality.h>
#include <linux/pidfd.h>
#include <linux/pkt_cls.h>
#include <linux/pkt_sched.h>
#include <linux/poll.h>
#include <linux/prctl.h>
#include <linux/ptrace.h>
#include <linux/quota.h>
#include <linux/random.h>
#include <linux/reboot.h>
#include <linux/resource.h>
#include <linux/rseq.h>
#include <linux/rtnetlink.h>
#include <linux/sched.h>
#include <linux/sched/types.h>
#include <linux/seccomp.h>
#include <linux/securebits.h>
#include <linux/sem.h>
#include <linux/shm.h>
#include <linux/signal.h>
#include <linux/signalfd.h>
#include <linux/sock_diag.h>
#include <linux/sockios.h>
#include <linux/sysinfo.h>
#include <linux/tcp.h>
#include <linux/timerfd.h>
#include <linux/times.h>
#include <linux/timex.h>
#include <linux/tty.h>
#include <linux/udp.h>
#include <linux/un.h>
#include <linux/unix_diag.h>
#include <linux/userfaultfd.h>
#include <linux/utime.h>
#include <linux/utsname.h>
#include <linux/vm_sockets.h>
#include <linux/wait.h>
#include <linux/watch_queue.h>
#include <linux/xattr.h>

#ifndef __arm__
#include <linux/kvm.h>
#endif
#if defined(__x86_64__) || defined(__i386__)
#include <asm/ldt.h>
#include <asm/prctl.h>
#endif

#define O_ASYNC FASYNC
#define IPC_64 0x100
#define ST_VALID 0x20
#define SCM_SECURITY 3
#define SCM_PIDFD 4
#define IP6T_SO_ORIGINAL_DST 80

/* From the manual page of prctl. */
enum {
    SUID_DUMP_DISABLE,
    SUID_DUMP_USER,
    SUID_DUMP_ROOT,
};

struct key_capabilities {
    unsigned char first, second;
};

enum {
    SYSLOG_ACTION_CLOSE,
    SYSLOG_ACTION_OPEN,
    SYSLOG_ACTION_READ,
    SYSLOG_ACTION_READ_ALL,
    SYSLOG_ACTION_READ_CLEAR,
    SYSLOG_ACTION_CLEAR,
    SYSLOG_ACTION_CONSOLE_OFF,
    SYSLOG_ACTION_CONSOLE_ON,
    SYSLOG_ACTION_CONSOLE_LEVEL,
    SYSLOG_ACTION_SIZE_UNREAD,
    SYSLOG_ACTION_SIZE_BUFFER,
};

#undef sa_handler

struct rt_sigaction {
    void *sa_handler;
    unsigned long sa_flags;
    void *sa_restorer;
    unsigned char sa_mask[8];
};

struct old_sigaction {
    void *sa_handler;
    unsigned long sa_mask;
    unsigned long sa_flags;
    void *sa_restorer;
};

struct sigset_argument {
    void *sigmask;
    unsigned long sigsetsize;
};

/* The kernel ignores the upper half of a 32-bit program's tv_nsec. */
struct timespec64 {
    long long tv_sec;
    long tv_nsec;
} __attribute__((aligned(8)));

struct itimerspec64 {
    struct timespec64 it_interval;
    struct timespec64 it_value;
};

struct sched_param {
    int sched_priority;
};

struct ustat {
    int f_tfree;
    unsigned long f_tinode;
};

struct file_handle {
    unsigned handle_bytes;
    int handle_type;
};

struct message_type {
    long mtype;
};

struct mmap_arguments {
    void *addr;
    unsigned long len, prot, flags;
    long fd;
    unsigned long offset;
};

struct select_arguments {
    unsigned long n;
    void *inp, *outp, *exp, *tvp;
};
