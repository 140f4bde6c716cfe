/* Says how it stands to its terminal, then echoes lines with the count of SIGWINCH so far. */
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

static volatile sig_atomic_t resizes;

static void count(int number)
{
    (void)number;
    resizes++;
}

int main(void)
{
    char line[100];
    struct winsize size;
    int terminal = open("/dev/tty", O_RDWR);

    signal(SIGWINCH, count);
    setlinebuf(stdout);
    printf("group=%d foreground=%d session=%d setpgid=%d\n", getpgrp() == getpid(),
           tcgetpgrp(terminal) == getpid(), getsid(0) == getpid(), setpgid(0, 0));
    fprintf(stderr, "complaint\n");
    while (fgets(line, sizeof line, stdin)) {
        ioctl(terminal, TIOCGWINSZ, &size);
        printf("resizes=%d columns=%d got %s", resizes, size.ws_col, line);
    }
    return 3;
}
