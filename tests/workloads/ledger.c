/*
 * Threads that write down every call they make, in a file that needs no call to write.
 *
 *   ledger FILE SEED THREADS STEPS
 *
 * Each idles in numbered calls until the reader of FILE sets `go`, then takes STEPS random steps.
 * tests/support/ledger.py mirrors the layout.
 */
#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#define THREADS_MAX 8
#define ENTRIES_MAX 65536
#define MOVED_MAX 300
#define PROBE (-1)
#define NONE (-1)

struct entry {
    int32_t number; /* of the syscall, or PROBE */
    int32_t tag;    /* numbers the idle calls and the probe's hits */
    int32_t result;
    int32_t source, destination, bytes;
};

struct page {
    volatile int32_t tid; /* the kernel clears it when the thread has gone */
    volatile int32_t count;
    int32_t first_tid, unused;
    struct entry entries[ENTRIES_MAX];
};

static struct {
    volatile int32_t ready, go;
    struct page pages[THREADS_MAX];
} *ledger;

static int seed, threads, steps;
static __thread struct page *page;
static __thread int idles, hits;

static struct entry *note(long number, long result)
{
    if (page->count == ENTRIES_MAX)
        abort();
    page->entries[page->count] = (struct entry){number, 0, result, NONE, NONE, 0};
    return &page->entries[page->count++];
}

#define CALL(name, ...) note(SYS_##name, syscall(SYS_##name, __VA_ARGS__))

static void moved(struct entry *entry, int source, int destination, int bytes)
{
    if (entry->result <= 0)
        abort();
    entry->source = source;
    entry->destination = destination;
    entry->bytes = bytes;
}

__attribute__((noipa)) int step(int tag)
{
    return tag + 1;
}

static void hit(void)
{
    hits++;
    note(PROBE, step(hits))->tag = hits;
}

static void idle(void)
{
    struct timespec pause = {0, 5000000};
    int word = ++idles;
    CALL(futex, &word, FUTEX_WAIT_PRIVATE, word, &pause, 0, 0)->tag = word;
}

struct files {
    int in, out, pipe[2], stream[2], datagrams[2];
};

static void take_step(const struct files *f, unsigned *state)
{
    char data[MOVED_MAX] = "ledger";
    long size = 2 + rand_r(state) % (MOVED_MAX - 2), zero = 0, other_zero = 0;
    struct iovec halves[] = {{data, size / 2}, {data + size / 2, size - size / 2}};
    struct msghdr message = {.msg_iov = halves, .msg_iovlen = 2};
    struct mmsghdr both[] = {{{.msg_iov = halves, .msg_iovlen = 1}},
                             {{.msg_iov = halves + 1, .msg_iovlen = 1}}};
    switch (rand_r(state) % 12) {
    case 0:
        moved(CALL(pread64, f->in, data, size, 0L), f->in, NONE, size);
        moved(CALL(pwrite64, f->out, data, size, 0L), NONE, f->out, size);
        break;
    case 1:
        moved(CALL(write, f->pipe[1], data, size), NONE, f->pipe[1], size);
        moved(CALL(readv, f->pipe[0], halves, 2), f->pipe[0], NONE, size);
        break;
    case 2:
        moved(CALL(sendto, f->stream[0], data, size, 0, NULL, 0), NONE, f->stream[0], size);
        CALL(recvfrom, f->stream[1], data, size, MSG_PEEK, NULL, NULL);
        moved(CALL(recvmsg, f->stream[1], &message, 0), f->stream[1], NONE, size);
        break;
    case 3:
        moved(CALL(sendfile, f->stream[1], f->in, &zero, size), f->in, f->stream[1], size);
        moved(CALL(read, f->stream[0], data, size), f->stream[0], NONE, size);
        break;
    case 4:
        moved(CALL(copy_file_range, f->in, &zero, f->out, &other_zero, size, 0), f->in, f->out,
              size);
        break;
    case 5:
        moved(CALL(splice, f->in, &zero, f->pipe[1], NULL, size, 0), f->in, f->pipe[1], size);
        moved(CALL(splice, f->pipe[0], NULL, f->out, &other_zero, size, 0), f->pipe[0], f->out,
              size);
        break;
    case 6:
        moved(CALL(sendmmsg, f->datagrams[0], both, 2, 0), NONE, f->datagrams[0], size);
        moved(CALL(recvmmsg, f->datagrams[1], both, 2, 0, NULL), f->datagrams[1], NONE, size);
        break;
    case 7:
        CALL(read, f->out, data, size); /* it is not open for that */
        break;
    case 8:
        CALL(lseek, f->in, size, SEEK_SET);
        break;
    default:
        hit();
    }
}

static void open_files(struct files *f, long index)
{
    char name[16];
    snprintf(name, sizeof(name), "in-%ld", index);
    f->in = open(name, O_CREAT | O_RDWR, 0600);
    snprintf(name, sizeof(name), "out-%ld", index);
    f->out = open(name, O_CREAT | O_WRONLY, 0600);
    if (ftruncate(f->in, MOVED_MAX) || pipe(f->pipe) ||
        socketpair(AF_UNIX, SOCK_STREAM, 0, f->stream) ||
        socketpair(AF_UNIX, SOCK_DGRAM, 0, f->datagrams))
        abort();
}

static void work(long index)
{
    struct files files;
    unsigned state = seed * THREADS_MAX + index;
    open_files(&files, index);
    page = &ledger->pages[index];
    page->first_tid = page->tid = syscall(SYS_set_tid_address, &page->tid);
    __sync_fetch_and_add(&ledger->ready, 1);
    /* Two rounds more, so that a tracer that came just before `go` has a whole one. */
    for (int left = 2; left; left -= ledger->go) {
        idle();
        hit();
    }
    for (int count = 0; count < steps; count++)
        take_step(&files, &state);
}

static void *run_thread(void *index)
{
    work((long)index);
    note(SYS_exit, 0);
    syscall(SYS_exit, 0);
    return NULL;
}

int main(int argc, char **argv)
{
    seed = atoi(argv[2]), threads = atoi(argv[3]), steps = atoi(argv[4]);
    int file = open(argv[1], O_RDWR);
    ledger = mmap(NULL, sizeof(*ledger), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    pthread_t thread;
    for (long index = 1; index < threads; index++)
        pthread_create(&thread, NULL, run_thread, (void *)index);
    work(0);
    for (int index = 1; index < threads; index++)
        while (ledger->pages[index].tid)
            idle();
    note(SYS_exit_group, 0);
    syscall(SYS_exit_group, 0);
}
