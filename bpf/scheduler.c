/*
 * The programs behind --sched. They are compiled only when that is asked for, with the settings of
 * tracer.c and one more, and share that module's maps:
 *
 *   STINT_RING_PAGES  the size of the ring that collector/bpf/scheduler.py reads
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
#include "identity.h"
#include "splits.h"
#include "stages.h"
#include "throttling.h"
#include "clocks.h"
#include "wakers.h"
#include "switches.h"
