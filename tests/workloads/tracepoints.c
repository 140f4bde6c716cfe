/* tracepoints COUNT: fires some of the kernel's tracepoints with known values, so many times. */
#include <arpa/inet.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

int main(int count, char **words)
{
    for (int index = 0; index < atoi(words[1]); index++) {
        char name[16];
        snprintf(name, sizeof(name), "name \"%d\"", index);
        prctl(PR_SET_NAME, name);
        kill(getpid(), SIGWINCH);
        syscall(SYS_getpgid, -5L, 2L, 3L, 4L, 5L, -1L);
    }
    struct sockaddr_in address = {AF_INET, 0, {htonl(INADDR_LOOPBACK)}};
    int server = socket(AF_INET, SOCK_STREAM, 0);
    if (bind(server, (void *)&address, sizeof(address)) || listen(server, 1))
        return 1;
    close(server);
    usleep(1000);
}
