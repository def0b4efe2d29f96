"""Everything that the simulated GPU remembers, as NumPy records that Python and Numba both read."""

from enum import IntEnum, auto

import numba
import numpy as np

from gpuarch._jit import Lanes, Record, inline, lane_count, pointer_to, starting_at, struct, unit
from gpuarch.ptx.isa import INSTRUCTION, MULTIPLY, Space

FULL = 0xFFFFFFFF
NOWHERE = 1 << 40  # a rank that no instruction has
GROUPS = 32  # of asynchronous copies, whose times are remembered for each warp
STACK_DEPTH = 66  # each split leaves fewer lanes and adds at most two entries


class Status(IntEnum):
    """Why the engine returned to Python."""

    RUNNING = 0  # it has issued the instructions that it was allowed
    FINISHED = auto()
    BUSY = auto()  # a sweep is taking a while, and Python should have a chance to interrupt it
    BEFORE_STEP = auto()  # a traced warp is about to issue
    AFTER_STEP = auto()
    PRINT = auto()
    TRAP = auto()
    OUT_OF_BOUNDS = auto()
    MISALIGNED = auto()
    READ_ONLY = auto()
    NOT_A_TEXTURE = auto()
    PARTIAL_WARP = auto()
    BAD_TILE = auto()
    ALL_BLOCKED = auto()
    FINDING = auto()


class Finding(IntEnum):
    """What the checker has caught."""

    RACE = auto()
    UNWRITTEN = auto()
    UNAWAITED = auto()
    PAST_AXIS = auto()
    PARTIAL_BARRIER = auto()
    TWO_BARRIERS = auto()
    BAD_MASK = auto()


def _record(numbers: str, **arrays: int) -> np.dtype:
    return np.dtype([(n, np.int64) for n in numbers.split()] + [(n, np.int64, (size,)) for n, size in arrays.items()])


WARP = _record(
    "pc mask "  # the path that is running, and its lanes
    "live "  # lanes that have not exited
    "stalled "  # no lane can issue
    "barrier "  # the block barrier that the whole warp has reached, or -1
    "slot index first_row "  # where its block is, its number in the block, and where its registers start
    "depth join "  # the reconvergence stack: entries below the running path, and where that path ends
    "at_barrier meeting yielded "  # a PC per thread: lanes at a block barrier, at a collective, or letting others go
    "next_rank patience",  # the rank of the earliest other path, and instructions until this one must yield
    stack_pc=STACK_DEPTH,
    stack_mask=STACK_DEPTH,
    stack_join=STACK_DEPTH,
    lane_pc=32,
    padding=3,  # to a whole number of this computer's cache lines
)

# A slot is room for one resident block on one SM.
SLOT = _record(
    "block sm live_warps clock elapsed",  # `elapsed` ticks join the clock at the head of the queue
    block_index=3,
    arrived=16,  # for each barrier: warps that have arrived, warps expected (0 for all), and its vote
    expected=16,
    voters=16,
    ayes=16,
)

REGION = _record("host size written shadow cell_shift written_map")  # the last three are the checker's
# One for each instruction. Requests and transfers (sectors, or wavefronts in shared memory) are kept for each Space.
COUNTERS = _record("issued lanes executed split conflicts", requests=len(Space), transfers=len(Space))
DISPATCH = _record("sm slot start end")  # one for each of the first blocks

# The checker's. A cell shadows a few bytes: their writer and two other users, and the signal last sent through them
# (for a barrier, in an even phase and in an odd one).
CELL = np.dtype(
    [(name, np.int32, (3,)) for name in ("thread", "time", "pc")]
    + [("sent", np.int32, (2,)), ("value", np.int32), ("group", np.int32), ("is_mixed", np.int32)]
)  # mixed: a user may be more than a reader. `group`, from 1, is that of the asynchronous copy that wrote it
# `met` is the time of the latest barrier or syncwarp, `heard` that of the latest signal read, and `known_fence` that
# of the latest fence known of.
BLOCK_HISTORY = _record("began met heard fence known_fence arrivals barrier_pc barrier_thread", named=16)
WARP_HISTORY = _record(
    "met arrived awaits committed landed", heard=32, known_fence=32, met_lane=32 * 32, landed_at=GROUPS
)

MACHINE, MACHINE_TYPE = struct(
    "independent_threads path_patience bank_bytes word_bytes tensor_products tensor_extra_bits "
    "grid_x grid_y block_count block_threads warps_per_block slot_count shared_bytes local_bytes region_count "
    "next_block finished_blocks logged_blocks queued "
    "issued issue_limit "
    "turn_slot turn_warp turn_issued turn_longest turn_rounds turn_over sweep "  # where `run` resumes
    "traced_block traced_warps announced "
    "last_warp last_pc last_mask waiting fault_lane "
    "page_shift page_room pages_logged "
    "checking clock finding other_thread other_pc barrier_pc barrier_thread",
    {
        "code": INSTRUCTION,
        "multiplies": MULTIPLY,
        "lists": np.int32,
        "scratch": np.float64,
        "counters": COUNTERS,
        "rows": np.int64,
        "thread_index": np.int64,  # [warp, axis, lane]
        "warps": WARP,
        "slots": SLOT,
        "queue": np.int64,  # a heap of slots
        "dispatch": DISPATCH,
        "regions": REGION,
        "addresses": np.int64,  # of the latest memory instruction
        "page_log": np.int64,
        "block_history": BLOCK_HISTORY,
        "warp_history": WARP_HISTORY,
        "thread_fences": np.int32,  # [thread, scope]: accesses before this time have been fenced
        "block_fences": np.int32,
    },
)
machine_at = pointer_to(MACHINE_TYPE)
instruction_unit = unit(MACHINE_TYPE, numba.from_dtype(WARP), numba.from_dtype(INSTRUCTION), numba.int64)


@inline
def row(m: Record, w: Record, operand: int) -> Lanes:
    """The 32 values of a register or constant."""
    return starting_at(m.rows, 32 * (operand + (w.first_row if operand >= 0 else 0)))


@inline
def write_back(target: Lanes, values: Lanes, keep: int, mask: int) -> None:
    if mask == FULL:
        for lane in range(lane_count()):
            target[lane] = values[lane] & keep
    else:
        for lane in range(lane_count()):
            chosen = -(mask >> lane & 1)
            target[lane] = values[lane] & keep & chosen | target[lane] & ~chosen


@inline
def true_lanes(predicate: Lanes) -> int:
    mask = 0
    for lane in range(lane_count()):
        mask |= (predicate[lane] & 1) << lane
    return mask
