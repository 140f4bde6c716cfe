/* A thread, a script, a handled signal, a killed child and a crash. */
#include <pthread.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

static void *work(void *unused)
{
    prctl(PR_SET_NAME, "worker");
    getppid();
    return unused;
}

static void ignore(int number)
{
}

int main(int count, char **arguments)
{
    if (count > 1) /* as the interpreter of the script */
        return 3;

    pthread_t thread;
    pthread_create(&thread, NULL, work, NULL);
    pthread_join(thread, NULL);

    if (!fork())
        execle("./script", "script", "two words", NULL, (char *[]){"API_TOKEN=x", "A=b", NULL});
    wait(NULL);

    signal(SIGUSR1, ignore);
    raise(SIGUSR1);

    int status, sleeper = fork();
    if (!sleeper)
        pause();
    usleep(50000);
    kill(sleeper, SIGKILL);
    waitpid(sleeper, &status, 0);

    *(volatile int *)16 = 0;
}
