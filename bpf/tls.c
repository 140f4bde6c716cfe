/*
 * The programs behind --tls. They are compiled only when that is asked for, with the settings of
 * tracer.c, and share that module's maps.
 */
#include "records.h"
#include "plan.h"
#include "kernel.h"
#include "hash.h"
#include "arch.h"
#include "tracepoints.h"
#include "state.h"
#include "select.h"
#include "output.h"
#include "batches.h"
#include "stacks.h"
#include "fields.h"
#include "identity.h"
#include "splits.h"
#include "stages.h"
#include "names.h"
#include "tls_connections.h"
#include "tls_syscalls.h"
#include "tls_calls.h"
