"""The untimed run: resident blocks take turns, and so do the warps of each.

A slot's clock counts ticks, in each of which every warp may issue one instruction, and the slot furthest behind
goes next. `run` can return at any step and be called again, because the machine's `turn_*` fields hold its place.
"""

import numba

from gpuarch._jit import Record, inline, unit
from gpuarch.simt.dispatch import earliest_slot, finish_block
from gpuarch.simt.state import MACHINE_TYPE, WARP, Status, machine_at
from gpuarch.simt.step import step

TURN = 1000  # instructions after which a warp gives up its turn, when it next goes round a loop
BREATH = 1_000_000  # instructions after which even a sweep returns
ROUNDS = 32  # barriers that a block may pass in one turn


@unit(MACHINE_TYPE, numba.from_dtype(WARP), numba.int64)
def warp_turn(m: Record, w: Record, just_one: int) -> int:
    """This holds the engine's one copy of the step, so the timed run asks for `just_one` instruction."""
    is_traced = not just_one and m.slots[w.slot].block == m.traced_block and m.traced_warps >> min(w.index, 63) & 1 != 0
    while just_one or not (w.stalled or m.turn_over):
        if is_traced:
            m.announced = not m.announced
            if m.announced:
                return Status.BEFORE_STEP.value
        status = step(m, w)
        m.issued += 1
        if just_one:
            return status
        m.turn_issued += 1
        m.turn_over = m.waiting or (m.turn_issued >= TURN and w.pc <= m.last_pc) or m.turn_issued >= 100 * TURN
        if status or is_traced:
            return status or Status.AFTER_STEP.value
    return Status.RUNNING.value


@inline
def block_turn(m: Record) -> int:
    """Rounds in which each warp has a turn, for as long as barriers are what ends them."""
    slot = m.slots[m.turn_slot]
    while True:
        while m.turn_warp < m.warps_per_block:
            m.last_warp = m.turn_slot * m.warps_per_block + m.turn_warp
            status = warp_turn(m, m.warps[m.last_warp], False)
            if status:
                return status
            m.turn_rounds = ROUNDS if m.turn_over else m.turn_rounds
            m.turn_longest = max(m.turn_longest, m.turn_issued)
            m.turn_warp, m.turn_issued, m.turn_over = m.turn_warp + 1, 0, False
        if not m.turn_longest:
            return Status.ALL_BLOCKED.value
        slot.elapsed += m.turn_longest
        m.turn_warp, m.turn_longest, m.turn_rounds = 0, 0, m.turn_rounds + 1
        if not slot.live_warps:
            finish_block(m, slot)
        if not slot.live_warps or m.turn_rounds >= ROUNDS:
            m.turn_slot, m.turn_rounds = -1, 0
            return Status.RUNNING.value


def run(address: int) -> int:
    """Issue instructions up to the machine's limit or, when `sweep` is set, give that many slots one turn each."""
    m = machine_at(address)
    issued_before = m.issued
    while True:
        if m.turn_slot < 0:
            if not m.sweep and m.issued >= m.issue_limit:
                return Status.RUNNING.value
            if m.issued - issued_before > BREATH:
                return Status.BUSY.value
            m.turn_slot = m.slot_count - m.sweep if m.sweep else earliest_slot(m)
            if m.turn_slot < 0:
                return Status.FINISHED.value
            if not m.slots[m.turn_slot].live_warps:
                m.turn_slot = -1
        status = block_turn(m) if m.turn_slot >= 0 else 0
        if status:
            return status
        m.sweep = max(m.sweep - 1, 0)
