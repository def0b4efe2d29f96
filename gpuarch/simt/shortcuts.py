"""Quicker ways through the commonest cases. None changes a result or a count, so a reader can skip this file.

Each can be switched off. A test compares them with the plain way, and docs/measurements.md has what each gains.
"""

from enum import IntEnum

from gpuarch._jit import count_ones, inline, int64_at, lane_count, uint32_at
from gpuarch._records import Lanes
from gpuarch._vectors import (
    bits_in_any,
    column_at,
    fma_f32,
    fma_f64,
    lane_numbers,
    low_words,
    nonzero_lanes,
    patch_at,
    put_patch,
    put_word_patch,
    shuffler,
    word_column_at,
    word_patch_at,
    zero_extended,
)
from gpuarch.memory.coalescer import SECTOR_BYTES
from gpuarch.ptx.instruction import Instruction
from gpuarch.ptx.isa import Op
from gpuarch.simt.lanes import ALL_LANES, row
from gpuarch.simt.state import Machine, Warp

REPEATED, SUCCESSIVE, SCATTERED = 0, 4, -1  # how the words of each eight lanes lie: the bytes from one to the next
lane_before = shuffler([0, *range(31)])


class Shortcut(IntEnum):
    """A bit for each. Those that are not here are in the other files named `*shortcuts.py`."""

    SHARED_LOAD = 1
    WHOLE_WORDS = 2
    NO_CONFLICT = 4
    BRANCH_FREE_CHOICE = 8
    PREFETCH = 16
    SETTLED_READS = 32
    WHOLE_TILES = 64
    WHOLE_REGISTERS = 128
    RISING_SECTORS = 256
    RISING_LINES = 512
    RISING_RUNS = 1024


@inline
def computed_at_once(machine: Machine, warp: Warp, instruction: Instruction, lanes: int) -> bool:
    """The commonest arithmetic, for a full warp and with no loop. Returns whether it applied."""
    if lanes != ALL_LANES or not machine.shortcuts & Shortcut.WHOLE_REGISTERS.value:
        return False
    a, b = row(machine, warp, instruction.a), row(machine, warp, instruction.b)
    d, mask, sign = row(machine, warp, instruction.d), instruction.result_mask, instruction.sign_bit
    if instruction.op == Op.FMA_F32:
        c = row(machine, warp, instruction.c)
        put_patch(d, 0, 8, fma_f32(patch_at(a, 0, 8), patch_at(b, 0, 8), patch_at(c, 0, 8)) & (mask & 0xFFFFFFFF))
    elif instruction.op == Op.FMA_F64:
        c = row(machine, warp, instruction.c)
        put_patch(d, 0, 8, fma_f64(patch_at(a, 0, 8), patch_at(b, 0, 8), patch_at(c, 0, 8)) & mask)
    elif instruction.op == Op.MOVE:
        put_patch(d, 0, 8, patch_at(a, 0, 8) & mask)
    elif instruction.op == Op.ADD:
        put_patch(d, 0, 8, (patch_at(a, 0, 8) + patch_at(b, 0, 8)) & mask)
    elif instruction.op == Op.MULTIPLY_ADD:
        x = ((patch_at(a, 0, 8) & instruction.type_mask) ^ sign) - sign
        y = ((patch_at(b, 0, 8) & instruction.type_mask) ^ sign) - sign
        put_patch(d, 0, 8, (x * y + patch_at(row(machine, warp, instruction.c), 0, 8)) & mask)
    else:
        return False
    return True


@inline
def pattern_of(addresses: Lanes) -> int:
    steps = patch_at(addresses, 0, 8) - column_at(addresses, 0, 8)
    if addresses[1] == addresses[0]:
        return SCATTERED if bits_in_any(steps) else REPEATED
    return SCATTERED if bits_in_any(steps ^ ((lane_numbers() & 7) * SUCCESSIVE)) else SUCCESSIVE


@inline
def load_eights(register: Lanes, host: int, starts: tuple[int, int, int, int], pattern: int) -> None:
    if pattern == REPEATED:
        put_patch(register, 0, 8, zero_extended(word_column_at(host, starts)))
    else:
        put_patch(register, 0, 8, zero_extended(word_patch_at(host, starts)))


@inline
def moved_words(
    machine: Machine, instruction: Instruction, register: Lanes, lanes: int, start: int, offsets: Lanes
) -> bool:
    """A load or store of 32 or 64 bits by a full warp, with no mask or sign to apply. Returns whether it applied."""
    if instruction.bits < 32 or lanes != ALL_LANES or not (machine.shortcuts & Shortcut.WHOLE_WORDS.value):
        return False
    if instruction.bits == 64:
        move_double_words(instruction.op == Op.STORE, register, start, offsets)
        return True
    pattern, starts = pattern_of(offsets), (offsets[0], offsets[8], offsets[16], offsets[24])
    if instruction.op == Op.STORE and pattern == SUCCESSIVE:
        put_word_patch(start, starts, low_words(patch_at(register, 0, 8)))
    elif instruction.op == Op.STORE:
        for lane in range(31, -1, -1):
            uint32_at(start + offsets[lane])[0] = register[lane]
    elif instruction.sign_bit:
        return False
    elif pattern == SCATTERED:
        for lane in range(32):
            register[lane] = uint32_at(start + offsets[lane])[0]
    else:
        load_eights(register, start, starts, pattern)
    return True


@inline
def move_double_words(is_store: bool, register: Lanes, start: int, offsets: Lanes) -> None:
    if is_store:
        for lane in range(31, -1, -1):
            int64_at(start + offsets[lane])[0] = register[lane]
    else:
        for lane in range(32):
            register[lane] = int64_at(start + offsets[lane])[0]


@inline
def cannot_conflict(machine: Machine, offsets: Lanes) -> bool:
    """Whether the lanes lie within 128 bytes from the first, or each in a bank of its own."""
    if not (machine.shortcuts & Shortcut.NO_CONFLICT.value):
        return False
    first, distance, banks, shift = offsets[0], 0, 0, 3 if machine.word_bytes == 8 else 2
    for lane in range(lane_count()):
        distance |= offsets[lane] - first
        banks |= 1 << ((offsets[lane] >> shift) & 31)
    return 0 <= distance < 128 or banks == ALL_LANES


@inline
def rising_sectors(machine: Machine, offsets: Lanes) -> int:
    """How many sectors the lanes touch, if no lane's comes before its neighbour's. Otherwise 0."""
    if not (machine.shortcuts & Shortcut.RISING_SECTORS.value):
        return 0
    return count_ones(sector_firsts(offsets))


@inline
def sector_firsts(addresses: Lanes) -> int:
    """A mask of the first lane in each sector, if no lane's sector comes before its neighbour's. Otherwise 0."""
    sectors = patch_at(addresses, 0, 8) & -SECTOR_BYTES
    steps = sectors - lane_before(sectors, sectors)
    return nonzero_lanes(steps) | 1 if bits_in_any(steps) >= 0 else 0
