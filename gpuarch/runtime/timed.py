"""The cycle model's state for one launch."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from gpuarch.errors import LaunchError
from gpuarch.hardware import GPU
from gpuarch.memory.cache import LINE, LINE_BYTES, Priority
from gpuarch.memory.channels import SERVER, rates
from gpuarch.memory.geometry import geometries
from gpuarch.runtime.allocation import address, check_room
from gpuarch.runtime.build import engine
from gpuarch.runtime.l2 import L2, Window
from gpuarch.runtime.machine import Machine, new_record
from gpuarch.timing import state
from gpuarch.timing.issue import PLACES


class Timing:
    def __init__(self, machine: Machine, costs: np.ndarray, l1_bytes: int, l2: L2, window: Window | None) -> None:
        gpu, slots, warps = machine.gpu, len(machine.slots), len(machine.warps)
        self.machine, self._l2, sm_count = machine, l2, min(gpu.sm_count, slots)
        position = machine.warps["slot"] // sm_count * machine.warps_per_block + machine.warps["index"]  # in its SM
        each = int(position.max()) // gpu.schedulers + 1
        if each > PLACES:
            raise LaunchError(f"{each:,} warps for one scheduler are too many to time.", "Pass timing=False.")
        scheduler = machine.warps["slot"] % sm_count * gpu.schedulers + position % gpu.schedulers
        place_of, places = scheduler * each + position // gpu.schedulers, sm_count * gpu.schedulers * each
        levels, channels = _levels(gpu, l1_bytes, sm_count), rates(gpu).channels
        sm_lines = int(levels["first"][state.Level.L2])
        needed = 32 * (sm_lines + channels + gpu.l2_slices) + 256 * places
        check_room("Timing this GPU", "Make its caches smaller, or pass timing=False.", gpu, 0, needed)

        self.tables = tables = {"costs": costs.copy(), "place_of": place_of, "levels": levels}
        tables |= {"l2_tags": l2.tags, "l2_lines": l2.lines, "free_slots": np.arange(slots, dtype=np.int64)}
        tables["bases"], tables["preloads"] = l2.place(machine.regions)
        counts = {"clocks": (1, state.CLOCKS), "scoreboard": (warps * machine.program.slot_count, state.RESULT)}
        counts |= {"sms": (sm_count, state.SM), "scheduler": (sm_count * gpu.schedulers, state.SCHEDULER)}
        counts |= {"slice": (gpu.l2_slices, SERVER), "channel": (channels, SERVER), "log": (1, state.LOGGED)}
        counts |= {"waiting": (places, state.WAITING), "warp_at": (places, np.dtype(np.int64))}
        counts |= {"copies": (warps, state.COPIES), "landings": (16 * slots, np.dtype(np.float64))}
        counts |= {"sm_lines": (sm_lines, LINE), "sm_tags": (sm_lines, np.dtype(np.int64))}
        tables |= {name: np.zeros(count, dtype) for name, (count, dtype) in counts.items()}
        tables["warp_at"][place_of] = np.arange(warps)
        tables["waiting"]["ready"] = tables["sms"]["wake"] = tables["scheduler"]["wake"] = state.NEVER
        for name, value in _clocks(gpu).items():
            tables["clocks"][name] = value

        fields = {name: address(table) for name, table in tables.items()}
        fields |= {"sm_count": sm_count, "schedulers": gpu.schedulers, "free_tail": slots, "logged_sm": -1}
        fields |= {"warps_per_scheduler": each, "registers": machine.program.slot_count}
        fields |= {"dual_issue": gpu.dispatch_units > gpu.schedulers, "l2_partitions": gpu.l2_partitions}
        fields |= {"l1_caches_global": gpu.l1_caches_global_loads, "l1_keeps_stores": gpu.l1_keeps_stores}
        fields |= {"slices": gpu.l2_slices, "channels": channels, "dram_whole_pairs": gpu.dram_fetch_bytes == 64}
        fields |= {"shared_atomic_retry": not gpu.native_shared_atomics, "accesses": l2.accesses}
        fields |= {"priority": Priority.NORMAL, **(self._window_fields(window) if window else {})}
        record = new_record(state.TIMING, fields)
        self.fields, self._address = record[0], address(record)

    def _window_fields(self, window: Window) -> dict[str, int]:
        gpu, regions = self.machine.gpu, zip(self.machine.regions, self.tables["bases"].tolist(), strict=True)
        base = next((base for region, base in regions if region.allocation is window.allocation), None)
        if base is None:
            return {}
        return {
            "window_start": (base + window.start) // LINE_BYTES,
            "window_end": -(-(base + window.end) // LINE_BYTES),
            "window_share": round(0x10000 * window.hit_ratio),
            "reserved_ways": round(gpu.l2_ways * min(window.set_aside_bytes, gpu.l2_persisting_bytes) / gpu.l2_bytes),
        }

    def log(self, sm: int, limit: int) -> None:
        """Keep the first instructions that one SM issues."""
        self.tables["log"] = log = np.zeros(limit + 1, state.LOGGED)
        self.fields["log"], self.fields["logged_sm"], self.fields["log_limit"] = address(log), sm, limit

    def resume(self) -> int:
        try:
            return engine().timed(self.machine.address, self._address)
        finally:
            self._l2.accesses = int(self.fields["accesses"])

    @contextmanager
    def set_aside(self) -> Iterator[None]:
        """Let the machine run on untimed, and then put everything back as it was."""
        machine = self.machine
        arrays = [machine.record, machine.warps, machine.slots, machine.registers, machine.counters, machine.dispatch]
        arrays += [machine.region_table, *(r.memory for r in machine.regions if r.memory.flags.writeable)]
        saved = [array.copy() for array in arrays]
        yield
        for array, copy in zip(arrays, saved, strict=True):
            array[...] = copy


def _levels(gpu: GPU, l1_bytes: int, sm_count: int) -> np.ndarray:
    """The SMs' caches lie end to end in one table, in the order of Level."""
    latencies = gpu.l1_latency, gpu.texture_latency, gpu.constant_latency, gpu.constant_miss_latency, gpu.l2_latency
    rows, first = [], 0
    for shape, latency in zip(geometries(gpu, l1_bytes).values(), latencies, strict=True):
        rows.append((latency, first, shape.sets, shape.ways, shape.is_hashed, shape.fill_bytes == shape.line_bytes))
        first += sm_count * shape.lines
    return np.array(rows, state.CACHE)


def _clocks(gpu: GPU) -> dict[str, float]:
    far = gpu.l2_far_latency * (gpu.l2_partitions - 1) / gpu.l2_partitions  # what the average DRAM access includes
    clocks = {name: getattr(gpu, name) for name in state.CLOCKS.names or () if hasattr(gpu, name)}
    clocks |= {"far_latency": gpu.l2_far_latency, "dram_latency": max(gpu.dram_latency - far, 0)}
    clocks |= {"slice_read": 32 * gpu.l2_slices / gpu.l2_read_bytes_per_clock}
    clocks |= {"slice_write": 32 * gpu.l2_slices / gpu.l2_write_bytes_per_clock}
    return clocks | {
        "slice_request": 2 * clocks["slice_read"],
        "dram_read": rates(gpu).read,
        "dram_write": rates(gpu).write,
    }
