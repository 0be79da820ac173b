"""Weeks, and the search over cluster counts."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ...modelling.arrays import Floats
from ...modelling.meters.scores import Trial
from ..charts import DASHED, DOTTED, EDGES, Axis, Mark, band, chart
from ..colours import GREY, GRID, INK, RED, SERIES

_DAYS = ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"]
_HOURS = np.arange(168) + 0.5


def _week_chart(marks: list[Mark], y: Axis, wide: bool, start: int = 0) -> str:
    """From the hour `start` of the week."""
    midnights = [Mark([hour, hour], EDGES, GRID, width=1) for hour in range(-start % 24, 168, 24)]
    noons = {(24 * day + 12.0 - start) % 168: name for day, name in enumerate(_DAYS)}
    return chart(midnights + marks, Axis(limits=(0, 168), ticks=noons), y, wide, height=158)


def profile_chart(hours: pd.DataFrame, colour: str) -> str:
    marks = [
        band(_HOURS, hours["low"], hours["high"], colour, fill=0.25),
        Mark(_HOURS, hours["value"], colour, width=1.8),
    ]
    return _week_chart(marks, Axis("Scaled use", limits=(0, 1.02)), wide=True)


def leak_chart(last_week: Floats, expected: Floats | None, rate: float, start: int) -> str:
    """`last_week` begins at the hour `start` of the week, and `expected` on Monday."""
    marks = [] if expected is None else [band(_HOURS, 0, np.roll(expected, -start), GREY, "its profile", 0.55)]
    marks += [Mark(_HOURS, last_week, INK, "last 7 days", 1), Mark(EDGES, [rate, rate], RED, "leak", 1, DASHED)]
    return _week_chart(marks, Axis("Litres an hour"), wide=False, start=start)


def search_charts(trials: Sequence[Trial], chosen: int) -> tuple[str, str]:
    frame = pd.DataFrame(trials)
    frame[["AIC", "BIC"]] = frame[["aic", "bic"]] - frame[["aic", "bic"]].min()

    def lines(names: list[str], title: str) -> str:
        marks = [Mark(frame["count"], frame[name], colour, name) for name, colour in zip(names, SERIES, strict=False)]
        in_use = Mark([chosen, chosen], EDGES, GREY, dashes=DOTTED)
        return chart([in_use, *marks], Axis("Number of profiles", "whole"), Axis(title))

    return lines(["silhouette", "stability", "score"], "Higher is better"), lines(["AIC", "BIC"], "Above the lowest")
