/* Headers of which only whole enums are taken. Their other names would pass for other things. */

#include "kernel.h"

#include <linux/devlink.h>
#include <linux/ethtool_netlink.h>
#include <linux/ip.h>
#include <linux/ip_vs.h>
#include <linux/net_namespace.h>
#include <linux/nl80211.h>
#include <linux/snmp.h>
#include <linux/taskstats.h>
#include <linux/tcp_metrics.h>
#include <linux/veth.h>
#include <linux/wireguard.h>

/* From the manual pages of keyctl and sock_diag. */
#define KEY_RIGHTS(who, shift)                                                                     \
    KEY_##who##_VIEW = 1 << shift,                                                                 \
    KEY_##who##_READ = 2 << shift, KEY_##who##_WRITE = 4 << shift,                                 \
    KEY_##who##_SEARCH = 8 << shift, KEY_##who##_LINK = 16 << shift,                               \
    KEY_##who##_SETATTR = 32 << shift

enum { KEY_RIGHTS(OTH, 0), KEY_RIGHTS(GRP, 8), KEY_RIGHTS(USR, 16), KEY_RIGHTS(POS, 24) };

enum {
    TCP_ESTABLISHED = 1,
    TCP_SYN_SENT,
    TCP_SYN_RECV,
    TCP_FIN_WAIT1,
    TCP_FIN_WAIT2,
    TCP_TIME_WAIT,
    TCP_CLOSE,
    TCP_CLOSE_WAIT,
    TCP_LAST_ACK,
    TCP_LISTEN,
    TCP_CLOSING,
    TCP_NEW_SYN_RECV,
    TCP_BOUND_INACTIVE,
};

/* What IFLA_INET6_FLAGS holds. */
enum {
    IF_RS_SENT = 0x10,
    IF_RA_RCVD = 0x20,
    IF_RA_MANAGED = 0x40,
    IF_RA_OTHERCONF = 0x80,
    IF_READY = 0x80000000,
};
