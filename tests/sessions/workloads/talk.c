/* Requests and replies over TCP, a datagram, and a descriptor passed over a UNIX socket. */
#include <arpa/inet.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

static char buffer[64];

static void serve(int listener)
{
    struct sockaddr_in peer;
    struct epoll_event event = {EPOLLIN, {.u64 = 7}};
    int client = accept(listener, (void *)&peer, &(socklen_t){sizeof(peer)});
    int poller = epoll_create1(0);
    epoll_ctl(poller, EPOLL_CTL_ADD, client, &event);
    while (epoll_wait(poller, &event, 1, -1) && recv(client, buffer, sizeof(buffer), 0) > 0) {
        if (strstr(buffer, "slow"))
            usleep(60000);
        send(client, "200 OK\r\n", 8, MSG_NOSIGNAL);
    }
    _exit(0);
}

static void ask(int server, const char *request)
{
    write(server, request, strlen(request));
    read(server, buffer, sizeof(buffer));
}

static void pass_descriptor(int descriptor)
{
    int pair[2];
    union {
        struct cmsghdr header;
        char space[CMSG_SPACE(sizeof(int))];
    } control = {{CMSG_LEN(sizeof(int)), SOL_SOCKET, SCM_RIGHTS}};
    struct iovec text = {strcpy(buffer, "take"), 4};
    struct msghdr message = {NULL, 0, &text, 1, &control, sizeof(control)};
    memcpy(CMSG_DATA(&control.header), &descriptor, sizeof(int));
    socketpair(AF_UNIX, SOCK_STREAM, 0, pair);
    sendmsg(pair[0], &message, 0);
    recvmsg(pair[1], &message, 0);
}

int main(void)
{
    struct sockaddr_in address = {AF_INET, htons(8080), {htonl(INADDR_LOOPBACK)}};
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
    bind(listener, (void *)&address, sizeof(address));
    listen(listener, 1);
    if (!fork())
        serve(listener);

    int server = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    connect(server, (void *)&address, sizeof(address));
    ask(server, "GET /fast\r\n");
    ask(server, "GET /slow\r\n");
    close(server);
    wait(NULL);

    sendto(socket(AF_INET, SOCK_DGRAM, 0), "ping", 4, 0, (void *)&address, sizeof(address));
    pass_descriptor(listener);
}
