/*
 * The program behind --demo: a small web shop with a customer and a database, and faults to be
 * found. A plugin is missing, the log is written a byte at a time, checking out stalls the event
 * loop, a worker crashes, a query gets no reply, and the backup waits for a lock for good.
 */
#include <arpa/inet.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <liburing.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum { SHOP_PORT = 8080, DATABASE_PORT = 5432 };

static int access_log, orders, stock;

static struct sockaddr *loopback(int port)
{
    static __thread struct sockaddr_in address;
    address = (struct sockaddr_in){AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}};
    return (struct sockaddr *)&address;
}

static int listen_on(int port)
{
    int listener = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    bind(listener, loopback(port), sizeof(struct sockaddr_in));
    listen(listener, 16);
    return listener;
}

static int connect_to(int port)
{
    int link = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    connect(link, loopback(port), sizeof(struct sockaddr_in));
    return link;
}

static void query(int database, const char *text)
{
    char message[256] = "Q";
    int size = sprintf(message + 5, "%s", text) + 5;
    message[4] = size;
    send(database, message, size + 1, 0);
    recv(database, message, sizeof(message), 0);
}

static void scan_the_table(void)
{
    usleep(180000);
}

/* Speaks just enough of PostgreSQL's protocol. */
static void *answer_queries(void *link)
{
    static const char done[] = "C\0\0\0\15UPDATE 1\0Z\0\0\0\5I";
    char message[256];
    while (recv((long)link, message, sizeof(message), 0) > 0) {
        if (strstr(message + 5, "for update"))
            pause();
        scan_the_table();
        send((long)link, done, sizeof(done) - 1, 0);
    }
    return NULL;
}

static void run_database(void)
{
    pthread_t backend;
    for (int listener = listen_on(DATABASE_PORT);;)
        pthread_create(&backend, NULL, answer_queries, (void *)(long)accept(listener, NULL, NULL));
}

static void log_request(const char *path)
{
    for (const char *letter = path; *letter; letter++)
        write(access_log, letter, 1);
    write(access_log, "\n", 1);
}

static void reply(int client, const char *status, long length)
{
    char head[128];
    int size = sprintf(head, "HTTP/1.1 %s\r\nContent-Length: %ld\r\n\r\n", status, length);
    send(client, head, size, 0);
}

static void send_page(int client, const char *path)
{
    char name[160];
    struct stat facts;
    sprintf(name, "pages%s", path);
    int page = open(name, O_RDONLY | O_CLOEXEC);
    if (page < 0) {
        reply(client, "404 Not Found", 0);
        return;
    }
    fstat(page, &facts);
    reply(client, "200 OK", facts.st_size);
    sendfile(client, page, NULL, facts.st_size);
    close(page);
}

static unsigned find_discount(const char *item)
{
    unsigned best = 0;
    for (unsigned coupon = 0; coupon < 250000000; coupon++)
        best ^= coupon * item[coupon % 4];
    return best;
}

static void check_out(int client)
{
    find_discount("kettle");
    query(stock, "update stock set count = count - 1 where item = 'kettle'");
    dprintf(orders, "order 1041: 1 kettle, paid\n");
    fsync(orders);
    reply(client, "201 Created", 0);
}

static void answer(int client)
{
    char request[256] = "", method[8], path[128];
    recv(client, request, sizeof(request) - 1, 0);
    if (sscanf(request, "%7s %127s", method, path) == 2) {
        if (!strcmp(method, "POST"))
            check_out(client);
        else
            send_page(client, path);
        log_request(path);
    }
    close(client);
}

static void *serve(void *listener)
{
    prctl(PR_SET_NAME, "shop-web");
    int loop = epoll_create1(EPOLL_CLOEXEC);
    struct epoll_event events[8] = {{EPOLLIN, {.fd = *(int *)listener}}};
    epoll_ctl(loop, EPOLL_CTL_ADD, events->data.fd, events);
    while (epoll_wait(loop, events, 8, -1))
        answer(accept4(events->data.fd, NULL, NULL, SOCK_CLOEXEC));
    return NULL;
}

static void visit(const char *request)
{
    char text[1024];
    int shop = connect_to(SHOP_PORT);
    send(shop, text, sprintf(text, "%s HTTP/1.1\r\nHost: shop\r\n\r\n", request), 0);
    while (recv(shop, text, sizeof(text), 0) > 0)
        continue;
    close(shop);
}

static void go_shopping(void)
{
    const char *requests[] = {"GET /index.html", "GET /kettle.html", "GET /favicon.ico"};
    for (int step = 0; step < 36; step++) {
        visit(step == 25 ? "POST /checkout" : requests[step % 3]);
        usleep(step % 6 == 5 ? 20000 : 2000);
    }
}

static void read_ahead(const char *name)
{
    char page[256];
    struct io_uring ring;
    struct io_uring_cqe *done;
    io_uring_queue_init(4, &ring, 0);
    io_uring_prep_read(io_uring_get_sqe(&ring), open(name, O_RDONLY), page, sizeof(page), 0);
    io_uring_submit(&ring);
    io_uring_wait_cqe(&ring, &done);
}

static void make_thumbnails(void)
{
    read_ahead("pages/kettle.html");
    FILE *picture = fopen("pictures/kettle.png", "r");
    fgetc(picture);
}

static void sum_up_sales(void)
{
    query(connect_to(DATABASE_PORT), "select sum(price) from orders for update");
}

static void back_up(void)
{
    execlp("sh", "sh", "-c", "gzip -c orders.db > orders.gz; flock orders.db sync", NULL);
}

static pid_t start(const char *name, void (*work)(void))
{
    pid_t child = fork();
    if (child)
        return child;
    close(orders);
    prctl(PR_SET_NAME, name);
    work();
    _exit(0);
}

int main(void)
{
    alarm(6); /* it would hang for good; the recording ends sooner */
    if (!dlopen("libdiscounts.so.2", RTLD_NOW))
        fprintf(stderr, "shop: starting without discounts\n");
    access_log = open("access.log", O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0644);
    orders = open("orders.db", O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    flock(orders, LOCK_EX);

    start("database", run_database);
    usleep(20000);
    stock = connect_to(DATABASE_PORT);
    int listener = listen_on(SHOP_PORT);
    pthread_t server;
    pthread_create(&server, NULL, serve, &listener);

    pid_t customer = start("customer", go_shopping);
    waitpid(start("thumbnails", make_thumbnails), NULL, 0);
    waitpid(customer, NULL, 0);
    start("reports", sum_up_sales);
    waitpid(start("backup", back_up), NULL, 0);
    return 0;
}
