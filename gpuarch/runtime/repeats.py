"""Noticing that a launch can never finish, because the machine's state repeats.

Every resident block is given one turn at a time, and the state is hashed in between. Registers that can affect no
branch, address or stored value are left out, so a loop that only counts its failures is caught too.
"""

import hashlib
from collections.abc import Callable

import numpy as np

from gpuarch.ptx.isa import Family, Special
from gpuarch.ptx.liveness import depended_on
from gpuarch.ptx.program import Program
from gpuarch.simt.setup import Run, lane_pcs

LEAST_SWEEPS = 4  # to see a repeat: one for each stage of the hash, and one more
SWEEP_COST = 4000  # hashing takes about as long as this many instructions, plus one for every 50 bytes


class RepeatDetector:
    def __init__(self, run: Run) -> None:
        self.run = run
        self.looping = np.zeros(len(run.machine.counters), bool)  # the instructions issued while probing
        self._seen: set[bytes] = set()

    def probe(self, budget: int, sweep: Callable[[], object]) -> bool:
        """Whether the state repeats within the time of about `budget` instructions."""
        machine, program = self.run.machine, self.run.program
        live_warps, self._spent = machine.slots["live_warps"].copy(), -machine.issued
        has_room = not live_warps.reshape(-1, machine.cluster_size).any(axis=1).all()
        if has_room and machine.next_block < machine.block_count:  # the others may be waiting for the block to come
            return False
        issued = machine.counters["issued"].copy()
        self.looping[:] = False
        while self._spent + machine.issued < budget:
            machine.issue_limit, machine.turn.sweep = 0, machine.slot_count
            sweep()
            if not live_warps.any() or (machine.slots["live_warps"] != live_warps).any():
                return False
            looping = machine.counters["issued"] != issued
            if (looping != self.looping).any():
                self.looping, self._seen = looping, set()
                if Special.CLOCK in program.code["special"][looping]:  # it may be waiting for time to pass
                    return False
                self._matters = _rows_that_matter(program, looping)
            if self._repeats():
                return True
        return False

    def _repeats(self) -> bool:
        """One warp, then all, then memory: each is hashed only when what came before it has been seen already."""
        run, digest = self.run, hashlib.sha1(usedforsecurity=False)
        live = np.flatnonzero(run.machine.warps["live"])
        written = [run.buffers[number].memory for number in run.written()]
        self._spent += SWEEP_COST
        for stage in (lambda: self._state(live[-1:]), lambda: self._state(live), lambda: written):
            for array in stage():
                digest.update(array.data)
                self._spent += array.nbytes // 50
            if digest.digest() not in self._seen:
                self._seen.add(digest.digest())
                return False
        return True

    def _state(self, chosen: np.ndarray) -> list[np.ndarray]:
        warps = self.run.machine.warps[chosen]
        matters = self._matters[lane_pcs(warps)].transpose(0, 2, 1)
        return [warps.view(np.uint8), self.run.registers[chosen][matters]]


def _rows_that_matter(program: Program, looping: np.ndarray) -> np.ndarray:
    """For each instruction, the register rows whose values can change what the loop does."""
    operations = [program.operations[pc] for pc in np.flatnonzero(looping)]
    with_effects = [o for o in operations if o.family not in (Family.ARITHMETIC, Family.SPECIAL)]
    matter = depended_on(with_effects, operations)
    table = np.zeros((len(program.operations) + 1, program.row_count), bool)
    for pc, live in enumerate(program.live):
        table[pc, [program.rows[register] for register in live & matter]] = True
    return table
