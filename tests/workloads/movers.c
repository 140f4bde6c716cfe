/* Moves bytes and names files in every way that involves more than one of them. */
#include <assert.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/un.h>
#include <unistd.h>

static char buffer[4096];

static int create(const char *path)
{
    return open(path, O_CREAT | O_RDWR, 0600);
}

static void open_in_root(int root, const char *path)
{
    struct open_how how = {.resolve = RESOLVE_IN_ROOT};
    syscall(SYS_openat2, root, path, &how, sizeof(how));
}

static void serve(int page)
{
    struct sockaddr_un address = {AF_UNIX, "door"};
    int listener = socket(AF_UNIX, SOCK_STREAM, 0), client = socket(AF_UNIX, SOCK_STREAM, 0);
    assert(bind(listener, (void *)&address, sizeof(address)) == 0 && listen(listener, 1) == 0);
    assert(connect(client, (void *)&address, sizeof(address)) == 0);
    if (fork() == 0) {
        assert(send(client, "GET", 3, 0) == 3);
        assert(recv(client, buffer, 1000, MSG_WAITALL | MSG_PEEK) > 0);
        assert(recv(client, buffer, 1000, MSG_WAITALL) == 1000);
        _exit(0);
    }
    int server = accept(listener, NULL, NULL);
    assert(read(server, buffer, 3) == 3);
    assert(sendfile(server, page, &(off_t){0}, 1000) == 1000);
}

static void send_batches(void)
{
    struct sockaddr_un address = {AF_UNIX, "box"};
    int receiver = socket(AF_UNIX, SOCK_DGRAM, 0), sender = socket(AF_UNIX, SOCK_DGRAM, 0);
    assert(bind(receiver, (void *)&address, sizeof(address)) == 0);
    assert(connect(sender, (void *)&address, sizeof(address)) == 0);
    struct iovec seven = {buffer, 7};
    struct mmsghdr messages[9];
    for (int index = 0; index < 9; index++)
        messages[index] = (struct mmsghdr){{.msg_iov = &seven, .msg_iovlen = 1}};
    assert(sendmmsg(sender, messages, 9, 0) == 9);
    assert(recvmmsg(receiver, messages, 9, 0, NULL) == 9);
}

int main(void)
{
    int page = create("page"), copy = create("copy"), sink = create("sink"), ends[2];
    assert(write(page, buffer, 1000) == 1000);
    assert(copy_file_range(page, &(loff_t){0}, copy, NULL, 200, 0) == 200);
    assert(mkfifo("fifo", 0600) == 0);
    ends[0] = open("fifo", O_RDONLY | O_NONBLOCK), ends[1] = open("fifo", O_WRONLY);
    assert(splice(page, &(loff_t){0}, ends[1], NULL, 30, 0) == 30);
    assert(vmsplice(ends[1], &(struct iovec){buffer, 9}, 1, 0) == 9);
    assert(splice(ends[0], NULL, sink, NULL, 35, 0) == 35);
    assert(vmsplice(ends[0], &(struct iovec){buffer, 4}, 1, 0) == 4);
    serve(page);
    send_batches();
    assert(poll((struct pollfd[]){{page, POLLIN}, {sink, POLLIN}}, 2, 0) == 2);

    assert(mkdir("root", 0700) == 0 && mkdir("root/etc", 0700) == 0);
    int root = open("root", O_RDONLY);
    assert(rename("copy", "root/etc/hosts") == 0);
    open_in_root(root, "/etc/hosts");
    open_in_root(root, "/../etc/passwd");
    assert(renameat(root, "etc/hosts", AT_FDCWD, "moved") == 0);
    assert(symlink("moved", "link") == 0 && open("link", O_RDONLY) >= 0);
    assert(access("", F_OK) == -1);
    return 0;
}
