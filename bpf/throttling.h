/*
 * Telling the time for which a cgroup's quota held a task back from an ordinary queue. Each of a
 * group's run queues adds up how long it was throttled, by itself or by an ancestor.
 */

struct throttle_mark {
    u64 group;
    u64 queue;
    u64 total_ns;
};

#if HAS(task_struct, sched_task_group) && HAS(sched_entity, cfs_rq) && HAS(cfs_rq, rq) &&          \
    HAS(cfs_rq, throttle_count)

static __always_inline u64 throttled_total(u64 queue)
{
    u64 cpu = READ(cfs_rq, rq, u64, queue);
#if HAS(cfs_rq, throttled_clock_self) && HAS(cfs_rq, throttled_clock_self_time) /* from 6.6 */
    u64 total = READ(cfs_rq, throttled_clock_self_time, u64, queue);
    u64 since = READ(cfs_rq, throttled_clock_self, u64, queue);
    return since ? total + READ(rq, clock, u64, cpu) - since : total;
#elif HAS(cfs_rq, throttled_clock_pelt) && HAS(cfs_rq, throttled_clock_pelt_time) &&               \
    HAS(rq, clock_pelt) && HAS(rq, lost_idle_time)
    u64 total = READ(cfs_rq, throttled_clock_pelt_time, u64, queue);
    if (!READ(cfs_rq, throttle_count, u32, queue))
        return total;
    u64 now = READ(rq, clock_pelt, u64, cpu) - READ(rq, lost_idle_time, u64, cpu);
    return total + now - READ(cfs_rq, throttled_clock_pelt, u64, queue);
#else
    return 0;
#endif
}

/* For a task that has joined a queue. It may be moved to another once it is let go. */
static __always_inline void mark_throttling(struct throttle_mark *mark, u64 task)
{
    mark->group = READ(task_struct, sched_task_group, u64, task);
    mark->queue = READ(sched_entity, cfs_rq, u64, task + OFFSET(task_struct, se));
    mark->total_ns = throttled_total(mark->queue);
}

/* A group that the task has left may be gone, and its queues with it. */
static __always_inline u64 throttled_since(const struct throttle_mark *mark, u64 task)
{
    if (!mark->queue || mark->group != READ(task_struct, sched_task_group, u64, task))
        return 0;
    s64 more = throttled_total(mark->queue) - mark->total_ns;
    return more > 0 ? more : 0;
}

#else
#define mark_throttling(mark, task)
#define throttled_since(mark, task) 0
#endif
