"""What the cycle model remembers: when each resource is next free, and what each warp is waiting for."""

from enum import IntEnum, auto

import numba
import numpy as np

from gpuarch._jit import pointer_to, struct, unit
from gpuarch.memory.cache import LINE
from gpuarch.memory.channels import SERVER
from gpuarch.simt.state import GROUPS, MACHINE_TYPE

NEVER = 1e18
WINDOW = 32  # SMs take turns to advance this many cycles, which is how finely they see each other's requests


class Pipe(IntEnum):
    FP32 = 0
    INT = auto()
    FP64 = auto()
    SFU = auto()
    MEMORY = auto()  # the SM's one queue to L1 and shared memory
    CONTROL = auto()
    MULTIPLY = auto()  # integer multiplies, on the FP32 lanes
    TENSOR = auto()
    EITHER = auto()  # an integer add, which the assembler may also write as a multiply-add


class Stall(IntEnum):
    """Why a warp did not issue in a cycle."""

    ARITHMETIC_RESULT = 0
    GLOBAL_MEMORY = auto()
    SHARED_MEMORY = auto()
    BARRIER = auto()
    BRANCH = auto()
    FENCE = auto()
    BUSY_PIPE = auto()
    MEMORY_QUEUE = auto()
    NOT_SELECTED = auto()


class Level(IntEnum):
    L1 = 0
    READ_ONLY = auto()
    CONSTANT = auto()
    SECOND_CONSTANT = auto()
    L2 = auto()


def _record(reals: str, integers: str = "", **arrays: int) -> np.dtype:
    fields = [(name, np.float64) for name in reals.split()] + [(name, np.int64) for name in integers.split()]
    return np.dtype(fields + [(name, np.float64, (size,)) for name, size in arrays.items()])


# For each instruction: its machine instructions, the cycles that it holds its pipe, and those until its result.
# A short `if` is predicated: its branch costs nothing, but `skipped` instructions issue even when no lane needs them.
COST = _record("count hold latency skipped", "pipe holds_warp is_predicated merged_bytes", stalls=len(Stall))
COPIES = _record("open", "committed", groups=GROUPS)  # for each warp, when its asynchronous copies land
WAITING = _record("ready since", "pipe reason lanes pc")  # for each warp, about its next instruction
RESULT = _record("ready", "reason")  # the scoreboard: one for each of a warp's registers
SCHEDULER = _record("wake free issued used_memory", pipe_free=len(Pipe), pipe_busy=len(Pipe))
SM = _record("wake end l1_free port_free l1_busy port_busy")
CACHE = _record("latency", "first sets ways is_hashed fills_lines")  # one for each Level
# One instruction of a timeline. Its warp last issued at `since`, had operands at `ready` and a pipe at `unblocked`.
LOGGED = _record("cycle since ready unblocked pipe_start pipe_end done", "scheduler block warp pc lanes pipe reason")
CLOCKS = _record(
    "window dispatcher end "
    "l2_latency far_latency dram_latency barrier_latency branch_latency reconvergence_latency "
    "block_latency block_interval atomic_interval "
    "slice_request slice_read slice_write dram_read dram_write"  # cycles for a request, or a sector
)

TIMING, _TYPE = struct(
    "sm_count schedulers dual_issue warps_per_scheduler registers next_sm free_head free_tail accesses "
    "l1_caches_global l1_keeps_stores l2_partitions slices channels dram_whole_pairs shared_atomic_retry "
    "priority window_start window_end window_share reserved_ways "  # lines that should stay in L2
    "l1_hits l1_sectors l2_hits l2_sectors constant_hits constant_reads dram_reads dram_writes "
    "logged_sm logged log_limit",
    {
        "clocks": CLOCKS,
        "costs": COST,
        "waiting": WAITING,
        "copies": COPIES,
        "landings": np.float64,  # for each slot, of the copies that each of 16 barriers in shared memory awaits
        "warp_at": np.int64,  # the machine's warp at each place of each scheduler, or -1
        "place_of": np.int64,
        "scoreboard": RESULT,
        "scheduler": SCHEDULER,
        "sms": SM,
        "free_slots": np.int64,  # a queue
        "bases": np.int64,  # each region's physical address
        "preloads": np.int64,  # how many of its lines start in L2
        "levels": CACHE,
        "sm_tags": np.int64,
        "sm_lines": LINE,
        "l2_tags": np.int64,
        "l2_lines": LINE,
        "slice": SERVER,
        "channel": SERVER,
        "log": LOGGED,
    },
)
timing_at = pointer_to(_TYPE)
timed_unit = unit(_TYPE, MACHINE_TYPE, numba.int64, numba.int64, numba.float64)
