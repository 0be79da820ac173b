"""The charts of the water-main reports."""

from collections.abc import Mapping
from itertools import cycle

import numpy as np
import pandas as pd

from ...modelling.arrays import Floats
from ...modelling.failure import Forecast
from ...modelling.failure.backtest import Backtest, Ranking
from ..charts import DOTTED, EDGES, Axis, Mark, band, bars, capture_chart, chart, error_bars
from ..colours import GREY, SERIES

_CHANCE_EDGES = [0.003, 0.01, 0.03, 0.06, 0.12, 0.2, 0.35, 0.5, 0.7]
_LEAST_DUE = 3


def rankings_chart(rankings: Mapping[str, Ranking], whole: str) -> str:
    curves = {name.replace(" per km", ""): (ranking.spent, ranking.found) for name, ranking in rankings.items()}
    return capture_chart(
        curves, Axis(f"share of {whole}, from the top", "percent"), Axis("share of later breaks", "percent")
    )


def calibration_chart(tested: Backtest) -> str:
    frame = pd.DataFrame({"chance": tested.chance, "broke": tested.observed > 0})
    group = np.searchsorted(_CHANCE_EDGES, tested.chance)
    # Groups with too few breaks due are joined to the one below.
    enough = np.bincount(group, tested.chance) >= _LEAST_DUE
    groups = frame.groupby(enough.cumsum().clip(1)[group])
    means, sizes = groups.mean(), groups.size()
    spread = 1.96 * np.sqrt(means["chance"] * (1 - means["chance"]) / sizes)
    top = min(1.04 * (means.max(axis=1) + spread).max(), 1)
    marks = [
        Mark([0, top], [0, top], GREY, dashes=DOTTED),
        *error_bars(means["chance"], means["broke"], spread, SERIES[0]),
    ]
    x, y = (Axis(title, "percent", (0, top)) for title in ("forecast chance of a break", "pipes that broke"))
    return chart(marks, x, y)


def years_chart(forecast: Forecast, totals: Floats) -> str:
    records = forecast.data.records
    counts = np.bincount(forecast.data.year - records.first, minlength=len(records.years))
    marks = [
        bars(records.years[rows], 0, counts[rows], 0.8, SERIES[0], name, fill)
        for rows, name, fill in (
            (records.weight == 1, "observed", 1),
            ((records.weight > 0) & (records.weight < 1), "part of a year", 0.45),
        )
        if rows.any()
    ]
    if len(unrecorded := records.years[records.weight == 0]):
        marks.append(bars(unrecorded, *EDGES, 1, GREY, "no records", 0.18))
    ahead = forecast.base_year + 1 + np.arange(len(totals))
    # A band over one year alone would have no width.
    span = ahead if len(ahead) > 1 else ahead + np.array([-0.4, 0.4])
    marks.append(band(span, *forecast.level.interval(totals), SERIES[1], "90% interval", 0.15))
    marks.append(Mark(ahead, totals, SERIES[1], "forecast", dots=True))
    return chart(marks, Axis(kind="whole"), Axis("breaks per year"), wide=True)


def rates_chart(cells: pd.DataFrame, unit: str) -> str:
    """`cells` has a rate for each material and age."""
    marks = [
        Mark(rows["age"], rows["rate"], colour, str(material), dots=True)
        for (material, rows), colour in zip(cells.groupby("material", sort=False), SERIES, strict=False)
    ]
    return chart(marks, Axis("age in years"), Axis(f"breaks per {unit} and year"), wide=True)


def chances_chart(chances: Mapping[int, Floats]) -> str:
    marks = []
    for (horizon, values), colour in zip(chances.items(), cycle(SERIES), strict=False):
        counts, edges = np.histogram(values, 20, (0, 1))
        # Empty steps are left out, and the others drop to the axis beside them.
        steps = np.r_[0, counts.repeat(2), 0]
        shown = np.where(np.convolve(steps, [1, 1, 1], "same") > 0, steps, np.nan)
        marks.append(Mark(edges.repeat(2), shown, colour, f"within {horizon} year{'s' * (horizon > 1)}", 1.8))
    return chart(marks, Axis("chance of a break", "percent", (0, 1)), Axis("pipes", "log"), wide=True)


def roc_chart(curves: Mapping[str, tuple[Floats, Floats]]) -> str:
    return capture_chart(curves, Axis("false positive rate", "percent"), Axis("true positive rate", "percent"))
