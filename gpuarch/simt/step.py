"""One warp issues one instruction. Every run, whether timed, checked or traced, is made of this step."""

from gpuarch._jit import count_ones, inline, lowest_bit, new_lanes, pasted, switch
from gpuarch.ptx.instruction import Instruction
from gpuarch.ptx.isa import Family, Op
from gpuarch.simt import hooks
from gpuarch.simt.access import access
from gpuarch.simt.access_shortcuts import accessed_at_once
from gpuarch.simt.arithmetic import LANE_FUNCTIONS
from gpuarch.simt.control import reconverge, split, synchronise
from gpuarch.simt.engines import use_engine
from gpuarch.simt.lanes import row, true_lanes, write_back
from gpuarch.simt.matrices import use_tensor_core
from gpuarch.simt.shortcuts import computed_at_once
from gpuarch.simt.special import read_special
from gpuarch.simt.state import Machine, Status, Warp
from gpuarch.simt.textures import sample

each_lane = switch(LANE_FUNCTIONS)


@pasted
def step(machine: Machine, warp: Warp) -> int:
    """Fetch the running path's instruction, carry it out, and choose the path that runs next. Returns a Status."""
    instruction, counters = machine.code[warp.pc], machine.counters[warp.pc]
    lanes = warp.active
    if instruction.guard:
        lanes &= true_lanes(row(machine, warp, instruction.guard)) ^ instruction.guard_flip
    counters.issued += 1
    counters.lanes += count_ones(warp.active)
    counters.executed += count_ones(lanes)
    machine.latest.pc, machine.latest.lanes, machine.latest.is_waiting = warp.pc, lanes, False
    warp.pc += 1

    status = Status.RUNNING.value
    if instruction.family == Family.ARITHMETIC:
        if not computed_at_once(machine, warp, instruction, lanes):
            compute(machine, warp, instruction, lanes)
    elif instruction.family == Family.BRANCH:
        branch(machine, warp, instruction, lanes)
    elif lanes:
        status = send_to_unit(machine, warp, instruction, lanes)

    if warp.active != warp.live and not warp.is_stalled:
        reconverge(machine, warp)
    return status


@pasted
def compute(machine: Machine, warp: Warp, instruction: Instruction, lanes: int) -> None:
    """All 32 lanes compute, and the mask decides which of them keep the result."""
    a, b = row(machine, warp, instruction.a), row(machine, warp, instruction.b)
    c, e = row(machine, warp, instruction.c), row(machine, warp, instruction.e)
    result = new_lanes()
    each_lane(instruction.op, result, instruction, a, b, c, e)
    write_back(row(machine, warp, instruction.d), result, instruction.result_mask, lanes)


@inline
def branch(machine: Machine, warp: Warp, instruction: Instruction, taken: int) -> None:
    """If the active lanes disagree, the warp diverges."""
    if taken == warp.active:
        warp.pc = instruction.target
        machine.latest.is_waiting = instruction.waits_if_taken
    elif not taken:
        machine.latest.is_waiting = instruction.waits_if_not
    else:
        machine.counters[machine.latest.pc].splits += 1
        split(machine, warp, instruction, taken)


@inline
def send_to_unit(machine: Machine, warp: Warp, instruction: Instruction, lanes: int) -> int:
    """Any instruction that is neither arithmetic nor a branch."""
    family, status = instruction.family, Status.RUNNING.value
    if family == Family.MEMORY:
        warp.last_access, warp.last_lane = machine.latest.pc, lowest_bit(lanes)
        if not accessed_at_once(machine, warp, instruction, lanes):
            status = access(machine, warp, instruction, lanes)
    elif family == Family.SPECIAL:
        read_special(machine, warp, instruction, lanes)
    elif family == Family.SYNC:
        synchronise(machine, warp, instruction)
    elif family == Family.TENSOR:
        status = use_tensor_core(machine, warp, instruction, lanes)
    elif family == Family.TEXTURE:
        status = sample(machine, warp, instruction, lanes)
    elif family == Family.ENGINE:
        status = use_engine(machine, warp, instruction, lanes)
    elif family == Family.HOST:
        status = Status.TRAP.value if instruction.op == Op.TRAP else Status.REQUEST.value
    elif family == Family.ORDERING and machine.checker:
        hooks.note_ordering(machine, warp, instruction, lanes)
    elif family == Family.CHECK and machine.checker:
        hooks.note_index(machine, warp, instruction, lanes)
    return Status.VIOLATION.value if machine.has_violation else status
