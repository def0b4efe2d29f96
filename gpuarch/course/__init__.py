"""What the chapters use besides the simulator: the exercise checker, and measurements from a real GPU."""

from gpuarch.course.checker import check, problem
from gpuarch.course.shipped import microbenchmark, recorded, recorded_tiles, scorecard

__all__ = ["check", "microbenchmark", "problem", "recorded", "recorded_tiles", "scorecard"]
