"""The lane history: every instruction that one warp issued, against the lanes that took part."""

from collections.abc import Callable, Sequence
from itertools import groupby
from typing import Any

from gpuarch import GPU, Trace
from gpuarch_widgets.lab import Lab, View
from gpuarch_widgets.lanes import has
from gpuarch_widgets.listing import End, place_of
from gpuarch_widgets.palette import FAINT_INK, PANEL, WAITING, WORK
from gpuarch_widgets.picture import Picture
from gpuarch_widgets.tracing import checked_kernel, traced

WIDTH, LEFT, STEPS = 1080, 62, 2000


def lane_history(
    kernel: Any,
    arguments: Callable[..., Sequence[Any]],
    *,
    gpu: str | GPU = "K40",
    threads: int = 32,
    span: int = 0,
    **controls: Any,
) -> Lab:
    """The first warp of `kernel[1, threads]`. `arguments` turns the controls' values into the kernel's arguments.

    The time axis shows at least `span` instructions, so that runs can be compared by length.
    """
    checked_kernel(kernel)

    def draw(**values: Any) -> View:
        trace = traced(kernel, (1, threads), arguments(**values), gpu=gpu, limit=STEPS)
        issued, used = len(trace.steps), sum(step.active.bit_count() for step in trace.steps)
        caption = f"The warp issues {'more than ' * trace.truncated}{issued:,} instructions. Of their {32 * issued:,} "
        caption += f"lane slots, {used:,} are used: SIMT efficiency {used / (32 * issued):.0%}."
        picture = Picture(WIDTH, 352, "Lanes against time, filled where a lane runs. " + caption)
        draw_history(picture, trace, (LEFT, 0, WIDTH - LEFT - 16), span)
        picture.legend(
            LEFT, 340, (WORK, "", "runs (thick bar)"), (WAITING, "", "waits (thin bar)"), (PANEL, "", "has exited")
        )
        return View(picture, caption + f"\nThis launch does not finish. {trace.error}" * bool(trace.error))

    return Lab(draw, **controls)


def draw_history(
    picture: Picture, trace: Trace, frame: tuple[float, float, float], span: int = 0, pitch: float = 8
) -> None:
    """Lanes downward and time to the right, 32 * pitch + 70 high. `frame` is the left, top and width."""
    x, y, width = frame
    span = max(span, len(trace.steps), 1)
    unit, top = width / span, y + 24
    picture.box(x, top, unit * len(trace.steps), 32 * pitch, PANEL, radius=0)
    for lane in range(32):
        start = 0
        for (runs, lives), steps in groupby(trace.steps, lambda s, n=lane: (has(s.active, n), has(s.live, n))):  # type: ignore[misc]
            count, height = len(list(steps)), pitch - 1 if runs else pitch / 3
            if lives:
                middle = top + (lane + 0.5) * pitch
                picture.box(
                    x + start * unit, middle - height / 2, count * unit, height, WORK if runs else WAITING, radius=0
                )
            start += count
    for lane in (0, 8, 16, 24, 31):
        picture.text(x - 6, top + (lane + 0.5) * pitch, f"lane {lane}", size=12, anchor="end", colour=FAINT_INK)
    picture.text(x - 6, y + 12, "line", size=12, anchor="end", colour=FAINT_INK)
    start = 0
    places = {line: place_of(trace, step) for line, step in {step.ptx_line: step for step in trace.steps}.items()}
    labels = {line: "end" if isinstance(place, End) else str(place.line) for line, place in places.items()}
    for line, steps in groupby(trace.steps, lambda step: labels[step.ptx_line]):
        count = len(list(steps))
        if count * unit >= 8 * len(line) + 2:
            picture.text(x + (start + count / 2) * unit, y + 11, line, size=12, anchor="middle")
            picture.line((x + start * unit + 1, top - 4), (x + (start + count) * unit - 1, top - 4), colour=FAINT_INK)
        start += count
    bottom = top + 32 * pitch + 3
    picture.line((x, bottom), (x + width, bottom), colour=FAINT_INK)
    for tick in range(0, span + 1, tick_spacing(span, width / 70)):
        picture.line((x + tick * unit, bottom), (x + tick * unit, bottom + 4), colour=FAINT_INK)
        picture.text(x + tick * unit, bottom + 14, tick, size=12, anchor="middle", colour=FAINT_INK)
    picture.text(x + width / 2, bottom + 33, "instructions issued", size=13, anchor="middle")


def tick_spacing(span: float, most: float) -> int:
    """The smallest round step that gives no more than `most` ticks."""
    return next(step for power in range(20) for step in (n * 10**power for n in (1, 2, 5)) if span / step <= most)
