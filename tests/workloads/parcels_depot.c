#include "parcels.h"

volatile int handled;

__attribute__((noipa)) int deliver(struct parcel *parcel, enum speed speed, const char *note)
{
    sort_out(note); /* line: deliver */
    stamp(speed);
    return -parcel->to->floor;
}
