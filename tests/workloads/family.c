/*
 * family: descendants that fork, double-fork and exit as fast as they can, until standard input
 * has something to read. Then each that is left prints its pid, and stays until the input ends.
 * Orphans come back to the first process, so every one of them is its descendant throughout.
 */
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define DEPTH 80

static int furious(int milliseconds)
{
    return poll(&(struct pollfd){.fd = 0, .events = POLLIN}, 1, milliseconds) == 0;
}

static void settle(void)
{
    dprintf(1, "%d\n", getpid());
    poll(&(struct pollfd){.fd = 0}, 1, -1);
    _exit(0);
}

/* No process of the line lives longer than one fork. */
static void hop(void)
{
    while (furious(0))
        if (fork() > 0)
            _exit(0);
    settle();
}

static void make_daemons(void)
{
    while (furious(1)) {
        pid_t middle = fork();
        if (!middle && !fork()) {
            setsid();
            if (!furious(20))
                settle();
        }
        if (!middle)
            _exit(0);
        waitpid(middle, NULL, 0);
    }
    settle();
}

/* Each is the child of a second thread. */
static void *hop_by_threads(void *unused)
{
    pthread_t next;
    if (!furious(2))
        settle();
    if (fork() > 0)
        _exit(0);
    pthread_create(&next, NULL, hop_by_threads, NULL);
    pause();
    return unused;
}

static void descend(void)
{
    for (int depth = 0; depth < DEPTH; depth++)
        if (fork() > 0) {
            furious(-1);
            settle();
        }
    make_daemons();
}

int main(void)
{
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    signal(SIGCHLD, SIG_IGN);
    if (!fork())
        hop();
    if (!fork())
        hop_by_threads(NULL);
    if (!fork())
        make_daemons();
    if (!fork())
        descend();
    dprintf(1, "ready\n");
    furious(-1);
    settle();
}
