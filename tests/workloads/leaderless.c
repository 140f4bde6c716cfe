/*
 * Takes orders on its input, and answers each with the id of the thread that takes the next:
 * `c` calls `work`, and `t` hands over to a new thread and ends this one.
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
        work(++rounds);
        dprintf(1, "%d\n", gettid());
    }
    exit(0);
}

int main(void)
{
    obey(NULL);
}
