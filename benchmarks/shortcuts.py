"""What each of the engine's short cuts gains. Usage: python benchmarks/shortcuts.py"""

import os
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np

import gpuarch
from gpuarch.runtime.session import observing
from gpuarch.simt.shortcuts import Shortcut

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support import Shortcuts, with_our_import

FILES = [with_our_import("kernels.py"), with_our_import("ladder.py")]
TRIALS = {  # for each, a program that uses it, and how that is run
    Shortcut.SHARED_LOAD: ("matmul_tiled_256", {"timing": False}),
    Shortcut.WHOLE_WORDS: ("matmul_naive_256", {"timing": False}),
    Shortcut.NO_CONFLICT: ("transpose_padded", {"timing": False}),
    Shortcut.RISING_SECTORS: ("copy_stride_8", {"timing": False}),
    Shortcut.RISING_RUNS: ("vector_add_1m", {"timing": False}),
    Shortcut.RISING_LINES: ("vector_add_1m", {"timing": True}),
    Shortcut.BRANCH_FREE_CHOICE: ("transpose_padded", {"timing": True}),
    Shortcut.PREFETCH: ("matmul_tiled_256", {"timing": True}),
    Shortcut.SETTLED_READS: ("matmul_tiled_256", {"timing": False, "check": True}),
    Shortcut.WHOLE_REGISTERS: ("ladder_tensor", {"timing": False}),
    Shortcut.WHOLE_TILES: ("ladder_tensor_tiled", {"timing": False}),
}


def seconds(program: str, options: dict[str, bool], shortcuts: int) -> float:
    """Of the launch alone, with its arrays on the device already."""

    def launch(kernel: Any, grid: Any, block: Any, *arguments: Any) -> float:
        on_device = [gpuarch.cuda.to_device(a) if np.ndim(a) else a for a in arguments]
        with gpuarch.profile("V100", **options), observing(Shortcuts(shortcuts)):
            started = time.process_time()
            kernel[grid, block](*on_device)
            return time.process_time() - started

    programs = next(file for file in FILES if f"case_{program}" in file)
    programs["launch"] = launch
    return programs[f"case_{program}"]()


if __name__ == "__main__":
    os.environ["GPUARCH_PROGRESS"] = "0"
    for shortcut, (program, options) in TRIALS.items():
        pairs = [[seconds(program, options, sum(Shortcut) - off) for off in (0, shortcut)] for _ in range(15)]
        with_it, without = map(min, zip(*pairs, strict=True))
        print(f"{shortcut.name:20}{program:20}{without / with_it - 1:+5.0%} longer without it")
