// An addition to callers.go, which has it linked by the C compiler.
package main

/*
#include <unistd.h>
static void write_in_c(int file) { if (write(file, "c", 1) < 0) _exit(1); }
*/
import "C"

func init() { more = append(more, func() { C.write_in_c(C.int(null.Fd())) }) }
