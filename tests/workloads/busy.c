/* Four threads that call a function, and the kernel, all the time. */
#include <pthread.h>
#include <sched.h>
#include <stdio.h>

__attribute__((noipa)) int spin(int count)
{
    for (volatile int turn = 0; turn < count; turn++)
        ;
    return count;
}

static void *work(void *unused)
{
    for (;;) {
        spin(2000);
        sched_yield();
    }
    return NULL;
}

int main(void)
{
    pthread_t thread;
    for (int index = 1; index < 4; index++)
        pthread_create(&thread, NULL, work, NULL);
    puts("ready");
    fflush(stdout);
    work(NULL);
}
