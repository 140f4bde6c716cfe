/*
 * These programs make raw calls, and after each one print the line that a tracer should show for
 * it. The row before each write to standard output is compared with what that write holds.
 * In a line, `@` after a backslash stands for any text. A line that starts with IN_JSON is
 * compared with the arguments as JSON.
 */

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define ANY "\\@"
#define IN_JSON "json:"
#define NARROW (sizeof(long) == 4)
#define CALL(name, ...) (result = syscall(SYS_##name, ##__VA_ARGS__))
#define MUST(condition) ((condition) ? (void)0 : give_up(#condition, __LINE__))

/* 64-bit arguments take two registers in a 32-bit program. */
#if __SIZEOF_LONG__ == 4
#define WIDE(value) (long)(uint32_t)(value), (long)((uint64_t)(value) >> 32)
#else
#define WIDE(value) (long)(value)
#endif

static long result;
static char here[1024];

static inline void give_up(const char *condition, int line)
{
    fprintf(stderr, "line %d: %s: %m\n", line, condition);
    exit(1);
}

__attribute__((format(printf, 1, 2))) static inline void expect(const char *format, ...)
{
    static char line[32768];
    va_list values;
    va_start(values, format);
    int length = vsnprintf(line, sizeof(line) - 1, format, values);
    va_end(values);
    line[length] = '\n';
    MUST(write(1, line, length + 1) == length + 1);
}

static inline unsigned long inode_of(int descriptor)
{
    struct stat64 status;
    MUST(fstat64(descriptor, &status) == 0);
    return status.st_ino;
}

/* A copy of some bytes whose next byte is not mapped. */
static inline void *at_edge(const void *bytes, size_t size)
{
    size_t page = getpagesize();
    char *pages = mmap(NULL, 3 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    MUST(mprotect(pages + 2 * page, page, PROT_NONE) == 0);
    return memcpy(pages + 2 * page - size, bytes, size);
}

/* Whatever the programs change of the machine, they change in namespaces of their own. */
__attribute__((constructor)) static void begin(void)
{
    MUST(unshare(CLONE_NEWNS | CLONE_NEWUTS | CLONE_NEWIPC | CLONE_NEWNET) == 0);
    MUST(syscall(SYS_mount, NULL, "/", NULL, 0x44000 /* MS_REC | MS_PRIVATE */, NULL) == 0);
    MUST(getcwd(here, sizeof(here)));
    MUST(syscall(SYS_mount, "scratch", here, "tmpfs", 0, NULL) == 0 && chdir(here) == 0);
    syscall(SYS_close_range, 3, ~0U, 0);
    umask(0);
}
