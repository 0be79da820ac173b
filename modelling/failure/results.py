"""The output tables: a row per pipe, and a row per break."""

from typing import Any

import numpy as np
import pandas as pd

from ..arrays import Floats, Ints, Texts
from ..fields import Field, expand
from ..fields.failure import FAILURE
from ..limits import MAX_YEARS_AHEAD
from ..network import Trait
from ..output_table import spread, table_of
from ..progress import Progress
from ..reasons import Wording, explain, spelt, trait_wording
from ..threads import chunks
from .dataset import Dataset
from .forecasting import Forecast
from .method import LENGTH, LINING, NEARBY_BREAKS, OWN_BREAKS


def pipe_table(
    forecast: Forecast, horizons: list[int], threshold: float, progress: Progress
) -> tuple[pd.DataFrame, list[Field]]:
    data, rows = forecast.data, forecast.rows
    with np.errstate(over="ignore"):
        needed = forecast.shapes * np.expm1(-np.log1p(-threshold) / forecast.shapes)
    total, wait, within = np.zeros(len(rows)), np.ones(len(rows), dtype=np.int16), {}
    for year, breaks in enumerate(forecast.each_year(MAX_YEARS_AHEAD), 1):
        progress.check()
        total += breaks
        wait += total < needed
        if year == 1 or year in horizons:
            within[year] = total.copy()
    rate = within[1] / forecast.km
    rank = np.empty(len(rows), dtype=int)
    rank[np.lexsort((data.current, -rate))] = np.arange(1, len(rows) + 1)
    columns: dict[str, Any] = {
        **{f"p_fail_{horizon}": forecast.chance(within[horizon]) for horizon in horizons},
        **{f"n_fail_{horizon}": within[horizon] for horizon in horizons},
        "fail_rate": rate if data.has_lengths else np.full(len(rows), np.nan),
        "fail_rank": rank,
        "fail_year": np.where(wait <= MAX_YEARS_AHEAD, forecast.base_year + wait, np.nan),
        "fail_why": _reasons(forecast, progress),
    }
    if forecast.verdict.score is not None:
        columns["fail_score"] = forecast.verdict.score
    progress.check()
    count = len(data.network)
    past = np.bincount(data.lives.row[data.life], minlength=count)
    past[rows] = forecast.cases.breaks_since_new
    columns = {name: spread(values, rows, count)[data.original] for name, values in columns.items()}
    columns |= {
        "n_past": past[data.original],
        "base_year": np.full(count, forecast.base_year),
        "fail_note": data.network.notes.texts(),
    }
    declared = [field for field in FAILURE if field.name != "fail_score" or forecast.verdict.score is not None]
    fields = expand(declared, {"<h>": {years: f"{years} year{'s' * (years > 1)}" for years in horizons}})
    return table_of(fields, columns, pd.RangeIndex(count)), fields


def link_table(data: Dataset) -> pd.DataFrame:
    log = data.log
    pipes = np.where(log.row >= 0, data.network.labels[log.row], np.array(None))
    return pd.DataFrame(
        {"link_pipe": pd.Series(pipes, dtype=object), "link_dist": log.distance.round(2), "link_note": log.status}
    )


def drivers_of(forecast: Forecast) -> Floats:
    """The pushes on each pipe's rate, against the average metre of the network."""
    drivers = forecast.verdict.drivers
    centred = drivers - forecast.km @ drivers / forecast.km.sum()
    if forecast.verdict.score is None:
        centred[:, [LINING, OWN_BREAKS, NEARBY_BREAKS]] = drivers[:, [LINING, OWN_BREAKS, NEARBY_BREAKS]]
    centred[:, LENGTH] *= forecast.data.has_lengths
    return centred


def driver_names(forecast: Forecast) -> list[str]:
    names = [coder.name for coder in forecast.cases.baseline.coders]
    return [*names, "length", "lining", "age and year laid", "own breaks", "breaks nearby"]


def _reasons(forecast: Forecast, progress: Progress) -> Texts:
    drivers, wordings, texts = drivers_of(forecast), _wordings(forecast), []

    def from_row(first: int, wording: Wording) -> Wording:
        return lambda rows, raises: wording(first + rows, raises)

    for part in chunks(len(drivers), 2**15):
        progress.check()
        texts.append(explain(drivers[part], [from_row(part.start, wording) for wording in wordings]))
    return np.concatenate(texts)


def _wordings(forecast: Forecast) -> list[Wording]:
    network, lives = forecast.network, forecast.cases.lives
    traits = {trait.name: trait for trait in network.traits}
    ages, past = forecast.ages, forecast.data.of_whole_pipe(forecast.data.counts())[forecast.data.current].astype(int)

    def own(rows: Ints, raises: bool) -> Texts:
        words = spelt(past[rows], "{} past breaks" if raises else "only {} past breaks")
        words[past[rows] == 1] = "1 past break" if raises else "only 1 past break"
        words[past[rows] == 0] = "its break history" if raises else "no past breaks"
        return words

    return [
        *(
            trait_wording(traits[coder.name], network.values[coder.name].iloc[lives.row])
            for coder in forecast.cases.baseline.coders
        ),
        trait_wording(
            Trait("length", "length", False, float(np.average(lives.km, weights=lives.km))), pd.Series(lives.km)
        ),
        trait_wording(Trait("lined", "lined", False), pd.Series(lives.is_lined)),
        lambda rows, raises: spelt(ages[rows], "age {}"),
        own,
        lambda rows, raises: "many breaks nearby" if raises else "few breaks nearby",
    ]
