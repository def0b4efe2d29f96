"""One warp scheduler (chapter 5): choose a ready warp, issue its instruction, and find when it can issue again."""

import numpy as np

from gpuarch._jit import inline, jit
from gpuarch.assembler.pipes import Pipe
from gpuarch.ptx.isa import Barrier, Op, Scope, Space
from gpuarch.simt.dispatch import finish_block
from gpuarch.simt.state import Counters, Machine, Status
from gpuarch.simt.untimed import step_once
from gpuarch.timing.caches import forget_l1
from gpuarch.timing.clusters import free_together, wake_cluster
from gpuarch.timing.pipes import pipe_ready, send_down_pipe
from gpuarch.timing.scoreboard import look_ahead, seat_of, wake
from gpuarch.timing.shortcuts import UNDECIDED, choose_without_branches, set_rank
from gpuarch.timing.stalls import explain_wait, log_issue
from gpuarch.timing.state import LAST_RANK, NEVER, PATIENCE, Chip, Policy, Scheduler, Seat, Stall


@inline
def take_turn(chip: Chip, machine: Machine, number: int) -> int:
    """One cycle of one scheduler. If no warp is ready, it sleeps until one will be."""
    scheduler = chip.schedulers[number]
    now = scheduler.wake
    chosen, soonest = choose_without_branches(chip, machine, number, now)
    if chosen == UNDECIDED:
        chosen, soonest = choose(chip, number, now)
    if chosen < 0:
        scheduler.wake = np.ceil(soonest)
        return Status.RUNNING.value
    seat, scheduler.last_seat = chip.seats[chosen], chosen
    if chip.policy == Policy.ROUND_ROBIN:  # to the back of the queue
        set_rank(chip, chosen, int(now) + 2)
    for _ in range(2):  # the second time is a dual issue
        status = issue(chip, machine, number, seat, now)
        if status != Status.RUNNING or ready_at(chip, scheduler, seat) > now:
            break
    scheduler.wake = scheduler.free
    return status


@inline
def ready_at(chip: Chip, scheduler: Scheduler, seat: Seat) -> float:
    """When a warp will have both its operands and its pipe."""
    return max(seat.ready, pipe_ready(chip, scheduler, seat.pipe))


@jit
def choose(chip: Chip, number: int, now: float) -> tuple[int, float]:
    """The seat to issue from, or -1, and the soonest that any is ready.

    A greedy scheduler keeps to the warp that issued last for as long as it is ready. Otherwise the lowest rank wins.
    """
    scheduler, is_greedy = chip.schedulers[number], chip.policy != Policy.ROUND_ROBIN
    chosen, lowest, soonest = -1, LAST_RANK, NEVER
    for place in range(number * chip.seats_per_scheduler, (number + 1) * chip.seats_per_scheduler):
        seat = chip.seats[place]
        ready = ready_at(chip, scheduler, seat)
        rank = 1 if is_greedy and place == scheduler.last_seat else seat.rank
        if seat.ready < now - PATIENCE:
            rank = 0
        soonest = min(soonest, ready)
        if ready <= now and rank < lowest:
            chosen, lowest = place, rank
    return chosen, soonest


@inline
def issue(chip: Chip, machine: Machine, number: int, seat: Seat, now: float) -> int:
    """Step the warp, which does the instruction's work, and then charge for it."""
    scheduler, warp = chip.schedulers[number], machine.warps[seat.warp]
    instruction, cost, counters = machine.code[warp.pc], chip.costs[warp.pc], machine.counters[warp.pc]
    active, passes_before, splits_before = warp.active, passes_so_far(counters), counters.splits
    explain_wait(chip, scheduler, seat, warp.pc, now)

    machine.latest.warp, machine.cycle = seat.warp, int(now) + 1
    status = step_once(machine, warp)
    if status != Status.RUNNING and status != Status.REQUEST:
        return status

    send_down_pipe(chip, machine, scheduler, passes_so_far(counters) - passes_before, now)
    log_issue(chip, machine, number, active, now)
    has_split = counters.splits > splits_before
    earliest, reason = next_chance(chip, machine, scheduler, active, has_split, now)
    seat.since, seat.lanes = now + cost.slots, 0 if cost.is_predicated or has_split else active

    if instruction.op == Op.BARRIER or instruction.op == Op.EXIT:
        seat.ready = NEVER
        if machine.uses_clusters and (instruction.op == Op.EXIT or instruction.barrier >= Barrier.CLUSTER_ARRIVE):
            wake_cluster(chip, machine, seat.warp, instruction, now)
        release_warps(chip, machine, warp.slot, now)
    elif status == Status.REQUEST:  # no looking ahead: Python has yet to read the operands
        seat.ready, seat.pipe, seat.pc = earliest, Pipe.CONTROL.value, warp.pc
    else:
        look_ahead(chip, machine, seat, reason, earliest)
    scheduler.issued += cost.slots
    scheduler.free = now + cost.slots
    return status


@inline
def passes_so_far(counters: Counters) -> int:
    return counters.transfers[Space.SHARED.value] + counters.transfers[Space.CONST.value]


@inline
def next_chance(
    chip: Chip, machine: Machine, scheduler: Scheduler, active: int, has_split: bool, now: float
) -> tuple[float, int]:
    """The soonest that the warp may issue again, whatever its operands, and the Stall that holds it until then."""
    pc = machine.latest.pc
    instruction, cost = machine.code[pc], chip.costs[pc]
    if instruction.op == Op.FENCE and instruction.releases >= Scope.CLUSTER:
        forget_l1(chip, chip.current_sm)
        return now + cost.latency, Stall.FENCE.value
    if instruction.op == Op.BRANCH and cost.is_predicated:
        all_skip = machine.latest.lanes == active
        return now + cost.skipped if all_skip else now, Stall.BRANCH.value
    if instruction.op == Op.BRANCH:
        jumps = has_split or machine.warps[machine.latest.warp].pc != pc + 1
        decided = now + max(cost.slots, cost.latency)
        return decided + chip.delays.branch_latency if jumps else decided, Stall.BRANCH.value
    if cost.holds_warp:
        return now + max(cost.slots, cost.latency), Stall.ARITHMETIC_RESULT.value
    may_pair = chip.has_dual_issue and cost.slots == 1 and scheduler.free <= now
    return now if may_pair else now + cost.slots, Stall.ARITHMETIC_RESULT.value


@jit
def release_warps(chip: Chip, machine: Machine, slot_number: int, now: float) -> None:
    """After a barrier or an exit: wake the warps that it has let go, and free the slot if the block has ended."""
    slot, sm = machine.slots[slot_number], chip.sms[chip.current_sm]
    for number in range(slot_number * machine.warps_per_block, (slot_number + 1) * machine.warps_per_block):
        if not machine.warps[number].is_stalled and seat_of(chip, number).ready == NEVER:
            when = max(now + chip.delays.barrier_latency, sm.barrier_free)
            sm.barrier_free = when + chip.delays.barrier_interval
            wake(chip, machine, number, when, Stall.BARRIER.value)
    if not slot.live_warps:
        slot.clock, chip.end = int(now), max(chip.end, now)
        sm.end = max(sm.end, now)
        finish_block(machine, slot)
        free_together(chip, machine, slot_number)
