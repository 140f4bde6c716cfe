/* What the headers with ioctls in them take for granted. */

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/socket.h>
#include <sys/types.h>

#include <linux/ioctl.h>
#include <linux/types.h>

typedef uint16_t domid_t;
typedef uint32_t grant_ref_t;
