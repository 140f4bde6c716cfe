/*
 * standing kinds    a thread or a child in each state that a snapshot has to tell
 * standing crowd N  N threads that wait for a mutex of the first one's
 *
 * It prints "ready", and lasts until its input ends.
 */
#include <fcntl.h>
#include <linux/userfaultfd.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define OWN_FRAME __attribute__((noipa))

static pthread_mutex_t locks[2] = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_MUTEX_INITIALIZER};
static pthread_barrier_t both;
static volatile long turns;
static int pipe_ends[2];

static void start(const char *name, void *(*work)(void *), void *argument)
{
    pthread_attr_t small;
    pthread_t thread;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, 1 << 17);
    if (pthread_create(&thread, &small, work, argument))
        abort();
    pthread_setname_np(thread, name);
}

static OWN_FRAME void *cross(void *first)
{
    pthread_mutex_lock(&locks[!!first]);
    pthread_barrier_wait(&both);
    pthread_mutex_lock(&locks[!first]);
    return NULL;
}

static OWN_FRAME void *queue_up(void *unused)
{
    pthread_mutex_lock(&locks[0]);
    return NULL;
}

static OWN_FRAME void *spin(void *unused)
{
    for (;;)
        turns++;
}

/* Unlike most calls, this one fails if its thread is so much as stopped. */
static OWN_FRAME void *watch(void *unused)
{
    struct epoll_event event = {.events = EPOLLIN};
    int set = epoll_create1(0);
    epoll_ctl(set, EPOLL_CTL_ADD, pipe_ends[0], &event);
    epoll_wait(set, &event, 1, -1);
    _exit(9);
}

static OWN_FRAME void *touch(void *page)
{
    turns += *(volatile char *)page;
    return NULL;
}

static OWN_FRAME void *send_page(void *page)
{
    int ends[2];
    turns += pipe(ends) + write(ends[1], page, 16);
    return NULL;
}

/* It cannot be woken for as long as its child has its memory. */
static OWN_FRAME void *lend(void *unused)
{
    if (!vfork()) {
        prctl(PR_SET_NAME, "borrower");
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        pause();
    }
    _exit(9);
}

/* A page that never comes. */
static void *missing_page(void)
{
    long size = sysconf(_SC_PAGESIZE);
    void *page = mmap(NULL, size, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    struct uffdio_register range = {{(unsigned long)page, size}, UFFDIO_REGISTER_MODE_MISSING};
    int faults = syscall(SYS_userfaultfd, O_CLOEXEC);
    if (ioctl(faults, UFFDIO_API, &(struct uffdio_api){UFFD_API}) ||
        ioctl(faults, UFFDIO_REGISTER, &range))
        abort();
    return page;
}

static pid_t child(const char *name)
{
    pid_t pid = fork();
    if (!pid) {
        prctl(PR_SET_NAME, name);
        prctl(PR_SET_PDEATHSIG, SIGKILL);
    }
    return pid;
}

static void kinds(void)
{
    pid_t halted = child("halted");
    if (!halted)
        spin(NULL);
    usleep(100000);
    kill(halted, SIGSTOP);
    if (!child("gone"))
        _exit(3);
    pthread_barrier_init(&both, NULL, 2);
    start("left", cross, NULL);
    start("right", cross, &both);
    start("forker", lend, NULL);
    start("spinner", spin, NULL);
    turns += pipe(pipe_ends);
    for (int count = 0; count < 3; count++)
        start("watcher", watch, NULL);
    void *page = missing_page();
    start("toucher", touch, page);
    start("sender", send_page, page);
}

int main(int count, char **words)
{
    if (!strcmp(words[1], "kinds")) {
        kinds();
    } else {
        pthread_mutex_lock(&locks[0]);
        for (int left = atoi(words[2]); left; left--)
            start("queuer", queue_up, NULL);
    }
    dprintf(1, "ready\n");
    return read(0, &count, 1);
}
