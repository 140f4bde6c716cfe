/* Two threads deadlock, and the first waits for a lock that a child holds until its input ends.
 * Then it waits for a pipe that nobody writes. */
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <unistd.h>

static pthread_mutex_t mutexes[2] = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_MUTEX_INITIALIZER};
static pthread_barrier_t both;

static void *cross(void *second)
{
    prctl(PR_SET_NAME, second ? "right" : "left");
    pthread_mutex_lock(&mutexes[!!second]);
    pthread_barrier_wait(&both);
    pthread_mutex_lock(&mutexes[!second]);
    return NULL;
}

static void hold(int ready)
{
    char byte;
    prctl(PR_SET_NAME, "holder");
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    int lock = open("app.conf", O_RDONLY);
    flock(lock, LOCK_EX);
    write(ready, "x", 1);
    read(0, &byte, 1);
    close(lock);
    pause();
}

int main(void)
{
    char byte;
    int ends[2];
    pipe(ends);
    if (!fork())
        hold(ends[1]);
    close(ends[1]);
    read(ends[0], &byte, 1);

    pthread_t thread;
    pthread_barrier_init(&both, NULL, 2);
    pthread_create(&thread, NULL, cross, NULL);
    pthread_create(&thread, NULL, cross, &thread);
    write(1, "x", 1);
    flock(open("app.conf", O_RDONLY), LOCK_EX);
    read(ends[0], &byte, 1);
}
