/* Makes children with CLONE_UNTRACED. Each opens a file, and checks that its flags are as given. */
#include <fcntl.h>
#include <linux/sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

/* Gives the first argument's register as the call left it, where the kernel keeps that. */
static long clone_with(long *flags)
{
#ifdef __x86_64__
    long result = SYS_clone;
    asm volatile("syscall" : "+a"(result), "+D"(*flags) : "S"(0L) : "rcx", "r11", "memory");
    return result;
#else
    return syscall(SYS_clone, *flags, 0L, 0L, 0L, 0L);
#endif
}

static void see_to(const char *name, long child, int flags_kept)
{
    if (!child)
        _exit(open("/dev/null", O_RDONLY) < 0 ? 1 : flags_kept ? 0 : 2);
    int status = -1;
    waitpid(child, &status, 0);
    printf("%s: child %d, flags %s\n", name, WEXITSTATUS(status), flags_kept ? "kept" : "changed");
}

int main(int argc, char **argv)
{
    if (argc > 1) { /* waits for a word */
        puts("ready");
        fflush(stdout);
        getchar();
    }
    long flags = CLONE_UNTRACED | SIGCHLD;
    long child = clone_with(&flags);
    see_to("clone", child, flags == (CLONE_UNTRACED | SIGCHLD));
    struct clone_args args = {.flags = CLONE_UNTRACED, .exit_signal = SIGCHLD};
    child = syscall(SYS_clone3, &args, sizeof(args));
    see_to("clone3", child, args.flags == CLONE_UNTRACED);
}
