"""Weeks, and the search over cluster counts."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from ...modelling.arrays import Floats
from ...modelling.meters.scores import Trial
from ..charts import image, new_chart
from ..colours import GREY, INK, RED, SERIES

_DAYS = ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"]
_HOURS = np.arange(168) + 0.5


def _week_chart(y_label: str, wide: bool, start: int = 0) -> Axes:
    """From the hour `start` of the week."""
    axes = new_chart("", y_label, wide=wide)
    axes.figure.set_figheight(2.2)  # type: ignore[union-attr]
    box = axes.get_position()
    axes.set_position((box.x0, 0.12, box.width, 0.84 if wide else 0.72))
    axes.set_xticks((np.arange(7) * 24 + 12 - start) % 168, _DAYS)
    axes.vlines(
        (np.arange(7) * 24 - start) % 168, 0, 1, transform=axes.get_xaxis_transform(), color="#e4e8eb", zorder=0
    )
    axes.set_xlim(0, 168)
    return axes


def profile_chart(hours: pd.DataFrame, colour: str) -> str:
    axes = _week_chart("Scaled use", wide=True)
    axes.fill_between(_HOURS, hours["low"], hours["high"], color=colour, alpha=0.25, linewidth=0)
    axes.plot(_HOURS, hours["value"], color=colour, linewidth=1.8)
    axes.set_ylim(0, 1.02)
    return image(axes)


def leak_chart(last_week: Floats, expected: Floats | None, rate: float, start: int) -> str:
    """`last_week` begins at the hour `start` of the week, and `expected` on Monday."""
    axes = _week_chart("Litres an hour", wide=False, start=start)
    axes.plot(_HOURS, last_week, color=INK, linewidth=0.9, marker=".", markersize=1.5, label="last 7 days")
    if expected is not None:
        axes.fill_between(_HOURS, np.roll(expected, -start), color=GREY, alpha=0.55, linewidth=0, label="its profile")
    axes.axhline(rate, color=RED, linestyle="--", linewidth=1, label="leak")
    axes.set_ylim(0, None)
    return image(axes)


def search_charts(trials: list[Trial], chosen: int) -> tuple[str, str]:
    frame, charts = pd.DataFrame(trials), []
    frame[["aic", "bic"]] -= frame[["aic", "bic"]].min()
    series = [{"silhouette": "silhouette", "stability": "stability", "score": "score"}, {"aic": "AIC", "bic": "BIC"}]
    for names, y_label in zip(series, ("Higher is better", "Above the lowest"), strict=True):
        axes = new_chart("Number of profiles", y_label)
        for (column, name), colour in zip(names.items(), SERIES, strict=False):
            axes.plot(frame["count"], frame[column], color=colour, marker="o", markersize=3, label=name)
        axes.axvline(chosen, color=GREY, linestyle=":")
        axes.set_xticks(frame["count"][:: 2 if len(frame) > 10 else 1])
        axes.ticklabel_format(axis="y", scilimits=(-3, 4))
        charts.append(image(axes))
    return charts[0], charts[1]
