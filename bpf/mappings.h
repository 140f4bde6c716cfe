/* What is mapped at an address. From Linux 6.1 on, a process has its mappings in a maple tree. */

#define S_PRIVATE 512 /* an inode that no directory leads to */
#define OVERLAYFS_MAGIC 0x794c7630

#if HAS(mm_struct, mm_mt) && HAS(maple_tree, ma_root) && HAS(maple_range_64, pivot) &&             \
    HAS(maple_range_64, slot) && HAS(maple_arange_64, pivot) && HAS(maple_arange_64, slot)

#define MAPLE_LEVELS 8
#define MAPLE_PIVOTS_MAX 15
#define MAPLE_MARKS 255 /* in the low bits of a node's address; some are its type */
#define MAPLE_LEAF 1
#define MAPLE_WITH_GAPS 3

/* Each pivot is the last address of its slot. The kernel changes the tree under RCU. */
static __always_inline u64 maple_child(u64 entry, u64 address)
{
    u64 node = entry & ~MAPLE_MARKS;
    u64 pivot = node + OFFSET(maple_range_64, pivot), first = pivot;
    u64 slots = (entry >> 3 & 15) == MAPLE_WITH_GAPS ? OFFSET(maple_arange_64, slot)
                                                     : OFFSET(maple_range_64, slot);
    slots += node;
#pragma nounroll
    for (int step = 0; step < MAPLE_PIVOTS_MAX && pivot < slots; step++, pivot += sizeof(u64))
        if (read_kernel(u64, pivot) - 1 >= address - 1) /* 0 stands for the end */
            break;
    return read_kernel(u64, slots + pivot - first);
}

/* Its vm_area_struct, or 0. `cursor` is in a map, from the verifier. */
static __always_inline u64 mapping_at(u64 memory, u64 address, volatile u64 *cursor)
{
    *cursor = READ(maple_tree, ma_root, u64, memory + OFFSET(mm_struct, mm_mt));
#pragma nounroll
    for (int level = 0; level < MAPLE_LEVELS; level++) {
        u64 entry = *cursor;
        *cursor = maple_child(entry, address);
        if ((entry >> 3 & 15) <= MAPLE_LEAF)
            break;
    }
    u64 area = *cursor;
    bool holds = READ(vm_area_struct, vm_start, u64, area) <= address &&
                 address < READ(vm_area_struct, vm_end, u64, area);
    return holds && READ(vm_area_struct, vm_mm, u64, area) == memory ? area : 0;
}

#else

#define mapping_at(memory, address, cursor) 0

#endif

/* The heap and the stack are those of /proc/PID/maps. */
static __always_inline u32 kind_of_memory(u64 memory, u64 area)
{
    u64 file = READ(vm_area_struct, vm_file, u64, area);
    if (!area)
        return MEMORY_UNKNOWN;
    if (file)
        return READ(inode, i_flags, u32, READ(file, f_inode, u64, file)) & S_PRIVATE ? MEMORY_SHARED
                                                                                     : MEMORY_FILE;
    if (READ(vm_area_struct, vm_ops, u64, area))
        return MEMORY_SPECIAL;
    u64 start = READ(vm_area_struct, vm_start, u64, area);
    u64 end = READ(vm_area_struct, vm_end, u64, area);
    if (start < READ(mm_struct, brk, u64, memory) && end > READ(mm_struct, start_brk, u64, memory))
        return MEMORY_HEAP;
    u64 stack = READ(mm_struct, start_stack, u64, memory);
    return start <= stack && stack <= end ? MEMORY_STACK : MEMORY_ANONYMOUS;
}

static __always_inline u64 offset_in_file(u64 area, u64 address)
{
    u64 start = READ(vm_area_struct, vm_start, u64, area);
    return READ(vm_area_struct, vm_pgoff, u64, area) * PAGE_SIZE + address - start;
}

/* An overlay maps the file of one of its layers, which has the program's own path after it. */
static __always_inline u64 place_of_mapping(u64 area)
{
    u64 file = READ(vm_area_struct, vm_file, u64, area);
#if HAS(backing_file, user_path)
    struct place place;
    copy_kernel(&place, file + OFFSET(backing_file, user_path));
    u64 filesystem = READ(dentry, d_sb, u64, place.dentry);
    if (READ(vfsmount, mnt_sb, u64, place.mount) == filesystem &&
        READ(super_block, s_magic, u64, filesystem) == OVERLAYFS_MAGIC)
        return file + OFFSET(backing_file, user_path);
#endif
    return place_of_file(file);
}
