"""The short cut RISING_LINES: a full warp's lines, when its addresses lie in order in one array."""

from gpuarch._jit import inline, lowest_bit
from gpuarch._records import Lanes
from gpuarch._vectors import bits_in_any, patch_at, put_patch
from gpuarch.memory.cache import LINE_BYTES
from gpuarch.memory.coalescer import SECTOR_BYTES
from gpuarch.ptx.isa import REGION_BITS
from gpuarch.simt.lanes import ALL_LANES
from gpuarch.simt.regions import find_region
from gpuarch.simt.shortcuts import Shortcut, sector_firsts
from gpuarch.simt.state import Machine
from gpuarch.timing.state import Chip


@inline
def found_in_one_region(chip: Chip, machine: Machine, addresses: Lanes) -> bool:
    """`requests.find_physical`, if every lane's address has the same region's number. Returns whether it applied."""
    generic, first = patch_at(machine.latest.addresses, 0, 8), machine.latest.addresses[0]
    if not machine.shortcuts & Shortcut.RISING_LINES.value or not first >> REGION_BITS:
        return False
    if bits_in_any(generic ^ first) >> REGION_BITS:
        return False
    region, start = find_region(machine, first)
    put_patch(addresses, 0, 8, generic + (chip.bases[region] - start))
    return True


@inline
def rising_lines(machine: Machine, addresses: Lanes, lines: Lanes, sectors: Lanes, users: Lanes) -> int:
    """`requests.sort_into_lines`, a sector at a time, if no lane's comes before its neighbour's. Otherwise 0."""
    if not machine.shortcuts & Shortcut.RISING_LINES.value or machine.latest.lanes != ALL_LANES:
        return 0
    firsts, count = sector_firsts(addresses), 0
    while firsts:
        lane, firsts = lowest_bit(firsts), firsts & (firsts - 1)
        line, next_lane = addresses[lane] // LINE_BYTES, lowest_bit(firsts | (1 << 32))
        if not count or line != lines[count - 1]:
            lines[count], sectors[count], users[count] = line, 0, 0
            count += 1
        sectors[count - 1] |= 1 << ((addresses[lane] // SECTOR_BYTES) % 4)
        users[count - 1] |= (1 << next_lane) - (1 << lane)
    return count
