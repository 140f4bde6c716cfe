// Opens each file that it is given, ROUNDS times over, and prints how that went. With SANDBOX set,
// a seccomp policy kills it for any call without a number. With WAIT set, it reads a byte between
// rounds.
#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

static void enter_sandbox(void) {
    struct sock_filter code[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
        BPF_JUMP(BPF_JMP | BPF_JGE | BPF_K, 1000, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog program = {4, code};
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) || prctl(PR_SET_SECCOMP, 2, &program))
        exit(9);
}

int main(int argc, char **argv) {
    if (getenv("SANDBOX"))
        enter_sandbox();
    for (int round = 0; round < atoi(argv[1]); round++) {
        char byte;
        if (getenv("WAIT") && read(0, &byte, 1) != 1)
            return 0;
        for (int file = 2; file < argc; file++) {
            int fd = openat(AT_FDCWD, argv[file], O_RDONLY | O_CREAT, 0600);
            dprintf(1, "%d\n", fd < 0 ? -errno : fd);
            close(fd);
        }
    }
    return 0;
}
