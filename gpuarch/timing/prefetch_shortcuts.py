"""The short cut PREFETCH: a whole chip does not fit this computer's cache, so ask early for what comes next."""

from gpuarch._jit import inline, prefetch, starting_at
from gpuarch._records import Lanes, Table
from gpuarch.memory.cache import Line
from gpuarch.simt.shortcuts import Shortcut
from gpuarch.simt.state import Machine
from gpuarch.timing.caches import home_of, set_in_l2, set_in_sm
from gpuarch.timing.state import WINDOW, Chip, Level, Seat


@inline
def prefetch_warp(chip: Chip, machine: Machine, place: int) -> None:
    """Each turn of an SM asks for one warp of the next SM, so that the requests do not all come at once."""
    seats, sm = chip.schedulers_per_sm * chip.seats_per_scheduler, chip.current_sm + 1
    if place >= seats or sm == chip.sm_count:
        return
    seat = chip.seats[sm * seats + place]
    if is_due(chip, machine, seat):
        first = seat.warp * chip.rows_per_warp
        prefetch(machine.warps[seat.warp])
        for register in range(first, first + min(chip.rows_per_warp, 32), 4):
            prefetch(chip.scoreboard[register])
        prefetch_operands(chip, machine, seat)


@inline
def prefetch_operands(chip: Chip, machine: Machine, seat: Seat) -> None:
    """The registers of a warp's next instruction."""
    if is_due(chip, machine, seat):
        first, own = seat.warp * chip.rows_per_warp, machine.code[seat.pc]
        for operand in (own.guard, own.a, own.b, own.c, own.d, own.items[0]):
            if operand > 0:
                for lane in range(0, 32, 8):
                    prefetch(starting_at(machine.rows, 32 * (first + operand) + lane))


@inline
def prefetch_sets(chip: Chip, machine: Machine, level: int, lines: Lanes, count: int) -> None:
    """Those in which a request will look for its lines, in the SM and in L2."""
    if not machine.shortcuts & Shortcut.PREFETCH.value:
        return
    for place in range(count):
        if level != Level.L2 and chip.shapes[level].sets:
            prefetch_set(chip.sm_tags, chip.sm_lines, set_in_sm(chip, level, lines[place]))
        prefetch_set(chip.l2_tags, chip.l2_lines, set_in_l2(chip, home_of(chip, lines[place]), lines[place]))


@inline
def prefetch_set(tags: Table[int], lines: Table[Line], first: int) -> None:
    """Its first 16 ways, 64 bytes at a time."""
    for way in (0, 8):
        prefetch(starting_at(tags, first + way))
    for way in (0, 3, 6, 8, 11, 14):
        prefetch(lines[first + way])


@inline
def is_due(chip: Chip, machine: Machine, seat: Seat) -> bool:
    """Whether the warp may issue in this window."""
    return bool(machine.shortcuts & Shortcut.PREFETCH.value) and seat.ready < chip.window + WINDOW
