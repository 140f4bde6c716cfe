/* The bodies of netlink's messages, whole, cut and malformed. */

#include "expect.h"
#include <arpa/inet.h>
#include <linux/genetlink.h>
#include <linux/inet_diag.h>
#include <linux/rtnetlink.h>
#include <linux/sock_diag.h>
#include <linux/unix_diag.h>
#include <net/if.h>
#include <sys/socket.h>
#include <sys/uio.h>

static union {
    struct nlmsghdr head;
    char bytes[40000];
} out, in;

static void *append(const void *data, size_t size)
{
    void *start = memcpy(out.bytes + out.head.nlmsg_len, data, size);
    out.head.nlmsg_len += NLMSG_ALIGN(size);
    return start;
}

static void begin_message(int type, int flags, const void *body, size_t size)
{
    memset(&out, 0, sizeof(out));
    out.head = (struct nlmsghdr){NLMSG_HDRLEN, type, NLM_F_REQUEST | flags};
    append(body, size);
}

static struct nlattr *attribute(int type, const void *data, size_t size)
{
    struct nlattr *head = append(&(struct nlattr){NLA_HDRLEN + size, type}, NLA_HDRLEN);
    append(data, size);
    return head;
}

static void close_nest(struct nlattr *nest)
{
    nest->nla_len = out.bytes + out.head.nlmsg_len - (char *)nest;
}

#define SEND() CALL(write, 3, &out, out.head.nlmsg_len)
#define RECEIVE() CALL(recvfrom, 3, &in, sizeof(in), 0, NULL, NULL)

static void reopen(int protocol)
{
    close(3);
    MUST(socket(AF_NETLINK, SOCK_RAW, protocol) == 3);
}

static void links(void)
{
    reopen(NETLINK_ROUTE);
    begin_message(RTM_NEWLINK, NLM_F_ACK,
                  &(struct ifinfomsg){.ifi_index = 1, .ifi_flags = IFF_UP, .ifi_change = 1}, 16);
    attribute(IFLA_MTU, &(int){9000}, 4);
    SEND();
    expect("write(" ANY "data: {ifi_family: UNSPEC, ifi_type: 0, ifi_index: 1, ifi_flags: UP,"
           " ifi_change: 0x1, attrs: {IFLA_MTU: 9000}}}], count: 40) = 40");
    RECEIVE();
    expect(
        "recvfrom(" ANY "nlmsg_type: NLMSG_ERROR, nlmsg_flags: CAPPED, " ANY "error: 0,"
        " data: {msg: {nlmsg_len: 40, nlmsg_type: RTM_NEWLINK, nlmsg_flags: REQUEST|ACK}}}]" ANY);

    begin_message(RTM_GETLINK, 0, &(struct ifinfomsg){.ifi_index = 1}, 16);
    SEND();
    struct iovec room = {&in, sizeof(in)};
    CALL(recvmsg, 3, &(struct msghdr){.msg_iov = &room, .msg_iovlen = 1}, MSG_PEEK);
    expect("recvmsg(" ANY "ifi_type: LOOPBACK, ifi_index: 1, ifi_flags: UP|LOOPBACK" ANY
           "IFLA_IFNAME: \"lo\"" ANY "IFLA_MTU: 9000" ANY "IFLA_ADDRESS: \"00:00:00:00:00:00\"" ANY
           "IFLA_AF_SPEC: {" ANY "AF_INET: {IFLA_INET_CONF: {" ANY "}}], iov_len: 40000}]" ANY);
    CALL(readv, 3, &room, 1);
    expect(IN_JSON ANY "\"nlmsg_pid\": " ANY "\"data\": \"\\u0000\\u0000" ANY
                       "\"data_decoded\": {\"ifi_family\": \"AF_UNSPEC\"" ANY "\"AF_INET\"" ANY);

    MUST(setsockopt(3, SOL_NETLINK, NETLINK_EXT_ACK, &(int){1}, 4) == 0);
    begin_message(RTM_NEWLINK, NLM_F_CREATE, &(struct ifinfomsg){}, 16);
    struct nlattr *nest = attribute(IFLA_LINKINFO, "", 0);
    attribute(IFLA_INFO_KIND, "none", 5);
    close_nest(nest);
    SEND();
    RECEIVE();
    expect("recvfrom(" ANY "nlmsg_flags: ACK_TLVS, " ANY "error: EOPNOTSUPP, data: {msg: {" ANY
           "attrs: {IFLA_LINKINFO: {IFLA_INFO_KIND: \"none\"}}}},"
           " attrs: {NLMSGERR_ATTR_MSG: \"Unknown device type\"}}}]" ANY);
}

static void routes(void)
{
    begin_message(RTM_GETADDR, NLM_F_DUMP, &(struct ifaddrmsg){AF_INET}, 8);
    SEND();
    RECEIVE();
    expect("recvfrom(" ANY "data: {ifa_family: INET, ifa_prefixlen: 8, ifa_flags: PERMANENT,"
           " ifa_scope: HOST, ifa_index: 1, attrs: {IFA_ADDRESS: \"127.0.0.1\"" ANY);

    reopen(NETLINK_ROUTE);
    struct rtmsg route = {AF_INET, 8, 0, 0, RT_TABLE_MAIN, RTPROT_BOOT, 0, RTN_UNICAST};
    begin_message(RTM_NEWROUTE, NLM_F_CREATE, &route, sizeof(route));
    attribute(RTA_DST, "\12\0\0\0", 4);
    struct nlattr *nest = attribute(RTA_MULTIPATH, "", 0);
    append(&(struct rtnexthop){16, RTNH_F_ONLINK, 1, 1}, 8);
    attribute(RTA_GATEWAY, "\12\0\0\1", 4);
    close_nest(nest);
    SEND();
    expect("write(" ANY "rtm_table: MAIN, rtm_protocol: BOOT, rtm_scope: UNIVERSE,"
           " rtm_type: UNICAST, attrs: {RTA_DST: \"10.0.0.0\", RTA_MULTIPATH: [{rtnh_len: 16,"
           " rtnh_flags: ONLINK, rtnh_hops: 1, rtnh_ifindex: 1,"
           " attrs: {RTA_GATEWAY: \"10.0.0.1\"}}]}}}]" ANY);

    begin_message(RTM_NEWNEIGH, 0, &(struct ndmsg){AF_INET6, .ndm_state = NUD_STALE}, 12);
    attribute(NDA_DST, &in6addr_loopback, 16);
    attribute(NDA_LLADDR, "\2\0\0\0\0\377", 6);
    attribute(NDA_PORT, &(short){htons(4789)}, 2);
    SEND();
    expect("write(" ANY "data: {ndm_family: INET6, ndm_state: STALE, ndm_type: UNSPEC, attrs:"
           " {NDA_DST: \"::1\", NDA_LLADDR: \"02:00:00:00:00:ff\", NDA_PORT: 4789}}}]" ANY);
}

static void odd_ones(void)
{
    begin_message(RTM_SETLINK, 0, &(struct ifinfomsg){.ifi_index = 99}, 16);
    attribute(IFLA_MTU, &(int){1}, 4);
    attribute(IFLA_MTU, "abc", 3);
    struct nlattr *nest = attribute(999 | NLA_F_NESTED, "", 0);
    attribute(7, "x", 1);
    close_nest(nest);
    attribute(IFLA_IFNAME, "abc", 4)->nla_len = 64;
    SEND();
    expect("write(" ANY "attrs: {IFLA_MTU: 1, IFLA_MTU#2: \"abc\", 999: {7: \"x\"},"
           " malformed: \"@\\x00\\x03\\x00abc\\x00\"}}}]" ANY);

    begin_message(NLMSG_NOOP, 0, "", 0);
    strcpy(out.bytes + 16, "junk");
    CALL(write, 3, &out, 20);
    expect("write(" ANY "nlmsg_type: NLMSG_NOOP, " ANY "malformed: \"junk\"}], count: 20) = 20");

    struct nlmsghdr *many = &out.head;
    for (int index = 0; index < 2500; index++)
        many[index] = (struct nlmsghdr){16, NLMSG_NOOP, 0, index};
    CALL(sendto, 3, &out, 32768, 0, NULL, 0);
    expect("sendto(" ANY "nlmsg_seq: 1000, " ANY "nlmsg_seq: 2047, data: \"\"}], len: 32768)" ANY);
    CALL(sendto, 3, &out, 40000, 0, NULL, 0);
    expect("sendto(" ANY "nlmsg_seq: 2047, data: \"\"}, ...], len: 40000) = 40000");
    reopen(NETLINK_USERSOCK);
    CALL(sendto, 3, &out, 4096, 0, NULL, 0);
    expect("sendto(" ANY "nlmsg_seq: 15, data: \"\"}, ...], len: 4096) = " ANY);
}

static void sockets(void)
{
    reopen(NETLINK_SOCK_DIAG);
    struct sockaddr_in place = {AF_INET, htons(8080), {htonl(INADDR_LOOPBACK)}};
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    MUST(bind(listener, (void *)&place, sizeof(place)) == 0 && listen(listener, 5) == 0);
    struct inet_diag_req_v2 request = {AF_INET, IPPROTO_TCP, 1 << (INET_DIAG_INFO - 1), 0, 1 << 10};
    begin_message(SOCK_DIAG_BY_FAMILY, NLM_F_DUMP, &request, sizeof(request));
    SEND();
    expect("write(" ANY "data: {sdiag_family: INET, sdiag_protocol: TCP, idiag_ext: [INFO],"
           " idiag_states: [LISTEN], id: {idiag_sport: 0, " ANY);
    RECEIVE();
    if (in.head.nlmsg_type == SOCK_DIAG_BY_FAMILY) /* it is a module */
        expect("recvfrom(" ANY "idiag_state: LISTEN, id: {idiag_sport: 8080, idiag_dport: 0,"
               " idiag_src: \"127.0.0.1\", " ANY "idiag_wqueue: 5, idiag_inode: %lu, " ANY
               "INET_DIAG_INFO: {tcpi_state: LISTEN, " ANY,
               ((struct inet_diag_msg *)NLMSG_DATA(&in.head))->idiag_inode + 0UL);
    close(listener);
}

static void generic(void)
{
    reopen(NETLINK_GENERIC);
    begin_message(GENL_ID_CTRL, 0, &(struct genlmsghdr){CTRL_CMD_GETFAMILY, 1}, 4);
    attribute(CTRL_ATTR_FAMILY_NAME, "tcp_metrics", 12);
    SEND();
    expect("write(" ANY "nlmsg_type: nlctrl, nlmsg_flags: REQUEST, data: {cmd: GETFAMILY,"
           " version: 1, attrs: {CTRL_ATTR_FAMILY_NAME: \"tcp_metrics\"}}}]" ANY);
    RECEIVE();
    int family = *(short *)(in.bytes + 40); /* after the name */
    expect("recvfrom(" ANY "CTRL_ATTR_FAMILY_ID: %d, " ANY "CTRL_ATTR_OPS: [{CTRL_ATTR_OP_ID: GET,"
           " CTRL_ATTR_OP_FLAGS: CMD_CAP_DO|CMD_CAP_DUMP" ANY,
           family);
    begin_message(family, NLM_F_DUMP, &(struct genlmsghdr){1, 1}, 4);
    SEND();
    expect(IN_JSON ANY
           "\"nlmsg_type\": %d, \"nlmsg_type_decoded\": \"tcp_metrics\", \"nlmsg_flags\":"
           " \"NLM_F_REQUEST|NLM_F_DUMP\"" ANY "\"cmd\": \"TCP_METRICS_CMD_GET\"" ANY,
           family);
}

/* As a 32-bit libc makes these calls. */
static void multiplexed(void)
{
#ifdef SYS_socketcall
    reopen(NETLINK_ROUTE);
    begin_message(RTM_GETLINK, 0, &(struct ifinfomsg){.ifi_index = 1}, 16);
    struct iovec piece = {&out, 32};
    struct msghdr message = {.msg_iov = &piece, .msg_iovlen = 1};
    CALL(socketcall, 16, (long[]){3, (long)&message, 0});
    expect("socketcall(call: SENDMSG, args: {fd: 3<NETLINK:" ANY ">, msg: {msg_iov: [{iov_base:"
           " [{nlmsg_len: 32, nlmsg_type: RTM_GETLINK, " ANY "ifi_index: 1}}], iov_len: 32}]" ANY);
    piece = (struct iovec){&in, sizeof(in)};
    CALL(socketcall, 17, (long[]){3, (long)&message, MSG_PEEK});
    expect(IN_JSON ANY "\"msg\": %lu, \"msg_decoded\": {" ANY "IFLA_AF_SPEC" ANY, (long)&message);
    CALL(socketcall, 10, (long[]){3, (long)&in, sizeof(in), 0});
    expect("socketcall(call: RECV, " ANY "IFLA_IFNAME: \"lo\"" ANY "IFLA_AF_SPEC: {" ANY
           "}}], size: 40000}) = %ld",
           result);
#endif
}

int main(void)
{
    links();
    routes();
    odd_ones();
    sockets();
    generic();
    multiplexed();
}
