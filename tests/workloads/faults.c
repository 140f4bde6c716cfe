/* faults SCENE: page faults whose rows are known. It runs in an empty directory on a disk. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#define SKIPPED_PAGES 3 /* of the file, before its mapping */

static long page;

static void must(int holds, const char *what)
{
    if (holds)
        return;
    perror(what);
    exit(1);
}

static char *mapped(long pages, int flags, int file, long offset)
{
    char *start = mmap(NULL, pages * page, PROT_READ | PROT_WRITE, flags, file, offset);
    must(start != MAP_FAILED, "mmap");
    madvise(start, pages * page, MADV_NOHUGEPAGE);
    madvise(start, pages * page, MADV_RANDOM);
    return start;
}

__attribute__((noipa)) static void write_pages(volatile char *start, long pages)
{
    for (long index = 0; index < pages; index++)
        start[index * page + 5] = 1; /* the write */
}

__attribute__((noipa)) static void read_pages(volatile char *start, long pages)
{
    for (long index = 0; index < pages; index++)
        (void)start[index * page + 7]; /* the read */
}

/* The mapping of a file that is on the disk alone. */
static char *cold(const char *name, long pages)
{
    int file = open(name, O_RDWR | O_CREAT, 0600);
    char *block = memset(malloc(page), 'x', page);
    for (long index = 0; index < pages + SKIPPED_PAGES; index++)
        must(write(file, block, page) == page, "write");
    must(!fsync(file) && !posix_fadvise(file, 0, 0, POSIX_FADV_DONTNEED), "dropping the cache");
    char *start = mapped(pages, MAP_SHARED, file, SKIPPED_PAGES * page);
    close(file);
    return start;
}

__attribute__((noipa)) static char *deep_in_the_stack(long pages)
{
    char *start = alloca((pages + 64) * page);
    write_pages(start, pages);
    return __builtin_frame_address(0);
}

/* Prints where each kind of memory lies, and what getrusage counted between two getppid calls. */
static void kinds(long pages)
{
    char *file = cold("cold", pages);
    char *anonymous = mapped(pages, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    char *shared = mapped(pages, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    char *filled = mapped(1, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    char *heap = (char *)sbrk((pages + 1) * page) + page;
    for (int index = 0; index < 2000; index++) /* so that the kernel's tree has several levels */
        mprotect(mapped(2, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), page, PROT_NONE);
    int zero = open("/dev/zero", O_RDONLY);
    struct rusage before, after = {0};
    getppid();
    getrusage(RUSAGE_SELF, &before);
    getppid();
    read_pages(file, pages);
    write_pages(anonymous, pages);
    write_pages(shared, pages);
    write_pages(heap, pages);
    deep_in_the_stack(pages);
    must(read(zero, filled, 1) == 1, "read");
    getrusage(RUSAGE_SELF, &after);
    getppid();
    printf("{\"major\": %ld, \"minor\": %ld, \"file\": %lu, \"anonymous\": %lu, \"filled\": %lu}\n",
           after.ru_majflt - before.ru_majflt, after.ru_minflt - before.ru_minflt,
           (unsigned long)file, (unsigned long)anonymous, (unsigned long)filled);
}

/* Prints the nanoseconds that each of so many minor faults took. */
static void storm(long count)
{
    char *start = mapped(1000, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    struct timespec began, ended;
    clock_gettime(CLOCK_MONOTONIC, &began);
    for (long done = 0; done < count; done += 1000) {
        write_pages(start, 1000);
        madvise(start, 1000 * page, MADV_DONTNEED);
    }
    clock_gettime(CLOCK_MONOTONIC, &ended);
    printf("%.1f\n", ((ended.tv_sec - began.tv_sec) * 1e9 + ended.tv_nsec - began.tv_nsec) / count);
}

int main(int count, char **words)
{
    page = sysconf(_SC_PAGESIZE);
    must(count == 3, "give a scene and a number");
    long number = atol(words[2]);
    if (!strcmp(words[1], "kinds"))
        kinds(number);
    else if (!strcmp(words[1], "storm"))
        storm(number);
    else
        read_pages(cold(words[1], number), number);
}
