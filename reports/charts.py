"""Charts in one look, as SVG images that live inside the report. Sizes are in points."""

import base64
import math
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Literal
from xml.etree.ElementTree import Element, SubElement, tostring  # nosec B405 (it only writes)

import numpy as np
from numpy.typing import ArrayLike

from ..modelling.arrays import Floats
from .colours import GREY, GRID, INK, SERIES

EDGES = (-math.inf, math.inf)
DASHED, DOTTED = "4 3.5", "0.1 3.5"
_FONT, _ROW, _KEY, _RIGHT = 9, 13, 21, 16
_LOG_FLOOR, _LARGEST, _LONG_CURVE = 0.8, 1e300, 1000
_STYLE = f"font: {_FONT}px DejaVu Sans, Verdana, sans-serif; stroke-linejoin: round; stroke-linecap: round"


@dataclass(frozen=True)
class Mark:
    """A line, or an outline filled at the opacity `fill`. NaN breaks it, and `EDGES` reach across the frame."""

    x: ArrayLike
    y: ArrayLike
    colour: str
    name: str = ""
    width: float = 1.5
    dashes: str = "none"
    dots: bool = False
    fill: float = 0


def band(x: ArrayLike, low: ArrayLike, high: ArrayLike, colour: str, name: str = "", fill: float = 1) -> Mark:
    points = np.array(np.broadcast_arrays(x, low, high), dtype=float)
    runs = np.split(points, np.flatnonzero(np.isnan(points).any(axis=0)), axis=1)
    known = [run[:, ~np.isnan(run).any(axis=0)] for run in runs]
    across, up = np.hstack([np.c_[run[[0, 1]], run[[0, 2], ::-1], [np.nan, np.nan]] for run in known])
    return Mark(across, up, colour, name, fill=fill)


def bars(x: ArrayLike, low: ArrayLike, high: ArrayLike, width: float, colour: str, name: str, fill: float = 1) -> Mark:
    sides = np.add.outer(x, [-width / 2, width / 2, np.nan])
    low, high = (np.broadcast_to(end, len(sides)).repeat(3) for end in (low, high))
    return band(sides.ravel(), low, high, colour, name, fill)


def error_bars(x: ArrayLike, y: ArrayLike, spread: ArrayLike, colour: str, name: str = "") -> list[Mark]:
    ends = np.asarray(y)[:, None] + np.outer(np.asarray(spread), [-1, 1, np.nan])
    return [Mark(np.repeat(x, 3), ends.ravel(), colour, width=0.8), Mark(x, y, colour, name, dots=True)]


@dataclass(frozen=True)
class Axis:
    """Without `limits` it holds all the marks, and zero too unless it is of whole numbers, such as years.

    `ticks` gives places their own labels, of one or two lines. A log axis is for counts.
    """

    title: str = ""
    kind: Literal["number", "percent", "whole", "log"] = "number"
    limits: tuple[float, float] | None = None
    ticks: Mapping[float, str] | None = None


class _Scale:
    """An axis fitted to its values."""

    def __init__(self, axis: Axis, values: Sequence[ArrayLike], most_ticks: int) -> None:
        self._log = axis.kind == "log"
        joined = self._straighten(np.concatenate([[], *values]))
        known = joined[np.isfinite(joined)].clip(-_LARGEST, _LARGEST)
        low, high = (known.min(), known.max()) if len(known) else (0, 0)
        if axis.limits:
            low, high = self._straighten(axis.limits)
        elif axis.kind == "whole":
            margin = max(0.5, 1e-6 * abs(high))
            low, high = low - margin, high + margin
        else:
            low = self._straighten(0) if self._log else min(low, 0)
            high = 1.04 * max(high, 0)
        high = high if high - low > 1e-12 else low + 1
        self._limits = float(low), float(high)
        least = max((high - low) / most_ticks, axis.kind in ("whole", "log"))
        step = next(step for unit in (1, 2, 5, 10) if (step := unit * 10.0 ** math.floor(math.log10(least))) >= least)
        places = [step * count for count in range(math.ceil(low / step), math.floor(high / step + 1e-9) + 1)]
        form = {"percent": "{1:,.12g}%", "whole": "{0:.12g}"}.get(axis.kind, "{0:,.12g}")
        places = [10**place for place in places] if self._log else places
        self.ticks = axis.ticks or {place: form.format(place, 100 * place) for place in places}

    def place(self, values: ArrayLike, start: float, end: float) -> Floats:
        """Whatever lies past a limit stops at it."""
        return np.interp(self._straighten(values), self._limits, (start, end))

    def _straighten(self, values: ArrayLike) -> Floats:
        floats = np.asarray(values, dtype=float)
        return np.log10(np.maximum(floats, _LOG_FLOOR)) if self._log else floats


def chart(marks: Sequence[Mark], x: Axis, y: Axis, wide: bool = False, height: float = 252) -> str:
    """The marks in the order given, as an SVG data address, under a legend of those that have names."""
    width = 662 if wide else 331
    across = _Scale(x, [mark.x for mark in marks], 10 if wide or x.kind == "whole" else 6)
    up = _Scale(y, [mark.y for mark in marks], 6)
    svg = Element("svg", xmlns="http://www.w3.org/2000/svg", fill=INK)
    _add(svg, "rect", width="100%", height="100%", fill="#fff")
    left, right = max(50, 22 + max(map(_text_width, up.ticks.values()), default=0)), width - _RIGHT
    top = _legend(svg, [mark for mark in marks if mark.name], left, width)
    below = 8 + 11 * max((len(text.splitlines()) for text in across.ticks.values()), default=1) + 15 * bool(x.title)
    height = max(height, top + 100 + below)
    bottom = height - below

    for value, text in up.ticks.items():
        level = float(up.place(value, bottom, top))
        _draw(svg, Mark([left, right], [level, level], GRID, width=0.8))
        _add(svg, "text", text, x=left - 4, y=level + 3, text_anchor="end")
    labels = [(float(across.place(value, left, right)), text.split("\n")) for value, text in across.ticks.items()]
    needed = 2 + max((_text_width(line) for _, lines in labels for line in lines), default=0)
    spacing = max(np.diff(sorted(middle for middle, _ in labels)).min(initial=width), 1)
    for middle, lines in labels[:: math.ceil(needed / spacing)]:
        for row, line in enumerate(lines):
            inside = min(middle, width - _text_width(line) / 2)
            _add(svg, "text", line, x=inside, y=bottom + 13 + 11 * row, text_anchor="middle")
    title = {"font_size": 10, "text_anchor": "middle"}
    _add(svg, "text", x.title, x=(left + right) / 2, y=height - 5, **title)
    _add(svg, "text", y.title, x=-(top + bottom) / 2, y=11, transform="rotate(-90)", **title)

    plot = _add(svg, "g", id="plot")
    for mark in marks:
        _draw(plot, replace(mark, x=across.place(mark.x, left, right), y=up.place(mark.y, bottom, top)))
    _draw(_add(svg, "g", id="frame"), Mark([left, left, right], [top, bottom, bottom], GREY, width=0.8))
    svg.attrib |= {"viewBox": f"0 0 {width} {height}", "width": f"{width}pt", "height": f"{height}pt", "style": _STYLE}
    return "data:image/svg+xml;base64," + base64.b64encode(tostring(svg, encoding="utf-8")).decode()


def _legend(svg: Element, marks: Sequence[Mark], left: float, right: float) -> float:
    """Draws as many rows as the names need, and gives the level at which the plot can start."""
    start, level, longest = left, 10, min(40, int((right - left - _KEY) / _FONT))
    for mark in marks:
        # A control character would make the image no XML, and so blank.
        name = " ".join("".join(letter if letter.isprintable() else " " for letter in mark.name).split())
        name = name if len(name) <= longest else name[: longest - 1] + "…"
        if start > left and start + _KEY + _text_width(name) > right:
            start, level = left, level + _ROW
        box = band([start, start + 16], level - 3.5, level + 3.5, mark.colour, fill=mark.fill)
        _draw(svg, box if mark.fill else replace(mark, x=[start, start + 16], y=[level, level], dots=False))
        _add(svg, "text", name, x=start + _KEY, y=level + 3)
        start += _KEY + _text_width(name) + 10
    return level + 14 if marks else 8


def _text_width(text: str) -> float:
    """A generous guess, since the reader's browser chooses the font."""

    def ems(letter: str) -> float:
        if letter in "MWmw%@…" or unicodedata.east_asian_width(letter) in "WF":
            return 1
        return 0.38 if letter in " ,.fijlrt" else 0.64 if letter.isascii() and not letter.isupper() else 0.8

    return _FONT * sum(map(ems, text))


def _draw(parent: Element, mark: Mark) -> None:
    """`mark` is in points on the page."""
    points = np.column_stack([mark.x, mark.y])
    if len(points) > _LONG_CURVE:
        # Of neighbours within the same half point, the first is enough.
        cells = np.nan_to_num(2 * points, nan=-1).round()
        points = points[np.diff(cells, axis=0, prepend=np.inf).any(axis=1)]
    places = ["" if math.isnan(x + y) else f"{x:.1f},{y:.1f}" for x, y in points.tolist()]
    # "h0" makes a point on its own show as a dot.
    path = "".join(f"L{place}" if last else f"M{place}h0" for last, place in pairwise(["", *places]) if place)
    if mark.fill:
        _add(parent, "path", d=path, fill=mark.colour, opacity=mark.fill)
    else:
        _add(
            parent,
            "path",
            d=path,
            fill="none",
            stroke=mark.colour,
            stroke_width=mark.width,
            stroke_dasharray=mark.dashes,
        )
    if mark.dots:
        _add(parent, "path", d="".join(f"M{place}h0" for place in places if place), stroke=mark.colour, stroke_width=5)


def _add(parent: Element, tag: str, text: str = "", /, **attributes: object) -> Element:
    written = {name.replace("_", "-"): f"{v:.4g}" if isinstance(v, float) else str(v) for name, v in attributes.items()}
    element = SubElement(parent, tag, written)
    element.text = text
    return element


def capture_chart(curves: Mapping[str, tuple[Floats, Floats]], x: Axis, y: Axis, at_random: float | None = None) -> str:
    """What each ranking finds for the effort spent, beside a random order, which by default ends where they do."""
    marks = [Mark(*curve, colour, name) for (name, curve), colour in zip(curves.items(), SERIES, strict=False)]
    spent, found = curves[marks[-1].name]
    return chart([*marks, Mark([0, spent[-1]], [0, at_random or found[-1]], GREY, "random", dashes=DOTTED)], x, y)
