"""The prediction report: the network now and later."""

import numpy as np
import pandas as pd

from ...modelling.arrays import Floats
from ...modelling.network import trait_name
from ...modelling.sewer import Prediction
from ...modelling.sewer.sample import class_probabilities
from ..pages import number, percent, render
from ..tables import Table
from .charts import shares_by_year_chart
from .findings import method_words

_MOST_ROWS = 15


def prediction_report(prediction: Prediction) -> str:
    outlook = prediction.outlook
    model = outlook.model
    content = {"outlook": outlook, "method": method_words(model.settings), "cautions": model.cautions}
    if not len(outlook.rows):
        return render(
            "sewer_prediction.html", summary=[f"No pipe is in service in {outlook.year}."], chart=None, **content
        )
    km = outlook.network.lengths[outlook.rows] / 1000
    measured = not np.isnan(km).all()
    amounts, unit = (np.nan_to_num(km), "km") if measured else (np.ones(len(km)), "pipes")
    amounts *= outlook.counted
    years = [outlook.year + horizon for horizon in (0, *prediction.horizons)]
    totals = np.einsum("p,pyc->yc", amounts, class_probabilities(prediction.worse))
    shares = totals / amounts.sum()
    rows = [
        [year, *(f"{total:,.0f} {unit} ({total / amounts.sum():.1%})" for total in row)]
        for year, row in zip(years, totals, strict=True)
    ]
    return render(
        "sewer_prediction.html",
        summary=_summary(prediction, years, totals[:, -1], float(amounts.sum()), unit),
        chart=shares_by_year_chart(years, shares, model.classes.names, "length" if measured else "pipes"),
        shares=Table(["Year", *model.classes.names], rows),
        materials=_by_material(prediction, years, amounts, unit),
        suspects=_suspects(prediction),
        **content,
    )


def _summary(prediction: Prediction, years: list[int], poor: Floats, total: float, unit: str) -> list[str]:
    outlook, figures = prediction.outlook, prediction.outlook.model.figures
    state = f"Of {total:,.0f} {unit}, about {poor[0]:,.0f} {unit} ({poor[0] / total:.0%}) are poor in {years[0]}."
    if len(years) > 1:
        state += f" If nothing is renewed, that becomes {poor[-1]:,.0f} {unit} ({poor[-1] / total:.0%}) by {years[-1]}."
    inspected = np.mean(outlook.last_class[outlook.counted] >= 0)
    basis = (
        f"{inspected:.0%} of the pipes start from their own last inspection, and the rest are the model's estimate."
        if inspected
        else "No inspections were used, so every pipe is the model's estimate, unaided by its neighbours' grades."
    )
    trust = f" In training, it ranked an unseen poor pipe above another {percent(figures['auc_poor'])} of the time"
    areas = (
        "" if np.isnan(figures["auc_area"]) else f", and {percent(figures['auc_area'])} in areas without inspections"
    )
    rule = (
        "On the map, the number of pipes in each class matches the expected number."
        if prediction.class_rule == "shares"
        else "The map marks more pipes poor than are expected to be, so as to miss fewer."
    )
    return [state, f"{basis}{trust}{areas}.", f"{rule} Inspect a pipe before deciding to renew it."]


def _by_material(prediction: Prediction, years: list[int], amounts: Floats, unit: str) -> Table:
    outlook = prediction.outlook
    material = trait_name(outlook.model.traits, "material")
    if not material:
        return Table([], [])
    frame = pd.DataFrame(np.c_[amounts, prediction.worse[:, :, -1] * amounts[:, None]])
    sums = (
        frame.groupby(outlook.pipes.values[material].array, observed=True, dropna=False).sum().nlargest(_MOST_ROWS, 0)
    )
    rows = [
        [
            "unknown" if pd.isna(name) else name,
            number(total, int(unit == "km")),
            *(percent(part / total) for part in poor),
        ]
        for name, (total, *poor) in zip(sums.index, sums.to_numpy(), strict=True)
        if total
    ]
    return Table(["Material", unit, *map(str, years)], rows)


def _suspects(prediction: Prediction) -> Table:
    outlook = prediction.outlook
    unknown = np.flatnonzero(outlook.counted & (outlook.last_class < len(outlook.model.classes) - 1))
    chances = pd.Series(prediction.worse[unknown, 0, -1], unknown).nlargest(_MOST_ROWS)
    reasons = prediction.table["cond_why"]
    rows = [
        [outlook.network.labels[outlook.rows[at]], outlook.age[at], percent(chance), reasons.iloc[outlook.rows[at]]]
        for at, chance in chances.items()
    ]
    return Table(["Pipe", "Age", "Chance of poor", "Why"], rows)
