/* Descriptors whose records the kernel defines. */

#include "expect.h"
#include <linux/userfaultfd.h>
#include <pthread.h>
#include <sys/eventfd.h>
#include <sys/fanotify.h>
#include <sys/inotify.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <sys/timerfd.h>
#include <sys/uio.h>

static char room[1024];

static void signals(void)
{
    sigset_t all;
    sigfillset(&all);
    MUST(sigprocmask(SIG_BLOCK, &all, NULL) == 0 && signalfd(-1, &all, 0) == 3);
    int self = getpid();
#define SENT(name) "{ssi_signo: " name ", ssi_code: USER, ssi_pid: %d}"
    kill(self, SIGUSR1);
    CALL(read, 3, room, sizeof(room));
    expect("read(fd: 3<anon_inode:[signalfd]>, buf: [" SENT("USR1") "], count: 1024) = 128", self);

    kill(self, SIGUSR1);
    kill(self, SIGUSR2);
    struct iovec pieces[] = {{room, 6}, {room + 6, 122}, {room + 128, 128}};
    CALL(readv, 3, pieces, 3);
    if (result < 0) /* on Linux 6.1, each piece must have room for a record */
        expect("readv(" ANY "vlen: 3) = -1 EINVAL (Invalid argument)");
    else
        expect("readv(" ANY "[{iov_base: [" SENT("USR1") "], iov_len: 6}, "
               "{iov_base: (continued), iov_len: 122}, "
               "{iov_base: [" SENT("USR2") "], iov_len: 128}], vlen: 3) = 256",
               self, self);

    kill(self, SIGHUP);
    kill(self, SIGUSR1);
    kill(self, SIGUSR2);
    CALL(read, 3, room, sizeof(room));
    expect("read(" ANY "[" SENT("HUP") ", " SENT("USR1") ", ...], count: 1024) = 384", self, self);

    int child = fork();
    if (!child)
        kill(getpid(), SIGKILL);
    CALL(read, 3, room, sizeof(room));
    expect("read(" ANY "[{ssi_signo: CHLD, ssi_code: CLD_KILLED, ssi_pid: %d, ssi_status: KILL" ANY,
           child);
    CALL(write, 3, "no record", 9);
    expect("write(" ANY " buf: \"no record\", count: 9) = -1 " ANY);
    close(3);
}

static void counters(void)
{
    uint64_t count = 1ULL << 40;
    MUST(eventfd(2, EFD_NONBLOCK) == 3);
    CALL(write, 3, &count, 8);
    expect("write(fd: 3<anon_inode:[eventfd]>, buf: [{count: 1099511627776}], count: 8) = 8");
    CALL(readv, 3, &(struct iovec){room, 16}, 1);
    expect("readv(" ANY "[{iov_base: [{count: 1099511627778}], iov_len: 16}], vlen: 1) = 8");
    CALL(write, 3, "odd", 3);
    expect("write(" ANY " buf: \"odd\", count: 3) = -1 EINVAL " ANY);
    CALL(read, 3, room, 8);
    expect("read(" ANY " buf: %p, count: 8) = -1 EAGAIN " ANY, room);
    MUST(timerfd_create(CLOCK_MONOTONIC, 0) == 4);
    MUST(timerfd_settime(4, 0, &(struct itimerspec){{0, 0}, {0, 1}}, NULL) == 0);
    CALL(read, 4, room, 8);
    expect("read(fd: 4<anon_inode:[timerfd]>, buf: [{expirations: 1}], count: 8) = 8");
    syscall(SYS_close_range, 3, 4, 0);
}

static void watches(void)
{
    int self = getpid();
    MUST(inotify_init() == 3 && inotify_add_watch(3, ".", IN_CREATE) == 1);
    MUST(mkdir("first", 0700) == 0 && close(creat("second", 0600)) == 0);
    CALL(read, 3, room, sizeof(room));
    expect("read(fd: 3<anon_inode:inotify>, buf: [{wd: 1, mask: CREATE|ISDIR, len: 16,"
           " name: \"first\"}, {wd: 1, mask: CREATE, len: 16, name: \"second\"}], " ANY);
    char name[256] = "";
    MUST(mkdir(memset(name, 'n', 255), 0700) == 0);
    CALL(read, 3, room, sizeof(room));
    expect("read(" ANY " name: \"%.240s\"...}, ...], count: 1024) = 272", name);
    close(3);

    MUST(fanotify_init(FAN_CLASS_NOTIF, O_RDONLY) == 3);
    MUST(fanotify_mark(3, FAN_MARK_ADD, FAN_CLOSE_WRITE, AT_FDCWD, "second") == 0);
    MUST(close(creat("second", 0600)) == 0);
    CALL(read, 3, room, sizeof(room));
    expect("read(fd: 3<anon_inode:[fanotify]>, buf: [{event_len: 24, vers: 3, metadata_len: 24,"
           " mask: CLOSE_WRITE, fd: 4, pid: %d}], count: 1024) = 24",
           self);
    syscall(SYS_close_range, 3, 4, 0);
    MUST(fanotify_init(FAN_REPORT_DFID_NAME, O_RDONLY) == 3);
    MUST(fanotify_mark(3, FAN_MARK_ADD, FAN_DELETE, AT_FDCWD, ".") == 0 && unlink("second") == 0);
    CALL(read, 3, room, sizeof(room));
    expect("read(" ANY " mask: DELETE, fd: -1, " ANY "[{info_type: DFID_NAME, len: " ANY
           ", name: \"second\"}]}], " ANY);
    close(3);
}

static void *touch(void *page)
{
    *(volatile char *)page = 1;
    return NULL;
}

static void faults(void)
{
    size_t size = getpagesize();
    char *page = mmap(NULL, size, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    struct uffdio_register range = {{(uintptr_t)page, size}, UFFDIO_REGISTER_MODE_MISSING};
    MUST(syscall(SYS_userfaultfd, 0) == 3);
    MUST(ioctl(3, UFFDIO_API, &(struct uffdio_api){UFFD_API}) == 0);
    MUST(ioctl(3, UFFDIO_REGISTER, &range) == 0);
    pthread_t thread;
    MUST(pthread_create(&thread, NULL, touch, page) == 0);
    CALL(read, 3, room, sizeof(room));
    expect("read(fd: 3<anon_inode:[userfaultfd]>, buf: [{event: PAGEFAULT, flags: WRITE,"
           " address: %p}], count: 1024) = 32",
           page);
    close(3);
    pthread_join(thread, NULL);
}

int main(void)
{
    signals();
    counters();
    watches();
    faults();
}
