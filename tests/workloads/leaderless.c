/*
 * Takes orders on its input, and answers each with the id of the thread that takes the next:
 * `c` calls `work`, and `t` hands over to a new thread and ends this one. With no answer, a new
 * thread starts this program again on `x`, and ends the process on `q`.
 */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define APART __attribute__((noipa))

static volatile int rounds;

APART int work(int round)
{
    return round + access("leaderless", F_OK) + !getenv("LEADERLESS");
}

APART char next_order(void)
{
    char order;
    return read(0, &order, 1) == 1 ? order : 0;
}

static void *start_again(void *unused)
{
    execl("/proc/thread-self/exe", "leaderless", NULL);
    abort();
}

static void *quit(void *unused)
{
    exit(0);
}

APART void *obey(void *answer_first)
{
    pthread_t thread;
    char order;
    if (answer_first)
        dprintf(1, "%d\n", gettid());
    while ((order = next_order())) {
        if (order == 't') {
            pthread_create(&thread, NULL, obey, "yes");
            pthread_exit(NULL);
        }
        if (order == 'x' || order == 'q') {
            pthread_create(&thread, NULL, order == 'x' ? start_again : quit, NULL);
            pthread_join(thread, NULL);
        }
        work(++rounds);
        dprintf(1, "%d\n", gettid());
    }
    exit(0);
}

int main(void)
{
    obey(NULL);
}
