/* Addresses, options, messages and netlink, in a network of its own. */

#include "expect.h"
#include <arpa/inet.h>
#include <linux/if_ether.h>
#include <linux/if_packet.h>
#include <linux/rtnetlink.h>
#include <net/if.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/un.h>

#define SERVER "3<TCP:[127.0.0.1:8080]>"
#define CLIENT "4<TCP:[127.0.0.1:4000->127.0.0.1:8080]>"
#define SERVED "5<TCP:[127.0.0.1:8080->127.0.0.1:4000]>"
#define AT(port) "{family: INET, port: " #port ", addr: \"127.0.0.1\"}"

static struct sockaddr_in loopback(int port)
{
    return (struct sockaddr_in){AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}};
}

static void streams(void)
{
    CALL(socket, AF_INET, SOCK_STREAM | SOCK_CLOEXEC, IPPROTO_TCP);
    expect("socket(family: INET, type: STREAM|CLOEXEC, protocol: TCP) = 3<TCP:[" ANY "]>");
    struct ifreq device = {.ifr_name = "lo", .ifr_flags = IFF_UP | IFF_LOOPBACK};
    CALL(ioctl, 3, SIOCSIFFLAGS, &device);
    expect("ioctl(fd: 3<" ANY
           ">, cmd: SIOCSIFFLAGS, arg: {ifrn_name: \"lo\", ifru_flags: UP|LOOPBACK}) = 0");
    struct sockaddr_in server = loopback(8080), client = loopback(4000), peer;
    CALL(bind, 3, &server, sizeof(server));
    expect("bind(fd: " SERVER ", umyaddr: " AT(8080) ", addrlen: 16) = 0");
    MUST(listen(3, 1) == 0 && socket(AF_INET, SOCK_STREAM, 0) == 4);
    MUST(bind(4, (void *)&client, sizeof(client)) == 0);
    CALL(connect, 4, &server, sizeof(server));
    expect("connect(fd: " CLIENT ", uservaddr: " AT(8080) ", addrlen: 16) = 0");
    char room[64];
    socklen_t length = sizeof(room);
    CALL(accept4, 3, room, &length, SOCK_NONBLOCK);
    expect("accept4(fd: " SERVER ", upeer_sockaddr: " AT(4000) ", upeer_addrlen: 64 => 16,"
                                                               " flags: NONBLOCK) = " SERVED);
    length = 4;
    CALL(getpeername, 4, &peer, &length);
    expect("getpeername(fd: " CLIENT ", usockaddr: {family: INET, port: 8080, ...},"
           " usockaddr_len: 4 => 16) = 0");

    int value = 1;
    CALL(setsockopt, 4, IPPROTO_TCP, TCP_NODELAY, &value, 4);
    expect("setsockopt(fd: " CLIENT ", level: TCP, optname: NODELAY, optval: 1, optlen: 4) = 0");
    struct timeval patience = {2, 500};
    CALL(setsockopt, 4, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience));
    expect("setsockopt(fd: " CLIENT ", level: SOCKET, optname: RCVTIMEO%s,"
           " optval: {tv_sec: 2, tv_usec: 500}, optlen: %zu) = 0",
           NARROW ? "_OLD" : "", sizeof(patience));
    length = 4;
    CALL(getsockopt, 4, SOL_SOCKET, SO_TYPE, &value, &length);
    expect("getsockopt(fd: " CLIENT
           ", level: SOCKET, optname: TYPE, optval: STREAM, optlen: 4) = 0");
    CALL(sendto, 4, "GET /", 5, MSG_NOSIGNAL, NULL, 0);
    expect("sendto(fd: " CLIENT ", buff: \"GET /\", len: 5, flags: NOSIGNAL) = 5");
    struct pollfd arrival = {5, POLLIN};
    MUST(poll(&arrival, 1, -1) == 1);
    CALL(recvfrom, 5, room, 3, MSG_TRUNC, NULL, NULL);
    expect("recvfrom(fd: " SERVED ", ubuf: (discarded), size: 3, flags: TRUNC) = 3");
    CALL(shutdown, 5, SHUT_WR);
    expect("shutdown(fd: " SERVED ", how: WR) = 0");
    syscall(SYS_close_range, 3, 5, 0);
}

static void datagrams(void)
{
    struct sockaddr_in self = loopback(53), from[2];
    MUST(socket(AF_INET, SOCK_DGRAM, 0) == 3 && bind(3, (void *)&self, sizeof(self)) == 0);
    struct iovec texts[] = {{"first", 5}, {"second", 6}};
    struct mmsghdr sent[] = {{{&self, 16, texts, 1}, 99}, {{&self, 16, texts + 1, 1}, 99}};
#define MESSAGE(text, size, length)                                                                \
    "{msg_hdr: {msg_name: " AT(53) ", msg_namelen: 16, msg_iov: [{iov_base: \"" text               \
                                   "\", iov_len: " #size "}], msg_iovlen: 1}, msg_len: " #length   \
                                   "}"
    CALL(sendmmsg, 3, sent, 2, 0);
    expect("sendmmsg(fd: 3<UDP:[127.0.0.1:53]>, mmsg: [" MESSAGE("first", 5, 5) ", " MESSAGE(
        "second", 6, 6) "], vlen: 2) = 2");
    char rooms[2][8];
    struct iovec in[] = {{rooms[0], 8}, {rooms[1], 8}};
    struct mmsghdr got[] = {{{from, 16, in, 1}}, {{from + 1, 16, in + 1, 1}}};
    CALL(recvmmsg, 3, got, 2, 0, NULL);
    expect("recvmmsg(fd: 3<UDP:[127.0.0.1:53]>, mmsg: [" MESSAGE("first", 8, 5) ", " MESSAGE(
        "second", 8, 6) "], vlen: 2) = 2");

    MUST(sendmmsg(3, sent, 2, 0) == 2);
    CALL(recvfrom, 3, rooms, 2, MSG_TRUNC, NULL, NULL);
    expect("recvfrom(fd: 3<UDP:[127.0.0.1:53]>, ubuf: \"fi\", size: 2, flags: TRUNC) = 5");
    struct msghdr cramped = {from, 4, &(struct iovec){rooms, 3}, 1};
    CALL(recvmsg, 3, &cramped, 0);
    expect("recvmsg(fd: 3<UDP:[127.0.0.1:53]>, msg: {msg_name: {family: INET, port: 53, ...},"
           " msg_namelen: 16, msg_iov: [{iov_base: \"sec\", iov_len: 3}], msg_iovlen: 1,"
           " msg_flags: TRUNC}) = 3");

    struct sockaddr_in6 six = {AF_INET6, htons(443), 0, IN6ADDR_LOOPBACK_INIT, 7};
    CALL(connect, -1, &six, sizeof(six));
    expect("connect(fd: -1, uservaddr: {family: INET6, port: 443, addr: \"::1\", scope_id: 7},"
           " addrlen: 28) = -1 EBADF " ANY);
    struct sockaddr_ll link = {AF_PACKET, htons(ETH_P_ARP), 1, 1, PACKET_HOST, 2, {0xab, 0xcd}};
    CALL(bind, -1, &link, sizeof(link));
    expect("bind(fd: -1, umyaddr: {family: PACKET, protocol: ARP, ifindex: 1, hatype: ETHER,"
           " pkttype: HOST, addr: \"ab:cd\"}, addrlen: 20) = -1 EBADF " ANY);
    close(3);
}

static void local(void)
{
    int pair[2];
    CALL(socketpair, AF_UNIX, SOCK_DGRAM, 0, pair);
    expect("socketpair(family: UNIX, type: DGRAM, usockvec: [3<UNIX:[" ANY "]>, 4<UNIX:[" ANY
           "]>]) = 0");
    unsigned long near = inode_of(3), far = inode_of(4);
    struct sockaddr_un name = {AF_UNIX, "\0hiddenXXX"};
    CALL(bind, 3, &name, 9);
    expect("bind(fd: 3<UNIX:[%lu" ANY ",@hidden]>, umyaddr: {family: UNIX, path: \"@hidden\"},"
           " addrlen: 9) = 0",
           near);

    MUST(open("passed", O_CREAT, 0600) == 5);
    struct {
        struct cmsghdr head;
        int descriptors[2];
    } control = {{CMSG_LEN(8), SOL_SOCKET, SCM_RIGHTS}, {5, 5}};
    char byte = '!';
    struct msghdr message = {NULL, 0, &(struct iovec){&byte, 1}, 1, &control, sizeof(control)};
#define PASSING                                                                                    \
    "msg: {msg_iov: [{iov_base: \"!\", iov_len: 1}], msg_iovlen: 1, msg_control: "                 \
    "[{cmsg_level: SOCKET, cmsg_type: SCM_RIGHTS, cmsg_data: [%d<%s/passed>, %d<%s/passed>]}], "   \
    "msg_controllen: %zu}) = 1"
    CALL(sendmsg, 3, &message, 0);
    expect("sendmsg(fd: 3<" ANY ">, " PASSING, 5, here, 5, here, sizeof(control));
    CALL(recvmsg, 4, &message, 0);
    expect("recvmsg(fd: 4<UNIX:[%lu" ANY "]>, " PASSING, far, 6, here, 7, here, sizeof(control));
    syscall(SYS_close_range, 3, 7, 0);
}

static void netlink(void)
{
    CALL(socket, AF_NETLINK, SOCK_RAW, NETLINK_ROUTE);
    expect("socket(family: NETLINK, type: RAW, protocol: ROUTE) = 3<NETLINK:[ROUTE:" ANY "]>");
    struct {
        struct nlmsghdr head;
        char family[4];
    } request = {{20, RTM_GETADDR, NLM_F_REQUEST | NLM_F_DUMP, 42}};
    struct sockaddr_nl kernel = {AF_NETLINK};
    CALL(sendto, 3, &request, 20, 0, &kernel, sizeof(kernel));
    expect("sendto(fd: 3<" ANY ">, buff: [{nlmsg_len: 20, nlmsg_type: RTM_GETADDR,"
           " nlmsg_flags: REQUEST|DUMP, nlmsg_seq: 42, data: {rtgen_family: UNSPEC}}], len: 20,"
           " addr: {family: NETLINK, pid: 0}, addr_len: 12) = 20");
    char reply[4096];
    CALL(read, 3, reply, sizeof(reply));
    expect("read(fd: 3<" ANY ">, buf: [{nlmsg_len: %u, nlmsg_type: RTM_NEWADDR, nlmsg_flags: MULTI,"
           " nlmsg_seq: 42, " ANY,
           *(unsigned *)reply);
    close(3);
}

static void multiplexed(void)
{
#ifdef SYS_socketcall
    struct sockaddr_in self = loopback(54), from;
    socklen_t length = sizeof(from);
    char room[16] = "stale stale";
    CALL(socketcall, 1, (long[]){AF_INET, SOCK_DGRAM, 0});
    expect("socketcall(call: SOCKET, args: {family: INET, type: DGRAM, protocol: IP}) = 3<UDP:[" ANY
           "]>");
    MUST(bind(3, (void *)&self, sizeof(self)) == 0);
    CALL(socketcall, 11, (long[]){3, (long)"ping", 4, 0, (long)&self, 16});
    expect("socketcall(call: SENDTO, args: {fd: 3<UDP:[127.0.0.1:54]>, buff: \"ping\", len: 4,"
           " addr: " AT(54) ", addr_len: 16}) = 4");
    CALL(socketcall, 12, (long[]){3, (long)room, 16, 0, (long)&from, (long)&length});
    expect("socketcall(call: RECVFROM, args: {fd: 3<UDP:[127.0.0.1:54]>, ubuf: \"ping\", size: 16,"
           " addr: " AT(54) ", addr_len: 16}) = 4");
#endif
}

int main(void)
{
    streams();
    datagrams();
    local();
    netlink();
    multiplexed();
}
