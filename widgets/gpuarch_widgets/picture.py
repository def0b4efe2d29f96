"""Hardware diagrams, drawn as SVG. Everything written into one is escaped, so a reader's text stays text."""

import base64
import re
from html import escape
from typing import Any, Literal

from gpuarch_widgets.palette import INK, PAPER, ink_on

Anchor = Literal["start", "middle", "end"]
SANS, MONO = "Helvetica, Arial, sans-serif", "Menlo, Consolas, 'DejaVu Sans Mono', monospace"
MONO_WIDTH = 0.602  # of a character, as a share of the font size


def _number(value: float) -> str:
    return f"{round(value, 1):g}"


def _text(value: object) -> str:
    return escape(re.sub(r"[\x00-\x08\x0b-\x1f]", " ", str(value)))


def shortened(text: str, characters: int) -> str:
    return text if len(text) <= characters else text[: characters - 1] + "…"


class Picture:
    """A drawing in pixels, with y growing downward. `alt` says in a sentence what it shows."""

    def __init__(self, width: float, height: float, alt: str) -> None:
        self.width, self.height, self.alt = width, height, alt
        self._parts: list[str] = []

    def _add(self, tag: str, style: str, content: str = "", **attributes: float | str) -> None:
        pairs = (f' {name}="{_text(v) if isinstance(v, str) else _number(v)}"' for name, v in attributes.items())
        self._parts.append(f'<{tag}{"".join(pairs)} style="{_text(style)}">{content}</{tag}>')

    def box(
        self,
        x: float,
        y: float,
        width: float,
        height: float,
        fill: str = "none",
        label: object = "",
        *,
        size: float = 13,
        stroke: str = "",
        opacity: float = 1,
        radius: float = 2,
    ) -> None:
        """A rectangle, with a label in its middle."""
        style = f"fill:{fill}" + f";stroke:{stroke}" * bool(stroke) + f";fill-opacity:{opacity:g}" * (opacity != 1)
        self._add("rect", style, x=x, y=y, width=max(width, 0), height=max(height, 0), rx=radius)
        if label != "":
            colour = ink_on(fill) if opacity > 0.5 else INK
            self.text(x + width / 2, y + height / 2, label, size=size, anchor="middle", colour=colour)

    def text(
        self,
        x: float,
        y: float,
        text: object,
        *,
        size: float = 14,
        anchor: Anchor = "start",
        colour: str = INK,
        bold: bool = False,
        mono: bool = False,
    ) -> None:
        """One line of text, centred vertically on y."""
        style = f"fill:{colour};font-size:{size:g}px" + f";text-anchor:{anchor}" * (anchor != "start")
        style += ";font-weight:bold" * bold + f";font-family:{MONO};white-space:pre" * mono
        self._add("text", style, _text(text), x=x, y=y + 0.35 * size)

    def line(self, *points: tuple[float, float], colour: str = INK, width: float = 1, dashed: bool = False) -> None:
        style = f"fill:none;stroke:{colour};stroke-width:{width:g}" + ";stroke-dasharray:4 3" * dashed
        self._add("polyline", style, points=" ".join(f"{_number(x)},{_number(y)}" for x, y in points))

    def dot(self, x: float, y: float, radius: float, fill: str) -> None:
        self._add("circle", f"fill:{fill}", cx=x, cy=y, r=radius)

    def legend(self, x: float, y: float, *entries: tuple[str, str, str]) -> None:
        """A row of (fill, symbol, meaning)."""
        for fill, symbol, meaning in entries:
            self.box(x, y - 8, 18, 16, fill, symbol, size=12)
            self.text(x + 24, y, meaning, size=13)
            x += 46 + 6.3 * len(meaning) + 4 * meaning.count("m")

    def html(self) -> str:
        """Inline SVG, which follows the theme."""
        size = f'viewBox="0 0 {self.width:g} {self.height:g}" width="{self.width:g}" height="{self.height:g}"'
        style = f"max-width:100%;height:auto;display:block;background:{PAPER};font-family:{SANS}"
        opening = f'<svg xmlns="http://www.w3.org/2000/svg" {size} role="img" aria-label="{_text(self.alt)}"'
        return f'{opening} style="{style}">{"".join(self._parts)}</svg>'

    def still(self) -> dict[str, Any]:
        """An image, which unlike inline SVG shows in a notebook that is not yet trusted."""
        data = base64.b64encode(self.html().encode(errors="replace")).decode()
        return {"text/html": f'<img alt="{_text(self.alt)}" src="data:image/svg+xml;base64,{data}">'}

    def _repr_mimebundle_(self, **_: Any) -> dict[str, Any]:
        return self.still() | {"text/plain": self.alt}
