// Leaves a function in each way but a return. Each letter of input is answered with a line.
#include <csetjmp>
#include <pthread.h>
#include <unistd.h>

#define KEEP extern "C" __attribute__((noipa))

static jmp_buf outside;

KEEP int leave(char how)
{
    if (how == 't')
        throw 1;
    if (how == 'j')
        longjmp(outside, 1);
    if (how == 'x')
        pthread_exit(nullptr);
    if (how == 's' && write(1, "\n", 1))
        pause();
    return how;
}

KEEP int at_depth(int depth, char how)
{
    volatile int result = depth ? at_depth(depth - 1, how) : leave(how);
    return result;
}

static void *leave_with_thread(void *)
{
    leave('x');
    return nullptr;
}

int main()
{
    static int depth;
    for (char how; read(0, &how, 1) == 1; how = write(1, "\n", 1)) {
        pthread_t thread;
        if (how == '+') {
            depth += 20;
        } else if (how == 'x') {
            pthread_create(&thread, nullptr, leave_with_thread, nullptr);
            pthread_join(thread, nullptr);
        } else if (!setjmp(outside)) {
            try {
                at_depth(depth, how);
            } catch (int) {
            }
        }
    }
}
