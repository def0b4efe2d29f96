"""The short cuts SHARED_LOAD and RISING_RUNS: the whole of `access`, for a full warp that moves 32-bit words.

The lanes are taken as four runs of eight. Each function returns whether it applied. See `shortcuts.py`.
"""

from gpuarch._jit import inline
from gpuarch._records import Lanes
from gpuarch._vectors import low_words, patch_at, put_patch, put_word_patch
from gpuarch.memory.coalescer import SECTOR_BYTES
from gpuarch.ptx.instruction import Instruction
from gpuarch.ptx.isa import Op, Space
from gpuarch.simt.lanes import ALL_LANES, row
from gpuarch.simt.regions import find_region
from gpuarch.simt.shortcuts import SCATTERED, SUCCESSIVE, Shortcut, load_eights, pattern_of
from gpuarch.simt.state import Machine, Warp

RUN_BYTES, BANKS_BYTES = 32, 128  # of eight successive words, and of one word in every bank
Starts = tuple[int, int, int, int]  # of the runs, in bytes from the first


@inline
def accessed_at_once(machine: Machine, warp: Warp, instruction: Instruction, lanes: int) -> bool:
    if instruction.bits != 32 or instruction.item_count != 1 or instruction.sign_bit:
        return False
    if lanes != ALL_LANES or machine.checker:
        return False
    if instruction.space == Space.SHARED and instruction.op == Op.LOAD:
        return bool(machine.shortcuts & Shortcut.SHARED_LOAD.value) and loaded_shared(machine, warp, instruction)
    if instruction.space != Space.SHARED and instruction.space != Space.GLOBAL:
        return False
    is_plain_store = instruction.op == Op.STORE and not machine.undo.arena
    if machine.page_log.room or not (instruction.op == Op.LOAD or is_plain_store):
        return False
    return bool(machine.shortcuts & Shortcut.RISING_RUNS.value) and moved_rising_runs(machine, warp, instruction)


@inline
def loaded_shared(machine: Machine, warp: Warp, instruction: Instruction) -> bool:
    """For runs that repeat one word or read successive ones, all within one pass."""
    base, region = row(machine, warp, instruction.a), machine.regions[Space.SHARED.value]
    pattern, starts = pattern_of(base), starts_of(base)
    first = (base[0] + instruction.offset) & instruction.address_mask
    any_start, reach = starts[1] | starts[2] | starts[3], max(starts[1], starts[2], starts[3]) + 7 * pattern + 4
    if pattern == SCATTERED or (any_start & ~124) or reach > BANKS_BYTES:
        return False
    if (first & 3) or not 0 <= first <= region.size - reach:
        return False
    note_request(machine, instruction, base, first, 1)
    host = region.host + warp.slot * machine.shared_bytes + first
    load_eights(row(machine, warp, instruction.items[0]), host, starts, pattern)
    return True


@inline
def moved_rising_runs(machine: Machine, warp: Warp, instruction: Instruction) -> bool:
    """For runs of successive words, each beyond the one before. In shared memory they must also take one pass."""
    base, is_shared = row(machine, warp, instruction.a), instruction.space == Space.SHARED
    if pattern_of(base) != SUCCESSIVE:
        return False
    address, starts = (base[0] + instruction.offset) & instruction.address_mask, starts_of(base)
    number, start = (Space.SHARED.value, 0) if is_shared else find_region(machine, address)
    region, first = machine.regions[number], address - start
    if first < 0 or not 0 < starts[1] < starts[2] < starts[3] <= region.size - RUN_BYTES - first:
        return False
    if min(starts[1], starts[2] - starts[1], starts[3] - starts[2]) < RUN_BYTES:
        return False
    is_unusual = starts[3] + RUN_BYTES > BANKS_BYTES if is_shared else number < Space.GLOBAL
    if is_unusual or (first | starts[1] | starts[2] | starts[3]) & 3:
        return False
    note_request(machine, instruction, base, address, 1 if is_shared else sectors_of(first, starts))
    host = region.host + is_shared * warp.slot * machine.shared_bytes + first
    register = row(machine, warp, instruction.items[0])
    if instruction.op == Op.STORE:
        region.is_written = True
        put_word_patch(host, starts, low_words(patch_at(register, 0, 8)))
    else:
        load_eights(register, host, starts, SUCCESSIVE)
    return True


@inline
def starts_of(base: Lanes) -> Starts:
    return 0, base[8] - base[0], base[16] - base[0], base[24] - base[0]


@inline
def sectors_of(first: int, starts: Starts) -> int:
    """A run lies in one sector or two, and may share its first with the run before."""
    count, previous = 0, -1
    for start in starts:
        low, high = (first + start) // SECTOR_BYTES, (first + start + RUN_BYTES - 1) // SECTOR_BYTES
        count, previous = count + (low != previous) + (high != low), high
    return count


@inline
def note_request(machine: Machine, instruction: Instruction, base: Lanes, first_address: int, transfers: int) -> None:
    if machine.cycle or machine.tracing.block >= 0:  # otherwise nothing will ask for the addresses
        put_patch(machine.latest.addresses, 0, 8, patch_at(base, 0, 8) + (first_address - base[0]))
    counters = machine.counters[machine.latest.pc]
    counters.requests[instruction.space] += 1
    counters.transfers[instruction.space] += transfers
