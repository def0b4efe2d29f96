"""One SM: each scheduler issues from whichever of its warps is ready, and every other cycle gets a reason."""

import numpy as np

from gpuarch._jit import Record, as_f64, f64_bits, inline, jit, lowest_bit, new_lanes
from gpuarch.ptx.isa import REGION_BITS, Copying, Op, Space
from gpuarch.simt.dispatch import finish_block
from gpuarch.simt.state import GROUPS, Status
from gpuarch.simt.untimed import warp_turn
from gpuarch.timing.caches import forget_l1
from gpuarch.timing.requests import constant_access, global_access, shared_access, texture_access, use_l1
from gpuarch.timing.state import NEVER, Pipe, Stall, timed_unit

RELEASE_INTERVAL = 2  # cycles between the warps that a barrier lets go
PIPES = len(Pipe)
PLACES = 1 << 16  # a warp's place goes in the last bits of its time, so that one minimum finds both
QUEUE = 16  # assumed: the cycles of work that may wait for L1 before schedulers hold back


@jit
def copies_land(copies: Record, pending: int) -> float:
    """When all but the latest few committed groups have landed."""
    return copies.groups[(copies.committed - pending - 1) % GROUPS] if pending < min(copies.committed, GROUPS) else 0.0


@jit
def follow_copies(t: Record, m: Record, i: Record, done: float) -> float:
    """Note an instruction's part in an asynchronous copy, and return when its own result is ready."""
    copies = t.copies[m.last_warp]
    if i.copying == Copying.COPY:
        copies.open = max(copies.open, done)
        return 0.0
    if i.copying == Copying.COMMIT:
        copies.groups[copies.committed % GROUPS] = copies.open
        copies.committed += 1
    elif i.copying != Copying.WAIT:
        barrier = 16 * m.warps[m.last_warp].slot + (m.addresses[lowest_bit(m.last_mask)] >> 3 & 15)
        t.landings[barrier] = max(t.landings[barrier], copies.open if i.copying == Copying.ARRIVE else 0.0)
        return max(done, t.landings[barrier]) if i.copying == Copying.TEST else done
    return done


@inline
def operands_ready(t: Record, m: Record, number: int, i: Record) -> tuple[float, int]:
    """When the last of an instruction's operands is written, and what it waits for."""
    ready, reason = 0.0, 0
    if i.copying == Copying.WAIT:
        ready, reason = copies_land(t.copies[number], i.offset), Stall.GLOBAL_MEMORY.value
    for operand in range(5 + (i.count if i.op == Op.STORE else i.listed_inputs)):
        if operand < 5:
            row = (i.guard, i.a, i.b, i.c, i.e)[operand]
        else:
            row = i.items[operand - 5] if i.op == Op.STORE else m.lists[i.target + operand - 5]
        if row > 0 and t.scoreboard[number * t.registers + row].ready > ready:
            result = t.scoreboard[number * t.registers + row]
            ready, reason = result.ready, result.reason
    return ready, reason


@inline
def promise(t: Record, number: int, row: int, ready: float, reason: int) -> None:
    result = t.scoreboard[number * t.registers + row]
    result.ready, result.reason = ready, reason


@timed_unit
def look_ahead(t: Record, m: Record, number: int, reason: int, earliest: float) -> int:
    """Find when a warp's next real instruction can issue. Those that the assembler removes are done on the way."""
    w, waiting = m.warps[number], t.waiting[t.place_of[number]]
    waiting.ready, waiting.reason = NEVER, reason
    while not w.stalled:
        i, cost = m.code[w.pc], t.costs[w.pc]
        ready, cause = operands_ready(t, m, number, i)
        if cost.count:
            if waiting.lanes and waiting.lanes != w.mask:
                earliest, reason = earliest + t.clocks[0].reconvergence_latency, Stall.BRANCH.value
            waiting.ready, waiting.pipe, waiting.pc = max(ready, earliest), cost.pipe, w.pc
            waiting.reason = cause if ready > earliest else reason
            break
        promise(t, number, i.d, ready, cause)
        warp_turn(m, w, True)
    return Status.RUNNING.value


@jit
def wake(t: Record, m: Record, number: int, at: float, reason: int) -> None:
    t.waiting[t.place_of[number]].lanes = 0
    look_ahead(t, m, number, reason, at)
    which = t.place_of[number] // t.warps_per_scheduler
    scheduler, sm = t.scheduler[which], t.sms[which // t.schedulers]
    scheduler.wake = min(scheduler.wake, max(at, scheduler.free))
    sm.wake = min(sm.wake, scheduler.wake)


@inline
def pipe_ready(scheduler: Record, sm: Record, pipe: int) -> float:
    if pipe == Pipe.MEMORY:
        return np.floor(sm.l1_free) - QUEUE
    if pipe == Pipe.EITHER:
        return np.floor(min(scheduler.pipe_free[Pipe.INT.value], scheduler.pipe_free[Pipe.MULTIPLY.value]))
    return np.floor(scheduler.pipe_free[pipe])


@inline
def passes_so_far(counters: Record) -> int:
    return counters.transfers[Space.SHARED.value] + counters.transfers[Space.CONST.value]


@timed_unit
def time_memory(t: Record, m: Record, sm: int, passes: int, now: float) -> int:
    i, cost, first = m.code[m.last_pc], t.costs[m.last_pc], m.addresses[lowest_bit(m.last_mask)]
    space, reason = i.space or min(first >> REGION_BITS, Space.GLOBAL.value), Stall.SHARED_MEMORY.value
    if i.op == Op.TEXTURE:
        done, reason = texture_access(t, m, cost, sm, now), Stall.GLOBAL_MEMORY.value
    elif not cost.hold:  # the assembler has made it part of another instruction
        done = now + cost.latency
    elif space == Space.SHARED:
        done = shared_access(t, m, i, sm, cost, passes, now)
    elif space == Space.CONST:
        done = constant_access(t, m, sm, passes, now)
    else:
        done, reason = global_access(t, m, i, sm, space, now), Stall.GLOBAL_MEMORY.value
    t.clocks[0].end = max(t.clocks[0].end, done if i.op == Op.LOAD else now + (done - now) / 2)  # a write goes one way
    t.log[t.logged].done = done
    if i.copying:
        done = follow_copies(t, m, i, done)
    promise(t, m.last_warp, i.d, done, reason)
    for item in range(i.count if i.op == Op.LOAD else 0):
        promise(t, m.last_warp, i.items[item], done, reason)
    return Status.RUNNING.value


@jit
def after_barrier_or_exit(t: Record, m: Record, number: int, now: float) -> None:
    """Wake the warps that it released, or free the block's slot."""
    which, c = m.warps[number].slot, t.clocks[0]
    slot, released = m.slots[which], 0
    for other in range(which * m.warps_per_block, (which + 1) * m.warps_per_block):
        if not m.warps[other].stalled and t.waiting[t.place_of[other]].ready == NEVER:
            wake(t, m, other, now + c.barrier_latency + RELEASE_INTERVAL * released, Stall.BARRIER.value)
            released += 1
    if not slot.live_warps:
        slot.clock, c.end = int(now), max(c.end, now)
        t.sms[slot.sm].end = max(t.sms[slot.sm].end, now)
        finish_block(m, slot)
        t.free_slots[t.free_tail % m.slot_count] = which
        t.free_tail += 1


@inline
def explain_wait(t: Record, scheduler: Record, sm: int, waiting: Record, cost: Record, now: float) -> None:
    """Share the cycles since the warp last issued between its operands, its pipe and its scheduler."""
    is_memory, entry = waiting.pipe == Pipe.MEMORY, t.log[t.logged]
    ready = unblocked = min(max(waiting.ready, waiting.since), now)
    if is_memory or cost.hold > cost.count:
        unblocked = min(max(pipe_ready(scheduler, t.sms[sm], waiting.pipe), ready), now)
    cost.stalls[waiting.reason] += max(ready - waiting.since, 0.0)
    cost.stalls[Stall.MEMORY_QUEUE.value if is_memory else Stall.BUSY_PIPE.value] += unblocked - ready
    cost.stalls[Stall.NOT_SELECTED.value] += now - unblocked
    entry.since, entry.ready, entry.unblocked, entry.reason = waiting.since, ready, unblocked, waiting.reason


@inline
def occupy(t: Record, m: Record, scheduler: Record, sm: int, passes: int, now: float) -> None:
    """Send the instruction just stepped down its pipe, and note when its result will be ready."""
    i, cost, entry = m.code[m.last_pc], t.costs[m.last_pc], t.log[t.logged]
    pipe, done = cost.pipe, now + cost.latency
    if pipe == Pipe.MEMORY:
        start = max(t.sms[sm].l1_free, now)
        if not Op.LOAD <= i.op <= Op.TEXTURE:
            done = use_l1(t.sms[sm], cost.hold, now) + cost.latency
            promise(t, m.last_warp, i.d, done, Stall.SHARED_MEMORY.value)
        elif m.last_mask:
            time_memory(t, m, sm, passes, now)
            done = entry.done
        end, scheduler.used_memory = max(t.sms[sm].l1_free, start), now
    else:
        if pipe == Pipe.EITHER:
            is_int = scheduler.pipe_free[Pipe.INT.value] < scheduler.pipe_free[Pipe.MULTIPLY.value]
            pipe = Pipe.INT.value if is_int else Pipe.MULTIPLY.value
        start = max(scheduler.pipe_free[pipe], now)
        end = scheduler.pipe_free[pipe] = start + cost.hold
        scheduler.pipe_busy[pipe] += cost.hold
        if i.listed_outputs:  # a multiply waits in its pipe's queue
            done = end + cost.latency
        promise(t, m.last_warp, i.d, done, Stall.ARITHMETIC_RESULT.value)
        for output in range(i.listed_inputs, i.listed_inputs + i.listed_outputs):
            promise(t, m.last_warp, m.lists[i.target + output], done, Stall.ARITHMETIC_RESULT.value)
        if i.copying:
            follow_copies(t, m, i, now)
    entry.pipe, entry.pipe_start, entry.pipe_end, entry.done = pipe, start, end, done


@timed_unit
def issue(t: Record, m: Record, which: int, place: int, now: float) -> int:
    number, waiting, scheduler, sm = t.warp_at[place], t.waiting[place], t.scheduler[which], t.next_sm
    w, pc = m.warps[number], m.warps[number].pc
    i, cost, counters, lanes = m.code[pc], t.costs[pc], m.counters[pc], w.mask
    explain_wait(t, scheduler, sm, waiting, cost, now)
    m.last_warp, passes, splits = number, passes_so_far(counters), counters.split
    status = warp_turn(m, w, True)
    if status > Status.PRINT:
        return status
    occupy(t, m, scheduler, sm, passes_so_far(counters) - passes, now)
    if sm == t.logged_sm and t.logged < t.log_limit and cost.count >= 1:
        entry = t.log[t.logged]
        entry.cycle, entry.pc, entry.lanes, entry.block, entry.warp = now, pc, lanes, m.slots[w.slot].block, w.index
        entry.scheduler = which % t.schedulers
        t.logged += 1
    scheduler.issued += cost.count

    is_split = counters.split > splits
    waiting.since, waiting.lanes = now + cost.count, 0 if cost.is_predicated or is_split else lanes
    earliest, reason = waiting.since, Stall.ARITHMETIC_RESULT.value
    if i.op == Op.NOTHING and i.skips_l1:
        earliest, reason = now + cost.latency, Stall.FENCE.value
        forget_l1(t, sm)
    elif i.op == Op.BRANCH and cost.is_predicated:
        earliest, reason = now + cost.skipped * (m.last_mask == lanes), Stall.BRANCH.value
    elif i.op == Op.BRANCH:
        jumps = is_split or w.pc != pc + 1
        earliest, reason = max(earliest, now + cost.latency) + jumps * t.clocks[0].branch_latency, Stall.BRANCH.value
    elif cost.holds_warp:
        earliest = max(earliest, now + cost.latency)
    elif t.dual_issue and cost.count == 1 and scheduler.free <= now:
        earliest = now

    if i.op == Op.BARRIER or i.op == Op.EXIT:
        waiting.ready = NEVER
        after_barrier_or_exit(t, m, number, now)
    elif status == Status.PRINT:  # no looking ahead: the host has yet to read its operands
        waiting.ready, waiting.pipe, waiting.pc = earliest, Pipe.CONTROL.value, w.pc
    else:
        look_ahead(t, m, number, reason, earliest)
    return status


@inline
def choose(t: Record, which: int, sm: Record, now: float) -> tuple[int, float]:
    """The place of the warp to issue from, or -1, and the soonest that any can. This loop is the model's busiest,
    so it has no branches: times are compared as the integers that their bits spell, which are in the same order.
    """
    free, first, clock = new_lanes(), which * t.warps_per_scheduler, f64_bits(now)
    for pipe in range(PIPES):
        free[pipe] = f64_bits(pipe_ready(t.scheduler[which], sm, pipe))
    soonest = oldest = f64_bits(NEVER)
    for place in range(t.warps_per_scheduler):
        waiting = t.waiting[first + place]
        ready, since = max(f64_bits(waiting.ready), free[waiting.pipe]), f64_bits(waiting.since)
        age = (-PLACES if since == clock else since & -PLACES) | place
        soonest, oldest = min(soonest, ready), min(oldest, age if ready <= clock else f64_bits(NEVER))
    return first + oldest % PLACES if soonest <= clock else -1, as_f64(soonest)


@inline
def take_turn(t: Record, m: Record, which: int) -> int:
    """Issue from the warp that has just issued if it can go on, or else from the one that has waited longest."""
    scheduler, sm = t.scheduler[which], t.next_sm
    now = scheduler.wake
    chosen, soonest = choose(t, which, t.sms[sm], now)
    if chosen < 0:
        scheduler.wake = np.ceil(soonest)
        return Status.RUNNING.value
    count, waiting = t.costs[t.waiting[chosen].pc].count, t.waiting[chosen]
    status = issue(t, m, which, chosen, now)
    scheduler.free = now + count
    if not status and max(waiting.ready, pipe_ready(scheduler, t.sms[sm], waiting.pipe)) <= now:  # a dual issue
        scheduler.free = now + t.costs[t.waiting[chosen].pc].count
        status = issue(t, m, which, chosen, now)
    scheduler.wake = scheduler.free
    return status
