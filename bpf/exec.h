/*
 * The argv and environment of execve. Each list is sent as a run of fields whose bytes, joined,
 * are its NUL-terminated strings; a PART_END field says that the list is whole.
 */

#define STRINGS_PER_CALL 128
#define STRING_CALLS_MAX 28 /* leaves tail calls for the naming stage */

static __always_inline void end_list(struct thread *thread, u8 arg)
{
    struct field *field = open_field(thread, arg, PART_END, 0);
    if (field)
        close_field(thread, field, 0);
}

/* Leaves the current list for the next; `step` is 0 in argv and 1 in the environment. */
static __always_inline void next_list(struct thread *thread)
{
    thread->step++;
    thread->cursor = 0;
    thread->resume = 0;
    thread->copied = 0;
}

/* Copies one string, or the next stretch of a long one; false when this list is over. */
static __always_inline bool copy_listed_string(struct thread *thread)
{
    u8 arg = thread->vector.arg + thread->step;
    u64 address = thread->resume;
    if (!address) {
        u64 list = argument(&thread->event, arg);
        u64 entry = list + thread->cursor++ * word_size(thread);
        if (list && bpf_probe_read_user(&address, word_size(thread), (void *)entry))
            goto fault;
        if (!address) {
            end_list(thread, arg);
            return false;
        }
    }
    struct field *field = open_field(thread, arg, PART_ARGV + thread->step, 0);
    if (!field || thread->copied >= LIST_BYTES_MAX)
        goto fault;
    s64 size = read_user_string(field + 1, COPY_MAX, (void *)address);
    if (size <= 0)
        goto fault;
    bool more = size == COPY_MAX; /* the NUL is the helper's, not the string's */
    thread->resume = more ? address + size - 1 : 0;
    thread->copied += size;
    close_field(thread, field, size - more);
    return true;
fault:
    thread->faulted |= VECTOR_FAULTED;
    return false;
}

/* Follows the caller's pointers. */
int stage_strings(struct bpf_raw_tracepoint_args *context)
{
    struct thread *thread = find_thread(current_task());
    if (!thread)
        return PASS_ON;
#pragma nounroll
    for (int index = 0; index < STRINGS_PER_CALL && thread->step < 2; index++) {
        make_room(context, thread);
        if (!copy_listed_string(thread))
            next_list(thread);
    }
    if (thread->step < 2 && ++thread->vector.count < STRING_CALLS_MAX)
        return advance(context, thread);
    if (thread->step < 2)
        thread->faulted |= VECTOR_FAULTED;
    thread->work &= ~WORK_VECTOR;
    return advance(context, thread);
}

/* Reads the lists from the new program's stack, where the kernel has just written them. */
int stage_image(struct bpf_raw_tracepoint_args *context)
{
    void *task = current_task();
    struct thread *thread = find_thread(task);
    if (!thread)
        return PASS_ON;
    void *memory = LOAD(task_struct, mm, void *, task);
    u64 start = READ(mm_struct, arg_start, u64, memory),
        end = READ(mm_struct, arg_end, u64, memory);
    if (thread->step) {
        start = READ(mm_struct, env_start, u64, memory);
        end = READ(mm_struct, env_end, u64, memory);
    }
    u8 arg = thread->vector.arg + thread->step;
    thread->field_flags = FIELD_FLAG_LATE | FIELD_FLAG_IMAGE;
    thread->cursor = start;
    thread->resume = end;
#pragma nounroll
    for (int index = 0; index <= LIST_BYTES_MAX / COPY_MAX; index++) {
        make_room(context, thread);
        u64 size = smaller(thread->resume - thread->cursor, COPY_MAX);
        if (!size) {
            end_list(thread, arg);
            break;
        }
        struct field *field = open_field(thread, arg, PART_ARGV + thread->step, 0);
        if (!copy_bytes(thread, field, thread->cursor, size, size))
            break;
        thread->cursor += size;
    }
    thread->field_flags = FIELD_FLAG_OUT;
    if (++thread->step >= 2)
        thread->work &= ~WORK_IMAGE;
    return advance(context, thread);
}

/* The row that says what a process runs now. It is sent whether or not execve is traced. */
int stage_exec_row(struct bpf_raw_tracepoint_args *context)
{
    struct thread *thread = find_thread(current_task());
    if (!thread)
        return PASS_ON;
    struct event *event = &thread->event;
    begin_event(thread, KIND_EXEC);
    event->start_ns = 0;
    event->end_ns = bpf_ktime_get_ns();
    event->number = 0;
    event->result = 0;
    __builtin_memset(event->args, 0, sizeof(event->args));
    thread->vector.arg = 1;
    want_name(thread, AT_FDCWD, NO_ARG);
    want_name(thread, EXECUTABLE, 0);
    begin_stage(thread, WORK_IMAGE | WORK_SUBMIT);
    return advance(context, thread);
}

/* Adds the path that could not be read at entry, from the kernel's copy. */
static __always_inline void recover_path(struct thread *thread, u64 program)
{
    u64 path = READ(linux_binprm, filename, u64, program);
    if (READ(linux_binprm, fdpath, u64, program)) {
        /* execveat's path has become "/dev/fd/N/PATH", or "/dev/fd/N" if it was empty. */
        path += sizeof("/dev/fd/") - 1;
        for (int digit = 0; digit < 10 && (u8)(read_kernel(u8, path) - '0') < 10; digit++)
            path++;
        path += read_kernel(u8, path) == '/';
    }
    thread->field_flags = FIELD_FLAG_LATE;
    struct field *field = open_field(thread, thread->vector.arg - 1, PART_STRING, 0);
    if (!field || room_left(thread) < COPY_MAX)
        return;
    s64 size = bpf_probe_read_kernel_str(field + 1, COPY_MAX, (void *)path);
    if (size > 0)
        close_field(thread, field, size - 1);
}

static __always_inline void begin_program(const struct run *run, void *task, struct thread *thread)
{
    release_held(run, (u64)task);
    thread->held = false;
    thread->announced = false; /* a second thread takes its leader's id */
    thread->work = WORK_EXEC_ROW;
}

/*
 * At the return of an execve, in case the kernel skipped the program below. A result of 0 can also
 * come from seccomp, but only a new program has all of its stack before it.
 */
static __always_inline void catch_up_on_exec(const struct run *run, void *task,
                                             struct thread *thread)
{
    u64 top = READ(mm_struct, start_stack, u64, LOAD(task_struct, mm, void *, task));
    if (thread->work & WORK_EXEC_ROW || LOAD(pt_regs, sp, u64, user_registers(task)) != top)
        return;
    begin_program(run, task, thread);
    thread->faulted = 0;
}

int on_sched_process_exec(struct bpf_raw_tracepoint_args *context)
{
    struct run *run = this_run();
    if (!run->enabled)
        return PASS_ON;
    void *task = current_task();
    bool selected;
    struct thread *thread = traced_thread(run, task, &selected);
    if (!thread) {
        if (selected) {
            release_held(run, (u64)task);
            count_loss(KIND_EXEC);
        }
        return PASS_ON;
    }
    begin_program(run, task, thread);
    if (!thread->in_call)
        return PASS_ON;
    u64 program = context->args[2];
    if (READ(linux_binprm, interp, u64, program) != READ(linux_binprm, filename, u64, program))
        thread->event.head.flags |= EVENT_FLAG_SCRIPT;
    if (thread->faulted & ~VECTOR_FAULTED) {
        make_room(context, thread);
        recover_path(thread, program);
    }
    if (thread->faulted & VECTOR_FAULTED)
        begin_stage(thread, WORK_IMAGE);
    thread->faulted = 0; /* the old addresses mean nothing now */
    return PASS_ON;
}
