"""`gpuarch.trace`: run one launch, and keep the steps of some of its warps."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any

from gpuarch.errors import CompileError, KernelError, LaunchError, Location
from gpuarch.hardware import GPU
from gpuarch.runtime import session
from gpuarch.runtime.report import Launch
from gpuarch.runtime.tracing import Step, Tracer


@dataclass(frozen=True, repr=False)
class Trace:
    gpu: GPU
    steps: list[Step]
    truncated: bool  # the warps took more steps than the limit
    source: list[Location]  # the kernel's lines of Python or C++; empty for loaded PTX
    ptx: str
    launch: Launch | None  # None if the launch did not finish
    error: KernelError | None  # the fault, deadlock or instruction limit that stopped it

    def __repr__(self) -> str:
        ending = f", then {type(self.error).__name__}" if self.error else ""
        return f"<trace on the {self.gpu.name}: {'the first ' * self.truncated}{len(self.steps)} steps{ending}>"


def trace(
    configured: Callable[..., Any],
    *arguments: Any,
    gpu: GPU | str | None = None,
    block: int = 0,
    warps: Iterable[int] = (0,),
    limit: int = 1000,
    max_instructions: int | None = None,
) -> Trace:
    """Launch, as in `trace(kernel[1, 32], a, b)`, and record up to `limit` steps of some warps of one block.

    A fault or a deadlock is not raised, but kept in the trace with the steps that led to it.
    """
    chosen = list(warps) if isinstance(warps, Iterable) else [warps]
    if not chosen or not all(isinstance(number, Integral) and number >= 0 for number in (block, limit, *chosen)):
        raise ValueError("block, limit and each of warps must be whole numbers that are not negative.")
    tracer, error = Tracer(block, chosen, limit), None
    with session.profile(gpu, timing=False, max_instructions=max_instructions) as launches:
        with session.using(traced := replace(session.current(), tracer=tracer)):
            try:
                configured(*arguments)
            except (CompileError, LaunchError):
                raise
            except KernelError as stopped:
                error = stopped
    launch = launches[-1] if launches else None
    return Trace(traced.gpu, tracer.steps, tracer.truncated, tracer.listing, tracer.ptx, launch, error)
