"""`gpuarch.timeline`: run one timed launch, and keep what one SM issued in each cycle."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from gpuarch.errors import Location
from gpuarch.hardware import GPU
from gpuarch.memory.request import checked_count
from gpuarch.runtime import session
from gpuarch.runtime.report import Launch
from gpuarch.runtime.timed import Timing
from gpuarch.timing.state import Pipe, Stall


class Wait(NamedTuple):
    reason: str  # one of the names that follow "stall_" in a launch's metrics
    start: float
    end: float


class Issue(NamedTuple):
    """One instruction. Times are cycles from the SM's first issue."""

    cycle: float
    scheduler: int
    block: int
    warp: int  # within its block
    lanes: int  # a mask
    instruction: str
    location: Location
    slots: float  # the machine instructions that it stands for, each of which takes the scheduler a cycle
    pipe: str
    pipe_start: float
    pipe_end: float
    done: float  # when its result can be used
    waits: tuple[Wait, ...]  # since the warp last issued


@dataclass(frozen=True, repr=False)
class Timeline:
    gpu: GPU
    issues: list[Issue]
    truncated: bool  # the SM issued more than the limit
    launch: Launch

    def __repr__(self) -> str:
        return f"<timeline on the {self.gpu.name}: {'the first ' * self.truncated}{len(self.issues)} instructions>"


def timeline(
    configured: Callable[..., Any],
    *arguments: Any,
    gpu: GPU | str | None = None,
    sm: int = 0,
    limit: int = 2000,
    caches: str = "cold",
    max_instructions: int | None = None,
) -> Timeline:
    """Launch, as in `timeline(kernel[1, 128], a, b)`, and record up to `limit` instructions of one SM."""
    limit, timings = checked_count("limit", limit, most=1_000_000), list[Timing]()

    def attach(timing: Timing) -> None:
        timing.log(checked_count("sm", sm, 0, len(timing.tables["sms"]) - 1), limit + 1)
        timings.append(timing)

    with session.profile(gpu, caches=caches, max_instructions=max_instructions) as launches:
        with session.using(replace(session.current(), before_timing=attach)):
            configured(*arguments)
    if not timings:
        raise ValueError("Nothing was launched. Call it as timeline(kernel[blocks, threads], *arguments).")
    timing = timings[-1]
    log = timing.tables["log"][: timing.fields["logged"]]
    entries = [dict(zip(log.dtype.names or (), entry, strict=True)) for entry in log[:limit].tolist()]
    issues = [_issue(timing, entry, entries[0]["cycle"]) for entry in entries]
    return Timeline(timing.machine.gpu, issues, len(log) > limit, launches[-1])


def _issue(timing: Timing, entry: dict[str, Any], origin: float) -> Issue:
    program, pc, pipe = timing.machine.program, entry["pc"], Pipe(entry["pipe"])
    at = {name: max(round(time - origin, 2), 0.0) for name, time in entry.items() if isinstance(time, float)}
    blocked = Stall.MEMORY_QUEUE if pipe == Pipe.MEMORY else Stall.BUSY_PIPE
    spans = [(Stall(entry["reason"]), "since", "ready"), (blocked, "ready", "unblocked")]
    spans += [(Stall.NOT_SELECTED, "unblocked", "cycle")]
    return Issue(
        cycle=at["cycle"],
        scheduler=entry["scheduler"],
        block=entry["block"],
        warp=entry["warp"],
        lanes=entry["lanes"],
        instruction=" ".join(program.module.lines[program.ptx_line(pc) - 1].split()),
        location=program.location(pc),
        slots=float(timing.tables["costs"]["count"][pc]),
        pipe=pipe.name.lower(),
        pipe_start=at["pipe_start"],
        pipe_end=at["pipe_end"],
        done=at["done"],
        waits=tuple(Wait(why.name.lower(), at[a], at[b]) for why, a, b in spans if at[b] - at[a] > 0.05),
    )
