import numpy as np
import pytest
from support import kernel_of

import gpuarch
from gpuarch.errors import DeadlockError

SPIN_LOCK = """
    tries = 0
    while cuda.atomic.cas(a, 0, 0, 1) != 0:
        tries += 1
    cuda.threadfence()
    a[1] += 1
    a[2] += tries
    cuda.threadfence()
    cuda.atomic.exch(a, 0, 0)
"""
LOCK_IN_LOOP = """
    done = False
    while not done:
        if cuda.atomic.cas(a, 0, 0, 1) == 0:
            a[1] += 1
            cuda.threadfence()
            cuda.atomic.exch(a, 0, 0)
            done = True
"""
both_settings = pytest.mark.parametrize("opt", [True, False])
both_mechanisms = pytest.mark.parametrize("gpu", ["P100", "V100"])


def run(body, gpu, blocks=1, threads=32, opt=True, size=64, timing=False):
    a = np.zeros(size, np.int32)
    with gpuarch.profile(gpu, timing=timing, max_instructions=50_000_000) as launches:
        kernel_of(body, opt=opt)[blocks, threads](a)
    return a, launches[0]


@both_settings
def test_the_mechanism_and_not_the_name_decides_whether_a_lock_ends(opt):
    p100, v100 = gpuarch.gpu("P100"), gpuarch.gpu("V100")
    for gpu in (v100, p100.replace(independent_thread_scheduling=True)):
        assert run(SPIN_LOCK, gpu, 3, 70, opt)[0][1] == 210
    for gpu in (p100, v100.replace(independent_thread_scheduling=False)):
        with pytest.raises(DeadlockError, match=r"(?s)lanes 1-31.*lane 0 .*one program counter"):
            run(SPIN_LOCK, gpu, opt=opt)


@pytest.mark.parametrize("gpu", ["V100", "H100"])
def test_spinning_warps_cannot_starve_the_holder_of_a_full_memory_queue(gpu):
    assert run(SPIN_LOCK, gpu, 2, 512, timing=True)[0][1] == 1024


def test_locks_and_deadlocks_are_the_same_when_timed():
    assert run(SPIN_LOCK, "V100", 3, 70, timing=True)[0][1] == run(LOCK_IN_LOOP, "K40", 3, 70, timing=True)[0][1] == 210
    with pytest.raises(DeadlockError, match="one program counter"):
        run(SPIN_LOCK, "P100", 3, 70, timing=True)
    with pytest.raises(DeadlockError, match="held up"):
        run("if cuda.laneid < 16:\n    a[0] = cuda.shfl_sync(-1, 1, 0)\ncuda.syncthreads()", "V100", timing=True)


@both_settings
@both_mechanisms
def test_a_lock_released_inside_its_loop_ends_everywhere(gpu, opt):
    assert run(LOCK_IN_LOOP, gpu, 3, 70, opt)[0][1] == 210


@both_settings
def test_lanes_hand_a_token_downward_on_volta_only(opt):
    body = "t = cuda.laneid\nwhile cuda.atomic.add(a, 0, 0) != 31 - t:\n    pass\na[1 + t] = cuda.atomic.add(a, 0, 1)"
    assert run(body, "V100", opt=opt)[0][1:33].tolist() == list(range(31, -1, -1))
    with pytest.raises(DeadlockError):
        run(body, "P100", opt=opt)


@both_settings
@both_mechanisms
def test_lanes_meet_again_after_branches_loops_and_early_returns(gpu, opt):
    body = """
        t = cuda.laneid
        if t < 28:
            for i in range(t % 5):
                if t == 3:
                    a[32] = 1
                    return
                if (i + t) % 3 == 0:
                    continue
                a[33 + t] += i
        a[t] = cuda.activemask()
    """
    assert set(run(body, gpu, opt=opt)[0][:32].tolist()) == {0, ~(1 << 3)}


@both_mechanisms
def test_efficiency_of_a_loop_by_hand(gpu):
    _, launch = run("for i in range(cuda.laneid):\n    a[i] += 1", gpu, opt=False)
    body = next(line.metrics for line in launch.lines if line.location.line == 3)
    assert (body["global_store_requests"], body["lanes_per_instruction"]) == (31, 16)


def test_syncwarp_in_both_arms_interleaves_them_on_volta():
    stamp = "    a[{}] = cuda.atomic.add(a, 9, 1) // 16\n"
    arm = f"{stamp}    cuda.syncwarp()\n{stamp}"
    body = f"if cuda.laneid < 16:\n{arm.format(0, 1)}else:\n{arm.format(2, 3)}"
    assert run(body, "P100", opt=False)[0][:4].tolist() == [0, 1, 2, 3]
    assert run(body, "V100", opt=False)[0][:4].tolist() == [0, 2, 1, 3]


@both_mechanisms
@pytest.mark.parametrize(
    "body, blocks, words",
    [
        ("while True:\n    pass", 1, "never ends"),
        ("while a[0] == 0:\n    pass", 1, "moved out of it"),
        ("while cuda.atomic.add(a, 0, 0) == 0:\n    cuda.syncthreads()", 9, "really makes the change"),
        ("while True:\n    cuda.atomic.exch(a, 0, 1)\n    cuda.atomic.exch(a, 0, 0)", 2, "never ends"),
        (
            "cuda.atomic.add(a, 0, 1)\nwhile cuda.atomic.add(a, 0, 0) < cuda.gridsize(1):\n    pass",
            3000,
            "cannot start",
        ),
    ],
)
def test_endless_waits_are_deadlocks(gpu, body, blocks, words):
    with pytest.raises(DeadlockError, match=words):
        run(body, gpu, blocks, 64)


@pytest.mark.parametrize(("stuck_threads", "limit"), [(1, 1_000_000), (256 * 64, 5_000_000)])
def test_a_timed_endless_loop_is_found_sooner_if_few_warps_are_in_it(stuck_threads, limit):
    kernel = kernel_of("while cuda.grid(1) < stuck:\n    a[0] = 1", "a, stuck")
    with gpuarch.profile(gpuarch.gpu("V100").scaled(8), max_instructions=limit), pytest.raises(DeadlockError):
        kernel[256, 64](np.zeros(1, np.int32), stuck_threads)


@both_mechanisms
@pytest.mark.parametrize("timing", [False, True])
def test_a_long_wait_for_another_block_is_not_a_deadlock(gpu, timing):
    body = """
        if cuda.blockIdx.x == 1:
            x = 1
            for _ in range(300_000):
                x = (x * 5 + cuda.laneid) % 1009
            cuda.atomic.exch(a, 0, x + 1)
        while cuda.atomic.add(a, 0, 0) == 0:
            pass
        a[1 + cuda.blockIdx.x] = 1
    """
    assert run(body, gpu, 2, timing=timing)[0][1:3].tolist() == [1, 1]


def test_a_mask_that_names_lanes_at_a_barrier_deadlocks():
    with pytest.raises(DeadlockError, match=r"lanes 16-31, held up at line 4"):
        run("if cuda.laneid < 16:\n    a[0] = cuda.shfl_sync(-1, 1, 0)\ncuda.syncthreads()", "V100")


def test_blocks_are_dispatched_under_the_occupancy_limit():
    gpu = gpuarch.gpu("V100").replace(sm_count=3)
    _, launch = run("for i in range(cuda.blockIdx.x * 7 % 11):\n    cuda.atomic.add(a, 0, 1)", gpu, 40, 1024)
    assert [(run.sm, run.slot) for run in launch.blocks[:6]] == [(0, 0), (1, 0), (2, 0), (0, 1), (1, 1), (2, 1)]
    free = [0] * 6
    for block in launch.blocks:
        assert block.start == free[block.slot * 3 + block.sm] == min(free)
        free[block.slot * 3 + block.sm] = block.end
