"""A sectored, set-associative cache's lookup and replacement. Every cache of the engine is made of this."""

from enum import IntEnum, auto

from gpuarch._jit import also_plain, inline
from gpuarch._records import Int16, Int32, Record, Table

LINE_BYTES = 128
TIME_BITS = 56


class Line(Record):
    used: int  # its Priority, above the time of its last use, so that the least is the one to evict
    ready: float  # when its latest fill arrives
    valid: Int16  # a bit for each sector that is there
    dirty: Int16  # and for each that has been written
    gaps: Int32  # bytes of its written sectors that have been neither written nor fetched


class Priority(IntEnum):
    EMPTY = 0
    STREAMING = auto()  # evicted first
    NORMAL = auto()
    PERSISTING = auto()  # evicted last


@also_plain
def spread(number: int, count: int) -> int:
    """Which of `count` sets, slices or channels holds an item: successive items take them in turn, and a large
    stride does not pile up on one."""
    row = number // count
    return (number + (((row * 0x9E3779B1) >> 16) & 0xFFFFF)) % count


@inline
def find(tags: Table[int], first: int, ways: int, line: int) -> int:
    """Where a line is in the set that starts at `first`, or -1. A tag is the line's number plus one."""
    found = -1
    for place in range(first, first + ways):
        found += place + 1 if tags[place] == line + 1 else 0  # every way is compared, and at most one matches
    return found


@inline
def victim(lines: Table[Line], first: int, ways: int) -> int:
    """An empty place, or else the least recently used line of the lowest priority."""
    place, oldest = first, lines[first].used
    for other in range(first + 1, first + ways):
        if lines[other].used < oldest:
            place, oldest = other, lines[other].used
    return place


@inline
def replace(tags: Table[int], lines: Table[Line], place: int, line: int) -> None:
    """Give a place to a line, with none of its sectors yet. Line -1 leaves it empty."""
    tags[place], entry = line + 1, lines[place]
    entry.used, entry.ready, entry.valid, entry.dirty, entry.gaps = 0, 0.0, 0, 0, 0


@inline
def touch(lines: Table[Line], first: int, ways: int, place: int, priority: int, reserved: int, now: int) -> None:
    """Note a use. At most `reserved` lines of a set persist: one more demotes the oldest of them."""
    was = lines[place].used >> TIME_BITS
    lines[place].used = ((was if was == Priority.PERSISTING else priority) << TIME_BITS) | now
    if priority == Priority.PERSISTING and was != Priority.PERSISTING:
        count, oldest = 0, place
        for other in range(first, first + ways):
            if (lines[other].used >> TIME_BITS) == Priority.PERSISTING:
                count, oldest = count + 1, other if lines[other].used < lines[oldest].used else oldest
        if count > reserved:
            lines[oldest].used -= (Priority.PERSISTING.value - Priority.STREAMING.value) << TIME_BITS
