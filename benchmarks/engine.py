"""The engine's speed. Usage: python benchmarks/engine.py"""

import os
import runpy
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import gpuarch

PROGRAMS = (Path(__file__).parents[1] / "tests/silicon/kernels.py").read_text()
OURS = PROGRAMS.replace("from numba import cuda, ", "from gpuarch import cuda; from numba import ")
MATMUL = """
import sys, time
for _ in range(int(sys.argv[1])):
    started = time.perf_counter()
    result = matmul(matmul_tiled, 64)
    print(time.perf_counter() - started)
assert np.allclose(result, floats(64, 64) @ floats(64, 64, seed=1), atol=1e-4)
"""
GROWTH = """
import sys, time, tracemalloc, gpuarch
blocks = int(sys.argv[1])
arrays = [cuda.to_device(np.ones(256 * blocks, np.float32)) for _ in range(3)]
with gpuarch.profile("V100"):
    vector_add[1, 256](*arrays)
    tracemalloc.start()
    started = time.process_time()
    vector_add[blocks, 256](*arrays)
print(time.process_time() - started, tracemalloc.get_traced_memory()[1] / 2**20)
"""
RATES = ("vector_add_1m", "transpose_tiled", "matmul_tiled_256", "reduce_interleaved", "mandelbrot", "fma_full_chip")


def in_new_process(script: Path, repeats: int, **variables: str) -> tuple[float, list[float]]:
    """The seconds that the process took, and the numbers that it printed."""
    started, command = time.perf_counter(), [sys.executable, str(script), str(repeats)]
    done = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True, check=True)
    return time.perf_counter() - started, [float(word) for word in done.stdout.split()]


def start_up_and_speed_up(folder: Path) -> None:
    (ours := folder / "ours.py").write_text(OURS + MATMUL)
    (numbas := folder / "numbas.py").write_text(PROGRAMS + MATMUL)
    cache = str(folder / "cache")
    print(f"first result, compiling the engine: {in_new_process(ours, 1, GPUARCH_CACHE=cache)[0]:.1f} s")
    print(f"first result in a fresh process after that: {in_new_process(ours, 1, GPUARCH_CACHE=cache)[0]:.1f} s")
    rounds = []
    for _ in range(7):  # they take turns, since this computer's load changes from one moment to the next
        fast = statistics.median(in_new_process(ours, 201, GPUARCH_CACHE=cache)[1][1:])
        rounds.append((fast, *in_new_process(numbas, 1, NUMBA_ENABLE_CUDASIM="1")[1]))
    (fast, slow), ratios = np.median(rounds, axis=0), [slow / fast for fast, slow in rounds]
    print(f"64x64 tiled matmul: {1000 * fast:.2f} ms, against {slow:.1f} s in Numba's simulator: {slow / fast:,.0f}x")
    print(f"  from {min(ratios):,.0f}x to {max(ratios):,.0f}x in single rounds")


def compile_times_and_rates(folder: Path, timing: bool) -> None:
    """Each recorded program, compiled afresh and launched once. Copies to the device are not timed."""
    (folder / "programs.py").write_text(OURS)
    programs, compiles, totals = runpy.run_path(str(folder / "programs.py")), [], [0.0, 0.0]

    def timed_launch(kernel: object, grid: object, block: object, *arguments: object, shared_bytes: int = 0) -> None:
        on_device = [gpuarch.cuda.to_device(a) if hasattr(a, "strides") and a.ndim else a for a in arguments]
        fresh = gpuarch.cuda.jit(kernel.py_func)
        with gpuarch.profile("V100", timing=timing) as launches:
            started = time.perf_counter()
            fresh = fresh.specialize(*on_device)
            fresh.get_regs_per_thread()  # which assembles it
            compiled = time.perf_counter()
            fresh[grid, block, 0, shared_bytes](*on_device)
        seconds, instructions = time.perf_counter() - compiled, launches[0].metrics["warp_instructions"]
        compiles.append(compiled - started)
        totals[:] = totals[0] + instructions, totals[1] + seconds
        if name.removeprefix("case_") in RATES:
            print(f"  {name.removeprefix('case_'):20}{instructions / seconds / 1e6:5.1f} M warp instructions/s")

    programs["case_vector_add_tiny"]()
    for name, case in programs.items():
        if name.startswith("case_"):
            case.__globals__["launch"] = timed_launch
            case()
    print(
        f"all {len(compiles)} programs: {totals[0] / totals[1] / 1e6:.1f} M warp instructions/s on one core, {timing=}"
    )
    print(f"compiling a kernel: median {1000 * statistics.median(compiles):.0f} ms, most {1000 * max(compiles):.0f} ms")


def cost_of_checking(folder: Path) -> None:
    """Each program is launched twice in each mode, and the second launch, which compiles nothing, is timed."""
    (folder / "programs.py").write_text(OURS)
    programs, seconds = runpy.run_path(str(folder / "programs.py")), {}

    def timed_launch(kernel: object, grid: object, block: object, *arguments: object, shared_bytes: int = 0) -> None:
        for check in (False, False, True, True):
            on_device = [gpuarch.cuda.to_device(a) if hasattr(a, "strides") and a.ndim else a for a in arguments]
            with gpuarch.profile("V100", timing=False, check=check):
                started = time.process_time()
                kernel[grid, block, 0, shared_bytes](*on_device)
            seconds.setdefault(name[5:], {})[check] = time.process_time() - started

    for name, case in programs.items():
        if name.startswith("case_"):
            case.__globals__["launch"] = timed_launch
            case()
    ratios = {name: both[True] / both[False] for name, both in seconds.items()}
    overall = sum(both[True] for both in seconds.values()) / sum(both[False] for both in seconds.values())
    worst = ", ".join(f"{name} {ratios[name]:.1f}x" for name in sorted(ratios, key=ratios.get, reverse=True)[:8])
    print(f"checking: {overall:.1f}x overall, median {statistics.median(ratios.values()):.1f}x; worst {worst}")


def growth_with_the_grid(folder: Path) -> None:
    (script := folder / "growth.py").write_text(OURS + GROWTH)
    for blocks in (8192, 81920):
        seconds, megabytes = in_new_process(script, blocks)[1]
        print(f"timed vector add, {blocks:,} blocks: {seconds:.2f} s, {megabytes:.1f} MB beyond the arrays")


def bit_exact_multiply() -> None:
    a, b = np.random.default_rng(0).standard_normal((2, 512, 512)).astype(np.float16)
    for gpu in ("V100", "V100", "A100", "H100"):  # the first includes loading or compiling the adder
        started = time.process_time()
        gpuarch.mma(a, b, np.zeros((512, 512), np.float32), gpu, "fp16")
        print(f"512x512x512 mma on the {gpu}: {time.process_time() - started:.2f} s")


if __name__ == "__main__":
    os.environ["GPUARCH_PROGRESS"] = "0"
    with tempfile.TemporaryDirectory() as name:
        compile_times_and_rates(Path(name), timing=False)
        compile_times_and_rates(Path(name), timing=True)
        cost_of_checking(Path(name))
        growth_with_the_grid(Path(name))
        bit_exact_multiply()
        start_up_and_speed_up(Path(name))
