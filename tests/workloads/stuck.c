/* Gets stuck in the way that its argument names, and exits at the end of its input. */
#include <fcntl.h>
#include <linux/futex.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

static pthread_barrier_t barrier;
static pthread_t threads[3];

static void start(int count, void *(*body)(void *))
{
    pthread_barrier_init(&barrier, NULL, count + 1);
    for (intptr_t index = 0; index < count; index++)
        pthread_create(&threads[index], NULL, body, (void *)index);
    pthread_barrier_wait(&barrier);
}

static void name(const char *stem, void *index)
{
    char text[16];
    snprintf(text, sizeof(text), "%s-%d", stem, (int)(intptr_t)index);
    prctl(PR_SET_NAME, text);
}

static void await_end_of_input(void)
{
    char byte;
    while (read(0, &byte, 1) > 0)
        ;
}

/* Three, since some versions of glibc refuse a ring of two. */
static void *join_next(void *index)
{
    static pthread_t ring[3];
    name("ring", index);
    ring[(intptr_t)index] = pthread_self();
    pthread_barrier_wait(&barrier);
    pthread_join(ring[((intptr_t)index + 1) % 3], NULL);
    return NULL;
}

/* The calls of glibc 2.43: the kernel clears a state in struct pthread, and not the thread's id. */
static void *join_by_state(void *index)
{
    enum { JOINABLE = 2, FROM_ROBUST_LIST = 0x348 };
    static int *states[2];
    char *head;
    size_t size;
    name("state", index);
    syscall(SYS_get_robust_list, 0, &head, &size);
    int *own = states[!!index] = (int *)(head + FROM_ROBUST_LIST);
    *own = JOINABLE;
    syscall(SYS_set_tid_address, own);
    pthread_barrier_wait(&barrier);
    syscall(SYS_futex, states[!index], FUTEX_WAIT_BITSET | FUTEX_CLOCK_REALTIME, JOINABLE, NULL,
            NULL, FUTEX_BITSET_MATCH_ANY);
    return NULL;
}

static pthread_mutex_t unusual[2];

static void *cross(void *index)
{
    name("cross", index);
    pthread_mutex_lock(&unusual[!!index]);
    pthread_barrier_wait(&barrier);
    pthread_mutex_lock(&unusual[!index]);
    return NULL;
}

static void cross_a_shared_and_a_robust_mutex(void)
{
    pthread_mutexattr_t kind;
    pthread_mutexattr_init(&kind);
    pthread_mutexattr_setpshared(&kind, PTHREAD_PROCESS_SHARED);
    pthread_mutex_init(&unusual[0], &kind);
    pthread_mutexattr_setrobust(&kind, PTHREAD_MUTEX_ROBUST);
    pthread_mutex_init(&unusual[1], &kind);
    start(2, cross);
}

static sem_t *semaphore;

static void *queue_up(void *unused)
{
    prctl(PR_SET_NAME, "queued");
    pthread_barrier_wait(&barrier);
    sem_wait(semaphore);
    return unused;
}

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t work = PTHREAD_COND_INITIALIZER;

static void *await_work(void *unused)
{
    prctl(PR_SET_NAME, "pool");
    pthread_barrier_wait(&barrier);
    pthread_mutex_lock(&mutex);
    pthread_cond_wait(&work, &mutex);
    return unused;
}

static void on_threads(void)
{
    semaphore = malloc(sizeof(*semaphore));
    sem_init(semaphore, 0, 0);
    void *(*const bodies[])(void *) = {queue_up, await_work, join_by_state, join_next};
    for (int index = 0; index < 4; index++) {
        start(bodies[index] == join_by_state ? 2 : 3, bodies[index]);
        pthread_barrier_destroy(&barrier); /* returns once every thread has left it */
    }
    cross_a_shared_and_a_robust_mutex();
    await_end_of_input();
}

static void rename_and_exit(int number)
{
    prctl(PR_SET_NAME, "afterwards");
    syscall(SYS_futex, &number, FUTEX_WAKE_PRIVATE, 1);
    _exit(0);
}

/* The first process waits for itself, under a name that it has neither before nor after. */
static void under_a_passing_name(void)
{
    signal(SIGUSR1, rename_and_exit);
    syscall(SYS_futex, &mutex, FUTEX_WAKE_PRIVATE, 1);
    prctl(PR_SET_NAME, "meanwhile");
    pthread_mutex_lock(&mutex);
    pthread_mutex_lock(&mutex);
}

static int pipes[2][2];

static void *read_the_other(void *second)
{
    char byte;
    name("survivor", second);
    _exit(read(pipes[!!second][0], &byte, 1));
}

/* Two processes, whose main threads exit, read pipes that only the other can write. */
static void without_main_threads(void)
{
    pid_t children[3];
    if (pipe(pipes[0]) || pipe(pipes[1]))
        _exit(1);
    int lock = open("lock", O_RDWR | O_CREAT, 0600);
    flock(lock, LOCK_EX);
    for (intptr_t index = 0; index < 2; index++) {
        if (!(children[index] = fork())) {
            name("headless", (void *)index);
            close(pipes[index][1]);
            pthread_create(threads, NULL, read_the_other, (void *)index);
            syscall(SYS_exit, 0);
        }
        close(lock);
    }
    close_range(3, ~0U, 0);
    if (!(children[2] = fork())) {
        prctl(PR_SET_NAME, "locker");
        _exit(flock(open("lock", O_RDWR), LOCK_EX));
    }
    await_end_of_input();
    for (int index = 0; index < 3; index++)
        kill(children[index], SIGKILL);
}

int main(int count, char **words)
{
    if (!strcmp(words[count - 1], "threads"))
        on_threads();
    else if (!strcmp(words[count - 1], "name"))
        under_a_passing_name();
    else
        without_main_threads();
    _exit(0);
}
