/* One of each fault that --findings names, but for crashes and deadlocks. */
#include <arpa/inet.h>
#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

int main(void)
{
    char byte;
    open("lib/libplugin.so.1", O_RDONLY);
    open("plugins/libplugin.so.1", O_RDONLY);

    struct sockaddr_in address = {AF_INET, htons(5432), {htonl(INADDR_LOOPBACK)}};
    connect(socket(AF_INET, SOCK_STREAM, 0), (void *)&address, sizeof(address));

    int log = creat("log", 0600);
    for (int count = 0; count < 40; count++)
        write(log, ".", 1);

    for (int count = 0; count < 25; count++)
        open("app.conf", O_RDONLY);

    int ends[2];
    pipe2(ends, O_NONBLOCK);
    for (int count = 0; count < 1100; count++)
        read(ends[0], &byte, 1);

    setuid(65534);
    open("log", O_RDONLY);
}
