/* What parcels.c and parcels_depot.c both describe in their DWARF, for dwz to share out. */
#include <stdio.h>
#include <unistd.h>

enum speed { SURFACE, EXPRESS = 7 };

struct address {
    const char *town;
    short floor;
};

struct parcel {
    long weight;
    enum speed speed;
    struct address *to;
    FILE *label;
};

extern volatile int handled;

static inline __attribute__((always_inline)) void scan(const char *code)
{
    handled += access(code, F_OK); /* line: scan */
    handled++;
}

static inline __attribute__((always_inline)) void sort_out(const char *code)
{
    scan(code); /* line: sort_out */
    handled++;
}

/* Inlined where it is called, and whole where its address is taken. */
static inline int stamp(int price)
{
    handled += price;
    return handled * price; /* line: stamp */
}

int deliver(struct parcel *parcel, enum speed speed, const char *note);
