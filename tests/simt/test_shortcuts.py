"""The engine's short cuts against its plain way, on seeded patterns of access."""

import itertools

import numpy as np
import pytest
from support import Shortcuts, kernel_of

import gpuarch
from gpuarch.errors import MemoryFault
from gpuarch.hardware.record import POLICIES
from gpuarch.runtime.session import observing
from gpuarch.simt.shortcuts import Shortcut

KERNEL = kernel_of(
    """
    tile, t = cuda.shared.array(512, float32), cuda.threadIdx.x
    for i in range(t, 512, cuda.blockDim.x):
        tile[i] = a[i]
    cuda.syncthreads()
    total = float32(0)
    for k in range(4):
        if t % 32 < active:
            total += tile[(places[t] + k) % 512] * a[places[t] + cuda.blockIdx.x]
    if is_racy:
        tile[t] = total
    out[cuda.grid(1)] = total + tile[t]
    """,
    "out, a, places, active, is_racy",
)


def outcome(seed, shortcuts, is_racy):
    rng = np.random.default_rng(seed)
    a, lanes = rng.random(1024, np.float32), np.arange(96)
    places = [lanes, 0 * lanes, lanes * rng.integers(2, 6), rng.permutation(512)[:96], 511 - lanes, lanes // 4][
        seed % 6
    ]
    out, gpu = np.zeros(7 * 96, np.float32), gpuarch.gpu(["V100", "K40", "A100", "C2050"][seed % 4]).scaled(2)
    with gpuarch.profile(gpu, check=True) as launches, observing(Shortcuts(shortcuts)):
        try:
            KERNEL[7, 96](out, a, places, 32 if seed < 12 else 21, is_racy)
        except gpuarch.KernelError as error:
            return f"{error.problem} {error.location} {error.other.location}"
    return out.tobytes(), launches[0].metrics, launches[0].lines, launches[0].blocks


@pytest.mark.parametrize("is_racy", [False, True])
@pytest.mark.parametrize("seed", range(18))
def test_each_gives_the_plain_ways_results_counts_cycles_and_races(seed, is_racy):
    plain = outcome(seed, 0, is_racy)
    assert is_racy or not isinstance(plain, str)
    for shortcuts in (*Shortcut, sum(Shortcut)):
        assert outcome(seed, shortcuts, is_racy) == plain


@pytest.mark.parametrize("policy", POLICIES)
@pytest.mark.parametrize(("schedulers", "warps"), [(1, 64), (2, 64), (3, 63), (4, 64), (6, 66), (1, 144)])
def test_the_quick_choice_issues_in_the_plain_order_on_any_sm(schedulers, warps, policy):
    counts = {"schedulers": schedulers, "dispatch_units": schedulers, "partitions": 1, "max_warps_per_sm": warps}
    gpu = gpuarch.gpu("V100").replace(
        **counts, sm_count=1, scheduler_policy=policy, max_blocks_per_sm=64, registers_per_sm=1 << 19
    )
    a, places, outcomes = np.ones(1024, np.float32), np.arange(96) * 3, []
    for shortcuts in (0, Shortcut.BRANCH_FREE_CHOICE):
        with gpuarch.profile(gpu) as launches, observing(Shortcuts(shortcuts)):
            KERNEL[60, 96](np.zeros(60 * 96, np.float32), a, places, 21, False)
        outcomes.append((launches[0].metrics, launches[0].lines, launches[0].blocks))
    assert outcomes[0] == outcomes[1] and launches[0].occupancy.blocks == warps // 3


REQUESTS = kernel_of(
    """
    t = cuda.threadIdx.x
    either = a if t < split else b
    value = either[places[t]]
    out[places[t]] = value
    cuda.atomic.add(b, places[t], value)
    """,
    "out, a, b, places, split",
)


@pytest.mark.parametrize("gpu", ["K40", "V100", "H100"])
@pytest.mark.parametrize("seed", range(8))
def test_rising_lines_cost_what_they_do_lane_by_lane(gpu, seed):
    steps = np.random.default_rng(seed).choice([0, 1, 1, 1, 7, 40][: 2 + seed % 5] + [-9] * (seed == 7), 64)
    places, outcomes = 600 + seed + steps.cumsum(), []
    for shortcuts in (0, Shortcut.RISING_LINES):
        with gpuarch.profile(gpu) as launches, observing(Shortcuts(shortcuts)):
            REQUESTS[1, 64](*np.zeros((3, 4096), np.float32), places, 40)
        outcomes.append((launches[0].metrics, launches[0].lines))
    assert outcomes[0] == outcomes[1]


MOVES = kernel_of(
    """
    tile, t = cuda.shared.array(128, float32), cuda.threadIdx.x
    for i in range(t, 128, 32):
        tile[i] = a[i]
    cuda.syncwarp()
    out[places[t]] = tile[places[t]] * a[places[t]] + a[t]
    wide[128 + places[t]] = wide[places[t]] * wide[t] + wide[t + 1]
    cuda.syncwarp()
    tile[places[t]] = a[t]
    cuda.syncwarp()
    out[128 + t] = tile[t]
    """,
    "out, wide, a, places",
)


@pytest.mark.parametrize("step", [0, 1, 2])
@pytest.mark.parametrize(
    "starts",
    [
        (0, 8, 16, 24),
        (3, 11, 19, 27),
        (0, 0, 0, 0),
        (1, 4, 26, 3),
        (1, 4, 12, 20),
        (24, 16, 8, 0),
        (0, 32, 64, 96),
        (5, 14, 64, 96),
    ],
)
def test_runs_of_eight_lanes_move_as_they_do_one_by_one(starts, step):
    places, outcomes = (np.array(starts)[:, None] + step * np.arange(8)).ravel(), []
    for shortcuts in (0, sum(Shortcut)):
        out, wide = np.zeros(160, np.float32), np.random.default_rng(0).random(256)
        with gpuarch.profile(timing=False) as launches, observing(Shortcuts(shortcuts)):
            MOVES[1, 32](out, wide, wide.astype(np.float32), places)
        outcomes.append((out.tobytes(), wide.tobytes(), launches[0].metrics))
    assert outcomes[0] == outcomes[1]


@pytest.mark.parametrize("body", ["a[0] = a[{}]", "a[{}] = 1", "a[0] = tile[{}]", "tile[{}] = 1\na[0] = tile[0]"])
@pytest.mark.parametrize(
    "starts",
    [(-1, 7, 15, 23), (33, 41, 49, 57), (0, 2**61 - 1, 16, 24), (0, 8, 2**61 - 8, -(2**61)), (0, 8, 16, 2**46)],
)
def test_a_run_that_leaves_its_array_faults_as_it_does_lane_by_lane(starts, body):
    text = "tile, t = cuda.shared.array(64, float32), cuda.threadIdx.x\ntile[t] = t\n" + body.format(
        "uint64(places[t])"
    )
    kernel, places, faults = kernel_of(text, "a, places"), (np.array(starts)[:, None] + np.arange(8)).ravel(), []
    for shortcuts in (0, sum(Shortcut)):
        with observing(Shortcuts(shortcuts)), pytest.raises(MemoryFault) as fault:
            kernel[1, 32](np.zeros(64, np.float32), places)
        faults.append(fault.value.thread)
    assert faults[0] == faults[1]


TILE = kernel_of(
    "w = cuda.wmma\nw.store(d, 0, 0, w.mma(w.load_a(a, 0, 0), w.load_b(b, 0, 0), w.load_c(c, 0, 0)))", "d, a, b, c"
)


@pytest.mark.parametrize("sums", [np.float32, np.float16])
@pytest.mark.parametrize("gpu", ["V100", "A100", "H100"])
def test_whole_tiles_give_the_plain_adders_bits(gpu, sums):
    rng = np.random.default_rng(0)
    for scale, has_specials in [
        (1e-6, False),
        (1e-3, False),
        (1, False),
        (1, True),
        (60, False),
        (200, False),
        (0, False),
    ]:
        a, b, c = (rng.standard_normal((3, 16, 16)) * scale * 2.0 ** rng.integers(-6, 1, (3, 16, 16))).astype(
            np.float16
        )
        a[3] = 0
        if has_specials:
            a[0, 0], a[1, 1], b[2, 2] = np.inf, np.nan, -np.inf
        if not scale:  # the largest sum that a block can have
            a[:], b[:], c[:] = 1.999, 1.999, 1.999
        plain, quick = np.zeros((2, 16, 16), sums)
        for shortcuts, d in ((0, plain), (Shortcut.WHOLE_TILES, quick)):
            with gpuarch.profile(gpu, timing=False), observing(Shortcuts(shortcuts)):
                TILE[1, 32](d, a, b, c.astype(sums))
        assert plain.tobytes() == quick.tobytes() and np.isnan(plain[1]).all() == has_specials


@pytest.mark.parametrize("gpu", ["A100", "H100"])
def test_whole_tiles_give_the_hosts_bits_at_the_edges_of_their_range(gpu):
    rng, d = np.random.default_rng(1), np.zeros((16, 16), np.float32)
    for reach, c_reach in itertools.product([-60, -39, -36, 0, 36, 39, 60], [-130, -75, 0, 75, 120]):
        a, b = (rng.uniform(1, 2, (2, 16, 16)) * rng.choice([-1, 0, 1], (2, 16, 16)) * 2.0**reach).astype(np.float32)
        c = (rng.uniform(1, 2, (16, 16)) * rng.choice([-1, 0, 1], (16, 16)) * 2.0**c_reach).astype(np.float32)
        with gpuarch.profile(gpu, timing=False):
            TILE[1, 32](d, a, b, c)
        assert d.tobytes() == gpuarch.mma(a[:, :8], b[:8], c, gpu, "tf32").tobytes()
