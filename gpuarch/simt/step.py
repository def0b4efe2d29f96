"""One warp issues one instruction. Every run, traced or not, is made of this step."""

from gpuarch._jit import Lanes, Record, count_ones, lane_count, new_lanes, pasted, starting_at, switch
from gpuarch.ptx.isa import Op, Special
from gpuarch.simt import floats  # noqa: F401 (it registers its lane functions)
from gpuarch.simt.access import access, quick_shared_load
from gpuarch.simt.causality import check_axis, note_fence
from gpuarch.simt.control import reconverge, split, synchronise
from gpuarch.simt.integers import LANE_FUNCTIONS
from gpuarch.simt.matrices import matrix_step
from gpuarch.simt.sampling import sample
from gpuarch.simt.state import Status, instruction_unit, row, true_lanes, write_back

each_lane = switch(LANE_FUNCTIONS)


@pasted
def compute(m: Record, w: Record, i: Record, mask: int) -> None:
    """All 32 lanes compute; the mask decides which of them keep the result."""
    result = new_lanes()
    each_lane(i.op, result, i, row(m, w, i.a), row(m, w, i.b), row(m, w, i.c), row(m, w, i.e))
    write_back(row(m, w, i.d), result, i.keep, mask)


@instruction_unit
def read_special(m: Record, w: Record, i: Record, mask: int) -> int:
    which, slot = i.mode, m.slots[w.slot]
    result: Lanes = new_lanes()
    if which <= Special.TID_Z:
        result = starting_at(m.thread_index, (w.index * 3 + which) * 32)
    elif Special.LANEID <= which <= Special.LANEMASK_GE:
        for lane in range(32):
            own, below = 1 << lane, (1 << lane) - 1
            result[lane] = (lane, own, below, below | own, ~(below | own), ~below)[which - Special.LANEID.value]
    else:
        if which <= Special.CTAID_Z:
            value = slot.block_index[which - Special.CTAID_X.value]
        else:
            value = (w.index, slot.sm, m.issued, mask)[which - Special.WARPID.value]
        for lane in range(lane_count()):
            result[lane] = value
    write_back(row(m, w, i.d), result, i.keep, mask)
    return Status.RUNNING.value


@pasted
def step(m: Record, w: Record) -> int:
    i, counters, mask = m.code[w.pc], m.counters[w.pc], w.mask
    counters.issued += 1
    counters.lanes += count_ones(mask)
    if i.guard:
        mask &= true_lanes(row(m, w, i.guard)) ^ i.negate
    counters.executed += count_ones(mask)
    m.last_pc, m.last_mask = w.pc, mask
    w.pc += 1
    status, is_waiting = Status.RUNNING.value, False
    if i.op < Op.SPECIAL:
        compute(m, w, i, mask)
    elif i.op == Op.BRANCH:
        if mask == w.mask:
            w.pc, is_waiting = i.target, i.waits_if_taken != 0
        elif not mask:
            is_waiting = i.waits_if_not != 0
        else:
            counters.split += 1
            split(m, w, i, mask)
    elif not mask:
        pass
    elif i.op == Op.NOTHING:
        if m.checking:
            note_fence(m, w, i, mask)
    elif i.op == Op.SPECIAL:
        read_special(m, w, i, mask)
    elif i.op <= Op.ATOMIC:
        status = Status.RUNNING.value if quick_shared_load(m, w, i, mask) else access(m, w, i, mask)
    elif i.op == Op.TEXTURE:
        status = sample(m, w, i, mask)
    elif i.op == Op.MATRIX:
        status = matrix_step(m, w, i, mask)
    elif i.op <= Op.COLLECTIVE:
        status = synchronise(m, w, i, mask)
    elif i.op == Op.CHECK_AXIS:
        status = check_axis(m, w, i, mask)
    else:
        status = Status.PRINT.value if i.op == Op.PRINT else Status.TRAP.value
    m.waiting = is_waiting
    if w.mask != w.live and not w.stalled:
        reconverge(m, w, i, is_waiting)
    return status
