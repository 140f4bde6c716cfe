/* Planted delays: `delays SCENARIO [MS]`. Each takes about MS, and one cause is most of that. */
#include <arpa/inet.h>
#include <fcntl.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define OWN __attribute__((noipa))
#define CHECK(condition)                                                                           \
    if (!(condition)) {                                                                            \
        perror(#condition);                                                                        \
        exit(1);                                                                                   \
    }

static long span; /* ms */
static volatile int stop;
static volatile unsigned long sink;
static int first[2], second[2];

static double clock_ms(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * 1e3 + now.tv_nsec / 1e6;
}

static inline __attribute__((always_inline)) void burn(double ms)
{
    for (double end = clock_ms(CLOCK_THREAD_CPUTIME_ID) + ms;
         clock_ms(CLOCK_THREAD_CPUTIME_ID) < end;)
        for (int turn = 0; turn < 200000; turn++)
            sink += turn;
}

OWN void tokenize(double ms)
{
    burn(ms);
}

OWN void checksum(double ms)
{
    burn(ms);
}

OWN void back_off(long ms)
{
    struct timespec time = {ms / 1000, ms % 1000 * 1000000};
    nanosleep(&time, NULL); /* the line of the sleep */
}

static pthread_t start(void *(*work)(void *), const char *name)
{
    pthread_t thread;
    CHECK(!pthread_create(&thread, NULL, work, (void *)name));
    return thread;
}

static void be(const void *name)
{
    prctl(PR_SET_NAME, name);
}

static void put(int descriptor)
{
    CHECK(write(descriptor, "x", 1) == 1);
}

static void get(int descriptor)
{
    char byte;
    CHECK(read(descriptor, &byte, 1) == 1);
}

static void pin(void)
{
    cpu_set_t cpus;
    CPU_ZERO(&cpus);
    CPU_SET(sched_getcpu(), &cpus);
    CHECK(!sched_setaffinity(0, sizeof(cpus), &cpus));
}

/* Busy all along, and holds nobody up. */
OWN void *stand_by(void *name)
{
    be(name);
    while (!stop)
        sink++;
    return NULL;
}

/* Three processes: the sleeper wakes the parser, which wakes us. */
static void chain(void)
{
    if (!fork()) {
        be("sleeper");
        back_off(span * 7 / 10);
        put(first[1]);
        _exit(0);
    }
    if (!fork()) {
        be("parser");
        get(first[0]);
        tokenize(span * 0.3);
        put(second[1]);
        _exit(0);
    }
    get(second[0]);
}

static void pipes(void)
{
    CHECK(!pipe(first) && !pipe(second));
    chain();
}

static void unix_sockets(void)
{
    CHECK(!socketpair(AF_UNIX, SOCK_STREAM, 0, first));
    CHECK(!socketpair(AF_UNIX, SOCK_STREAM, 0, second));
    chain();
}

static void connect_pair(int ends[2])
{
    struct sockaddr_in address = {AF_INET, 0, {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof(address);
    int listener = socket(AF_INET, SOCK_STREAM, 0), on = 1;
    CHECK(!bind(listener, (void *)&address, size) && !listen(listener, 1));
    getsockname(listener, (void *)&address, &size);
    ends[1] = socket(AF_INET, SOCK_STREAM, 0);
    CHECK(!connect(ends[1], (void *)&address, size));
    ends[0] = accept(listener, NULL, NULL);
    setsockopt(ends[1], IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on));
}

static void tcp(void)
{
    connect_pair(first);
    connect_pair(second);
    chain();
}

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER, other_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static sem_t taken;
static int stage;

static void *sleep_locked(void *name)
{
    be(name);
    pthread_mutex_lock(&lock);
    sem_post(&taken);
    back_off(span * 7 / 10);
    pthread_mutex_unlock(&lock);
    return NULL;
}

static void *parse_locked(void *name)
{
    be(name);
    pthread_mutex_lock(&other_lock);
    sem_post(&taken);
    pthread_mutex_lock(&lock);
    tokenize(span * 0.3);
    pthread_mutex_unlock(&other_lock);
    return NULL;
}

static void mutexes(void)
{
    start(sleep_locked, "sleeper");
    sem_wait(&taken);
    start(parse_locked, "parser");
    sem_wait(&taken);
    pthread_mutex_lock(&other_lock);
}

static void await_stage(int wanted)
{
    pthread_mutex_lock(&lock);
    while (stage < wanted)
        pthread_cond_wait(&changed, &lock);
    pthread_mutex_unlock(&lock);
}

static void next_stage(void)
{
    pthread_mutex_lock(&lock);
    stage++;
    pthread_mutex_unlock(&lock);
    pthread_cond_broadcast(&changed);
}

static void *sleep_then_signal(void *name)
{
    be(name);
    back_off(span * 7 / 10);
    next_stage();
    return NULL;
}

static void *parse_when_signalled(void *name)
{
    be(name);
    await_stage(1);
    tokenize(span * 0.3);
    next_stage();
    return NULL;
}

static void conditions(void)
{
    start(sleep_then_signal, "sleeper");
    start(parse_when_signalled, "parser");
    await_stage(2);
}

static void *work_in_pool(void *name)
{
    be(name);
    await_stage(1);
    back_off(strcmp(name, "worker-2") ? span / 2 : span);
    return NULL;
}

static void run_pool(void)
{
    const char *names[] = {"worker-1", "worker-2", "worker-3"};
    pthread_t workers[3];
    for (int index = 0; index < 3; index++)
        workers[index] = start(work_in_pool, names[index]);
    next_stage();
    for (int index = 0; index < 3; index++)
        pthread_join(workers[index], NULL);
}

/* The last wait is for the bystander, which was told to stop by a word in memory. */
static void pool(void)
{
    pthread_t bystander = start(stand_by, "bystander");
    run_pool();
    stop = 1;
    pthread_join(bystander, NULL);
}

/* The bystander is the last thread of a child to exit, and so wakes us. */
static void abandoned(void)
{
    if (!fork()) {
        start(stand_by, "bystander");
        run_pool();
        exit(0);
    }
    wait(NULL);
}

/* We time out again and again, until the sleeper has something: half way through the last poll. */
static void polling(void)
{
    CHECK(!pipe(first));
    if (!fork()) {
        be("sleeper");
        back_off(span);
        put(first[1]);
        _exit(0);
    }
    struct pollfd wanted = {first[0], POLLIN};
    while (!poll(&wanted, 1, span * 2 / 13))
        ;
}

static void naps(void)
{
    prctl(PR_SET_TIMERSLACK, 1);
    for (double end = clock_ms(CLOCK_MONOTONIC) + span; clock_ms(CLOCK_MONOTONIC) < end;)
        usleep(500); /* the line of the naps */
}

static void starved(void)
{
    pin();
    for (int index = 0; index < 3; index++)
        start(stand_by, "hog");
    tokenize(span / 4);
}

/* Most of its CPU time is in a call. */
static void reads(void)
{
    static char block[1 << 18];
    int zero = open("/dev/zero", O_RDONLY);
    while (clock_ms(CLOCK_THREAD_CPUTIME_ID) < span)
        CHECK(pread(zero, block, sizeof(block), 0) > 0);
}

/* Under a quota that a hog uses up, it wakes while its cgroup is throttled. */
static void wakes(void)
{
    pin();
    start(stand_by, "hog");
    for (double end = clock_ms(CLOCK_MONOTONIC) + span; clock_ms(CLOCK_MONOTONIC) < end;)
        back_off(10);
}

static void computes(void)
{
    tokenize(span * 0.75);
    checksum(span * 0.25);
}

/* Reads the file `cold`, past the cache. */
static void cold(void)
{
    static char block[1 << 20] __attribute__((aligned(4096)));
    int file = open("cold", O_RDONLY | O_DIRECT);
    CHECK(file >= 0);
    off_t blocks = lseek(file, 0, SEEK_END) / sizeof(block);
    double began = clock_ms(CLOCK_MONOTONIC);
    for (long turn = 0; clock_ms(CLOCK_MONOTONIC) < began + span; turn++)
        CHECK(pread(file, block, sizeof(block), turn * 7 % blocks * sizeof(block)) > 0);
}

static void *take_turns(void *name)
{
    be(name);
    for (int turn = 0; turn < 10; turn++) {
        pthread_mutex_lock(&lock); /* the line of the lock */
        back_off(strcmp(name, "holder") ? 0 : span / 10);
        pthread_mutex_unlock(&lock);
        back_off(2);
    }
    return NULL;
}

static void contended(void)
{
    pthread_t holder = start(take_turns, "holder"), waiter = start(take_turns, "waiter");
    pthread_join(holder, NULL);
    pthread_join(waiter, NULL);
}

/* Two threads pass a byte back and forth on one CPU, MS times. Prints the ns of a switch. */
static void *echo(void *name)
{
    for (long turn = 0; turn < span; turn++) {
        get(first[0]);
        put(second[1]);
    }
    return NULL;
}

static void switches(void)
{
    pin();
    CHECK(!pipe(first) && !pipe(second));
    start(echo, "echo");
    double began = clock_ms(CLOCK_MONOTONIC);
    for (long turn = 0; turn < span; turn++) {
        put(first[1]);
        get(second[0]);
    }
    printf("%.0f\n", (clock_ms(CLOCK_MONOTONIC) - began) * 1e6 / span / 2);
}

/* A fixed amount of work, of about MS. Prints the ms that it took. */
static void spins(void)
{
    double began = clock_ms(CLOCK_MONOTONIC);
    unsigned long value = 1;
    for (long turn = 0; turn < span * 500000; turn++)
        value = value * 6364136223846793005UL + (value >> 7);
    sink = value;
    printf("%.1f\n", clock_ms(CLOCK_MONOTONIC) - began);
}

/* Once there is input, the main thread is stuck behind a sleeper. */
static void stuck(void)
{
    span = 3600000;
    get(0);
    start(sleep_locked, "sleeper");
    sem_wait(&taken);
    pthread_mutex_lock(&lock);
}

static void awaits_input(void)
{
    get(0);
}

/* The main thread's ms by the kernel's own count: in all, on a CPU, and in the queue for one. */
static void tell_times(const char *scenario, double began)
{
    double cpu, queue;
    FILE *counts = fopen("/proc/thread-self/schedstat", "r");
    CHECK(counts && fscanf(counts, "%lf %lf", &cpu, &queue) == 2);
    double took = clock_ms(CLOCK_MONOTONIC) - began;
    fprintf(stderr, "times %s %.1f %.1f %.1f\n", scenario, took, cpu / 1e6, queue / 1e6);
}

int main(int count, char **words)
{
#define SCENARIO(name)                                                                             \
    {                                                                                              \
#name, name                                                                                \
    }
    const struct {
        const char *name;
        void (*run)(void);
    } scenarios[] = {
        SCENARIO(pipes),        SCENARIO(unix_sockets), SCENARIO(tcp),       SCENARIO(mutexes),
        SCENARIO(conditions),   SCENARIO(pool),         SCENARIO(abandoned), SCENARIO(polling),
        SCENARIO(naps),         SCENARIO(starved),      SCENARIO(reads),     SCENARIO(computes),
        SCENARIO(cold),         SCENARIO(contended),    SCENARIO(switches),  SCENARIO(stuck),
        SCENARIO(awaits_input), SCENARIO(spins),        SCENARIO(wakes),
    };
    span = count > 2 ? atol(words[2]) : 1000;
    sem_init(&taken, 0, 0);
    for (size_t index = 0; index < sizeof(scenarios) / sizeof(*scenarios); index++) {
        if (!strcmp(words[1], scenarios[index].name)) {
            double began = clock_ms(CLOCK_MONOTONIC);
            scenarios[index].run();
            tell_times(words[1], began);
            return 0;
        }
    }
    return 2;
}
