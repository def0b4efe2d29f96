"""Hopper's engines (chapter 25). Each has a queue of its own, so a warp waits only when it asks to."""

import numpy as np

from gpuarch._jit import inline, jit, unit
from gpuarch.assembler.pipes import Pipe
from gpuarch.memory.cache import LINE_BYTES
from gpuarch.memory.coalescer import SECTOR_BYTES
from gpuarch.memory.tensor_map import find_row
from gpuarch.ptx.instruction import Instruction
from gpuarch.ptx.isa import Op
from gpuarch.simt.clusters.ranks import first_slot
from gpuarch.simt.engines.bulk_copies import describe
from gpuarch.simt.lanes import has
from gpuarch.simt.state import Machine
from gpuarch.timing.caches import drop_from_l1, read_beyond_sm, through_port, write_l2
from gpuarch.timing.clusters import through_network
from gpuarch.timing.copies import commit, groups_of
from gpuarch.timing.state import SPLIT_BARRIERS, Chip, Scheduler

SHORTEST = 16  # the cycles that a multiply takes to bring A in, even from registers, as measured on an H100
MOST_CROWDED = 0.9  # assumed: the most of shared memory's passes that multiplies keep from loads and stores


@unit
def send_to_engine(chip: Chip, machine: Machine, scheduler: Scheduler, now: float) -> None:
    latest, entry = machine.latest, chip.log.entries[chip.log.count]
    instruction = machine.code[latest.pc]
    entry.pipe, entry.pipe_start, entry.pipe_end, entry.done = Pipe.CONTROL.value, now, now + 1, now + 1
    if instruction.op == Op.COMMIT_GROUP and latest.lanes:
        commit(groups_of(chip, latest.warp, instruction.engine))
    elif instruction.op == Op.MULTIPLY_SLICE and latest.lanes:
        start_multiply(chip, machine, scheduler, now)
    elif instruction.op == Op.BULK_LOAD or instruction.op == Op.BULK_STORE:
        for lane in range(32):
            if has(latest.lanes, lane):
                entry.done = start_copy(chip, machine, instruction, lane, now)


@inline
def start_multiply(chip: Chip, machine: Machine, scheduler: Scheduler, now: float) -> None:
    """It queues for the warp's tensor core. The four warps share the passes through shared memory that read A and B."""
    sm = chip.sms[chip.current_sm]
    instruction, cost = machine.code[machine.latest.pc], chip.costs[machine.latest.pc]
    form, tensor = machine.multiplies[instruction.multiply], Pipe.TENSOR.value
    passes = (64 * form.a_is_shared + 8 * form.pieces) * 32 / LINE_BYTES
    start = max(scheduler.pipe_free[tensor], now)
    end = scheduler.pipe_free[tensor] = start + max(cost.hold, passes * sm.pass_cycles, SHORTEST)
    sm.crowded_until, sm.crowding = (
        max(sm.crowded_until, end),
        min(passes * sm.pass_cycles / (end - start), MOST_CROWDED),
    )
    sm.l1_busy += passes * sm.pass_cycles / 4
    scheduler.pipe_busy[tensor] += cost.hold
    scheduler.pipe_open[tensor] = np.floor(end)
    groups_of(chip, machine.latest.warp, instruction.engine).open = end + cost.latency
    entry = chip.log.entries[chip.log.count]
    entry.pipe, entry.pipe_start, entry.pipe_end, entry.done = tensor, start, end, end + cost.latency


@jit
def start_copy(chip: Chip, machine: Machine, instruction: Instruction, lane: int, now: float) -> float:
    """The SM's one copy engine asks L2 for a box line by line, at its own rate. Returns when it is through."""
    sm, warp, box = chip.sms[chip.current_sm], machine.warps[machine.latest.warp], machine.box
    describe(machine, warp, instruction, lane)
    is_load, done = instruction.op == Op.BULK_LOAD, now
    began = sm.copier_free = max(sm.copier_free, now)
    if instruction.is_between_blocks:
        done = through_network(chip, box.row_bytes / SECTOR_BYTES, now)
    for number in range(0 if instruction.is_between_blocks else box.rows):
        offset, first, end = find_row(box, number)
        address, stop = chip.bases[box.region] + offset + first, chip.bases[box.region] + offset + end
        while address < stop:
            line = address // LINE_BYTES
            size = min(stop, (line + 1) * LINE_BYTES) - address
            low, high = (address // SECTOR_BYTES) % 4, ((address + size - 1) // SECTOR_BYTES) % 4
            sectors, count = (2 << high) - (1 << low), high - low + 1
            if is_load:
                done = max(done, read_beyond_sm(chip, line, sectors, now, sm.copier_free))
            else:
                drop_from_l1(chip, line)
                packets = count + (size < SECTOR_BYTES * count)  # with a mask of bytes, if it needs one
                through_port(chip, packets, sm.copier_free)
                chip.end = max(chip.end, (now + write_l2(chip, line, sectors, packets, size, now)) / 2)
                done = sm.port_free + chip.delays.bulk_store_latency
            sm.copier_free += chip.delays.bulk_line
            address += size
    chip.end = max(chip.end, done)
    if is_load:
        land(chip, machine, done, sm.copier_free - began, now)
    else:
        groups = groups_of(chip, machine.latest.warp, instruction.engine)
        groups.open = max(groups.open, done)
    return done


@inline
def land(chip: Chip, machine: Machine, done: float, cycles: float, now: float) -> None:
    """A multicast reads L2 once, but takes as many cycles of each receiver's engine as of the sender's."""
    box, first = machine.box, first_slot(machine, machine.warps[machine.latest.warp].slot)
    for rank in range(machine.cluster_size):
        if has(box.receivers, rank):
            barrier = SPLIT_BARRIERS * (first + rank) + (box.barrier >> 3) % SPLIT_BARRIERS
            chip.landings[barrier] = max(chip.landings[barrier], done)
            if cycles and (first + rank) % chip.sm_count != chip.current_sm:
                receiver = chip.sms[(first + rank) % chip.sm_count]
                receiver.copier_free = max(receiver.copier_free, now) + cycles
                chip.landings[barrier] = max(chip.landings[barrier], receiver.copier_free + chip.delays.l2_latency)
