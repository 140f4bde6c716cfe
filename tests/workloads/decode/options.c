/* The options and control messages of multicast, packet and ICMP sockets, and timestamps. */

#include "expect.h"
#include <arpa/inet.h>
#include <linux/filter.h>
#include <linux/if_ether.h>
#include <linux/if_packet.h>
#include <linux/net_tstamp.h>
#include <net/if.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#define SET(level, name, ...) CALL(setsockopt, 3, level, name, &__VA_ARGS__, sizeof(__VA_ARGS__))

static struct sockaddr_in place;
static char control[512], room[64];
static struct iovec piece = {room, sizeof(room)};

static void reopen(int family, int type, int protocol)
{
    close(3);
    MUST(socket(family, type, protocol) == 3);
}

static void receive(int flags)
{
    struct msghdr message = {NULL, 0, &piece, 1, control, sizeof(control)};
    MUST(poll(&(struct pollfd){3, POLLIN}, 1, -1) == 1);
    CALL(recvmsg, 3, &message, flags);
}

static void multicast(void)
{
    struct group_req group = {1};
    memcpy(&group.gr_group, &(struct sockaddr_in){AF_INET, 0, {inet_addr("224.0.0.9")}}, 16);
    SET(SOL_IP, MCAST_JOIN_GROUP, group);
    expect("setsockopt(" ANY "optname: MCAST_JOIN_GROUP, optval: {gr_interface: 1, gr_group:"
           " {family: INET, port: 0, addr: \"224.0.0.9\"}}, " ANY);
#ifdef SYS_socketcall
    CALL(socketcall, 14, (long[]){3, SOL_IP, MCAST_LEAVE_GROUP, (long)&group, sizeof(group)});
    expect("socketcall(" ANY "gr_group: {family: INET, port: 0, addr: \"224.0.0.9\"}}, " ANY);
#endif
    struct ip_mreq_source source = {
        {inet_addr("232.0.0.1")}, place.sin_addr, {inet_addr("1.2.3.4")}};
    SET(SOL_IP, IP_ADD_SOURCE_MEMBERSHIP, source);
    expect("setsockopt(" ANY "optval: {imr_multiaddr: \"232.0.0.1\", imr_interface: \"127.0.0.1\","
           " imr_sourceaddr: \"1.2.3.4\"}, " ANY);
    SET(SOL_IP, IP_MTU_DISCOVER, (int){IP_PMTUDISC_DO});
    expect(IN_JSON ANY "\"optval\": 2, \"optval_decoded\": \"IP_PMTUDISC_DO\", " ANY);
    CALL(getsockopt, 3, SOL_IP, 80, room, &(int){16});
    expect("getsockopt(" ANY "level: IP, optname: SO_ORIGINAL_DST, " ANY);
}

static void timestamps_and_errors(void)
{
    SET(SOL_SOCKET, SO_TIMESTAMPING_OLD,
        (int){SOF_TIMESTAMPING_TX_SOFTWARE | SOF_TIMESTAMPING_SOFTWARE});
    expect("setsockopt(" ANY "optval: {flags: TX_SOFTWARE|SOFTWARE}, optlen: 4) = 0");
    MUST(sendto(3, "x", 1, 0, (void *)&place, sizeof(place)) == 1);
    receive(MSG_ERRQUEUE);
    long *time = (long *)CMSG_DATA((struct cmsghdr *)control);
    expect("recvmsg(" ANY "cmsg_type: SO_TIMESTAMPING_OLD, cmsg_data: [{tv_sec: %ld, tv_nsec: %ld},"
           " {tv_sec: 0, tv_nsec: 0}, " ANY "cmsg_type: RECVERR, cmsg_data: {ee_errno: ENOMSG,"
           " ee_origin: TIMESTAMPING" ANY,
           time[0], time[1]);

    reopen(AF_INET, SOCK_DGRAM, 0);
    MUST(SET(SOL_IP, IP_RECVERR, (int){1}) == 0);
    MUST(sendto(3, "x", 1, 0, (void *)&place, sizeof(place)) == 1);
    receive(MSG_ERRQUEUE);
    expect("recvmsg(" ANY "cmsg_data: {ee_errno: ECONNREFUSED, ee_origin: ICMP, ee_type: 3,"
           " ee_code: 3, offender: {family: INET, port: 0, addr: \"127.0.0.1\"}}}]" ANY);
}

static void filters(void)
{
    struct sock_filter code[] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, SKF_AD_OFF + SKF_AD_MARK),
                                 BPF_STMT(BPF_RET | BPF_A, 0)};
    struct sock_fprog program = {2, code};
    SET(SOL_SOCKET, SO_ATTACH_FILTER, program);
    expect("setsockopt(" ANY "optval: {len: 2, filter: [{code: LD|W|ABS, k: MARK},"
           " {code: RET|A, k: 0}]}, " ANY);
    SET(SOL_SOCKET, SO_ATTACH_FILTER, program);
    expect(IN_JSON ANY "\"filter\": %lu, \"filter_decoded\": [{\"code\": \"BPF_LD|" ANY,
           (long)code);
#ifdef SYS_socketcall
    CALL(socketcall, 14, (long[]){3, SOL_SOCKET, SO_ATTACH_FILTER, (long)&program, 8});
    expect("socketcall(" ANY "optval: {len: 2, filter: [{code: LD|W|ABS, k: MARK}, " ANY);
#endif

    reopen(AF_INET, SOCK_RAW, IPPROTO_ICMP);
    SET(SOL_RAW, 1, (int){~(1 << 0 | 1 << 3)});
    expect("setsockopt(" ANY "level: RAW, optname: ICMP_FILTER,"
           " optval: {pass: [ECHOREPLY, DEST_UNREACH]}, optlen: 4) = 0");
    unsigned types[8] = {[4] = 1};
    SET(IPPROTO_ICMPV6, 1, types);
    expect("setsockopt(" ANY "optname: ICMPV6_FILTER, optval: {block: [ECHO_REQUEST]}, " ANY);
}

static void packets(void)
{
    reopen(AF_PACKET, SOCK_DGRAM, htons(ETH_P_IP));
    struct packet_mreq member = {1, PACKET_MR_MULTICAST, 6, {1, 0, 0x5e, 0, 0, 9}};
    SET(SOL_PACKET, PACKET_ADD_MEMBERSHIP, member);
    expect("setsockopt(" ANY "optval: {mr_ifindex: 1, mr_type: MULTICAST, mr_alen: 6,"
           " mr_address: \"01:00:5e:00:00:09\"}, " ANY);
    SET(SOL_PACKET, PACKET_VERSION, (int){TPACKET_V3});
    expect("setsockopt(" ANY "optname: VERSION, optval: V3, optlen: 4) = 0");
    SET(SOL_PACKET, PACKET_FANOUT,
        (int){7 | (PACKET_FANOUT_LB | PACKET_FANOUT_FLAG_ROLLOVER) << 16});
    expect("setsockopt(" ANY "optval: {id: 7, type_flags: LB|ROLLOVER}, optlen: 4) = 0");
    MUST(SET(SOL_PACKET, PACKET_AUXDATA, (int){1}) == 0);
    MUST(sendto(socket(AF_INET, SOCK_DGRAM, 0), "x", 1, 0, (void *)&place, sizeof(place)) == 1);
    receive(0);
    expect("recvmsg(" ANY "cmsg_type: AUXDATA, cmsg_data: {tp_status: USER" ANY "tp_len: 29, " ANY);
    CALL(getsockopt, 3, SOL_PACKET, PACKET_STATISTICS, room, &(int){8});
    expect("getsockopt(" ANY "optval: {tp_packets: %u, tp_drops: 0}, optlen: 8) = 0", *(int *)room);
}

int main(void)
{
    place = (struct sockaddr_in){AF_INET, htons(9), {htonl(INADDR_LOOPBACK)}};
    reopen(AF_INET, SOCK_DGRAM, 0);
    MUST(ioctl(3, SIOCSIFFLAGS, &(struct ifreq){.ifr_name = "lo", .ifr_flags = IFF_UP}) == 0);
    packets(); /* before any group is joined, which sends packets of its own */
    reopen(AF_INET, SOCK_DGRAM, 0);
    multicast();
    timestamps_and_errors();
    filters();
}
