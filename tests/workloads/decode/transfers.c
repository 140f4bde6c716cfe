/* What lies behind a pointer's pointer or after a struct: AIO's blocks, messages, mounts. */

#include "expect.h"
#include <linux/aio_abi.h>
#include <linux/mount.h>
#include <linux/sched.h>
#include <sys/msg.h>
#include <sys/uio.h>

#define SYS_statmount 457
#define LSMT_ROOT (~0ULL)
#define SYS_listmount 458

static void blocks(void)
{
    aio_context_t context = 0;
    MUST(CALL(io_setup, 64, &context) == 0 && open("data", O_RDWR | O_CREAT, 0600) == 3);
    char room[8];
    struct iovec piece = {room, 5};
    struct iocb written = {.aio_data = 7, .aio_lio_opcode = IOCB_CMD_PWRITE, .aio_fildes = 3};
    written.aio_buf = (uintptr_t) "hello";
    written.aio_nbytes = 5;
    written.aio_offset = 1ULL << 30;
    struct iocb gathered = {.aio_lio_opcode = IOCB_CMD_PREADV, .aio_fildes = 3, .aio_nbytes = 1};
    gathered.aio_buf = (uintptr_t)&piece;
    CALL(io_submit, context, 2, (struct iocb *[]){&written, &gathered});
    expect("io_submit(ctx_id: " ANY ", nr: 2, iocbpp: [{aio_data: 0x7, aio_lio_opcode: PWRITE,"
           " aio_fildes: 3<%s/data>, aio_buf: \"hello\", aio_nbytes: 5, aio_offset: 1073741824},"
           " {aio_lio_opcode: PREADV, aio_fildes: 3<%s/data>,"
           " aio_buf: [{iov_base: %p, iov_len: 5}], aio_nbytes: 1}]) = 2",
           here, here, room);
    struct io_event events[2];
    MUST(CALL(io_getevents, context, 2, 2, events, NULL) == 2);

    struct iocb faulty = written, *many[40];
    faulty.aio_buf = 8;
    CALL(io_submit, context, 2, (struct iocb *[]){&faulty, NULL});
    expect("io_submit(" ANY "aio_buf: 0x8, aio_nbytes: 5, aio_offset: 1073741824}, ...]) = 1");
    CALL(io_getevents, context, 1, 1, events, NULL);
    expect("io_getevents(" ANY "events: [{data: 0x7, obj: %p, res: -EFAULT}]) = 1", &faulty);
    for (int index = 0; index < 40; index++) {
        many[index] = memcpy(malloc(sizeof(written)), &written, sizeof(written));
        many[index]->aio_offset = index;
    }
    CALL(io_submit, context, 40, many);
    expect("io_submit(" ANY "aio_offset: 31}, ...]) = 40");
    CALL(io_submit, context, 1, many);
    expect(IN_JSON ANY "\"iocbpp\": %lu, \"iocbpp_decoded\": [{\"aio_data\": 7, " ANY, (long)many);
}

static void messages(void)
{
    struct {
        long type;
        char text[16];
    } message = {5, "hello, stale"};
    int queue = msgget(IPC_PRIVATE, 0600);
    CALL(msgsnd, queue, &message, 5, 0);
    expect("msgsnd(msqid: %d, msgp: {mtype: 5, mtext: \"hello\"}, msgsz: 5) = 0", queue);
    CALL(msgrcv, queue, &message, 16, 0, 0);
    expect("msgrcv(msqid: %d, msgp: {mtype: 5, mtext: \"hello\"}, msgsz: 16) = 5", queue);

    int ends[2];
    MUST(pipe(ends) == 0);
    CALL(vmsplice, ends[1], &(struct iovec){"gift", 4}, 1, 0);
    expect("vmsplice(" ANY "uiov: [{iov_base: \"gift\", iov_len: 4}], nr_segs: 1) = 4");
    CALL(vmsplice, ends[0], &(struct iovec){message.text, 16}, 1, 0);
    expect("vmsplice(" ANY "uiov: [{iov_base: \"gift\", iov_len: 16}], nr_segs: 1) = 4");

    char *edge = at_edge("sound", 5);
    CALL(write, 3, edge, 100);
    expect("write(" ANY "buf: \"sound\"..., count: 100) = " ANY);
    CALL(writev, 3, &(struct iovec){edge, 100}, 1);
    expect("writev(" ANY "[{iov_base: \"sound\"..., iov_len: 100}], " ANY);

    MUST(write(ends[1], "x", 1) == 1);
    long wait[2] = {9, 0}, ready = 1 << ends[0];
    CALL(pselect6, ends[0] + 1, &ready, NULL, NULL, wait, NULL);
    expect("pselect6(" ANY "tsp: {tv_sec: 9, tv_nsec: 0} => {tv_sec: %ld, tv_nsec: %ld}) = 1",
           wait[0], wait[1]);
}

static void mounts(void)
{
    struct mount_attr change = {MOUNT_ATTR_NOATIME | MOUNT_ATTR_NOEXEC, MOUNT_ATTR__ATIME};
    CALL(mount_setattr, AT_FDCWD, ".", 0, &change, sizeof(change));
    expect("mount_setattr(" ANY "uattr: {attr_set: NOEXEC|NOATIME, attr_clr: _ATIME}, " ANY);
    uint64_t request[3] = {24, LSMT_ROOT}, status[128];
    CALL(listmount, request, status, 1, 0);
    expect("listmount(req: {size: 24, mnt_id: ROOT" ANY);
    struct statx found;
    MUST(statx(AT_FDCWD, ".", 0, 0x4000 /* its unique id */, &found) == 0);
    memcpy(request, (uint64_t[]){24, found.stx_mnt_id, 0x33}, sizeof(request));
    if (CALL(statmount, request, status, sizeof(status), 0) == 0)
        expect("statmount(req: {" ANY "param: SB_BASIC|MNT_BASIC|MNT_POINT|FS_TYPE}, buf: {" ANY
               "sb_magic: TMPFS_MAGIC, " ANY "mnt_attr: NOEXEC|NOATIME, mnt_propagation: PRIVATE,"
               " mnt_point: \"%s\", fs_type: \"tmpfs\"}, " ANY,
               here);
}

static void others(void)
{
    int child;
    struct clone_args args = {CLONE_PARENT_SETTID, .parent_tid = (uintptr_t)&child};
    if (CALL(clone3, &args, sizeof(args)) == 0)
        _exit(0);
    expect("clone3(uargs: {flags: PARENT_SETTID, parent_tid: %p => %d, " ANY, &child, child);
    CALL(remap_file_pages, 0, 0, 0, 0, MAP_PRIVATE | MAP_HUGETLB | 21 << MAP_HUGE_SHIFT);
    expect("remap_file_pages(prot: NONE, flags: PRIVATE|HUGE_2MB|HUGETLB) = " ANY);
    CALL(memfd_create, "huge", MFD_HUGETLB | 30U << MAP_HUGE_SHIFT);
    expect("memfd_create(uname: \"huge\", flags: HUGE_1GB|HUGETLB) = " ANY);
    CALL(nfsservctl, 1, 0, 0, 0, 0, 0);
    expect("nfsservctl(arg1: 0x1) = -1 ENOSYS" ANY);
}

/* The child is told the id that it has in our namespace. */
static void nested_ids(void)
{
    int ends[2], outside, status;
    MUST(pipe(ends) == 0 && unshare(CLONE_NEWPID) == 0);
    if ((outside = fork())) {
        MUST(write(ends[1], &outside, 4) == 4 && waitpid(outside, &status, 0) > 0 && !status);
        return;
    }
    MUST(read(ends[0], &outside, 4) == 4);
    CALL(getpid);
    expect("getpid() = 1 (%d here)", outside);
    CALL(tgkill, 1, 1, 0);
    expect("tgkill(tgid: 1 (%d here), pid: 1 (%d here), sig: 0) = 0", outside, outside);
    CALL(kill, 65, 0); /* its place in the kernel's table is that of 1 */
    expect("kill(pid: 65, sig: 0) = -1 ESRCH" ANY);
    _exit(0);
}

int main(void)
{
    blocks();
    messages();
    mounts();
    others();
    nested_ids();
}
