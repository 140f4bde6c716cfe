/* Everyday calls on files and memory. It fails unless it finds app.conf. */
#include <dirent.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/select.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <time.h>
#include <unistd.h>

static char buffer[400];

static void write_notes(void)
{
    struct iovec parts[] = {{"=1+1\t", 5}, {"caf\xc3\xa9 \xff\033[1m\n", 12}};
    int notes = open("out/notes", O_RDWR | O_CREAT | O_TRUNC | O_CLOEXEC, 0640);
    writev(notes, parts, 2);
    for (unsigned index = 0; index < sizeof(buffer); index++)
        buffer[index] = 'a' + index % 26;
    write(notes, buffer, sizeof(buffer));
    lseek(notes, 0, SEEK_SET);
    munmap(mmap(NULL, 4096, PROT_READ, MAP_SHARED, notes, 0), 4096);
    int copy = creat("out/copy", 0600);
    sendfile(copy, notes, NULL, 17);
    close(copy);
    rename("out/notes", "out/old notes");
    unlink("out/old notes");
    pread(notes, buffer, 4, 0);
    close(notes);
}

static void wait_a_little(void)
{
    int ends[2];
    sigset_t none = {0};
    pipe2(ends, O_NONBLOCK);
    read(ends[0], buffer, 1);
    write(ends[1], "x", 1);
    poll(&(struct pollfd){ends[0], POLLIN, 0}, 1, 100);
    pselect(0, NULL, NULL, NULL, &(struct timespec){0, 1000}, &none);
    nanosleep(&(struct timespec){0, 20000000}, NULL);
}

int main(void)
{
    struct stat facts;
    access("etc/app.conf", R_OK);
    int settings = open("app.conf", O_RDONLY);
    if (settings < 0)
        return 1;
    fstat(settings, &facts);
    read(settings, buffer, sizeof(buffer));
    close(settings);
    mkdir("out", 0755);
    write_notes();
    readdir(opendir("out"));
    unlink("out/copy");
    rmdir("out");
    wait_a_little();
}
