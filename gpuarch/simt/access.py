"""Loads, stores and atomics. Every address is checked before the host's memory is touched."""

from numpy import int64, uint64

from gpuarch._jit import (
    Lanes,
    Record,
    inline,
    int64_at,
    jit,
    lane_count,
    lowest_bit,
    new_lanes,
    starting_at,
    uint8_at,
    uint16_at,
    uint32_at,
)
from gpuarch.memory.banks import count_wavefronts, lanes_together
from gpuarch.memory.coalescer import SECTOR_BYTES, coalesce
from gpuarch.ptx.isa import PHASE_BIT, REGION_BITS, Atomic, Op, Space
from gpuarch.simt.rounding import atomic_sum
from gpuarch.simt.shadow import watch
from gpuarch.simt.state import FULL, Status, instruction_unit, row, write_back

MIDDLE = 1 << REGION_BITS - 1


@inline
def peek(host: int, size: int) -> int:
    if size == 4:
        return int64(uint32_at(host)[0])
    return int64_at(host)[0] if size == 8 else int64(uint16_at(host)[0] if size == 2 else uint8_at(host)[0])


@inline
def poke(host: int, size: int, value: int) -> None:
    if size == 4:
        uint32_at(host)[0] = value
    elif size == 8:
        int64_at(host)[0] = value
    elif size == 2:
        uint16_at(host)[0] = value
    else:
        uint8_at(host)[0] = value


@inline
def combine(i: Record, old: int, b: int, c: int) -> int:
    """What an atomic leaves in memory."""
    mode = i.mode
    if mode == Atomic.FLOAT_ADD:
        return atomic_sum(old, b, i.bits, i.format, i.flush)
    if mode == Atomic.MIN or mode == Atomic.MAX:
        return old if (old ^ i.bias < b ^ i.bias) == (mode == Atomic.MIN) else b
    if mode == Atomic.INC:
        return 0 if uint64(old) >= uint64(b) else old + 1
    if mode == Atomic.DEC:
        return b if old == 0 or uint64(old) > uint64(b) else old - 1
    if mode == Atomic.ARRIVE:  # the last arrival changes the phase, and starts the count again
        new = old - b - (c * b << 32)
        return new if new & FULL else new + (new >> 32 & 0xFFFFF) ^ 1 << PHASE_BIT
    if mode == Atomic.CAS:
        return c if old == b else old
    if mode == Atomic.ADD:
        return old + b
    return old & b if mode == Atomic.AND else old | b if mode == Atomic.OR else old ^ b if mode == Atomic.XOR else b


@jit
def atomic(m: Record, w: Record, i: Record, mask: int, host: int, offsets: Lanes) -> None:
    """Lanes take turns, lowest first."""
    size, b, c, d = i.bits >> 3, row(m, w, i.b), row(m, w, i.c), row(m, w, i.d)
    for lane in range(32):
        if mask >> lane & 1:
            old = peek(host + offsets[lane], size)
            poke(host + offsets[lane], size, combine(i, old, b[lane], c[lane]))
            d[lane] = old


@inline
def move_data(m: Record, w: Record, i: Record, mask: int, host: int, offsets: Lanes, stride: int) -> None:
    """Copy between registers and memory, where lane n's memory starts `n * stride` bytes after `host`."""
    size, sign, values = i.bits >> 3, i.sign, new_lanes()
    for item in range(i.count):
        register, start = row(m, w, i.items[item]), host + item * size
        is_plain = size == 4 and mask == FULL and not stride  # the common case, made quick
        if i.op == Op.STORE and is_plain:
            for lane in range(31, -1, -1):
                uint32_at(start + offsets[lane])[0] = register[lane]
        elif i.op == Op.STORE:
            for lane in range(31, -1, -1):  # of several lanes that write one address, the lowest wins
                if mask >> lane & 1:
                    poke(start + lane * stride + offsets[lane], size, register[lane])
        elif is_plain and not sign:
            for lane in range(32):
                register[lane] = uint32_at(start + offsets[lane])[0]
        else:
            for lane in range(lane_count()):
                values[lane] = (peek(start + lane * stride + offsets[lane], size) ^ sign) - sign
            write_back(register, values, i.keep, mask)


@inline
def uses_every_bank(offsets: Lanes, word_bytes: int) -> bool:
    banks, shift = 0, 3 if word_bytes == 8 else 2
    for lane in range(lane_count()):
        banks |= 1 << (offsets[lane] >> shift & 31)
    return banks == FULL


@inline
def rising_sectors(offsets: Lanes) -> int:
    """How many sectors there are, if they never fall from one lane to the next, and otherwise 0."""
    count, falls = 1, 0
    for lane in range(31):
        rise = (offsets[lane + 1] & -SECTOR_BYTES) - (offsets[lane] & -SECTOR_BYTES)
        count, falls = count + (rise > 0), falls | rise
    return count if falls >= 0 else 0


@inline
def count(m: Record, i: Record, counters: Record, space: int, mask: int, offsets: Lanes, is_close: bool) -> None:
    scratch, more_scratch, width = new_lanes(), new_lanes(), (i.bits >> 3) * i.count
    if space == Space.SHARED:
        passes = ideal = 1
        if width > 4 or not (is_close or uses_every_bank(offsets, m.word_bytes)):  # or else it cannot conflict
            group = lanes_together(offsets, mask, width, m.bank_bytes, i.op == Op.LOAD)
            passes = count_wavefronts(offsets, mask, group, m.word_bytes, m.bank_bytes, scratch, more_scratch)
            ideal = 32 // group
            passes = max(passes, ideal * (i.op == Op.LOAD))  # a load visits every group's registers, idle or not
        counters.transfers[space] += passes
        counters.conflicts += max(passes - ideal, 0)
    elif space == Space.LOCAL:  # the hardware interleaves the lanes' local memory word by word
        for lane in range(32):
            scratch[lane] = (offsets[lane] >> 2) * 128 + 4 * (lane if mask >> lane & 1 else lowest_bit(mask))
        counters.transfers[space] += coalesce(scratch, 32, more_scratch) * max(1, width >> 2)
    elif space == Space.CONST:  # one pass for each address
        for lane in range(32):
            scratch[lane] = offsets[lane] * SECTOR_BYTES
        counters.transfers[space] += coalesce(scratch, 32, more_scratch)
    else:
        counters.transfers[space] += rising_sectors(offsets) or coalesce(offsets, 32, scratch)


@jit
def log_pages(m: Record, w: Record, region: int, offsets: Lanes) -> None:
    """For unified memory. Successive sectors of one page share an entry."""
    sectors, warp = new_lanes(), m.slots[w.slot].block * m.warps_per_block + w.index
    for n in range(coalesce(offsets, 32, sectors)):
        offset, last = sectors[n] * SECTOR_BYTES, starting_at(m.page_log, 4 * max(m.pages_logged - 1, 0))
        if last[0] == region and last[1] >> m.page_shift == offset >> m.page_shift:
            last[2] += 1
        elif m.pages_logged < m.page_room:
            entry = starting_at(m.page_log, 4 * m.pages_logged)
            entry[0], entry[1], entry[2], entry[3] = region, offset, 1, warp
            m.pages_logged += 1


@inline
def quick_shared_load(m: Record, w: Record, i: Record, mask: int) -> bool:
    """A short cut past `access` for a whole warp that loads words from within 128 bytes. Returns whether it applied."""
    if i.space != Space.SHARED or i.op != Op.LOAD or mask != FULL or i.bits != 32 or i.count != 1 or i.sign:
        return False
    base, addresses, offset, wrap = row(m, w, i.a), m.addresses, i.offset, i.wrap
    first, region, distance = base[0] + offset & wrap, m.regions[Space.SHARED.value], 0
    for lane in range(lane_count()):
        addresses[lane] = address = base[lane] + offset & wrap
        distance |= address - first
    if m.checking or distance & ~124 or first & 3 or not 0 <= first <= region.size - 4 - distance:
        return False
    host, register = region.host + w.slot * m.shared_bytes, row(m, w, i.items[0])
    for lane in range(32):
        register[lane] = uint32_at(host + addresses[lane])[0]
    m.counters[w.pc - 1].requests[Space.SHARED.value] += 1
    m.counters[w.pc - 1].transfers[Space.SHARED.value] += 1
    return True


@instruction_unit
def access(m: Record, w: Record, i: Record, active: int) -> int:
    """Carry out a memory instruction for the active lanes, one region at a time (there is nearly always one)."""
    counters, width = m.counters[w.pc - 1], (i.bits >> 3) * i.count
    base, addresses, offsets = row(m, w, i.a), m.addresses, new_lanes()
    is_window = i.space == Space.SHARED or i.space == Space.LOCAL  # its addresses are offsets already
    offset, wrap = i.offset, i.wrap
    for lane in range(lane_count()):
        addresses[lane] = base[lane] + offset & wrap
    spaces_seen = 0
    while active:
        first, mask = addresses[lowest_bit(active)], active
        number = i.space if is_window else first >> REGION_BITS
        start = 0 if is_window else (number << REGION_BITS) + MIDDLE
        is_known = 0 < number < m.region_count and (is_window or i.space == Space.GENERIC or number >= Space.CONST)
        region = m.regions[number if is_known else 0]
        is_inside, any_bits, is_close = gather(addresses, mask, first, start, region.size - width, offsets)
        if not is_inside and not is_window:
            for lane in range(32):
                mask &= ~((addresses[lane] >> REGION_BITS != number) << lane)
            is_inside, any_bits, is_close = gather(addresses, mask, first, start, region.size - width, offsets)
        active &= ~mask

        if not is_inside or any_bits & width - 1:
            return fault(m, mask, offsets, region.size, width)
        if i.op != Op.LOAD:
            if number == Space.CONST or (number == Space.LOCAL and i.op == Op.ATOMIC):
                m.fault_lane = lowest_bit(mask)
                return Status.READ_ONLY.value
            region.written = True
        if m.checking and watch(m, w, i, mask):
            return Status.FINDING.value

        host, stride = region.host, 0
        if number == Space.SHARED:
            host += w.slot * m.shared_bytes
        elif number == Space.LOCAL:
            host, stride = host + (w.slot * m.warps_per_block + w.index) * 32 * m.local_bytes, m.local_bytes
        if i.op == Op.ATOMIC:
            atomic(m, w, i, mask, host, offsets)
        else:
            move_data(m, w, i, mask, host, offsets, stride)
        if m.page_room and number > Space.GLOBAL:
            log_pages(m, w, number, offsets)
        space = min(number, Space.GLOBAL.value)
        counters.requests[space] += not spaces_seen >> space & 1
        spaces_seen |= 1 << space
        count(m, i, counters, space, mask, offsets, is_close)
    return Status.RUNNING.value


@inline
def gather(addresses: Lanes, mask: int, first: int, start: int, last: int, offsets: Lanes) -> tuple[bool, int, bool]:
    """Fill in offsets from `start`, with idle lanes repeating the first active one. Returns whether all lie between
    0 and `last`, their bitwise or, and whether all lie in the 128 bytes that begin at the first.
    """
    any_bits = room = distance = 0
    for lane in range(lane_count()):
        address = addresses[lane]
        address = address if mask == FULL or mask >> lane & 1 else first
        offsets[lane] = offset = address - start
        any_bits, room, distance = any_bits | offset, room | last - offset, distance | address - first
    return any_bits | room >= 0, any_bits, 0 <= distance < 128


@jit
def fault(m: Record, mask: int, offsets: Lanes, size: int, width: int) -> int:
    for lane in range(32):
        m.fault_lane = lane
        if mask >> lane & 1 and not 0 <= offsets[lane] <= size - width:
            break
        if mask >> lane & 1 and offsets[lane] & width - 1:
            return Status.MISALIGNED.value
    return Status.OUT_OF_BOUNDS.value
