/* Dies in the way that its argument names, on the line that ends with that name. */
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#define APART __attribute__((noipa))

static int *volatile nowhere;
static void (*volatile nothing)(void);
static volatile int seen;

static APART void store(void)
{
    *nowhere = 1; /* store */
}

static APART void in_libc(void)
{
    seen = strlen((char *)nowhere); /* in_libc */
}

static APART void call_null(void)
{
    nothing(); /* call_null */
    seen++;
}

static APART void give_up(void)
{
    abort(); /* give_up */
}

static APART void overflow(void)
{
    overflow(); /* overflow */
    seen++;
}

static APART void hang(void)
{
    pid_t watched = getpid();
    if (!fork())
        _exit(usleep(200000) || kill(watched, SIGABRT));
    pause(); /* hang */
    seen++;
}

static void report_and_die(int number)
{
    raise(number);
    seen++;
}

static APART void handled(void)
{
    struct sigaction action = {.sa_handler = report_and_die, .sa_flags = SA_NODEFER | SA_RESETHAND};
    sigaction(SIGSEGV, &action, NULL);
    *nowhere = 2; /* handled */
}

int main(int count, char **words)
{
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
#define WAY(name)                                                                                  \
    if (!strcmp(words[count - 1], #name))                                                          \
    name()
    WAY(store);
    WAY(in_libc);
    WAY(call_null);
    WAY(give_up);
    WAY(overflow);
    WAY(hang);
    WAY(handled);
    return 0;
}
