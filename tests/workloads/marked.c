/*
 * Static probes. With no argument it passes each once; with `obey` it takes orders, as probed.c
 * does, and with a number it passes one that many times. -DLIBRARY makes the part that `dlopen`s.
 */
#define _SDT_HAS_SEMAPHORES 1
#include <dlfcn.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sdt.h>
#include <sys/wait.h>
#include <unistd.h>

#define KEEP __attribute__((noipa))
#define SEMAPHORE(name)                                                                            \
    __attribute__((section(".probes"), visibility("hidden"))) volatile unsigned short name

#ifdef LIBRARY

SEMAPHORE(plugin_loaded_semaphore);
static volatile int loads = 40;

void load(const char *name)
{
    loads++;
    if (plugin_loaded_semaphore)
        STAP_PROBE2(plugin, loaded, name, loads);
}

#else

SEMAPHORE(shop_sizes_semaphore);
SEMAPHORE(shop_reals_semaphore);
SEMAPHORE(shop_globals_semaphore);
SEMAPHORE(shop_forms_semaphore);
SEMAPHORE(shop_order__start_semaphore);
SEMAPHORE(shop_order__done_semaphore);
SEMAPHORE(shop_first_semaphore);

volatile int stock = -7;
volatile short shelves[4] = {10, -20, 30, -40};
volatile double price = 0.1 + 0.2;
volatile float weight = 1.5;

KEEP void sizes(int8_t a, uint8_t b, int16_t c, uint16_t d, int32_t e, uint32_t f)
{
    static volatile int64_t least = INT64_MIN;
    static volatile uint64_t most = UINT64_MAX;
    STAP_PROBE12(shop, sizes, a, b, c, d, e, f, least, most, -9, 10U, (char)'A', 12L);
}

KEEP void globals(long shelf)
{
    STAP_PROBE3(shop, globals, stock, shelves[3], shelves[shelf]);
    STAP_PROBE2(shop, reals, price, weight);
}

/* Operands that a compiler seldom picks. Each machine's give the same values. */
KEEP void forms(void)
{
    const int table[] = {100, -200, 300, -400};
#if defined(__x86_64__)
    __asm__ volatile(STAP_PROBE_ASM(shop, forms,
                                    -1@%%ah 1@%%al -2@%%ax -4@(%%rdx,%%rcx,4) -4@8(%%rdx,%%rcx,4)
                                    -4@$-3 8f@%%xmm0 4@(%%rsi))
                     :
                     : "a"(0x1234fe05), "d"(table + 2), "c"(-1L), "S"(0L), "m"(table));
#elif defined(__i386__)
    __asm__ volatile(STAP_PROBE_ASM(shop, forms,
                                    -1@%%ah 1@%%al -2@%%ax -4@(%%edx,%%ecx,4) -4@8(%%edx,%%ecx,4)
                                    -4@$-3 8f@%%st 4@(%%esi))
                     :
                     : "a"(0x1234fe05), "d"(table + 2), "c"(-1L), "S"(0L), "m"(table));
#else
    register long high __asm__("x0") = 0x12fe, low __asm__("x1") = 0x1234fe05;
    register long null __asm__("x2") = 0;
    const int *middle = table + 2;
    int back = -1;
    __asm__("" : "+r"(middle), "+r"(back) : "m"(table)); /* so that the compiler must index */
    __asm__ volatile(STAP_PROBE_ASM(shop, forms,
                                    -1@x0 1@w1 -2@x1 -4@%0 -4@%1 -4@-3 8f@d0 4@[x2])
                     :
                     : "m"(middle[back]), "m"(middle[1]), "r"(high), "r"(low), "r"(null));
#endif
}

/* Its first instruction is the probe's. */
KEEP void first(void)
{
    STAP_PROBE(shop, first);
}

static inline __attribute__((always_inline)) void start(const char *item, int count)
{
    if (shop_order__start_semaphore)
        STAP_PROBE3(shop, order__start, item, count, &stock);
}

KEEP void by_post(const char *item, int count)
{
    start(item, count);
}

KEEP void by_phone(void)
{
    start("tea", 2);
    STAP_PROBE1(shop, order__done, -1);
}

static void pass_everything(void)
{
    char item[] = "jam";
    sizes(-1, 255, -300, 65535, -70000, 4000000000);
    globals(1);
    forms();
    first();
    by_post(item, 1);
    by_phone();
    if (getenv("PLUGIN")) {
        void (*load)(const char *) = dlsym(dlopen(getenv("PLUGIN"), RTLD_NOW), "load");
        load(item);
    }
}

/* `s` answers with the semaphore's value, and every other order with the pid. */
static void *obey(void *unused)
{
    char order;
    pthread_t thread;
    while (read(0, &order, 1) == 1) {
        if (order == 'c')
            by_post("pid", getpid());
        if (order == 'f' && fork()) {
            wait(NULL);
            break;
        }
        if (order == 't') {
            pthread_create(&thread, NULL, obey, NULL);
            pthread_exit(NULL);
        }
        dprintf(1, "%d\n", order == 's' ? shop_order__start_semaphore : getpid());
    }
    exit(0);
}

int main(int count, char **words)
{
    if (count == 1)
        pass_everything();
    else if (!strcmp(words[1], "obey"))
        obey(NULL);
    else
        for (int left = atoi(words[1]); left; left--)
            by_post("many", left);
    return 0;
}

#endif
