/* Functions to probe, and calls with stacks worth seeing. */
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum method {
    GET,
    POST
};

struct request {
    enum method method;
    const char *path;
};

int add(int left, long right)
{
    return left + right;
}

static inline __attribute__((always_inline)) int exists(const char *path)
{
    return !access(path, R_OK);
}

const char *handle(struct request *request, int *status)
{
    *status = exists(request->path) ? 200 : 404;
    return *status == 200 ? "found" : "missing";
}

/* It shares its name with a syscall. */
void flock(const char *reason)
{
    syscall(SYS_flock, -1, 0);
}

int main(void)
{
    int status;
    add(2, 3);
    add(-7, 1);
    handle(&(struct request){GET, "app.conf"}, &status);
    handle(&(struct request){POST, "nothing"}, &status);
    flock("no reason");
    if (!fork())
        _exit(0);
    wait(NULL);
    usleep(200000);
}
