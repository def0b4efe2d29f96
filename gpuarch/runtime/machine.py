"""The engine's state for one launch, set up and read from Python."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from gpuarch.errors import Index3, Location
from gpuarch.hardware import GPU
from gpuarch.hardware.residency import round_up
from gpuarch.ptx.decoder import parameter_offset, signed64
from gpuarch.ptx.isa import REGION_BITS, LaneValues, LaunchValue, Parameter, Space, region_start
from gpuarch.ptx.program import Program
from gpuarch.runtime.allocation import Allocation, address, aligned_bytes, check_room
from gpuarch.runtime.build import engine
from gpuarch.runtime.configuration import Configuration
from gpuarch.simt import state
from gpuarch.simt.matrices import SCRATCH

LOGGED_BLOCKS = 1 << 16
LOGGED_PAGES = 1 << 21
FIRST_ARRAY = Space.GLOBAL + 1  # the region of the launch's first array


@dataclass(frozen=True)
class Region:
    """Memory that a kernel may address, and how to describe it."""

    name: str
    memory: np.ndarray
    item_bytes: int = 1
    allocation: Allocation | None = None
    holds_doubles: bool = False
    host: np.ndarray | None = None  # the NumPy argument that it is a copy of


class Machine:
    def __init__(
        self,
        program: Program,
        config: Configuration,
        gpu: GPU,
        blocks_per_sm: int,
        parameters: bytes,
        regions: list[Region],
    ) -> None:
        """`regions` are the module's own variables, and then the launch's arrays."""
        self.program, self.config, self.gpu = program, config, gpu
        slot_count = min(config.blocks, blocks_per_sm * gpu.sm_count)
        self.warps_per_block = -(-config.threads // 32)
        warp_count = slot_count * self.warps_per_block
        self.shared_size = program.layouts["shared"].size + config.dynamic_shared_bytes
        shared_bytes, self.local_bytes = round_up(self.shared_size, 16), round_up(program.layouts["local"].size, 16)
        all_local = 32 * warp_count * self.local_bytes
        check_room(
            f"A launch with {32 * warp_count:,} resident threads",
            "Use fewer threads, smaller local arrays or smaller arguments.",
            gpu,
            on_device=all_local + sum(region.memory.size for region in regions),
            on_host=all_local
            + slot_count * shared_bytes
            + warp_count * (256 * program.slot_count + state.WARP.itemsize),
        )
        constants = program.layouts["const"].contents().ljust(parameter_offset(program.layouts), b"\0") + parameters
        self.regions = [
            Region("nothing", aligned_bytes(0)),
            Region("shared memory", aligned_bytes(slot_count * shared_bytes)),
            Region("local memory", aligned_bytes(all_local)),
            Region("constant memory", np.frombuffer(bytes(constants), np.uint8)),
            *regions,
        ]
        self.region_table = np.array(
            [(address(r.memory), r.memory.size, 0, 0, 0, 0) for r in self.regions], state.REGION
        )
        self.region_table["size"][[Space.SHARED, Space.LOCAL]] = self.shared_size, program.layouts["local"].size

        constant_count = len(program.constants)
        rows = aligned_bytes(256 * (constant_count + warp_count * program.slot_count)).view(np.int64).reshape(-1, 32)
        self._constants = rows[:constant_count]
        for constant, number in program.constants.items():
            self._constants[number] = (
                constant.values if isinstance(constant, LaneValues) else signed64(self._value(constant, parameters))
            )
        self.registers = rows[constant_count:].reshape(warp_count, program.slot_count, 32)
        self.warps = aligned_bytes(warp_count * state.WARP.itemsize).view(state.WARP)
        self.slots = np.zeros(slot_count, state.SLOT)
        self.warps["slot"], self.warps["index"] = np.divmod(np.arange(warp_count), self.warps_per_block)
        self.warps["first_row"] = np.arange(warp_count) * program.slot_count
        self.slots["sm"] = np.arange(slot_count) % min(gpu.sm_count, slot_count)
        self.counters = np.zeros(len(program.code), state.COUNTERS)
        self.dispatch = np.zeros(min(config.blocks, LOGGED_BLOCKS), state.DISPATCH)
        self.addresses = np.zeros(4 * 32, np.int64)  # a texture needs four for each lane

        self._tables = {"code": program.code, "counters": self.counters, "rows": self.registers, "warps": self.warps}
        self._tables |= {"slots": self.slots, "queue": np.arange(slot_count, dtype=np.int64), "dispatch": self.dispatch}
        self._tables |= {"regions": self.region_table, "addresses": self.addresses}
        self._tables |= {"multiplies": program.multiplies, "lists": program.lists}
        self._tables["scratch"] = np.empty(SCRATCH if len(program.multiplies) else 0)
        self._tables["thread_index"] = _thread_indices(config.block)
        fields = {name: address(table) for name, table in self._tables.items()}
        fields |= {"independent_threads": gpu.independent_thread_scheduling, "path_patience": gpu.path_patience}
        fields |= {"bank_bytes": gpu.shared_bank_bytes, "grid_x": config.grid[0], "grid_y": config.grid[1]}
        fields |= {"block_count": config.blocks, "block_threads": config.threads, "logged_blocks": len(self.dispatch)}
        fields |= {"warps_per_block": self.warps_per_block, "slot_count": slot_count, "queued": slot_count}
        fields |= {"shared_bytes": shared_bytes, "local_bytes": self.local_bytes, "region_count": len(self.regions)}
        fields |= {"tensor_products": gpu.tensor_products, "tensor_extra_bits": gpu.tensor_extra_bits}
        fields |= {"word_bytes": gpu.shared_word_bytes, "turn_slot": -1, "traced_block": -1}
        self.record = new_record(state.MACHINE, fields)
        self.fields, self.address = self.record[0], address(self.record)

    def log_pages(self, shift: int) -> None:
        """Keep, in order, the pages of 2**shift bytes that the launch's global accesses touch."""
        self._pages = np.zeros((LOGGED_PAGES, 4), np.int64)
        self.fields["page_log"], self.fields["page_room"], self.fields["page_shift"] = (
            address(self._pages),
            LOGGED_PAGES,
            shift,
        )

    def page_log(self) -> np.ndarray:
        """Rows of region, byte offset, sectors and warp."""
        if self["pages_logged"] >= LOGGED_PAGES:
            raise ValueError(
                f"The launch changed page over {LOGGED_PAGES:,} times. Use smaller arrays and smaller pages."
            )
        return self._pages[: self["pages_logged"]]

    def keep(self, table: np.ndarray) -> int:
        """The address of a table, which will last as long as the machine does."""
        self._tables[f"table {len(self._tables)}"] = table
        return address(table)

    def _value(self, constant: int | Parameter | LaunchValue, parameters: bytes) -> int:
        if isinstance(constant, Parameter):
            return int.from_bytes(parameters[constant.offset :][: constant.size], "little", signed=constant.signed)
        if not isinstance(constant, LaunchValue):
            return constant
        name, _, axis = constant.name.partition(".")
        if axis:
            return (self.config.block if name == "ntid" else self.config.grid)["xyz".index(axis)]
        sizes = {"dynamic_smem_size": self.config.dynamic_shared_bytes, "total_smem_size": self.shared_size}
        return (sizes | {"nsmid": self.gpu.sm_count, "nwarpid": self.gpu.max_warps_per_sm})[name]

    def resume(self) -> int:
        """Run the engine until it has something to report."""
        return engine().untimed(self.address)

    def __getitem__(self, field: str) -> int:
        return int(self.fields[field])

    def operand(self, warp: int, row: int) -> np.ndarray:
        """The 32 values of a register or constant."""
        return self.registers[warp, row] if row >= 0 else self._constants[row]

    def memory_from(self, warp: int, lane: int, pointer: int) -> np.ndarray:
        """The bytes from a generic address to the end of its region, as one thread sees them."""
        number, offset = self.locate(pointer)
        size = int(self.region_table["size"][number])
        start = (32 * warp + lane) * self.local_bytes if number == Space.LOCAL else 0
        if number == Space.SHARED:
            start = warp // self.warps_per_block * self["shared_bytes"]
        return self.regions[number].memory[start : start + size][offset if offset >= 0 else size :]

    def locate(self, pointer: int) -> tuple[int, int]:
        """The region of a generic address (0 for none), and its offset there."""
        number = pointer >> REGION_BITS
        return (number, pointer - region_start(number)) if 0 < number < len(self.regions) else (0, pointer)

    def lane_pcs(self, warps: np.ndarray) -> np.ndarray:
        """For each of some warp records, the next instruction of each lane."""
        pcs = warps["lane_pc"].copy()
        for level in range(warps["depth"].max(initial=0)):
            held = lanes_of(warps["stack_mask"][:, level] * (warps["depth"] > level))
            pcs = np.where(held, warps["stack_pc"][:, level, None], pcs)
        return np.where(lanes_of(warps["mask"]), warps["pc"][:, None], pcs) * lanes_of(warps["live"])

    def culprit(self, warp: int, lane: int, pc: int) -> tuple[Location, Index3, Index3]:
        """The line, block and thread to name in an error."""
        x, y, z = self.slots[warp // self.warps_per_block]["block_index"].tolist()
        tx, ty, tz = _thread_indices(self.config.block)[warp % self.warps_per_block, :, lane].tolist()
        return self.program.location(pc), (x, y, z), (tx, ty, tz)


def new_record(dtype: np.dtype, fields: dict[str, int]) -> np.ndarray:
    """An array of one record, with zero in the fields that are not given."""
    return np.array([tuple(fields.get(name, 0) for name in dtype.names or ())], dtype)


def lanes_of(masks: np.ndarray) -> np.ndarray:
    return (masks[..., None] >> np.arange(32) & 1).astype(bool)


@lru_cache(maxsize=64)
def _thread_indices(block: Index3) -> np.ndarray:
    """threadIdx by warp, axis and lane. x varies fastest."""
    thread = np.arange(round_up(block[0] * block[1] * block[2], 32), dtype=np.int64).reshape(-1, 32)
    return np.stack([thread % block[0], thread // block[0] % block[1], thread // (block[0] * block[1])], axis=1)
