/* Outputs that a call may leave as they were. Each starts out stale. */

#include "expect.h"
#include <arpa/inet.h>
#include <net/if.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/socket.h>

static char room[256];

static void size_queries(void)
{
    MUST(open("file", O_CREAT | O_RDWR, 0600) == 3);
    MUST(syscall(SYS_fsetxattr, 3, "trusted.a", "value", 5, 0) == 0);
    CALL(getxattr, "file", "trusted.a", room, 0L);
    expect("getxattr(pathname: \"file\", name: \"trusted.a\", value: %p) = 5", room);
    CALL(fgetxattr, 3, "trusted.a", room, 0L);
    expect("fgetxattr(" ANY " value: %p) = 5", room);
    CALL(listxattr, "file", room, 0L);
    expect("listxattr(pathname: \"file\", list: %p) = " ANY, room);
    CALL(getxattr, "file", "trusted.a", room, 5L);
    expect("getxattr(" ANY " value: \"value\", size: 5) = 5");
    CALL(getgroups, 0, room);
    expect("getgroups(gidsetsize: 0, grouplist: %p) = " ANY, room);
    CALL(read, 3, room, 0L);
    expect("read(" ANY " buf: \"\") = 0");
    MUST(syscall(SYS_keyctl, 0 /* GET_KEYRING_ID */, -2, 1) > 0);
    CALL(keyctl, 6 /* DESCRIBE */, -2 /* the process's keyring */, room, 2L, 0L);
    expect("keyctl(" ANY " arg3: %p, " ANY, room);

    struct flock lock = {F_WRLCK, SEEK_SET, 0, 1, 4321};
    CALL(fcntl, 3, F_GETLK, &lock);
    expect("fcntl(" ANY " arg: {l_type: UNLCK, l_whence: SET, l_start: 0, l_len: 1}) = 0");
    close(3);
}

static void children(void)
{
    int descriptor = 4321, gate[2];
    MUST(pipe(gate) == 0);
    uint64_t arguments[8] = {0, (uintptr_t)&descriptor, [4] = SIGCHLD};
    if (CALL(clone3, arguments, sizeof(arguments)) == 0)
        _exit(read(gate[0], room, 1));
    expect("clone3(uargs: {exit_signal: CHLD}, size: 64) = %ld", result);
    siginfo_t info;
    CALL(waitid, P_ALL, 0, &info, WEXITED | WNOHANG, room);
    expect("waitid(" ANY " ru: %p) = 0", room);
    MUST(write(gate[1], "x", 1) == 1);
    CALL(waitid, P_ALL, 0, &info, WEXITED, room);
    expect("waitid(" ANY " ru: {ru_utime: " ANY);
    arguments[0] = CLONE_PIDFD;
    if (CALL(clone3, arguments, sizeof(arguments)) == 0)
        _exit(0);
    expect("clone3(uargs: {flags: PIDFD, pidfd: 5, exit_signal: CHLD}, size: 64) = %ld", result);
    MUST(wait(NULL) > 0);
    syscall(SYS_close_range, 3, 5, 0);
}

static void discarding(void)
{
    struct sockaddr_in address = {AF_INET, htons(8080), {htonl(INADDR_LOOPBACK)}};
    struct ifreq device = {.ifr_name = "lo", .ifr_flags = IFF_UP};
    MUST(socket(AF_INET, SOCK_STREAM, 0) == 3 && ioctl(3, SIOCSIFFLAGS, &device) == 0);
    MUST(bind(3, (void *)&address, sizeof(address)) == 0 && listen(3, 1) == 0);
    MUST(socket(AF_INET, SOCK_STREAM, 0) == 4);
    MUST(connect(4, (void *)&address, sizeof(address)) == 0 && accept(3, NULL, NULL) == 5);
    MUST(write(4, "a line of forty letters, give or take it", 40) == 40);
    MUST(poll(&(struct pollfd){5, POLLIN}, 1, -1) == 1);

    strcpy(room, "STALE");
    CALL(recvfrom, 5, room, 5L, MSG_TRUNC, NULL, NULL);
    expect(IN_JSON ANY "\"ubuf\": %lu, " ANY, (unsigned long)room);
    struct iovec vector = {room, 5};
    struct mmsghdr message = {{&address, sizeof(address), &vector, 1}};
    CALL(recvmsg, 5, &message, MSG_TRUNC);
    expect("recvmsg(" ANY "{msg_name: %p, msg_iov: [{iov_base: (discarded), " ANY, &address);
    CALL(recvmmsg, 5, &message, 1, MSG_TRUNC, NULL);
    expect("recvmmsg(" ANY "[{iov_base: (discarded), iov_len: 5}]" ANY);
    socklen_t length = sizeof(address);
    CALL(recvfrom, 5, room + 8, 3L, 0, &address, &length);
    expect("recvfrom(" ANY " ubuf: \" le\", size: 3, addr: %p, addr_len: 16 => 0) = 3", &address);
#ifdef SYS_socketcall
    CALL(socketcall, 10, (long[]){5, (long)room, 5, MSG_TRUNC});
    expect("socketcall(call: RECV, " ANY " ubuf: (discarded), " ANY);
#endif

    int pair[2];
    MUST(socketpair(AF_UNIX, SOCK_DGRAM, 0, pair) == 0);
    for (int copy = 0; copy < 2; copy++)
        MUST(write(pair[0], "a long datagram", 15) == 15);
    strcpy(room, "..STALE");
    CALL(recvfrom, pair[1], room, 0L, MSG_PEEK | MSG_TRUNC, NULL, NULL);
    expect("recvfrom(" ANY " ubuf: %p, flags: PEEK|TRUNC) = 15", room);
    vector.iov_len = 2;
    CALL(recvmmsg, pair[1], &message, 1, MSG_TRUNC, NULL);
    expect("recvmmsg(" ANY "[{iov_base: \"a \", iov_len: 2}]" ANY " msg_len: 15}]" ANY);
#ifdef SYS_socketcall
    CALL(socketcall, 10, (long[]){pair[1], (long)room, 2, MSG_TRUNC});
    expect("socketcall(call: RECV, " ANY " ubuf: \"a \", " ANY);
#endif
}

int main(void)
{
    size_queries();
    children();
    discarding();
}
