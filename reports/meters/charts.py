"""Weeks, and the search over cluster counts.

They are plain lines, written as SVG: matplotlib's import and a chart for each leak were a quarter of a small run.
"""

import base64
from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from ...modelling.arrays import Floats
from ...modelling.meters.scores import Trial
from ..colours import GREY, INK, RED, SERIES

_DAYS = ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"]
_HOURS = np.arange(168) + 0.5
_LEFT, _RIGHT, _GRID = 54, 14, "#e4e8eb"
Span = tuple[float, float]


class _Chart:
    """Sizes are in points. No text of the user's is drawn."""

    def __init__(self, size: Span, x: Span, y: Span, y_label: str, x_label: str = "", legend: bool = True) -> None:
        self.size, self._x, self._y = size, x, (y[0], max(y[1], y[0] + 1e-3))
        self._top, self._bottom = 24 if legend else 7, size[1] - (36 if x_label else 19)
        self._parts: list[str] = []
        self._legend_at = _LEFT
        rough = (self._y[1] - self._y[0]) / 6
        step = min(nice for unit in (1, 2, 5, 10) if (nice := unit * 10 ** np.floor(np.log10(rough))) >= rough)
        for tick in np.arange(np.ceil(y[0] / step), self._y[1] / step + 1e-9) * step:
            self.line(x, (tick, tick), _GRID, 0.8)
            self._text(_LEFT - 4, self._down(tick) + 3, f"{tick + 0.0:,.6g}", 'text-anchor="end"')
        self.line((x[0], x[0], x[1]), (self._y[1], y[0], y[0]), GREY, 0.8)
        self._text(-(self._top + self._bottom) / 2, 11, y_label, 'font-size="10" transform="rotate(-90)"')
        self._text(self._across(sum(x) / 2), size[1] - 6, x_label, 'font-size="10"')

    def line(self, x: Iterable[float], y: Iterable[float], colour: str, width: float, dashes: str = "none") -> None:
        """It breaks at NaN. A point on its own shows as a dot."""
        style = f'stroke="{colour}" stroke-width="{width}" stroke-dasharray="{dashes}"'
        self._parts.append(f'<path d="{self._path(x, y)}" fill="none" {style}/>')

    def upright(self, x: float, colour: str, dashes: str = "none") -> None:
        self.line((x, x), self._y, colour, 1, dashes)

    def band(self, x: Floats, low: Floats, high: Floats, colour: str, opacity: float) -> None:
        outline = self._path(np.r_[x, x[::-1]], np.r_[low, high[::-1]])
        self._parts.append(f'<path d="{outline}" fill="{colour}" opacity="{opacity}"/>')

    def x_ticks(self, places: Iterable[float], labels: Iterable[object]) -> None:
        for place, label in zip(places, labels, strict=True):
            self._text(self._across(place), self._bottom + 12, str(label))

    def key(self, label: str, colour: str, width: float = 1.5) -> None:
        self._parts.append(f'<path d="M{self._legend_at},11h16" stroke="{colour}" stroke-width="{width}"/>')
        self._text(self._legend_at + 22, 14, label, 'text-anchor="start"')
        self._legend_at += 34 + 5 * len(label)

    def image(self) -> str:
        width, height = self.size
        drawing = (
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}pt" height="{height}pt" '
            f'viewBox="0 0 {width} {height}" font-family="DejaVu Sans, Verdana, sans-serif" font-size="9" '
            f'text-anchor="middle" fill="{INK}" stroke-linejoin="round" stroke-linecap="round">'
            f'<rect width="100%" height="100%" fill="#fff"/>{"".join(self._parts)}</svg>'
        )
        return "data:image/svg+xml;base64," + base64.b64encode(drawing.encode()).decode()

    def _across(self, x: float) -> float:
        return _LEFT + (x - self._x[0]) / (self._x[1] - self._x[0]) * (self.size[0] - _LEFT - _RIGHT)

    def _down(self, y: float) -> float:
        return self._bottom - (y - self._y[0]) / (self._y[1] - self._y[0]) * (self._bottom - self._top)

    def _text(self, across: float, down: float, text: str, style: str = "") -> None:
        self._parts.append(f'<text x="{across:.1f}" y="{down:.1f}" {style}>{text}</text>')

    def _path(self, xs: Iterable[float], ys: Iterable[float]) -> str:
        steps, drawing = [], False
        for x, y in zip(map(float, xs), map(float, ys), strict=True):
            if known := not np.isnan(y):
                point = f"{self._across(x):.1f},{self._down(y):.1f}"
                steps.append(f"L{point}" if drawing else f"M{point}h0")
            drawing = known
        return "".join(steps)


def _week_chart(y_label: str, top: float, wide: bool, start: int = 0) -> _Chart:
    """From the hour `start` of the week."""
    chart = _Chart((662 if wide else 331, 158), (0, 168), (0, top), y_label, legend=not wide)
    chart.x_ticks((np.arange(7) * 24 + 12 - start) % 168, _DAYS)
    for midnight in range(-start % 24, 168, 24):
        chart.upright(midnight, _GRID)
    return chart


def profile_chart(hours: pd.DataFrame, colour: str) -> str:
    chart = _week_chart("Scaled use", 1.02, wide=True)
    chart.band(_HOURS, hours["low"].to_numpy(), hours["high"].to_numpy(), colour, 0.25)
    chart.line(_HOURS, hours["value"], colour, 1.8)
    return chart.image()


def leak_chart(last_week: Floats, expected: Floats | None, rate: float, start: int) -> str:
    """`last_week` begins at the hour `start` of the week, and `expected` on Monday."""
    top = np.nanmax(np.r_[last_week, rate, [] if expected is None else expected])
    chart = _week_chart("Litres an hour", 1.05 * top, wide=False, start=start)
    chart.key("last 7 days", INK)
    if expected is not None:
        chart.band(_HOURS, np.zeros(168), np.roll(expected, -start), GREY, 0.55)
        chart.key("its profile", GREY, 5)
    chart.line(_HOURS, last_week, INK, 1)
    chart.line((0, 168), (rate, rate), RED, 1, "4 3")
    chart.key("leak", RED)
    return chart.image()


def search_charts(trials: Sequence[Trial], chosen: int) -> tuple[str, str]:
    frame, charts = pd.DataFrame(trials), []
    frame[["aic", "bic"]] -= frame[["aic", "bic"]].min()
    counts = frame["count"]
    series = [{"silhouette": "silhouette", "stability": "stability", "score": "score"}, {"aic": "AIC", "bic": "BIC"}]
    for names, y_label in zip(series, ("Higher is better", "Above the lowest"), strict=True):
        values = frame[list(names)].to_numpy()
        x, y = (min(counts.min(), chosen) - 0.5, counts.max() + 0.5), (min(values.min(), 0), 1.05 * values.max())
        chart = _Chart((331, 252), x, y, y_label, "Number of profiles")
        chart.upright(chosen, GREY, "1 3")
        for (column, name), colour in zip(names.items(), SERIES, strict=False):
            chart.line(counts, frame[column], colour, 1.5)
            chart.key(name, colour)
        ticks = counts[:: 2 if len(frame) > 10 else 1]
        chart.x_ticks(ticks, ticks)
        charts.append(chart.image())
    return charts[0], charts[1]
