/* Reading and writing, fcntl, ioctl, and waiting for descriptors. */

#include "expect.h"
#include <linux/io_uring.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/select.h>
#include <sys/uio.h>

static char file[1100], ends[64];

static void transfers(void)
{
    char first[4], second[16] = "stale stale";
    MUST(open("data", O_RDWR | O_CREAT, 0600) == 3);
    struct iovec out[] = {{"abc", 3}, {"", 0}, {"defg\n", 5}};
    CALL(writev, 3, out, 3);
    expect("writev(fd: %s, vec: [{iov_base: \"abc\", iov_len: 3}, {iov_base: \"\", iov_len: 0},"
           " {iov_base: \"defg\\n\", iov_len: 5}], vlen: 3) = 8",
           file);
    CALL(lseek, 3, -7L, SEEK_END);
    expect("lseek(fd: %s, offset: -7, whence: END) = 1", file);
    struct iovec in[] = {{first, sizeof(first)}, {second, sizeof(second)}};
    CALL(readv, 3, in, 2);
    expect(
        "readv(fd: %s, vec: [{iov_base: \"bcde\", iov_len: 4}, {iov_base: \"fg\\n\", iov_len: 16}],"
        " vlen: 2) = 7",
        file);
    CALL(pread64, 3, second, 16, WIDE(0x100000002));
    expect("pread64(fd: %s, buf: \"\", count: 16, pos: 4294967298) = 0", file);
    CALL(fallocate, 3, FALLOC_FL_KEEP_SIZE | FALLOC_FL_PUNCH_HOLE, WIDE(1LL << 33), WIDE(4096));
    expect("fallocate(fd: %s, mode: KEEP_SIZE|PUNCH_HOLE, offset: 8589934592, len: 4096) = 0",
           file);

    int pair[2];
    MUST(pipe(pair) == 0 && close(4) == 0 && close(5) == 0);
    CALL(pipe2, pair, O_NONBLOCK);
    expect("pipe2(fildes: [4<pipe:[" ANY "]>, 5<pipe:[" ANY "]>], flags: NONBLOCK) = 0");
    sprintf(ends, "<pipe:[%lu]>", inode_of(4));
    int64_t offset = 2;
    CALL(splice, 3, &offset, 5, NULL, 3, SPLICE_F_MORE);
    expect("splice(fd_in: %s, off_in: 2 => 5, fd_out: 5%s, len: 3, flags: MORE) = 3", file, ends);
}

static void commands(void)
{
    CALL(fcntl, 3, F_DUPFD_CLOEXEC, 20);
    expect("fcntl(fd: %s, cmd: DUPFD_CLOEXEC, arg: 20) = 20<%s/data>", file, here);
    CALL(fcntl, 20, F_GETFD, 0x999);
    expect("fcntl(fd: 20<%s/data>, cmd: GETFD) = CLOEXEC", here);
    CALL(fcntl, 5, F_GETFL);
    expect("fcntl(fd: 5%s, cmd: GETFL) = WRONLY|NONBLOCK", ends);
    struct flock lock = {.l_type = F_WRLCK, .l_start = 10, .l_len = 5, .l_pid = 77};
    CALL(fcntl, 3, F_SETLK, &lock);
    expect(
        "fcntl(fd: %s, cmd: SETLK, arg: {l_type: WRLCK, l_whence: SET, l_start: 10, l_len: 5}) = 0",
        file);
    CALL(fcntl, 3, F_GETLK, &lock);
    expect(
        "fcntl(fd: %s, cmd: GETLK, arg: {l_type: UNLCK, l_whence: SET, l_start: 10, l_len: 5}) = 0",
        file);
    CALL(fcntl, 3, 9999, 0x10);
    expect("fcntl(fd: %s, cmd: 9999, arg: 0x10) = -1 EINVAL " ANY, file);

    int waiting;
    CALL(ioctl, 4, FIONREAD, &waiting);
    expect("ioctl(fd: 4%s, cmd: FIONREAD, arg: 3) = 0", ends);
    CALL(ioctl, 4, _IOWR(0xEE, 0x21, int), 0x1000);
    expect("ioctl(fd: 4%s, cmd: _IOC(READ|WRITE, 0xee, 0x21, 4), arg: 0x1000) = -1 ENOTTY " ANY,
           ends);
    MUST(posix_openpt(O_RDWR | O_NOCTTY) == 6);
    struct winsize size = {24, 80};
    CALL(ioctl, 6, TIOCSWINSZ, &size);
    expect("ioctl(fd: 6</dev/" ANY "ptmx>, cmd: TIOCSWINSZ, arg: {ws_row: 24, ws_col: 80}) = 0");
    char settings[64];
    CALL(ioctl, 6, TCGETS, settings);
    expect("ioctl(fd: 6<" ANY ">, cmd: TCGETS, arg: {c_iflag: ICRNL|IXON, c_oflag: OPOST|ONLCR,"
           " c_cflag: B38400|CS8|CREAD,"
           " c_lflag: ISIG|ICANON|ECHO|ECHOE|ECHOK|ECHOCTL|ECHOKE|IEXTEN, ...}) = 0");
    close(6);
}

static void waiting(void)
{
    struct pollfd watched[] = {{4, POLLIN | POLLPRI, -1}, {5, POLLIN, -1}, {-1, 0, -1}};
    struct timespec second = {1, 0}, none = {0, 0};
    uint64_t mask = 1 << (SIGINT - 1);
    CALL(ppoll, watched, 3, &second, &mask, 8);
    expect("ppoll(ufds: [{fd: 4%s, events: IN|PRI, revents: IN}, {fd: 5%s, events: IN, revents: 0},"
           " {fd: -1, events: 0, revents: 0}], nfds: 3, tsp: {tv_sec: 1, tv_nsec: 0}" ANY
           ", sigmask: [INT], sigsetsize: 8) = 1",
           ends, ends);
    CALL(ppoll, watched + 1, 1, &none, NULL, 0);
    expect("ppoll(ufds: [{fd: 5%s, events: IN}], nfds: 1, tsp: {tv_sec: 0, tv_nsec: 0}) = 0", ends);

    fd_set readable = {}, writable = {};
    MUST(dup2(5, 70) == 70);
    FD_SET(4, &readable);
    FD_SET(5, &readable);
    FD_SET(70, &writable);
    FD_SET(71, &writable); /* beyond the count */
    long masks[] = {(long)&mask, 8};
    CALL(pselect6, 71, &readable, &writable, NULL, &none, masks);
    expect("pselect6(n: 71, inp: [4%s, 5%s] => [4%s], outp: [70%s], tsp: {tv_sec: 0, tv_nsec: 0},"
           " sig: {sigmask: [INT], sigsetsize: 8}) = 2",
           ends, ends, ends, ends);

    CALL(epoll_create1, EPOLL_CLOEXEC);
    expect("epoll_create1(flags: CLOEXEC) = 6<anon_inode:[eventpoll]>");
    struct epoll_event event = {EPOLLIN | EPOLLET, {.u64 = 0x1122334455}}, ready[4];
    CALL(epoll_ctl, 6, EPOLL_CTL_ADD, 4, &event);
    expect("epoll_ctl(epfd: 6<anon_inode:[eventpoll]>, op: ADD, fd: 4%s,"
           " event: {events: IN|ET, data: 0x1122334455}) = 0",
           ends);
    CALL(epoll_pwait, 6, ready, 4, -1, NULL, 0L);
    expect(
        "epoll_pwait(epfd: 6<anon_inode:[eventpoll]>, events: [{events: IN, data: 0x1122334455}],"
        " maxevents: 4, timeout: -1) = 1");
}

static void anonymous(void)
{
    CALL(eventfd2, 1, O_CLOEXEC);
    expect("eventfd2(count: 1, flags: CLOEXEC) = 7<anon_inode:[eventfd]>");
    CALL(memfd_create, "scratch", MFD_ALLOW_SEALING);
    expect("memfd_create(uname: \"scratch\", flags: ALLOW_SEALING) = 8</memfd:scratch" ANY ">");
    struct io_uring_params ring = {.flags = IORING_SETUP_CLAMP};
    CALL(io_uring_setup, 4, &ring);
    if (result < 0) { /* it can be turned off */
        expect("io_uring_setup(entries: 4, params: {flags: CLAMP}) = -1 " ANY);
        return;
    }
    expect("io_uring_setup(entries: 4, params: {sq_entries: 4, cq_entries: 8, flags: CLAMP, ...})"
           " = 9<anon_inode:[io_uring]>");
    int files[] = {4, -1};
    CALL(io_uring_register, 9, IORING_REGISTER_FILES, files, 2);
    expect("io_uring_register(fd: 9<anon_inode:[io_uring]>, opcode: REGISTER_FILES, arg: [4%s, -1],"
           " nr_args: 2) = 0",
           ends);
    int64_t brief[2] = {0, 1000};
    struct io_uring_getevents_arg wait = {.ts = (uintptr_t)brief};
    CALL(io_uring_enter, 9, 0, 1, IORING_ENTER_GETEVENTS | IORING_ENTER_EXT_ARG, &wait,
         sizeof(wait));
    expect("io_uring_enter(fd: 9<anon_inode:[io_uring]>, min_complete: 1, flags: GETEVENTS|EXT_ARG,"
           " argp: {ts: {tv_sec: 0, tv_nsec: 1000}}, argsz: 24) = -1 ETIME " ANY);
}

int main(void)
{
    sprintf(file, "3<%s/data>", here);
    transfers();
    commands();
    waiting();
    anonymous();
}
