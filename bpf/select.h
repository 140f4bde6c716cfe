/*
 * Which tasks are traced. Ids are those of the collector's PID namespace. The settings come from
 * collector/bpf/targets.py:
 *
 *   WIDE     every task is traced, and `targets` lists the exceptions
 *   MOVABLE  but only while it fits the `rule`, which it can enter or leave at any time
 *   TREE     until tracing is on, a process that is born anywhere below a target becomes one
 */

#define MAX_TARGETS 262144
#define IGNORED_SLOTS 4096
#define CGROUP_DEPTH 32
#define TREE_DEPTH 64

struct rule {
    s64 uid;    /* real or effective; negative for any */
    u64 cgroup; /* the id of the task's cgroup or of an ancestor; 0 for any */
};

BPF_ARRAY(rules, struct rule, 1);
BPF_F_TABLE("hash", u32, u32, targets, MAX_TARGETS, GROWING_FLAGS);
/* Tasks found not to be targets, so that the rest of the machine pays one array read a call. */
struct ignored_tasks {
    u64 tags[IGNORED_SLOTS];
};

BPF_ARRAY(ignored, struct ignored_tasks, 1);

#define ignored_slot(tag) (&ONLY_VALUE(ignored)->tags[below(tag, IGNORED_SLOTS)])

#if THREAD_RINGS
/* By tid: the slot of each thread's ring (see output.h), and the threads that have none yet. */
BPF_HASH(ring_slots, u32, u32, 2 * THREAD_RINGS);
BPF_HASH(ring_requests, u32, u32, THREAD_RINGS);
#endif

/* The task's thread id, or 0 if it lies outside the collector's namespace. */
static __always_inline u32 tid_of(const struct run *run, u64 task)
{
    u64 pid = READ(task_struct, thread_pid, u64, task);
    if (READ(pid, level, u32, pid) < run->pid_level)
        return 0;
    u64 number = pid + OFFSET(pid, numbers) + run->pid_level * UPID_SIZE;
    if (READ(upid, ns, u64, number) != run->pid_namespace)
        return 0;
    return READ(upid, nr, u32, number);
}

static __always_inline u32 pid_of(const struct run *run, u64 task)
{
    return tid_of(run, READ(task_struct, group_leader, u64, task));
}

static __always_inline bool shares_our_namespace(const struct run *run, u64 task)
{
    return READ(pid, level, u32, READ(task_struct, thread_pid, u64, task)) == run->pid_level;
}

static __always_inline bool has_uid(u64 task, s64 uid)
{
    u64 cred = READ(task_struct, real_cred, u64, task);
    return READ(cred, uid, u32, cred) == uid || READ(cred, euid, u32, cred) == uid;
}

#if HAS(task_struct, cgroups) && HAS(css_set, dfl_cgrp) && HAS(cgroup, kn) &&                      \
    HAS(cgroup_subsys_state, parent)
#define cgroup_of(task) READ(css_set, dfl_cgrp, u64, READ(task_struct, cgroups, u64, task))
#define cgroup_id(group) READ(kernfs_node, id, u64, READ(cgroup, kn, u64, group))
/* A cgroup begins with its own cgroup_subsys_state, so the two share an address. */
#define cgroup_parent(group) READ(cgroup_subsys_state, parent, u64, group)
#else
#define cgroup_of(task) 0
#define cgroup_id(group) 0
#define cgroup_parent(group) 0
#endif

static __always_inline bool in_cgroup(u64 task, u64 id)
{
    u64 cgroup = cgroup_of(task);
#pragma nounroll
    for (int depth = 0; depth < CGROUP_DEPTH && cgroup; depth++) {
        if (cgroup_id(cgroup) == id)
            return true;
        cgroup = cgroup_parent(cgroup);
    }
    return false;
}

static __always_inline bool fits_rule(u64 task)
{
    u32 first = 0;
    struct rule *rule = rules.lookup(&first);
    if (!rule || (rule->uid >= 0 && !has_uid(task, rule->uid)))
        return false;
    return !rule->cgroup || in_cgroup(task, rule->cgroup);
}

static __always_inline bool is_collector(const struct run *run, u64 task)
{
    u32 key = pid_of(run, task);
    u32 *selection = targets.lookup(&key);
    return selection && *selection == SELECTION_COLLECTOR;
}

static __always_inline bool is_wide_target(const struct run *run, u64 task)
{
    if (MOVABLE && !fits_rule(task))
        return false;
    u64 parent = READ(task_struct, real_parent, u64, task);
    return !is_collector(run, parent) &&
           !is_collector(run, READ(task_struct, real_parent, u64, parent));
}

static __always_inline u32 selection_of(const struct run *run, u64 task)
{
    u32 key = pid_of(run, task);
    u32 *selection = targets.lookup(&key);
    if (selection)
        return *selection;
    if (WIDE)
        return key && is_wide_target(run, task) ? SELECTION_TRACED : SELECTION_NONE;
    key = tid_of(run, task) | THREAD_TARGET;
    selection = targets.lookup(&key);
    return selection ? *selection : SELECTION_NONE;
}

/* A hash of the current task and of all that the rule looks at. */
static __always_inline u64 standing_of(void *task)
{
    u64 tag = mix((u64)bpf_get_current_task(), LOAD(task_struct, start_time, u64, task));
    if (!MOVABLE)
        return tag;
    void *cred = LOAD(task_struct, real_cred, void *, task);
    tag = mix(tag, (u64)LOAD(cred, uid, u32, cred) << 32 | LOAD(cred, euid, u32, cred));
#if HAS(task_struct, cgroups)
    tag = mix(tag, bpf_get_current_cgroup_id());
#endif
    return tag;
}

/*
 * The current thread's state, made on first use; NULL if it is not traced. `selected` then tells
 * a thread that is no target from one for which there was no memory. Either answer is remembered,
 * so ask only while the run is enabled: before that, the targets may not be set.
 */
static __always_inline struct thread *traced_thread(const struct run *run, void *task,
                                                    bool *selected)
{
    *selected = false;
    struct thread *thread = NULL;
    if (MOVABLE) {
        /* A call is followed to its end, even the one that takes the thread out of the rule. */
        thread = find_thread(task);
        if (thread && thread->in_call)
            return thread;
    }
    u64 tag = standing_of(task);
    u64 *known = ignored_slot(tag);
    if (*known == tag)
        return NULL;
    if (!MOVABLE) {
        thread = find_thread(task);
        if (thread)
            return thread;
    }
    u32 selection = selection_of(run, (u64)task);
    if (selection != SELECTION_TRACED && selection != SELECTION_HELD) {
        /* Another task may have moved this one since its tag was made. */
        if (!MOVABLE || standing_of(task) == tag)
            *known = tag;
        return NULL;
    }
    if (thread)
        return thread;
    *selected = true;
    thread = create_thread(task);
    if (thread)
        thread->held = selection == SELECTION_HELD;
    return thread;
}

/* A held workload's events count from where its execve can no longer fail, as they do for perf. */
static __always_inline bool has_let_go(u64 task)
{
    return READ_BIT(task_struct, in_execve, task) &&
           !(READ(task_struct, flags, u32, task) & PF_FORKNOEXEC);
}

/* Makes a target of a traced task's child; false if there was no room. */
static __always_inline bool select_child(const struct run *run, u64 child)
{
    if (!INHERIT || WIDE)
        return true;
    u32 traced = SELECTION_TRACED;
    u32 pid = pid_of(run, child), tid = tid_of(run, child);
    if (pid == tid)
        return targets.update(&pid, &traced) == 0;
    if (targets.lookup(&pid))
        return true;
    tid |= THREAD_TARGET;
    return targets.update(&tid, &traced) == 0;
}

/*
 * While the collector lists the targets' descendants, this takes in those that are born, so that no
 * chain of forks and exits can outrun it. The nearest ancestor that is listed decides.
 */
static __always_inline void gather_child(const struct run *run, u64 parent, u64 child)
{
    u32 pid = pid_of(run, child), traced = SELECTION_TRACED;
    if (pid != tid_of(run, child))
        return;
#pragma nounroll
    for (int depth = 0; depth < TREE_DEPTH; depth++) {
        u32 ancestor = pid_of(run, parent);
        if (!ancestor)
            return;
        u32 *selection = targets.lookup(&ancestor);
        if (selection) {
            if (*selection == traced)
                targets.update(&pid, &traced);
            return;
        }
        parent = READ(task_struct, real_parent, u64, parent);
    }
}

/* After an execve: a held workload starts, and a thread target has taken its leader's id. */
static __always_inline void release_held(const struct run *run, u64 task)
{
    u32 pid = pid_of(run, task), traced = SELECTION_TRACED;
    u32 *selection = targets.lookup(&pid);
    if (selection) {
        *selection = traced;
        return;
    }
    struct thread *thread = threads.lookup(&task);
    if (WIDE || !thread || thread->identity.tid == pid)
        return;
    u32 old = thread->identity.tid | THREAD_TARGET, new = pid | THREAD_TARGET;
    targets.update(&new, &traced);
    targets.delete(&old);
}

/* Forgets an exiting task, so that its id can be reused. */
static __always_inline void deselect(const struct run *run, u64 task, bool last_thread)
{
    u32 key = tid_of(run, task);
#if THREAD_RINGS
    ring_slots.delete(&key);
    ring_requests.delete(&key);
#endif
    key |= THREAD_TARGET;
    targets.delete(&key);
    key = pid_of(run, task);
    if (last_thread)
        targets.delete(&key);
}
