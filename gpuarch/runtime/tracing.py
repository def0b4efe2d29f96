"""A bounded record of what some warps did, one step at a time."""

import struct
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np

from gpuarch.errors import Location
from gpuarch.ptx.isa import Op, Space
from gpuarch.ptx.syntax import TYPES
from gpuarch.runtime.machine import FIRST_ARRAY, Machine

ORDER = ("running", "ready", "yielded", "at a warp collective", "at a barrier")


class Pointer(NamedTuple):
    """An address, as a byte offset into an argument or a memory space."""

    region: str
    offset: int

    def __repr__(self) -> str:
        return f"{self.region}{self.offset:+d}"


class Path(NamedTuple):
    """Lanes that stand at one instruction: an entry of the stack, or threads with equal program counters."""

    lanes: int
    ptx_line: int
    location: Location
    state: str  # "running", "ready", "yielded", "at a warp collective" or "at a barrier"
    join: int | None = None  # on the stack, the PTX line at which this entry is popped


@dataclass(frozen=True)
class Step:
    """One warp instruction. Masks have bit n set for lane n."""

    warp: int  # within its block
    ptx_line: int
    instruction: str
    location: Location
    live: int  # lanes that have not exited
    active: int  # lanes on the running path
    executed: int  # active lanes whose guard was true: for a branch, those that took it
    paths: tuple[Path, ...]  # just before the instruction; the running path, which tops the stack, is first
    register: str | None  # what it wrote
    values: tuple[bool | int | float | Pointer | None, ...]  # for each lane, what it wrote to the register or memory
    addresses: tuple[Pointer | None, ...]  # for each lane, what it accessed


class Tracer:
    def __init__(self, block: int, warps: list[int], limit: int) -> None:
        self.block, self.warps, self.limit = block, warps, limit
        self.steps: list[Step] = []
        self.truncated = False
        self.listing: list[Location] = []
        self.ptx = ""
        self._before: np.void | None = None

    def attach(self, machine: Machine, listing: list[Location]) -> None:
        if self.block >= machine.config.blocks or max(self.warps) >= machine.warps_per_block:
            raise ValueError(
                f"Cannot trace warp {max(self.warps)} of block {self.block}: the launch has {machine.config.blocks} "
                f"blocks of {machine.warps_per_block} warps, numbered from 0."
            )
        self.machine, self.listing, self.ptx = machine, listing, "\n".join(machine.program.module.lines)
        self._read, self._point = cache(self._readable), cache(self._pointer)  # lanes and loops repeat their values
        machine.fields["traced_block"], machine.fields["traced_warps"] = (
            self.block,
            sum(1 << w for w in set(self.warps)),
        )

    def before_step(self) -> None:
        self._before = self.machine.warps[self.machine["last_warp"]].copy()

    def after_step(self) -> None:
        """Record the step that was announced, if one was."""
        machine, before, self._before = self.machine, self._before, None
        if before is None:
            return
        program, pc, mask = machine.program, int(before["pc"]), machine["last_mask"]
        operation, warp = program.operations[pc], machine["last_warp"]
        if not operation.fields.get("counted"):
            return
        if len(self.steps) == self.limit:
            self.truncated, machine.fields["traced_block"] = True, -1
            return
        opcode, line = program.statements[operation.statement].opcode, program.ptx_line(pc)
        is_done = operation.op != Op.BARRIER and not machine.warps[warp]["meeting"] & mask
        register = next(iter(operation.writes()), None) if is_done else None
        values: list[bool | int | float | Pointer | None] = [None] * 32
        if register or operation.op == Op.STORE:
            row = program.slots[register] if register else program.code[pc]["items"][0]
            bits = program.register_bits[register] if register else operation.fields["bits"]
            values = [self._read(value, bits, opcode) for value in machine.operand(warp, row).tolist()]
        addresses: list[Pointer | None] = [None] * 32
        if operation.op in (Op.LOAD, Op.STORE, Op.ATOMIC):
            addresses = [self._point(value, operation.fields["space"]) for value in machine.addresses[:32].tolist()]
        step = Step(
            warp=int(before["index"]),
            ptx_line=line,
            instruction=" ".join(program.module.lines[line - 1].split()),
            location=program.location(pc),
            live=int(before["live"]),
            active=int(before["mask"]),
            executed=mask,
            paths=self._paths(before),
            register=register,
            values=tuple(value if mask >> lane & 1 else None for lane, value in enumerate(values)),
            addresses=tuple(place if mask >> lane & 1 else None for lane, place in enumerate(addresses)),
        )
        self.steps.append(step)

    def _paths(self, w: np.void) -> tuple[Path, ...]:
        program = self.machine.program

        def path(lanes: int, pc: int, state: str, join: int = -1) -> Path:
            until = program.ptx_line(join) if join >= 0 else None
            return Path(int(lanes), program.ptx_line(pc), program.location(pc), state, until)

        running = path(w["mask"], w["pc"], "running", w["join"])
        if not self.machine.gpu.independent_thread_scheduling:
            stack = zip(w["stack_mask"][: w["depth"]] & w["live"], w["stack_pc"], w["stack_join"], strict=False)
            return running, *reversed([path(lanes, pc, "ready", join) for lanes, pc, join in stack if lanes])
        groups: dict[tuple[int, int], int] = {}
        parked = int(w["live"] & ~w["mask"])
        for lane in range(parked.bit_length()):
            if parked >> lane & 1:
                state = next(
                    (n for n, name in ((4, "at_barrier"), (3, "meeting"), (2, "yielded")) if w[name] >> lane & 1), 1
                )
                key = (int(w["lane_pc"][lane]) - (state == 4), state)
                groups[key] = groups.get(key, 0) | 1 << lane
        return running, *(path(lanes, pc, ORDER[state]) for (pc, state), lanes in sorted(groups.items()))

    def _pointer(self, value: int, space: int = Space.GLOBAL) -> Pointer:
        number, offset = (space, value) if space in (Space.SHARED, Space.LOCAL) else self.machine.locate(value)
        return Pointer(self.machine.regions[number].name, offset)

    def _readable(self, value: int, bits: int, opcode: str) -> bool | int | float | Pointer:
        """A register's bits as a reader would think of them. PTX moves floats as plain bits, so that is a guess."""
        if bits == 1:
            return bool(value)
        kind = next((TYPES[word].kind for word in opcode.split(".") if word in TYPES), "b")
        raw = (value % 2**bits).to_bytes(bits // 8, "little")
        if (
            bits == 64
            and kind != "f"
            and (place := self.machine.locate(value))[0] >= FIRST_ARRAY
            and abs(place[1]) < 2**40
        ):
            return self._pointer(value)
        whole = int.from_bytes(raw, "little", signed=True)
        real = struct.unpack("<" + {16: "e", 32: "f", 64: "d"}[bits], raw)[0] if bits > 8 else 0.0
        is_moved = opcode.startswith(("ld", "st", "mov", "selp", "shfl"))
        return real if kind == "f" or (is_moved and kind in "bu" and bits > 16 and 1e-9 < abs(real) < 1e9) else whole
