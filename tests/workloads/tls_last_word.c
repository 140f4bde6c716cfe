/* Sends a record of a TLS of its own and exits at once, which its threads make a gradual thing. */
#include <pthread.h>
#include <sys/socket.h>
#include <unistd.h>

static void *idle(void *unused)
{
    pause();
    return unused;
}

int main(void)
{
    pthread_t thread;
    for (int count = 0; count < 4; count++)
        pthread_create(&thread, NULL, idle, NULL);
    int ends[2];
    socketpair(AF_UNIX, SOCK_STREAM, 0, ends);
    usleep(50000);
    return write(ends[0], "\x17\x03\x03\0\1x", 6) != 6;
}
