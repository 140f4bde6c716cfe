/*
 * The syscall tracer. collector/bpf/loader/clang.py pastes the includes in, because bcc rewrites
 * map calls in its main file only, and supplies the settings and kernel offsets as -D flags:
 *
 *   MARKER           a random number by which the collector finds records in a ring
 *   DATA_LIMIT       bytes kept of each buffer
 *   INHERIT          trace the children of targets
 *   COUNT_ONLY       count calls, and copy no arguments
 *   ONLY_FAILURES    drop calls that succeed
 *   MIN_DURATION_NS  drop calls quicker than this
 *   MAY_SKIP         the kernel often skips the programs, so a missing entry proves nothing
 *
 * A header with settings of its own lists them at its top. The numbers that Python shares come from
 * collector/bpf/constants.py, and the headers of collector/bpf/features/ follow those below.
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
#include "slots.h"
#include "vectors.h"
#include "control_blocks.h"
#include "whole.h"
#include "task_ids.h"
#include "exec.h"
#include "names.h"
#include "counts.h"
#include "calls.h"
#include "processes.h"
