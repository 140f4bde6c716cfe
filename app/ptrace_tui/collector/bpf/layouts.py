"""The structs of bpf/ that Python reads or fills. The C has the meaning of each member."""

import re

from ptrace_tui.collector.bpf.constants import LOCATORS_MAX, POINTED_STRINGS_MAX
from ptrace_tui.format.cstruct import CStruct
from ptrace_tui.format.operations import RING_FACTS
from ptrace_tui.format.payload import FIELD_HEAD, FILE_FIELD, PROCESS_FIELD
from ptrace_tui.probes.spec import ARGUMENTS_MAX, STEPS_MAX
from ptrace_tui.syscalls.plan import SLOT_COUNT

# records.h. A member of EVENT that is named as a column of format/columns.py fills that column.
EVENT = CStruct(
    "event",
    """8x, B head.kind, B head.abi, B head.flags, B head.pieces, H head.cpu, H head.size,
    i number, I tag, Q chain, q end_ns, q start_ns, Q thread, Q file, q result,
    Q args[0], Q args[1], Q args[2], Q args[3], Q args[4], Q args[5]""",
)
SPLIT = CStruct(
    "split",
    """q queue_ns, q throttled_ns, q disk_ns, q sleep_ns, q unknown_ns, q left_ns, 8x,
    Q woken_by, Q waker""",
)
THREAD_RECORD = CStruct(
    "thread_record", "16x head, Q id, Q process_start_ns, I pid, I tid, 16s comm"
)
SOCKET_FACTS = CStruct(
    "socket_facts",
    "H family, H type, H protocol, H local_port, 2s peer_port, 6x, 16s local, 16s peer",
)
NAME_RECORD = CStruct(
    "name_record",
    "10x, B head.flags, 3x, H head.size, Q id, Q inode, I filesystem, I mode, 48s socket",
)

# state.h and select.h
RUN = CStruct(
    "run", "I enabled, 12x, Q calibration_ns, 8x, Q lost_calls, Q lost_other, Q scheduling_ns, 8x"
)
SUBMISSION = CStruct("submission", f"{RING_FACTS.size}s facts, 64x, B pending, 7x")
THREAD = CStruct(
    "thread",
    f"56x identity, x, B in_call, 6x, {SUBMISSION.size}x submission, {EVENT.size}x event",
    whole=False,
)
RULE = CStruct("rule", "q uid, Q cgroup")

# plan.h
SLOT = CStruct(
    "slot", "B op, B arg, B when, B part, B length_arg, B indirect, H unit, H limit, H skip"
)
VECTOR = CStruct("vector", "B shape, B arg, B when, B length_arg, H count, H stride")
PLAN = CStruct(
    "plan",
    f"""B traced, B traits, B arg_count, B file_arg, B slot_count, B switch_arg, B whole,
    B whole_arg, I switch_mask, B ids, 3x, {VECTOR.size}s vector,
    {SLOT_COUNT * SLOT.size}s slots""",
)
VARIANT_KEY = CStruct("variant_key", "I index, I value")

# uring_state.h. An operation begins as a THREAD does.
MEMBER = CStruct("member", "Q offset, Q mask")
OPERATION_PLAN = CStruct(
    "operation_plan",
    f"""{PLAN.size}s plan, {6 * MEMBER.size}s members, {MEMBER.size}s multishot_if,
    {MEMBER.size}s other_if, I data_faults, B request_arg, B buffer, 2x""",
)

# batches.h and counts.h
BATCHED_ROW = CStruct("batched_row", f"4x type, 2x, 2x size, {EVENT.size}x event")
BATCH_STATE = CStruct("batch_state", "4x, I rows, 4x, I limit, I operations, 108x")
COUNT_KEY = CStruct("count_key", "Q thread, 8x, i number, H abi, H error")
COUNT = CStruct("count", "Q calls, Q total_ns, Q min_ns, Q max_ns")

# stacks.h and stack_changes.h
SNAPSHOT = CStruct(
    "snapshot",
    """4x kind, I tag, Q time_ns, Q start_stack, Q end_code, Q base, I pid, I size, I kernel_size,
    I exact, 512x kernel, 272x registers, 8x trampoline, 8x return_count, 1024x returns""",
)
STACK_CHANGES = CStruct(
    "stack_changes",
    "4x kind, I tag, Q time_ns, Q start_stack, Q end_code, Q base, I pid, I size, Q mirror",
)
STACK_COUNTS = CStruct("stack_counts", "8x, Q lost")

# python.h and python_objects.h
PYTHON_LAYOUT = CStruct(
    "python_layout",
    """B thread_id, B frame, B frame_in_cframe, B previous_cframe, B frame_bytes, B previous,
    B code, B instruction, B owner, B is_entry, B copy_index, B first_line, B file, B name, B lines,
    B version, B copies, B bytecode, B type, B length, B bytes, B state, B state_shift,
    B ascii_text, B wide_text, x, H type_size""",
)
PYTHON_STACK = CStruct("python_stack", "4x kind, I tag, I layout, I complete")
PYTHON_FRAME = CStruct(
    "python_frame", "Q name, Q file, Q lines, i first_line, i instruction, Q entered"
)
PYTHON_OBJECT = CStruct("python_object", "4x kind, I epoch, Q id, I size, I width")

# faults.c
SEEN = CStruct("seen", "Q count, 56x")

# chosen_tracepoints.c
LOCATOR = CStruct("locator", "H offset, H base")
RECORD_PLAN = CStruct(
    "record_plan",
    f"I id, I size, {LOCATORS_MAX * LOCATOR.size}s locators, {2 * POINTED_STRINGS_MAX}s strings",
)

# clocks.h
SENT_STINT = CStruct(
    "stint",
    """Q thread, Q woken_by, q ran_ns, q left_ns, q woken_ns, q until_ns, q throttled_ns,
    H cpu, B pause, B waker, B open, 3x""",
)

# probes.h
STEP = CStruct("step", "Q offset, Q size")
FETCH = CStruct(
    "fetch",
    f"""H source, H index_source, B index_shift, b index_size, B flags, B step_count,
    {STEPS_MAX * STEP.size}s steps""",
)
PROBE = CStruct(
    "probe",
    f"""B flags, B abi, B fetch_count, B result_bits, B popped, B link_source, H stack_source,
    H result_source, H goroutine_source, I missed, {ARGUMENTS_MAX * FETCH.size}s fetches""",
)
HIT_KEY = CStruct("hit_key", "I probe, I tid, 8x, Q frame")
HIT = CStruct("hit", "Q caller", whole=False)

# tls_calls.h and tls_syscalls.h
TLS_PLAN = CStruct(
    "tls_plan",
    """B role, B function, B count, B abi, H sources[0], H sources[1], H sources[2], H sources[3],
    H stack_source, H result_source, H link_source""",
)
CODE_CHANGE = CStruct("code_change", "Q pid, Q time_ns")

TWINS = {
    one.name: one
    for one in (FIELD_HEAD, FILE_FIELD, PROCESS_FIELD, *globals().values())
    if isinstance(one, CStruct)
}
_DEFINITION = re.compile(r"^struct (?:\S+ )?(\w+) {$.*?^};", re.MULTILINE | re.DOTALL)


def with_assertions(source: str) -> str:
    def checked(match: re.Match[str]) -> str:
        return match[0] + (TWINS[match[1]].assertions() if match[1] in TWINS else "")

    return _DEFINITION.sub(checked, source)
