/* The requests of ioctl. Those for real devices go to plain files in a /dev of its own. */

#include "expect.h"
#include <linux/dm-ioctl.h>
#include <linux/fiemap.h>
#include <linux/hidraw.h>
#include <linux/input.h>
#include <linux/loop.h>
#include <linux/nsfs.h>
#include <linux/sockios.h>
#include <linux/userfaultfd.h>
#include <linux/videodev2.h>
#include <net/if.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/sysmacros.h>
#include <termios.h>

#define FS_IOC_FIEMAP _IOWR('f', 11, struct fiemap)
#define BLKDISCARD _IO(0x12, 119)

static void reopen(const char *path)
{
    close(3);
    MUST(open(path, O_RDWR | O_CREAT, 0600) == 3);
}

static void terminals(void)
{
    reopen("/dev/ptmx");
    unsigned char settings[36] = {};
    memcpy(settings, (unsigned[]){0, OPOST | CR1 | TAB2, B9600 | CS7 | PARENB, 0}, 16);
    settings[17 + VINTR] = 0x18;
    CALL(ioctl, 3, TCSETS, settings);
    expect("ioctl(" ANY "arg: {c_oflag: OPOST|CR1|TAB2, c_cflag: B9600|CS7|PARENB, ...}) = 0");
    CALL(ioctl, 3, TCSETS, settings);
    expect(IN_JSON ANY "\"c_line\": 0, \"c_cc\": \"\\u0018" ANY "\"c_line_decoded\": \"N_TTY\","
                       " \"c_cc_decoded\": {\"VINTR\": 24, \"VQUIT\": 0, " ANY);
}

static void names(void)
{
    MUST(syscall(SYS_mount, "none", "/dev", "tmpfs", 0, NULL) == 0 && mkdir("/dev/usb", 0700) == 0);
    int number = 0;
    reopen("/dev/hidraw0");
    CALL(ioctl, 3, HIDIOCGRDESCSIZE, &number);
    expect("ioctl(fd: 3</dev/hidraw0>, cmd: HIDIOCGRDESCSIZE, arg: %p) = -1 " ANY, &number);
    reopen("/dev/usb/hiddev0");
    CALL(ioctl, 3, HIDIOCGRDESCSIZE, &number);
    expect("ioctl(" ANY "cmd: HIDIOCGVERSION, " ANY);
    reopen("/dev/other");
    CALL(ioctl, 3, HIDIOCGRDESCSIZE, &number);
    expect("ioctl(" ANY "cmd: HIDIOCGVERSION or HIDIOCGRDESCSIZE, " ANY);
    CALL(ioctl, 3, EVIOCGBIT(EV_KEY, 96), NULL);
    expect("ioctl(" ANY "cmd: EVIOCGBIT(EV_KEY, 96)) = -1 " ANY);
    CALL(ioctl, 3, VIDIOC_QBUF, NULL); /* its size depends on the ABI */
    expect("ioctl(" ANY "cmd: VIDIOC_QBUF) = -1 " ANY);
    CALL(ioctl, 3, _IO(0xae, 0x80), 0);
    expect("ioctl(" ANY "cmd: KVM_RUN) = -1 " ANY);
    CALL(ioctl, 3, _IOW('d', 0x09, uint64_t), at_edge("handle..", 8));
    expect("ioctl(" ANY "cmd: DRM_IOCTL_GEM_CLOSE, arg: \"handle..\") = -1 " ANY);
    CALL(ioctl, 3, _IOC(_IOC_WRITE, 0xee, 0x21, 3), at_edge("abc", 3));
    expect(IN_JSON "{\"fd\": 3, \"cmd\": \"_IOC(_IOC_WRITE, 0xee, 0x21, 3)\", \"arg\": " ANY
                   ", \"arg_decoded\": \"abc\"}");
}

static void disks(void)
{
    struct loop_config loop = {3, 512, {.lo_offset = 4096, .lo_flags = LO_FLAGS_AUTOCLEAR}};
    strcpy((char *)loop.info.lo_file_name, "disk");
    CALL(ioctl, 3, LOOP_CONFIGURE, &loop);
    expect("ioctl(" ANY "cmd: LOOP_CONFIGURE, arg: {fd: 3</dev/other>, block_size: 512, info:"
           " {lo_offset: 4096, lo_flags: AUTOCLEAR, lo_file_name: \"disk\", ...}}) = -1 " ANY);
    CALL(ioctl, 3, BLKDISCARD, (uint64_t[]){0, 1ULL << 33});
    expect("ioctl(" ANY "cmd: BLKDISCARD, arg: [0, 8589934592]) = -1 " ANY);
    CALL(ioctl, 3, DM_DEV_CREATE, &(struct dm_ioctl){.flags = DM_READONLY_FLAG, .name = "root"});
    expect("ioctl(" ANY "cmd: DM_DEV_CREATE, arg: {flags: READONLY_FLAG, name: \"root\"" ANY);

    int program = open("/proc/self/exe", O_RDONLY);
    struct {
        struct fiemap map;
        struct fiemap_extent extents[8];
    } asked = {{0, 4096, FIEMAP_FLAG_SYNC, 0, 8}};
    memset(asked.extents, 0xee, sizeof(asked.extents));
    if (CALL(ioctl, program, FS_IOC_FIEMAP, &asked) == 0)
        expect("ioctl(" ANY "fm_mapped_extents: 1, fm_extent_count: 8, fm_extents: [{fe_logical: 0,"
               " fe_physical: %llu, fe_length: %llu" ANY "}]}) = 0",
               asked.extents[0].fe_physical, asked.extents[0].fe_length);
    asked.map.fm_extent_count = 0;
    if (CALL(ioctl, program, FS_IOC_FIEMAP, &asked) == 0)
        expect("ioctl(" ANY "fm_mapped_extents: 1, fm_extents: []}) = 0");
    close(program);

    struct stat64 status;
    MUST(mknod("node", S_IFCHR | 0600, makedev(1, 3)) == 0);
#ifdef SYS_newfstatat
    CALL(newfstatat, AT_FDCWD, "node", &status, 0);
#else
    CALL(fstatat64, AT_FDCWD, "node", &status, 0);
#endif
    expect(ANY "{st_mode: IFCHR|0600, st_rdev: 1:3, st_size: 0, ...}" ANY);
}

static void interfaces(void)
{
    close(3);
    MUST(socket(AF_INET, SOCK_DGRAM, 0) == 3);
    struct ifreq request = {.ifr_name = "lo", .ifr_flags = IFF_UP}, found[4];
    MUST(ioctl(3, SIOCSIFFLAGS, &request) == 0);
    CALL(ioctl, 3, SIOCGIFHWADDR, &request);
    expect("ioctl(" ANY "ifru_hwaddr: {sa_family: LOOPBACK, sa_data: \"00:00:00:00:00:00\"}}) = 0");
    CALL(ioctl, 3, SIOCGIFCONF, &(struct ifconf){sizeof(found), .ifc_req = found});
    expect("ioctl(" ANY "arg: {ifc_len: %zu, ifcu_buf: [{ifrn_name: \"lo\", ifru_addr:"
           " {family: INET, port: 0, addr: \"127.0.0.1\"}}]}) = 0",
           sizeof(request));
    request.ifr_data = (void *)(unsigned[]){0xa, 0};
    CALL(ioctl, 3, SIOCETHTOOL, &request);
    expect("ioctl(" ANY "arg: {ifrn_name: \"lo\", ifru_data: GLINK}) = 0");
}

static void namespaces(void)
{
    close(3);
    MUST(open("/proc/self/ns/net", O_RDONLY) == 3);
    CALL(ioctl, 3, NS_GET_NSTYPE, 0x1234);
    expect("ioctl(" ANY "cmd: NS_GET_NSTYPE) = NEWNET");
    int user = ioctl(3, NS_GET_USERNS), owner;
    CALL(ioctl, user, NS_GET_OWNER_UID, &owner);
    expect("ioctl(" ANY "cmd: NS_GET_OWNER_UID, arg: 0) = 0");
}

static void faults(void)
{
    int faults = CALL(userfaultfd, 0);
    if (faults < 0)
        return;
    CALL(ioctl, faults, UFFDIO_API, &(struct uffdio_api){UFFD_API, UFFD_FEATURE_SIGBUS});
    expect("ioctl(" ANY "arg: {api: 0xaa, features: SIGBUS, ioctls: []} => {api: 0xaa, " ANY
           "ioctls: [REGISTER, UNREGISTER, API]}) = 0");
    size_t size = getpagesize();
    char *page = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    struct uffdio_range range = {(uintptr_t)page, size};
    CALL(ioctl, faults, UFFDIO_REGISTER, &(struct uffdio_register){range, 1});
    expect("ioctl(" ANY "arg: {range: {start: %p, len: %zu}, mode: MISSING, ioctls: [WAKE, " ANY,
           page, size);
    CALL(ioctl, faults, UFFDIO_ZEROPAGE, &(struct uffdio_zeropage){range, 1});
    expect("ioctl(" ANY "mode: DONTWAKE, zeropage: %zu}) = 0", size);
}

int main(void)
{
    terminals();
    names();
    disks();
    interfaces();
    namespaces();
    faults();
}
