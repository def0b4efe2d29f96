"""Setting a machine up for one grid, and reading it from Python."""

import itertools
import math
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple, Self

import numpy as np

from gpuarch._records import address, aligned_zeros, table_of
from gpuarch.errors import Index3, Location, Party
from gpuarch.hardware import GPU
from gpuarch.hardware.clusters import resident_blocks
from gpuarch.hardware.features import Feature
from gpuarch.hardware.residency import round_up
from gpuarch.memory.allocation import Allocation
from gpuarch.memory.room import check_room
from gpuarch.ptx.decode.decoder import parameter_offset, signed64
from gpuarch.ptx.isa import REGION_BITS, Space, region_start
from gpuarch.ptx.operation import LaneValues, LaunchValue, Parameter
from gpuarch.ptx.program import Program
from gpuarch.simt.matrices import SCRATCH
from gpuarch.simt.shortcuts import Shortcut
from gpuarch.simt.state import Absence, Counters, Machine, Placement, Region, Slot, Warp
from gpuarch.tensor.fp8 import widens_fp8

KEPT_PLACEMENTS = 1 << 16
FIRST_ARRAY = Space.GLOBAL + 1  # the region of the launch's first array
ALL_SHORTCUTS = sum(Shortcut)
_grid_numbers = itertools.count(1)


@dataclass(frozen=True)
class Configuration:
    """What goes between the square brackets of a launch."""

    grid: Index3
    block: Index3
    dynamic_shared_bytes: int = 0
    stream: Any = 0
    cluster: Index3 | None = None  # the blocks along each axis of a thread block cluster

    @property
    def cluster_size(self) -> int:
        return math.prod(self.cluster or ())

    @property
    def blocks(self) -> int:
        return math.prod(self.grid)

    @property
    def threads(self) -> int:
        """In one block."""
        return math.prod(self.block)


class Buffer(NamedTuple):
    """The bytes behind a region, and how to describe them."""

    name: str
    memory: np.ndarray
    start: int  # its generic address
    allocation: Allocation | None = None
    holds_doubles: bool = False
    is_argument: bool = True  # otherwise only a stored pointer leads to it
    mapped_at: int = 0  # as in its Allocation

    @classmethod
    def of(cls, allocation: Allocation, name: str = "", holds_doubles: bool = False, is_argument: bool = True) -> Self:
        place = allocation.memory, allocation.start
        return cls(name or allocation.name, *place, allocation, holds_doubles, is_argument, allocation.mapped_at)

    @property
    def item_bytes(self) -> int:
        return self.allocation.item_bytes if self.allocation else 1


NOTHING = Buffer("nothing", aligned_zeros(0), 0)  # region 0


class Run:
    """One grid of one program on one GPU. `machine` is the part that the engine sees."""

    def __init__(
        self,
        program: Program,
        config: Configuration,
        gpu: GPU,
        blocks_per_sm: int,
        parameters: bytes,
        buffers: list[Buffer],
    ) -> None:
        """`buffers` are the module's own variables, and then the launch's arrays."""
        self.program, self.config, self.gpu = program, config, gpu
        self.blocks_per_sm, self.parameters = blocks_per_sm, parameters
        self.number = next(_grid_numbers)
        self.shared_size = program.layouts["shared"].size + config.dynamic_shared_bytes
        self.warps_per_block, blocks = round_up(config.threads, 32) // 32, config.blocks
        slot_count = min(blocks, resident_blocks(gpu, config.cluster_size, blocks_per_sm))
        self.warp_count = slot_count * self.warps_per_block
        self.machine = Machine(
            code=program.code,
            counters=Counters.table(len(program.code)),
            absences=Absence.table(len(program.code)),
            multiplies=program.multiplies,
            lists=program.lists,
            grid_x=config.grid[0],
            grid_y=config.grid[1],
            grid_blocks=blocks,
            block_count=blocks,
            block_stride=1,
            cluster_shape=config.cluster or 1,
            cluster_size=config.cluster_size,
            uses_clusters=program.uses(Feature.CLUSTERS),
            block_threads=config.threads,
            warps_per_block=self.warps_per_block,
            thread_index=_thread_indices(config.block),
            placement_count=min(blocks, KEPT_PLACEMENTS),
            slot_count=slot_count,
            shared_bytes=round_up(self.shared_size, 16),
            local_bytes=round_up(program.layouts["local"].size, 16),
            has_independent_threads=gpu.independent_thread_scheduling,
            path_patience=gpu.path_patience,
            bank_bytes=gpu.shared_bank_bytes,
            word_bytes=gpu.shared_word_bytes,
            tensor_products=gpu.tensor_products,
            tensor_extra_bits=gpu.tensor_extra_bits,
            widens_fp8=widens_fp8(gpu),
            shortcuts=ALL_SHORTCUTS,
            scratch=aligned_zeros(SCRATCH, np.float64) if len(program.multiplies) else NOTHING.memory,
        )
        self._check_room(buffers)
        self._map_memory(buffers)
        self._make_registers()
        self._make_slots()

    def _check_room(self, buffers: list[Buffer]) -> None:
        machine, threads = self.machine, 32 * self.warp_count
        local, shared = threads * machine.local_bytes, machine.slot_count * machine.shared_bytes
        check_room(
            f"A launch with {threads:,} resident threads",
            "Use fewer threads, smaller local arrays or smaller arguments.",
            self.gpu,
            on_device=local + sum(buffer.memory.size for buffer in buffers if buffer.is_argument),
            on_host=local + shared + 8 * threads * self.program.row_count + self.warp_count * Warp.dtype.itemsize,
        )

    def _map_memory(self, buffers: list[Buffer]) -> None:
        machine, layouts = self.machine, self.program.layouts
        constants = layouts["const"].contents().ljust(parameter_offset(layouts), b"\0") + self.parameters
        shared, local = machine.slot_count * machine.shared_bytes, 32 * self.warp_count * machine.local_bytes
        self.buffers = [
            NOTHING,
            Buffer("shared memory", aligned_zeros(shared), region_start(Space.SHARED)),
            Buffer("local memory", aligned_zeros(local), region_start(Space.LOCAL)),
            Buffer("constant memory", np.frombuffer(bytes(constants), np.uint8), region_start(Space.CONST)),
            *buffers,
        ]
        rows = [(b.start, address(b.memory), b.memory.size, b.mapped_at, False) for b in self.buffers]
        regions = np.array(rows, Region.dtype)
        regions["size"][Space.SHARED : Space.LOCAL + 1] = self.shared_size, layouts["local"].size
        machine.update(regions=regions, region_count=len(regions))
        self._index_regions()
        machine.undo.kept = NOTHING.memory  # type: ignore[assignment]
        lanes = aligned_zeros(5 * 32, np.int64)
        machine.latest.update(addresses=lanes[:-32], source_lanes=lanes[-32:])

    def _index_regions(self) -> None:
        """The index is looked up by the fewest low bits that tell the regions' numbers apart."""
        self._by_number = {buffer.start >> REGION_BITS: index for index, buffer in enumerate(self.buffers)}
        size = 16
        while len({number % size for number in self._by_number}) < len(self._by_number):
            size *= 2
        table = np.zeros(size, np.int64)
        for number, index in self._by_number.items():
            table[number % size] = index
        self.machine.update(region_mask=size - 1, region_index=table)

    def _make_registers(self) -> None:
        constants, each = self.program.constants, self.program.row_count
        rows = aligned_zeros(32 * (len(constants) + self.warp_count * each), np.int64).reshape(-1, 32)
        self._constants = rows[: len(constants)]
        for constant, number in constants.items():
            if isinstance(constant, LaneValues):
                self._constants[number] = constant.values
            else:
                self._constants[number].fill(signed64(self._value(constant)))
        self.registers = self.machine.rows = rows[len(constants) :].reshape(self.warp_count, each, 32)

    def _value(self, constant: int | Parameter | LaunchValue) -> int:
        if isinstance(constant, Parameter):
            data = self.parameters[constant.offset : constant.offset + constant.size]
            return int.from_bytes(data, "little", signed=constant.signed)
        if not isinstance(constant, LaunchValue):
            return constant
        name, _, axis = constant.name.partition(".")
        config, cluster = self.config, self.config.cluster or (1, 1, 1)
        if name in ("ntid", "nctaid"):
            return (config.block if name == "ntid" else config.grid)["xyz".index(axis)]
        if axis:
            each, blocks = cluster["xyz".index(axis)], config.grid["xyz".index(axis)]
            return {"cluster_nctaid": each, "nclusterid": blocks // each}[name]
        total = round_up(self.shared_size, self.gpu.shared_unit)
        sizes = {"dynamic_smem_size": self.config.dynamic_shared_bytes, "total_smem_size": total}
        sizes |= {"cluster_nctarank": config.cluster_size, "is_explicit_cluster": int(bool(config.cluster))}
        return (sizes | {"nsmid": self.gpu.sm_count, "gridid": self.number, "nwarpid": self.gpu.max_warps_per_sm})[name]

    def _make_slots(self) -> None:
        machine, count = self.machine, self.machine.slot_count
        slots, warps, numbers = Slot.table(count), Warp.table(self.warp_count), np.arange(self.warp_count)
        slots["sm"] = numbers[:count] % self.gpu.sm_count
        warps["slot"], warps["index"] = np.divmod(numbers, self.warps_per_block)
        warps["first_row"] = numbers * self.program.row_count
        machine.update(slots=slots, warps=warps, placements=Placement.table(machine.placement_count))
        machine.turn.update(queue=table_of(np.arange(count)), queued=count, slot=-1)
        machine.tracing.block = -1

    @property
    def instruction(self) -> np.void:
        """The one that was issued last."""
        return self.program.code[self.machine.latest.pc]

    def operand(self, warp: int, row: int) -> np.ndarray:
        """The 32 values of a register or constant."""
        return self.registers[warp, row] if row >= 0 else self._constants[row]

    def sources(self, lane: int) -> list[int]:
        """Operands a, b and c of the latest instruction, as one lane has them."""
        return [int(self.operand(self.machine.latest.warp, self.instruction[name])[lane]) for name in "abc"]

    def memory_from(self, lane: int, pointer: int) -> np.ndarray:
        """The bytes from a generic address to the end of its region, as a lane of the latest warp sees them."""
        machine, (number, offset) = self.machine, self.locate(pointer)
        size, start = int(machine.regions["size"][number]), 0
        if number == Space.LOCAL:
            start = (32 * machine.latest.warp + lane) * machine.local_bytes
        elif number == Space.SHARED:
            start = machine.latest.warp // self.warps_per_block * machine.shared_bytes
        return self.buffers[number].memory[start : start + size][offset if offset >= 0 else size :]

    def locate(self, pointer: int, space: int = Space.GENERIC) -> tuple[int, int]:
        """The region of an address (0 for none), and its offset there."""
        if space in (Space.SHARED, Space.LOCAL):
            return space, pointer
        if number := self._by_number.get(pointer >> REGION_BITS, 0):
            return number, pointer - self.buffers[number].start
        for number, start in enumerate(self.machine.regions["mapped_at"].tolist()):
            if start and 0 <= (offset := pointer - start) < self.buffers[number].memory.size:
                return number, offset
        return 0, pointer

    def written(self) -> list[int]:
        """The regions that the grid has written."""
        return self.machine.regions["is_written"].nonzero()[0].tolist()

    def array_bytes(self) -> int:
        """Of its arguments. Other arrays count only if it has shown that it follows pointers, by writing to one."""
        strays = any(not self.buffers[number].is_argument for number in self.written())
        return sum(b.memory.size for b in self.buffers if b.allocation and (b.is_argument or strays))

    def party(self, warp: int, lane: int, pc: int) -> Party:
        """The line, block and thread to name in an error."""
        x, y, z = self.machine.slots["block_index"][warp // self.warps_per_block].tolist()
        tx, ty, tz = _thread_indices(self.config.block)[warp % self.warps_per_block, :, lane].tolist()
        return Party(self.location(pc), (x, y, z), (tx, ty, tz))

    def latest_party(self, lane: int | None = None) -> Party:
        """By default, the first lane that executed the latest instruction."""
        latest = self.machine.latest
        return self.party(latest.warp, max(lowest_lane(latest.lanes), 0) if lane is None else lane, latest.pc)

    def location(self, pc: int) -> Location:
        return self.program.location(pc)


def lowest_lane(mask: int) -> int:
    return (mask & -mask).bit_length() - 1


def unravel(number: int, sizes: Index3) -> Index3:
    """A block's or a thread's index, from its number."""
    return number % sizes[0], (number // sizes[0]) % sizes[1], number // (sizes[0] * sizes[1])


def lanes_in(mask: int) -> list[int]:
    return [lane for lane in range(32) if (mask >> lane) & 1]


def lane_flags(masks: np.ndarray) -> np.ndarray:
    """Masks as rows of 32 truth values."""
    return ((masks[..., None] >> np.arange(32)) & 1).astype(bool)


def lane_pcs(warps: np.ndarray) -> np.ndarray:
    """For each of some warp records, the next instruction of each lane."""
    pcs = warps["lane_pc"].copy()
    for level in range(warps["depth"].max(initial=0)):
        held = lane_flags(warps["stack_lanes"][:, level] * (warps["depth"] > level))
        pcs = np.where(held, warps["stack_pc"][:, level, None], pcs)
    return np.where(lane_flags(warps["active"]), warps["pc"][:, None], pcs) * lane_flags(warps["live"])


@lru_cache(maxsize=64)
def _thread_indices(block: Index3) -> np.ndarray:
    """threadIdx by warp, axis and lane. x varies fastest."""
    thread = np.arange(round_up(block[0] * block[1] * block[2], 32), dtype=np.int64).reshape(-1, 32)
    return np.stack([thread % block[0], thread // block[0] % block[1], thread // (block[0] * block[1])], axis=1)
