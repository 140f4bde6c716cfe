/* For each byte of its input, makes more calls than a small buffer holds. */
#include <unistd.h>

int main(void)
{
    char byte;
    while (read(0, &byte, 1) > 0) {
        for (int count = 0; count < 5000; count++)
            getppid();
        write(1, &byte, 1);
    }
}
