"""The short cut BRANCH_FREE_CHOICE. This computer cannot foresee who will issue next, and a wrong guess is dear."""

from gpuarch._jit import f64_bits, inline, pick
from gpuarch.assembler.pipes import Pipe
from gpuarch.simt.shortcuts import Shortcut
from gpuarch.simt.state import Machine
from gpuarch.timing.pipes import pipe_ready
from gpuarch.timing.state import LAST_RANK, NEVER, PATIENCE, Chip, Policy

PLACES = 128  # the most seats whose tickets a float holds exactly
UNDECIDED = -2  # in place of a seat: the plain way must choose
Claim = tuple[int, int, int]  # the bits of a scheduler's `wake` and `used_memory`, and its number


@inline
def set_rank(chip: Chip, seat_number: int, rank: int) -> None:
    """A ticket is below every time, so that one minimum finds the best ready seat, or else the soonest time."""
    seat = chip.seats[seat_number]
    seat.rank, seat.ticket = rank, (rank - LAST_RANK) * PLACES + seat_number % chip.seats_per_scheduler


@inline
def choose_without_branches(chip: Chip, machine: Machine, number: int, now: float) -> tuple[int, float]:
    """`issue.choose`."""
    if not (machine.shortcuts & Shortcut.BRANCH_FREE_CHOICE.value) or chip.seats_per_scheduler > PLACES:
        return UNDECIDED, now
    if has_starving_warp(chip, number, now):
        return UNDECIDED, now
    scheduler, first = chip.schedulers[number], number * chip.seats_per_scheduler
    opens, favourite = scheduler.pipe_open, chip.seats[max(scheduler.last_seat, 0)]
    opens[Pipe.MEMORY.value] = pipe_ready(chip, scheduler, Pipe.MEMORY.value)
    has_favourite = (chip.policy != Policy.ROUND_ROBIN) & (scheduler.last_seat >= 0)
    if has_favourite & (max(favourite.ready, opens[favourite.pipe]) <= now):
        return scheduler.last_seat, now
    best = NEVER
    for place in range(first, first + chip.seats_per_scheduler):
        seat = chip.seats[place]
        ready = max(seat.ready, opens[seat.pipe])
        best = min(best, pick(ready <= now, seat.ticket, ready))
    return (first + int(best) % PLACES, now) if best < 0 else (-1, best)


@inline
def has_starving_warp(chip: Chip, number: int, now: float) -> bool:
    """The seats are looked at only when the last look is too old to rule it out."""
    scheduler = chip.schedulers[number]
    if scheduler.longest_ready < now - PATIENCE:
        scheduler.longest_ready = chip.window
        for place in range(number * chip.seats_per_scheduler, (number + 1) * chip.seats_per_scheduler):
            scheduler.longest_ready = min(scheduler.longest_ready, chip.seats[place].ready)
    return scheduler.longest_ready < now - PATIENCE


@inline
def next_of_four(chip: Chip) -> int:
    """`chip.next_scheduler`, as a knockout. An SM with fewer enters its last one again."""
    return earlier(earlier(claim(chip, 0), claim(chip, 1)), earlier(claim(chip, 2), claim(chip, 3)))[2]


@inline
def claim(chip: Chip, place: int) -> Claim:
    """The integers that times' bits spell are in the same order as the times."""
    number = chip.current_sm * chip.schedulers_per_sm + min(place, chip.schedulers_per_sm - 1)
    return f64_bits(chip.schedulers[number].wake), f64_bits(chip.schedulers[number].used_memory), number


@inline
def earlier(a: Claim, b: Claim) -> Claim:
    is_b = b[0] - (b[1] < a[1]) < a[0]
    return pick(is_b, b[0], a[0]), pick(is_b, b[1], a[1]), pick(is_b, b[2], a[2])
