"""The charts of the water-main reports."""

from collections.abc import Mapping
from itertools import cycle

import numpy as np
import pandas as pd
from matplotlib.ticker import MaxNLocator, NullLocator

from ...modelling.arrays import Floats
from ...modelling.failure import Forecast
from ...modelling.failure.backtest import Backtest, Ranking
from ..charts import capture_chart, image, label, new_chart
from ..colours import GREY, SERIES

_CHANCE_EDGES = [0.003, 0.01, 0.03, 0.06, 0.12, 0.2, 0.35, 0.5, 0.7]
_LEAST_DUE = 3


def rankings_chart(rankings: Mapping[str, Ranking], whole: str) -> str:
    curves = {name.replace(" per km", ""): (ranking.spent, ranking.found) for name, ranking in rankings.items()}
    return capture_chart(curves, f"share of {whole}, from the top", "share of later breaks", "xy")


def calibration_chart(tested: Backtest) -> str:
    frame = pd.DataFrame({"chance": tested.chance, "broke": tested.observed > 0})
    band = np.searchsorted(_CHANCE_EDGES, tested.chance)
    # Bands with too few breaks due are joined to the one below.
    enough = np.bincount(band, tested.chance) >= _LEAST_DUE
    groups = frame.groupby(enough.cumsum().clip(1)[band])
    means, sizes = groups.mean(), groups.size()
    spread = 1.96 * np.sqrt(means["chance"] * (1 - means["chance"]) / sizes)
    top = min(1.1 * max(means["broke"].max(), (means["chance"] + spread).max()), 1)
    axes = new_chart("forecast chance of a break", "pipes that broke", "xy")
    axes.plot([0, 1], [0, 1], color=GREY, linestyle=":")
    axes.errorbar(means["chance"], means["broke"], spread, color=SERIES[0], marker="o", ms=4, elinewidth=0.8)
    axes.set(xlim=(0, top), ylim=(0, top))
    return image(axes)


def years_chart(forecast: Forecast, totals: Floats) -> str:
    records = forecast.data.records
    counts = np.bincount(forecast.data.year - records.first, minlength=len(records.years))
    axes = new_chart("", "breaks per year", wide=True)
    for rows, name, alpha in (
        (records.weight == 1, "observed", 1),
        ((records.weight > 0) & (records.weight < 1), "part of a year", 0.45),
    ):
        if rows.any():
            axes.bar(records.years[rows], counts[rows], color=SERIES[0], alpha=alpha, label=name)
    for place, year in enumerate(records.years[records.weight == 0]):
        axes.axvspan(year - 0.5, year + 0.5, color="#eef0f2", linewidth=0, label=None if place else "no records")
    ahead = forecast.base_year + 1 + np.arange(len(totals))
    axes.plot(ahead, totals, color=SERIES[1], marker="o", ms=4, label="forecast")
    axes.fill_between(
        ahead, *forecast.level.interval(totals), color=SERIES[1], alpha=0.15, linewidth=0, label="90% interval"
    )
    axes.xaxis.set_major_locator(MaxNLocator(10, integer=True, steps=[1, 2, 5, 10]))
    axes.set_ylim(0, None)
    return image(axes, 5)


def rates_chart(cells: pd.DataFrame, unit: str) -> str:
    """`cells` has a rate for each material and age."""
    axes = new_chart("age in years", f"breaks per {unit} and year", wide=True)
    for (material, rows), colour in zip(cells.groupby("material", sort=False), SERIES, strict=False):
        axes.plot(rows["age"], rows["rate"], color=colour, marker="o", ms=4, label=label(str(material)))
    axes.set(xlim=(0, None), ylim=(0, None))
    return image(axes, 6)


def chances_chart(chances: Mapping[int, Floats]) -> str:
    axes = new_chart("chance of a break", "pipes", "x", wide=True)
    for (horizon, values), colour in zip(chances.items(), cycle(SERIES), strict=False):
        axes.stairs(
            *np.histogram(values, 20, (0, 1)),
            color=colour,
            linewidth=1.8,
            label=f"within {horizon} year{'s' * (horizon > 1)}",
        )
    axes.set(xlim=(0, 1), yscale="log", ylim=(0.8, None))
    axes.yaxis.set_major_formatter("{x:,.0f}")
    axes.yaxis.set_minor_locator(NullLocator())
    return image(axes, 5)


def roc_chart(curves: Mapping[str, tuple[Floats, Floats]]) -> str:
    return capture_chart(curves, "false positive rate", "true positive rate", "xy")
