/* Makes 30 descriptors in the way that its argument names, and takes that name. */
#include <fcntl.h>
#include <linux/sched.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define COUNT 30
#define EACH for (int i = 0; i < COUNT; i++)
#define CHECK(call) ({ long result = (call); if (result < 0) { perror(#call); abort(); } result; })

static const char *mode;
static int fds[COUNT], peers[COUNT];
static char byte, text[4];

static int is(const char *name)
{
    return !strcmp(mode, name);
}

static void open_all(int flags)
{
    EACH fds[i] = CHECK(open("/etc/passwd", O_RDONLY | flags));
}

static void close_all(void)
{
    EACH close(fds[i]);
}

static int open_numbered(int number, int flags)
{
    char path[32];
    sprintf(path, "file%d", number);
    return CHECK(open(path, flags | O_CREAT, 0600));
}

/* Opens a file of four bytes for reading alone. */
static int open_filled(int number)
{
    int fd = open_numbered(number, O_WRONLY | O_TRUNC);
    CHECK(write(fd, "text", 4));
    close(fd);
    return open_numbered(number, O_RDONLY);
}

/* Sends itself `messages` messages of `each` descriptors, and receives them `batch` at a time. */
static void receive(int messages, int each, int batch, int room)
{
    int ends[2], file = CHECK(open("/etc/passwd", O_RDONLY));
    static char controls[COUNT][CMSG_SPACE(200 * sizeof(int))] __attribute__((aligned(8)));
    struct iovec data = {&byte, 1};
    struct mmsghdr headers[COUNT];
    CHECK(socketpair(AF_UNIX, SOCK_DGRAM, 0, ends));
    for (int sent = 0; sent < messages; sent += batch) {
        for (int i = 0; i < batch; i++) {
            struct msghdr *header = &headers[i].msg_hdr;
            *header = (struct msghdr){NULL, 0, &data, 1, controls[i], CMSG_LEN(each * sizeof(int))};
            struct cmsghdr *control = CMSG_FIRSTHDR(header);
            *control = (struct cmsghdr){header->msg_controllen, SOL_SOCKET, SCM_RIGHTS};
            for (int place = 0; place < each; place++)
                ((int *)CMSG_DATA(control))[place] = file;
            CHECK(sendmsg(ends[0], header, 0));
            header->msg_controllen = CMSG_LEN(room * sizeof(int));
        }
        if (batch == 1)
            CHECK(recvmsg(ends[1], &headers[0].msg_hdr, 0));
        else
            CHECK(recvmmsg(ends[1], headers, batch, 0, NULL));
    }
}

static void *sweep(void *flags)
{
    CHECK(syscall(SYS_close_range, 3, ~0U, flags));
    return NULL;
}

static void *close_own_copies(void *unused)
{
    CHECK(unshare(CLONE_FILES));
    close_all();
    return NULL;
}

static void *await_input(void *fd)
{
    CHECK(poll(&(struct pollfd){(long)fd, POLLIN}, 1, -1));
    return NULL;
}

static void in_thread(void *(*work)(void *), long argument)
{
    pthread_t thread;
    pthread_create(&thread, NULL, work, (void *)argument);
    pthread_join(thread, NULL);
}

static void close_in_child(long flags)
{
    if (!CHECK(syscall(SYS_clone, flags | SIGCHLD, 0, 0, 0, 0))) {
        close_all();
        _exit(0);
    }
    wait(NULL);
}

/* The thread that is left with the old table ends first. */
static void sweep_and_outlive(void)
{
    pthread_t thread;
    int event = CHECK(eventfd(0, 0));
    pthread_create(&thread, NULL, await_input, (void *)(long)event);
    open_all(0);
    CHECK(syscall(SYS_close_range, fds[0], ~0U, 2));
    eventfd_write(event, 1);
    pthread_join(thread, NULL);
}

static void with_pidfds(void)
{
    EACH {
        struct clone_args args = {CLONE_PIDFD, (long)&fds[i], .exit_signal = SIGCHLD};
        long child = is("clone3-pidfd") ? syscall(SYS_clone3, &args, sizeof(args))
                                        : syscall(SYS_clone, CLONE_PIDFD | SIGCHLD, 0, &fds[i], 0, 0);
        if (!CHECK(child))
            _exit(0);
        wait(NULL);
    }
}

/* Serves each of its own clients once. It keeps polling the clients' ends. */
static void serve(void)
{
    struct sockaddr address = {AF_UNIX};
    socklen_t size = sizeof(address);
    int listener = CHECK(socket(AF_UNIX, SOCK_STREAM, 0)), set = CHECK(epoll_create1(0));
    CHECK(bind(listener, &address, sizeof(sa_family_t)));
    CHECK(getsockname(listener, &address, &size));
    CHECK(listen(listener, COUNT));
    struct pollfd polled[2 * COUNT];
    fd_set selected;
    FD_ZERO(&selected);
    EACH {
        peers[i] = CHECK(socket(AF_UNIX, SOCK_STREAM, 0));
        CHECK(connect(peers[i], &address, size));
        fds[i] = CHECK(accept(listener, NULL, NULL));
        polled[i] = (struct pollfd){peers[i], POLLIN};
        polled[COUNT + i] = (struct pollfd){fds[i], POLLIN};
        FD_SET(fds[i], &selected);
        struct epoll_event event = {EPOLLIN | EPOLLRDHUP | EPOLLET, {.u64 = 1000 + i}};
        if (!strncmp(mode, "epoll", 5))
            CHECK(epoll_ctl(set, EPOLL_CTL_ADD, fds[i], &event));
        if (is("epoll-removed"))
            CHECK(epoll_ctl(set, EPOLL_CTL_DEL, fds[i], NULL));
        if (is("forking") && !fork())
            _exit(write(fds[i], "!", 1) != 1);
        wait(NULL);
    }
    if (is("epoll-ended") || is("epoll-unheeded"))
        EACH close(peers[i]);
    if (is("epoll-ended"))
        EACH read(fds[i], &byte, 1);
    epoll_wait(set, (struct epoll_event[COUNT]){0}, COUNT, 0);
    if (is("epoll-unheeded"))
        usleep(600000);
    if (is("select"))
        CHECK(select(fds[COUNT - 1] + 1, &selected, NULL, NULL, &(struct timeval){0}));
    poll(polled, is("poll") ? 2 * COUNT : COUNT, 0);
}

/* Each child lives as long as the pipe that its parent holds for it. */
static void keep_workers(void)
{
    EACH {
        int ends[2];
        CHECK(pipe(ends));
        if (!fork()) {
            dup2(ends[0], 0);
            sweep(0);
            _exit(read(0, &byte, 1));
        }
        close(ends[0]);
    }
}

static void replace_program(char *program)
{
    open_all(is("exec-cloexec") || is("exec-cleared") ? O_CLOEXEC : 0);
    if (is("exec-marked"))
        EACH CHECK(i % 2 ? fcntl(fds[i], F_SETFD, FD_CLOEXEC) : ioctl(fds[i], FIOCLEX));
    if (is("exec-cleared"))
        EACH CHECK(i % 2 ? fcntl(fds[i], F_SETFD, 0) : ioctl(fds[i], FIONCLEX));
    if (is("exec-swept"))
        sweep((void *)4);
    CHECK(execl(program, program, "done", mode, NULL));
}

static void change_tables(void)
{
    open_all(0);
    if (is("swept"))
        in_thread(sweep, 0);
    if (is("swept-copy"))
        in_thread(sweep, 2);
    if (is("swept-alone"))
        sweep((void *)2);
    if (is("swept-at-exec"))
        sweep((void *)4);
    if (is("unshared"))
        in_thread(close_own_copies, 0);
    if (is("shared") || is("forked"))
        close_in_child(is("shared") ? CLONE_FILES : 0);
    if (is("overwritten"))
        EACH CHECK(dup2(0, fds[i]));
    if (is("reused"))
        EACH CHECK(read(fds[i], &byte, 1));
}

int main(int argc, char **argv)
{
    mode = argv[argc - 1];
    prctl(PR_SET_NAME, mode);
    if (argc > 2)
        return 0;
    if (is("rights") || is("rights-closed"))
        receive(COUNT, 1, 1, 1);
    else if (is("rights-at-once"))
        receive(1, 200, 1, 200);
    else if (is("rights-batched"))
        receive(COUNT, 1, 5, 1);
    else if (is("rights-cut"))
        receive(COUNT, 8, 1, 2);
    else if (is("getfd"))
        for (int i = 0, own = syscall(SYS_pidfd_open, getpid(), 0); i < COUNT; i++)
            CHECK(syscall(SYS_pidfd_getfd, own, 0, 0));
    else if (is("duplicated"))
        EACH CHECK(fcntl(0, F_DUPFD, 3));
    else if (is("pairs"))
        EACH CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, fds));
    else if (is("sockets"))
        EACH CHECK(socket(AF_INET, SOCK_STREAM, 0));
    else if (is("files"))
        EACH CHECK(write(open_numbered(i, O_RDWR), "text", 4));
    else if (is("streams"))
        EACH CHECK(lseek(open_numbered(i, O_RDWR), 0, SEEK_CUR));
    else if (is("database"))
        EACH CHECK(pread(open_numbered(i, O_RDWR), &byte, 1, 0));
    else if (is("archives"))
        EACH CHECK(pread(open_filled(i), text, 2, 2));
    else if (is("headers"))
        EACH CHECK(pread(open_filled(i), text, 2, 0));
    else if (is("read-through"))
        EACH for (int fd = open_filled(i), at = 0; CHECK(pread(fd, text, 3, at)) == 3; at += 3) {}
    else if (is("workers"))
        keep_workers();
    else if (is("swept-heir"))
        sweep_and_outlive();
    else if (strstr(mode, "-pidfd"))
        with_pidfds();
    else if (!strncmp(mode, "exec", 4))
        replace_program(argv[0]);
    else if (strstr("accepted forking select poll", mode) || !strncmp(mode, "epoll", 5))
        serve();
    else
        change_tables();
    if (is("rights-closed"))
        sweep(0);
    return 0;
}
