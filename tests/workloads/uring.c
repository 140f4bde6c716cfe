/* uring SCENE: operations of io_uring whose rows are known. It runs in an empty directory. */
#include <arpa/inet.h>
#include <fcntl.h>
#include <liburing.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define GROUP 7

static struct io_uring ring;
static char chosen[8][64];

static void must(int holds, const char *what)
{
    if (holds)
        return;
    fprintf(stderr, "uring: %s\n", what);
    exit(1);
}

static void start(unsigned entries, unsigned flags)
{
    must(io_uring_queue_init(entries, &ring, flags) == 0, "there is no ring");
}

static struct io_uring_sqe *last;

static struct io_uring_sqe *next(void)
{
    while (!(last = io_uring_get_sqe(&ring)))
        continue; /* a polling thread frees its entries after it has completed them */
    return last;
}

/* Gives the latest submission its user_data and flags. */
static void as(unsigned long long key, unsigned flags)
{
    last->user_data = key;
    last->flags |= flags;
}

static unsigned last_flags;
static unsigned long long last_key;

/* Submits, and returns the result of the last of so many completions. */
static int reap(int count)
{
    int result = 0;
    io_uring_submit(&ring);
    while (count--) {
        struct io_uring_cqe *cqe;
        must(io_uring_wait_cqe(&ring, &cqe) == 0, "the wait failed");
        result = cqe->res, last_flags = cqe->flags, last_key = cqe->user_data;
        io_uring_cqe_seen(&ring, cqe);
    }
    return result;
}

static void files(void)
{
    char buffer[64] = "", first[4], second[16];
    struct statx facts;
    start(8, 0);
    io_uring_prep_openat(next(), AT_FDCWD, "missing", O_RDONLY, 0), as(1, 0), reap(1);
    io_uring_prep_openat(next(), AT_FDCWD, "notes", O_RDWR | O_CREAT, 0600), as(2, 0);
    int file = reap(1);
    io_uring_prep_write(next(), file, "hello world", 11, 0), as(3, 0), reap(1);
    io_uring_prep_read(next(), file, buffer, sizeof(buffer), 6), as(4, IOSQE_ASYNC), reap(1);
    struct iovec parts[] = {{first, sizeof(first)}, {second, sizeof(second)}};
    io_uring_prep_readv(next(), file, parts, 2, 0), as(5, 0), reap(1);
    io_uring_prep_fsync(next(), file, IORING_FSYNC_DATASYNC), as(6, 0), reap(1);
    io_uring_prep_statx(next(), AT_FDCWD, "notes", 0, STATX_SIZE, &facts), as(7, 0), reap(1);
    io_uring_prep_close(next(), file), as(8, 0), reap(1);
    io_uring_prep_renameat(next(), AT_FDCWD, "notes", AT_FDCWD, "kept", 0), as(9, 0), reap(1);
    io_uring_prep_read(next(), 99, buffer, 1, 0), as(10, 0), reap(1);
    io_uring_prep_openat(next(), AT_FDCWD, "refused", O_RDONLY, 0), as(11, 0);
    last->buf_index = 1, reap(1);
    char deep[3000];
    memset(deep, '/', sizeof(deep)), strcpy(deep + 2900, "nowhere");
    io_uring_prep_unlinkat(next(), AT_FDCWD, deep, 0), as(12, 0), reap(1);
    io_uring_prep_rw(120, next(), 5, NULL, 6, 0), as(13, 0), reap(1);
}

/* The slot holds one file when the chain is submitted, and another when it runs. */
static void fixed(void)
{
    static char buffer[4096] = "stale";
    int old = open("old", O_RDWR | O_CREAT, 0600), new = open("new", O_RDWR | O_CREAT, 0600);
    int ends[2];
    must(write(new, "fresh", 5) == 5 && pipe(ends) == 0, "no files");
    int table[] = {old, old, ends[1]};
    struct iovec whole = {buffer, sizeof(buffer)};
    start(8, 0);
    must(!io_uring_register_files(&ring, table, 3), "no fixed files");
    must(!io_uring_register_buffers(&ring, &whole, 1), "no fixed buffers");
    io_uring_prep_openat_direct(next(), AT_FDCWD, "new", O_RDONLY, 0, 0), as(1, IOSQE_IO_LINK);
    io_uring_prep_read_fixed(next(), 0, buffer, 5, 0, 0), as(2, IOSQE_FIXED_FILE | IOSQE_IO_LINK);
    io_uring_prep_write_fixed(next(), 1, buffer, 5, 0, 0), as(3, IOSQE_FIXED_FILE);
    reap(3);
    io_uring_prep_splice(next(), 0, 0, 2, -1, 5, SPLICE_F_FD_IN_FIXED), as(4, IOSQE_FIXED_FILE);
    reap(1);
    io_uring_prep_close_direct(next(), 0), as(5, 0), reap(1);
}

static void endings(void)
{
    char buffer[16];
    int ends[2];
    must(pipe(ends) == 0, "no pipe");
    struct __kernel_timespec brief = {.tv_nsec = 20000000};
    start(8, 0);
    io_uring_prep_timeout(next(), &brief, 0, 0), as(1, 0), reap(1);
    io_uring_prep_read(next(), ends[0], buffer, 16, -1), as(2, IOSQE_IO_LINK);
    io_uring_prep_link_timeout(next(), &brief, 0), as(3, 0), reap(2);
    io_uring_prep_read(next(), ends[0], buffer, 16, -1), as(4, 0), reap(0);
    io_uring_prep_cancel64(next(), 4, 0), as(5, 0), reap(2);
    io_uring_prep_close(next(), 99), as(6, IOSQE_IO_LINK);
    io_uring_prep_nop(next()), as(7, 0), reap(2);

    struct iovec part = {buffer, sizeof(buffer)};
    io_uring_prep_readv(next(), ends[0], &part, 1, -1), as(8, 0), reap(0);
    part.iov_base = "not this";
    must(write(ends[1], "this", 4) == 4, "no write"), reap(1);

    io_uring_prep_write(next(), ends[1], "quiet", 5, -1), as(9, IOSQE_CQE_SKIP_SUCCESS), reap(0);
    must(read(ends[0], buffer, 16) == 5, "no read"), usleep(20000);
    io_uring_prep_write(next(), ends[0], "loud", 4, -1), as(10, IOSQE_CQE_SKIP_SUCCESS), reap(1);
    io_uring_prep_poll_add(next(), ends[1], POLLIN), as(11, 0);
    io_uring_prep_write(next(), ends[1], "last", 4, -1), as(12, IOSQE_CQE_SKIP_SUCCESS), reap(0);
}

/* Children that each leave a ring behind, so that the kernel gives its memory to the next. */
static void brief(int count)
{
    while (count--) {
        if (fork()) {
            wait(NULL), usleep(count % 8 * 3000);
            continue;
        }
        char buffer[16];
        int ends[2];
        must(pipe(ends) == 0, "no pipe");
        start(8, 0);
        io_uring_prep_poll_add(next(), ends[1], POLLIN), as(0x101, 0);
        io_uring_prep_write(next(), ends[1], "quiet", 5, -1), as(0x102, IOSQE_CQE_SKIP_SUCCESS);
        reap(0);
        _exit(read(ends[0], buffer, 16) != 5);
    }
}

/* Succeeds in silence, and keeps its ring for as long as the test holds its standard input. */
static void silent(void)
{
    int ends[2];
    must(pipe(ends) == 0, "no pipe");
    start(8, 0);
    io_uring_prep_write(next(), ends[1], "quiet", 5, -1), as(1, IOSQE_CQE_SKIP_SUCCESS), reap(0);
    getchar();
}

static void overflow(void)
{
    int sink = open("/dev/null", O_WRONLY);
    start(4, 0);
    for (int index = 1; index <= 40; index++) {
        io_uring_prep_write(next(), sink, chosen, index, 0), as(index, 0);
        if (index % 4 == 0)
            reap(0);
    }
    reap(40);
}

static struct io_uring_buf_ring *group;

static void provide(int id)
{
    io_uring_buf_ring_add(group, chosen[id], sizeof(chosen[id]), id, 7, 0);
    io_uring_buf_ring_advance(group, 1);
}

static void provide_all(void)
{
    group = memset(aligned_alloc(65536, 65536), 0, 65536);
    struct io_uring_buf_reg about = {(unsigned long)group, .ring_entries = 8, .bgid = GROUP};
    must(!io_uring_register_buf_ring(&ring, &about, 0), "no ring of buffers");
    for (int id = 0; id < 8; id++)
        provide(id);
}

static void receive_many(int socket, unsigned long long key)
{
    io_uring_prep_recv_multishot(next(), socket, NULL, 0, 0), as(key, IOSQE_BUFFER_SELECT);
    last->buf_group = GROUP;
}

static int listener(struct sockaddr_in *address)
{
    int found = socket(AF_INET, SOCK_STREAM, 0);
    socklen_t size = sizeof(*address);
    *address = (struct sockaddr_in){AF_INET, 0, {htonl(INADDR_LOOPBACK)}};
    must(!bind(found, (void *)address, size) && !listen(found, 8), "no listener");
    getsockname(found, (void *)address, &size);
    return found;
}

static void sockets(void)
{
    struct sockaddr_in address;
    int server = listener(&address), near[2], far[2];
    char buffer[16];
    start(8, 0);
    provide_all();
    io_uring_prep_multishot_accept(next(), server, NULL, NULL, 0), as(1, 0), reap(0);
    for (int index = 0; index < 2; index++) {
        near[index] = socket(AF_INET, SOCK_STREAM, 0);
        must(!connect(near[index], (void *)&address, sizeof(address)), "no connection");
        far[index] = reap(1);
        receive_many(far[index], 2), reap(0); /* both have one user_data */
    }
    const char *words[] = {"one", "two", "three"};
    for (int index = 0; index < 3; index++)
        must(send(near[index % 2], words[index], strlen(words[index]), 0) > 0, "no send"), reap(1);
    io_uring_prep_send_zc(next(), far[0], "zero", 4, 0, 0), as(3, 0), reap(2);
    struct iovec part = {buffer, sizeof(buffer)};
    struct msghdr message = {.msg_iov = &part, .msg_iovlen = 1};
    io_uring_prep_recvmsg(next(), near[0], &message, 0), as(4, 0), reap(1);
    io_uring_prep_provide_buffers(next(), buffer, 8, 2, 9, 0), as(5, 0), reap(1);
    must(send(far[1], "legacy", 6, 0) == 6, "no send");
    io_uring_prep_read(next(), near[1], NULL, 8, -1), as(6, IOSQE_BUFFER_SELECT);
    last->buf_group = 9, reap(1);
    must(send(far[1], "second", 6, 0) == 6, "no send");
    io_uring_prep_recv(next(), near[1], "not this", 8, 0), as(10, IOSQE_BUFFER_SELECT);
    last->buf_group = 9, reap(1);
    io_uring_prep_cancel64(next(), 1, 0), as(7, 0), reap(2);
    close(server);
    io_uring_prep_socket(next(), AF_INET, SOCK_STREAM, 0, 0), as(8, 0);
    int late = reap(1);
    io_uring_prep_connect(next(), late, (void *)&address, sizeof(address)), as(9, 0), reap(1);
}

/* Prints its port. A request that begins with "slow" takes 200 ms, and "quit" ends it. */
static void echo(const char *manner)
{
    enum { ACCEPT = 1ULL << 32, RECEIVE = 2ULL << 32, SEND = 3ULL << 32 };
    static char own[256][64];
    int many = !strcmp(manner, "multishot");
    struct sockaddr_in address;
    int server = listener(&address);
    start(64, 0);
    provide_all();
    (many ? io_uring_prep_multishot_accept : io_uring_prep_accept)(next(), server, NULL, NULL, 0);
    as(ACCEPT, 0), reap(0);
    printf("%d\n", ntohs(address.sin_port)), fflush(stdout);
    for (;;) {
        int result = reap(1), client = (unsigned)last_key;
        unsigned long long what = last_key - client;
        if (what == ACCEPT && many) {
            receive_many(result, RECEIVE | result);
        } else if (what == ACCEPT) {
            io_uring_prep_accept(next(), server, NULL, NULL, 0), as(ACCEPT, 0);
            io_uring_prep_recv(next(), result, own[result], 64, 0), as(RECEIVE | result, 0);
        } else if (what == SEND) {
            io_uring_prep_recv(next(), client, own[client], 64, 0), as(RECEIVE | client, 0);
        } else if (what == RECEIVE && result <= 0) {
            io_uring_prep_close(next(), client), as(0, 0);
        } else if (what == RECEIVE) {
            if (many)
                memcpy(own[client], chosen[last_flags >> 16], result), provide(last_flags >> 16);
            if (!memcmp(own[client], "quit", 4))
                return;
            if (!memcmp(own[client], "slow", 4))
                usleep(200000);
            io_uring_prep_send(next(), client, own[client], result, 0);
            as(SEND | client, many ? IOSQE_CQE_SKIP_SUCCESS : 0);
        }
    }
}

/* Leaks descriptors, writes a byte at a time, spins at the end of a file, and waits for a pipe. */
static void faulty(void)
{
    char byte = 'x';
    int ends[2], log = open("log", O_RDWR | O_CREAT, 0600);
    start(8, 0);
    for (int index = 0; index < 40; index++)
        io_uring_prep_openat(next(), AT_FDCWD, "/dev/null", O_RDONLY, 0), reap(1);
    for (int index = 0; index < 100; index++)
        io_uring_prep_write(next(), log, &byte, 1, -1), reap(1);
    for (int index = 0; index < 2000; index++)
        io_uring_prep_read(next(), log, &byte, 1, -1), reap(1);
    must(pipe(ends) == 0, "no pipe");
    struct __kernel_timespec long_enough = {.tv_nsec = 300000000};
    io_uring_prep_read(next(), ends[0], &byte, 1, -1), as(0, IOSQE_IO_LINK);
    io_uring_prep_link_timeout(next(), &long_enough, 0), reap(2);
}

/* Reads its standard input, which the test holds open. */
static void stuck(void)
{
    char buffer[16];
    start(8, 0);
    io_uring_prep_read(next(), 0, buffer, 16, -1), as(1, 0), reap(0);
    puts("waiting"), fflush(stdout);
    reap(1);
}

/* Prints the nanoseconds that each of so many reads took. */
static void reads(long count, unsigned flags)
{
    static char buffers[32][64];
    int zero = open("/dev/zero", O_RDONLY);
    struct timespec began, ended;
    start(32, flags);
    clock_gettime(CLOCK_MONOTONIC, &began);
    for (long done = 0; done < count; done += 32) {
        for (int index = 0; index < 32; index++)
            io_uring_prep_read(next(), zero, buffers[index], 64, 0), as(done + index, 0);
        reap(32);
    }
    clock_gettime(CLOCK_MONOTONIC, &ended);
    printf("%.1f\n", ((ended.tv_sec - began.tv_sec) * 1e9 + ended.tv_nsec - began.tv_nsec) / count);
}

int main(int count, char **words)
{
    for (int at = 1; at < count; at++) {
        const char *scene = words[at];
        if (!strcmp(scene, "files"))
            files();
        else if (!strcmp(scene, "fixed"))
            fixed();
        else if (!strcmp(scene, "endings"))
            endings();
        else if (!strcmp(scene, "brief"))
            brief(atoi(words[++at]));
        else if (!strcmp(scene, "silent"))
            silent();
        else if (!strcmp(scene, "overflow"))
            overflow();
        else if (!strcmp(scene, "sockets"))
            sockets();
        else if (!strcmp(scene, "faulty"))
            faulty();
        else if (!strcmp(scene, "stuck"))
            stuck();
        else if (!strcmp(scene, "echo"))
            echo(words[++at]);
        else if (!strcmp(scene, "reads"))
            reads(atol(words[++at]), 0);
        else if (!strcmp(scene, "polled"))
            reads(atol(words[++at]), IORING_SETUP_SQPOLL);
        else
            must(0, "no such scene");
    }
}
