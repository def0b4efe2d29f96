"""The timed run: blocks are dispatched, and the SMs advance together in short windows, skipping idle time."""

from gpuarch._jit import Record, inline, prefetch, starting_at
from gpuarch.simt.dispatch import start_block
from gpuarch.simt.state import Status, machine_at
from gpuarch.timing.caches import preload
from gpuarch.timing.issue import take_turn, wake
from gpuarch.timing.state import NEVER, WINDOW, Stall, timing_at


@inline
def dispatch_blocks(t: Record, m: Record) -> float:
    """Start the blocks that are due in this window. Returns when the next one can be."""
    c = t.clocks[0]
    while t.free_head < t.free_tail and m.next_block < m.block_count:
        which = t.free_slots[t.free_head % m.slot_count]
        at = max(c.dispatcher, m.slots[which].clock)
        if at >= c.window + WINDOW:
            return at
        t.free_head += 1
        c.dispatcher = at + c.block_interval
        m.slots[which].clock = start = int(at + c.block_latency)
        start_block(m, which)
        for number in range(which * m.warps_per_block, (which + 1) * m.warps_per_block):
            t.waiting[t.place_of[number]].since = start
            wake(t, m, number, float(start), Stall.NOT_SELECTED.value)
    return NEVER


@inline
def next_scheduler(t: Record) -> int:
    """The SM's earliest. Ties take turns at the memory queue, so that spinners cannot starve a lock's holder."""
    first = t.next_sm * t.schedulers
    for which in range(first + 1, first + t.schedulers):
        other, best = t.scheduler[which], t.scheduler[first]
        if other.wake < best.wake or (other.wake == best.wake and other.used_memory < best.used_memory):
            first = which
    return first


@inline
def fetch_ahead(t: Record, m: Record, sm: int) -> None:
    """A whole chip does not fit this computer's cache, so ask early for the warps that may issue in this window."""
    places = t.schedulers * t.warps_per_scheduler
    for place in range(sm * places, (sm + 1) * places):
        if t.waiting[place].ready < t.clocks[0].window + WINDOW:
            first, i = t.warp_at[place] * t.registers, m.code[t.waiting[place].pc]
            prefetch(m.warps[t.warp_at[place]])
            for register in range(first, first + min(t.registers, 32), 4):
                prefetch(t.scoreboard[register])
            for operand in (i.a, i.b, i.c, i.d, i.items[0]):
                for lane in range(0, 32 if operand > 0 else 0, 8):
                    prefetch(starting_at(m.rows, 32 * (first + operand) + lane))


def run(machine: int, timing: int) -> int:
    m, t = machine_at(machine), timing_at(timing)
    c = t.clocks[0]
    for region in range(m.region_count):
        if t.preloads[region]:
            preload(t, t.bases[region] >> 7, t.preloads[region])
            t.preloads[region] = 0
    while m.finished_blocks < m.block_count:
        if m.issued >= m.issue_limit:
            return Status.RUNNING.value
        while t.next_sm < t.sm_count:
            sm = t.sms[t.next_sm]
            if sm.wake < c.window + WINDOW:
                fetch_ahead(t, m, t.next_sm)
            while sm.wake < c.window + WINDOW:
                first = next_scheduler(t)
                sm.wake = t.scheduler[first].wake
                status = take_turn(t, m, first) if sm.wake < c.window + WINDOW else 0
                if status:
                    return status
            t.next_sm += 1
        soonest = dispatch_blocks(t, m)
        for number in range(t.sm_count):
            soonest = min(soonest, t.sms[number].wake)
        t.next_sm, c.window = 0, soonest
        for which in range(m.slot_count if soonest == NEVER else 0):
            if m.slots[which].live_warps:
                m.turn_slot = which
                return Status.ALL_BLOCKED.value
    return Status.FINISHED.value
