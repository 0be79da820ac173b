"""The forecast's report: how far to trust it, what is coming, and which pipes to renew first."""

import numpy as np
import pandas as pd

from ...modelling.failure import Forecast, Prediction
from ...modelling.failure.backtest import MIN_EARLIER_BREAKS, MIN_LATER_BREAKS
from ...modelling.failure.dataset import NOMINAL_KM
from ...modelling.failure.rates import observed_rates
from ...modelling.failure.results import driver_names, drivers_of
from ...modelling.network import trait_name
from ..pages import number, percent, render
from ..tables import Table
from . import charts
from .findings import METHOD_NAMES, backtest_summary, rule_rankings, scores_table, whole_of

_YEARS_SHOWN, _PIPES_LISTED, _MATERIALS_LISTED = 10, 25, 12
_LISTED_IN_FULL, _STUB_METRES = 10, 20
_LEAST_KM_YEARS = 30


def prediction_report(prediction: Prediction) -> str:
    forecast, tested = prediction.forecast, prediction.backtest
    data, totals = forecast.data, forecast.expected_breaks(_YEARS_SHOWN).sum(axis=0, dtype=float)
    unit, per = ("km", 1.0) if data.has_lengths else ("pipe", NOMINAL_KM)
    cells = observed_rates(data)
    cells = cells.assign(rate=cells["breaks"] / cells["km_years"] * per)
    materials = cells.groupby("material")[["breaks", "km_years"]].sum().nlargest(_MATERIALS_LISTED, "km_years")
    steady = cells[cells["km_years"] >= min(_LEAST_KM_YEARS, cells["km_years"].max() / 5)]
    chances = {years: prediction.table[f"p_fail_{years}"].dropna().to_numpy() for years in prediction.horizons}
    pictures = {
        "years": charts.years_chart(forecast, totals),
        "rates": charts.rates_chart(pd.concat([steady[steady["material"] == name] for name in materials.index]), unit),
        "chances": charts.chances_chart(chances),
    }
    scores = None
    if tested:
        rules = rule_rankings(tested, data)
        pictures["capture"] = charts.rankings_chart({"model": tested.model} | rules, whole_of(data))
        pictures["calibration"] = charts.calibration_chart(tested)
        scores = scores_table({"model": tested.figures} | {name: rule.figures for name, rule in rules.items()}, data)
    low, high = forecast.level.interval(totals)
    outlook = (
        f"In the year after the records end in {forecast.base_year}, expect about "
        f"{number(totals[0], int(totals[0] < 10))} breaks on the {len(forecast.rows):,} pipes in service: "
        f"between {number(low[0])} and {number(high[0])} in nine years out of ten."
    )
    untested = (
        f"This forecast could not be tested: that takes {MIN_EARLIER_BREAKS} breaks in the log's earlier years and "
        f"{MIN_LATER_BREAKS} in its later ones. Treat its order as a first guess."
    )
    return render(
        "failure_prediction.html",
        prediction=prediction,
        data=data,
        tested=tested,
        method=METHOD_NAMES.get(prediction.model.method, prediction.model.method),
        summary=[*(backtest_summary(tested, data) if tested else [untested]), outlook],
        cautions=prediction.cautions,
        scores=scores,
        charts=pictures,
        materials=Table(
            ["Material", "Breaks", f"{unit}-years", f"Breaks per {unit} and year"],
            [
                [name, number(breaks), number(km / per), number(breaks / km * per, 3)]
                for name, (breaks, km) in materials.iterrows()
            ],
        ),
        importance=_importance(forecast),
        priority=_priority(prediction),
    )


def _importance(forecast: Forecast) -> Table:
    pushes = np.average(np.abs(drivers_of(forecast)), axis=0, weights=forecast.km)
    names, shares = driver_names(forecast), pushes / max(pushes.sum(), 1e-12)
    rows = [(names[i], percent(shares[i]), shares[i] / shares.max()) for i in np.argsort(-shares) if shares[i] >= 0.005]
    return Table(["Field", "Share of the effect"], rows)


def _priority(prediction: Prediction) -> Table:
    forecast, network = prediction.forecast, prediction.forecast.network
    horizon = min(prediction.horizons, key=lambda years: abs(years - 5))
    order = np.argsort(prediction.table["fail_rank"].to_numpy(dtype=float, na_value=np.inf)[forecast.rows])
    # Stubs that broke once have the highest rates, and would fill the list.
    top = order[(np.arange(len(order)) < _LISTED_IN_FULL) | (forecast.km[order] >= _STUB_METRES / 1000)][:_PIPES_LISTED]
    rows, material = forecast.rows[top], trait_name(network.traits, "material")
    found = prediction.table.iloc[rows]
    columns = {
        "#": found["fail_rank"],
        "Pipe": network.labels[rows],
        "Material": network.values[material].iloc[rows].astype(object).fillna("–") if material else ["–"] * len(rows),
        "Laid": forecast.cases.lives.laid[top],
        "m": map(number, network.lengths[rows]),
        "Breaks": found["n_past"],
        "Rate": (number(rate, 2) for rate in found["fail_rate"]),
        f"By {forecast.base_year + horizon}": map(percent, found[f"p_fail_{horizon}"]),
        "Why": found["fail_why"].str.removeprefix("Raises the risk: "),
    }
    caption = f"After the first {_LISTED_IN_FULL}, pieces under {_STUB_METRES} m are skipped here."
    return Table(list(columns), list(zip(*columns.values(), strict=True)), caption=caption)
