/* The entry and exit of every syscall. */

#define SIGSYS 31

static __always_inline void name_file(const struct run *run, void *task, struct thread *thread,
                                      const struct plan *plan)
{
    if (plan->file_arg == NO_ARG)
        return;
    s32 descriptor =
        plan->file_arg == CWD_ARG ? AT_FDCWD : argument(&thread->event, plan->file_arg);
    u64 print = descriptor == EXECUTABLE ? 0 : fingerprint(task, thread, descriptor);
    if (!print)
        return;
    thread->event.file = known_id(run, print);
    if (!thread->event.file)
        want_name(thread, descriptor, NO_ARG);
}

static __always_inline void begin_call(void *registers, struct thread *thread,
                                       const struct plan *plan, u32 abi, s32 number)
{
    struct event *event = &thread->event;
    begin_event(thread, KIND_SYSCALL);
    event->head.abi = abi;
    event->head.cpu = bpf_get_smp_processor_id();
    event->number = number;
    event->result = 0;
    read_arguments(registers, abi, event->args);
    /* Unused registers hold leftovers, which would only fill the session with noise. */
    s64 count = plan->arg_count;
#pragma unroll
    for (int index = 0; index < 6; index++) {
        s64 spare = index - count;
        OPAQUE(spare);
        event->args[index] &= spare >> 63;
    }
}

int on_sys_enter(struct bpf_raw_tracepoint_args *context)
{
    struct run *run = this_run();
    void *task = current_task();
    u32 abi = abi_of_call(task);
    s32 number = entered_number(context);
    struct plan *plan = plan_of(abi, number);
    if (!run->enabled || !plan || !plan->traced)
        return PASS_ON;
    bool selected;
    struct thread *thread = traced_thread(run, task, &selected);
    if (!thread) {
        if (selected && plan->traits & TRAIT_NEVER_RETURNS)
            count_loss(KIND_SYSCALL); /* other calls are counted at their exit */
        return PASS_ON;
    }
    if (thread->held && !(plan->traits & TRAIT_EXECUTES))
        return PASS_ON;
    if (thread->in_call)
        count_loss(KIND_SYSCALL); /* the kernel skipped the exit program */

    bool returns = !(plan->traits & TRAIT_NEVER_RETURNS);
    thread->in_call = false;
    thread->has_called = true;
    if (!thread->announced || !returns)
        announce_self(context, run, task, thread);
    begin_call(registers_of(run, task), thread, plan, abi, number);
    plan = variant_of(plan, &thread->event);
    thread->phase = WHEN_ENTRY;
    thread->work = 0;
    if (!COUNT_ONLY) {
        name_file(run, task, thread, plan);
        copy_arguments(thread, plan);
        want_ids(thread, plan->ids & ~(1 << RESULT_ARG));
    }
    if (!thread->held && takes_stack_at_entry(plan))
        thread->event.tag = take_stack(context, run, STACK_AT_CALL);
    thread->event.start_ns = bpf_ktime_get_ns();
    if (run->scheduling_ns && returns)
        thread->splitting = SPLITTING_STAYED;
    thread->in_call = returns;
    if (!returns && !ONLY_FAILURES && !MIN_DURATION_NS) {
        thread->event.end_ns = thread->event.start_ns;
        thread->event.start_ns = 0;
        thread->event.head.flags = EVENT_FLAG_NO_RESULT;
        thread->work |= WORK_SUBMIT;
    }
    return advance(context, thread);
}

static __always_inline u8 outcome_of(const struct plan *plan, s64 result)
{
    if (plan->traits & TRAIT_RESTORES_REGISTERS || result >= 0 || result < -MAX_ERRNO)
        return result > 0 ? WHEN_SUCCESS | WHEN_POSITIVE : WHEN_SUCCESS;
    if (-result >= ERESTARTSYS && -result <= ERESTART_RESTARTBLOCK)
        return WHEN_INTERRUPTED;
    return result == -EINTR ? WHEN_INTERRUPTED | WHEN_FAILURE : WHEN_FAILURE;
}

/*
 * Whether an exit with no entry is a call of its own: one that seccomp refused, or one that began
 * before the attach. A new task's return from fork is not, nor are the exits of an untraced
 * sigreturn or execveat, whose numbers the kernel changes on the way.
 */
static __always_inline bool stands_alone(const struct plan *plan, s32 number, s64 result)
{
    if (!plan->traced || number == -1)
        return false;
    return result != 0 || !(plan->traits & (TRAIT_CREATES_TASK | TRAIT_EXECUTES));
}

/* When seccomp traps or kills, the result's register is left as the call found it. */
static __always_inline bool was_trapped(void *task, s64 result)
{
    u64 pending = (u64)task + OFFSET(task_struct, pending);
    return (u32)result == result_at_entry(task) &&
           READ(sigpending, signal, u64, pending) & 1 << (SIGSYS - 1);
}

/* Whether a thread was in this call, whose entry we did not see, when tracing began. */
static __always_inline bool may_predate_run(const struct run *run, void *task,
                                            const struct thread *thread)
{
    return !thread->has_called && LOAD(task_struct, start_time, u64, task) < run->calibration_ns;
}

/* The other ways to miss an entry: to join the targets later, a skipped program, and seccomp. */
static __always_inline bool sees_every_entry(void *task)
{
    if (MOVABLE || MAY_SKIP)
        return false;
#if HAS(task_struct, seccomp)
    /* A struct seccomp begins with its mode. */
    if (read_kernel(u32, (u64)task + OFFSET(task_struct, seccomp)))
        return false;
#endif
    return true;
}

int on_sys_exit(struct bpf_raw_tracepoint_args *context)
{
    struct run *run = this_run();
    if (!run->enabled)
        return PASS_ON;
    void *task = current_task();
    u32 abi = abi_of_call(task);
    s32 number = number_in(registers_of(run, task));
    s64 result = returned_value(context);
    struct plan *plan = plan_of(abi, number);
    if (!plan)
        return PASS_ON;
    /* Whoever renames a directory changes the names of the files that our targets have open. */
    if (plan->traits & TRAIT_MOVES_NAMES && result == 0)
        __sync_fetch_and_add(&run->name_epoch, 1);
    if (!plan->traced && number != -1 && !(plan->traits & TRAIT_EXECUTES))
        return PASS_ON;
    bool selected;
    struct thread *thread = traced_thread(run, task, &selected);
    if (!thread) {
        if (selected && (number == -1 || stands_alone(plan, number, result)))
            count_loss(KIND_SYSCALL);
        return PASS_ON;
    }

    if (plan->traits & TRAIT_EXECUTES && !result)
        catch_up_on_exec(run, task, thread);

    struct event *event = &thread->event;
    u64 now = bpf_ktime_get_ns();
    /* The number changes only for sigreturn and exec; otherwise this is another call's entry. */
    if (thread->in_call && event->number != number) {
        if (number == -1 || plan->traits & TRAIT_EXECUTES) {
            plan = plan_of(event->head.abi, event->number);
            if (!plan)
                return PASS_ON;
            if (plan->traits & TRAIT_RESTORES_REGISTERS) {
                event->args[0] = READ(task_struct, blocked, u64, task);
                event->args[1] = true;
            }
        } else {
            count_loss(KIND_SYSCALL);
            thread->in_call = false;
        }
    }
    bool wanted = true;
    u64 longest = now - event->start_ns; /* that it can have taken */
    if (!thread->in_call) {
        if (thread->held)
            return PASS_ON;
        wanted = stands_alone(plan, number, result);
        begin_call(registers_of(run, task), thread, plan, abi, number);
        event->start_ns = 0;
        thread->faulted = ~0U;
        thread->entry_length = ~0U;
        longest = may_predate_run(run, task, thread) ? now - run->calibration_ns : 0;
        if (was_trapped(task, result)) {
            event->head.flags = EVENT_FLAG_NO_RESULT;
        } else if (longest && sees_every_entry(task)) {
            event->head.flags = EVENT_FLAG_BEFORE_ATTACH;
            event->start_ns = run->calibration_ns;
        }
        thread->has_called = true;
    }
    bool entered = thread->in_call;
    thread->in_call = false;
    if (is_narrow(event->head.abi))
        result = (u32)result >= (u32)-MAX_ERRNO ? (s64)(s32)result : (u32)result;
    event->end_ns = now;
    event->result = result;
    thread->phase = WHEN_RETRY;
    if (!(event->head.flags & EVENT_FLAG_NO_RESULT))
        thread->phase |= outcome_of(plan, result);
    if (ONLY_FAILURES && !(thread->phase & WHEN_FAILURE))
        wanted = false;
    if (MIN_DURATION_NS && longest < MIN_DURATION_NS)
        wanted = false;
    if (!wanted && !thread->work)
        return PASS_ON;

    announce_self(context, run, task, thread);
    if (!wanted) {
        thread->work &= WORK_EXEC_ROW;
        return advance(context, thread);
    }
    if (entered && count_call(thread))
        return PASS_ON;
    if (!entered || !takes_stack_at_entry(plan))
        event->tag = take_stack(context, run, STACK_AT_CALL);
    if (!COUNT_ONLY) {
        plan = variant_of(plan, event);
        if (!entered || plan->traits & TRAIT_NAMES_AT_EXIT)
            name_file(run, task, thread, plan);
        copy_arguments(thread, plan);
        want_whole(thread, plan);
        want_ids(thread, result > 0 ? plan->ids & 1 << RESULT_ARG : 0);
    }
    thread->work |= WORK_SUBMIT;
    if (thread->splitting == SPLITTING_LEFT) {
        if (!event->tag && !replaces_registers(plan))
            thread->work |= WORK_WAIT_STACK;
        if (thread->split.left_ns)
            stages.call(context, ARRIVAL_STAGE); /* if scheduler.c has put it there */
        sample_wait(context, thread);
    }
    return advance(context, thread);
}
