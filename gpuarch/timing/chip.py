"""The timed run: blocks are dispatched, and the SMs advance together in short windows, skipping idle time."""

from gpuarch._jit import inline
from gpuarch.memory.cache import LINE_BYTES
from gpuarch.simt.dispatch import start_block
from gpuarch.simt.shortcuts import Shortcut
from gpuarch.simt.state import Machine, Status
from gpuarch.timing.caches import preload
from gpuarch.timing.issue import take_turn
from gpuarch.timing.prefetch_shortcuts import prefetch_warp
from gpuarch.timing.scoreboard import seat_of, wake
from gpuarch.timing.shortcuts import next_of_four, set_rank
from gpuarch.timing.state import LAST_RANK, NEVER, WINDOW, Chip, Policy, Stall

machine_at, chip_at = Machine.at, Chip.at


def run(machine_address: int, chip_address: int) -> int:
    """Issue instructions up to the machine's limit. Returns a Status, and can be called again to go on."""
    machine, chip = machine_at(machine_address), chip_at(chip_address)
    warm_l2(chip, machine)
    while machine.finished_blocks < machine.block_count:
        if machine.issued >= machine.issue_limit:
            return Status.RUNNING.value
        while chip.current_sm < chip.sm_count:
            status = advance_sm(chip, machine)
            if status != Status.RUNNING:
                return status
            chip.current_sm += 1
        next_window = dispatch_blocks(chip, machine)
        for number in range(chip.sm_count):
            next_window = min(next_window, chip.sms[number].wake)
        chip.current_sm, chip.window = 0, next_window
        if next_window == NEVER and find_blocked_slot(machine):
            return Status.ALL_BLOCKED.value
    return Status.FINISHED.value


@inline
def advance_sm(chip: Chip, machine: Machine) -> int:
    """Give the current SM's schedulers their turns, in order of time, until the end of the window."""
    sm, window_end, turns = chip.sms[chip.current_sm], chip.window + WINDOW, 0
    while sm.wake < window_end:
        prefetch_warp(chip, machine, turns)
        turns += 1
        is_quick = machine.shortcuts & Shortcut.BRANCH_FREE_CHOICE.value and chip.schedulers_per_sm <= 4
        number = next_of_four(chip) if is_quick else next_scheduler(chip)
        sm.wake = chip.schedulers[number].wake
        if sm.wake < window_end:
            status = take_turn(chip, machine, number)
            if status != Status.RUNNING:
                return status
    return Status.RUNNING.value


@inline
def next_scheduler(chip: Chip) -> int:
    """The SM's earliest. Ties take turns at the memory queue, so that spinners cannot starve a lock's holder."""
    earliest = first = chip.current_sm * chip.schedulers_per_sm
    for number in range(first + 1, first + chip.schedulers_per_sm):
        other, best = chip.schedulers[number], chip.schedulers[earliest]
        if other.wake < best.wake or (other.wake == best.wake and other.used_memory < best.used_memory):
            earliest = number
    return earliest


@inline
def dispatch_blocks(chip: Chip, machine: Machine) -> float:
    """Start the blocks that are due in this window. Returns when the next one can be."""
    while chip.free_head < chip.free_tail and machine.next_block < machine.block_count:
        slot_number = chip.free_slots[chip.free_head % machine.slot_count]
        slot = machine.slots[slot_number]
        sent = max(chip.dispatcher_free, slot.clock)
        if sent >= chip.window + WINDOW and slot_number % machine.cluster_size == 0:  # a cluster starts whole
            return sent
        chip.free_head += 1
        chip.dispatcher_free = sent + chip.delays.block_interval
        slot.clock = int(sent + chip.delays.block_latency)
        start_block(machine, slot_number)
        for index in range(machine.warps_per_block):
            number = slot_number * machine.warps_per_block + index
            seat_of(chip, number).since = slot.clock
            set_rank(chip, chip.seat_of[number], first_rank(chip, machine.next_block * machine.warps_per_block + index))
            wake(chip, machine, number, float(slot.clock), Stall.NOT_SELECTED.value)
    return NEVER


@inline
def first_rank(chip: Chip, warps_before: int) -> int:
    """A new warp's place in its scheduler's order. Ranks 0 and 1 are kept for `issue.choose`."""
    if chip.policy == Policy.GREEDY_THEN_YOUNGEST:
        return LAST_RANK - 1 - warps_before
    return 2 + warps_before if chip.policy == Policy.GREEDY_THEN_OLDEST else 2


@inline
def warm_l2(chip: Chip, machine: Machine) -> None:
    for region in range(machine.region_count):
        if chip.preloads[region]:
            preload(chip, chip.bases[region] // LINE_BYTES, chip.preloads[region])
            chip.preloads[region] = 0


@inline
def find_blocked_slot(machine: Machine) -> bool:
    """Nothing will ever wake, so any block that is still resident is stuck. Its slot is left for the error message."""
    for number in range(machine.slot_count):
        if machine.slots[number].live_warps:
            machine.turn.slot = number
            return True
    return False
