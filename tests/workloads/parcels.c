/* A program of two units with common types and inline functions. It ends when its input does. */
#include "parcels.h"

int (*volatile stamper)(int) = stamp;

int main(void)
{
    struct address home = {"Leiden", 3};
    struct parcel parcel = {1200, EXPRESS, &home, stdout};
    sort_out("arrived");
    stamp(2);
    stamper(5);
    deliver(&parcel, EXPRESS, "fragile"); /* line: main */
    char key;
    while (read(0, &key, 1) == 1)
        deliver(&parcel, SURFACE, "again");
    return 0;
}
