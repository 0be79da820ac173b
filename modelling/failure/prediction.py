"""From the two layers to every pipe's forecast, with a new model or a saved one."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from ..coding import level_positions
from ..errors import InputError
from ..fields import Field
from ..fields.failure import MIN_BREAKS
from ..horizons import read_horizons
from ..network import NetworkFields
from ..progress import SILENT, Progress
from ..threads import in_threads, one_blas_thread
from .backtest import Backtest, backtest, score, testable
from .dataset import Dataset, read_dataset
from .forecasting import Forecast
from .leaks import CERTAIN, Leak, find_leaks
from .linking import USED
from .model import SIMPLE, FailureModel, Groundwork, method_for
from .results import link_table, pipe_table
from .settings import BreakFields, Settings

HORIZONS = (1, 5, 10)
_UNLIKE_LEVEL, _HEAP = 1.5, 4


@dataclass(frozen=True)
class Prediction:
    """`table` has a row per pipe and `links` a row per break. `tested_as_saved`: the backtest is of the saved model."""

    model: FailureModel
    forecast: Forecast
    backtest: Backtest | None
    horizons: list[int]
    table: pd.DataFrame
    fields: list[Field]
    links: pd.DataFrame
    cautions: list[str]
    applied: bool = False
    tested_as_saved: bool = False

    @property
    def numbers(self) -> dict[str, float]:
        tested = self.backtest.figures if self.backtest else {"capture_10": np.nan, "auc": np.nan}
        expected = float(self.forecast.expected_breaks(1).sum(dtype=float))
        return tested | {"breaks_used": len(self.forecast.data.life), "expected_breaks": expected}


def predict(
    pipes: pd.DataFrame,
    breaks: pd.DataFrame,
    network_fields: NetworkFields,
    break_fields: BreakFields,
    settings: Settings | None = None,
    records_from: int | None = None,
    records_to: int | None = None,
    horizons: Iterable[object] = HORIZONS,
    threshold: float = 0.5,
    progress: Progress = SILENT,
) -> Prediction:
    """Train, backtest and forecast."""
    settings, years = settings or Settings(), _read_outlook(horizons, threshold)
    progress.part(0, 0.2, "Linking the breaks to the pipes")
    with one_blas_thread():
        data = read_dataset(pipes, breaks, network_fields, break_fields, records_from, records_to, progress=progress)
        data, left_out, cautions = ready_to_learn(data, settings, progress)
        method = method_for(settings.method, len(data.life))
        learning, quiet = progress.part(0.25, 0.9, "Learning and backtesting"), progress.muted()
        jobs = [
            lambda: Groundwork.of(data, settings.seed, quiet).fit(method, quiet),
            lambda: backtest(data, method, settings.seed, quiet),
        ]
        results: list[Any] = in_threads(lambda job: job(), jobs, learning)
    (fitted, outlook), tested = results
    model = FailureModel(
        network_fields=network_fields,
        break_fields=break_fields,
        traits=data.network.traits,
        settings=settings,
        method=method,
        fitted=fitted,
        first_year=data.records.first,
        base_year=data.records.last,
        breaks_used=len(data.life),
        leaks=left_out,
        figures=tested.figures if tested else {},
    )
    return _prediction(model, outlook, tested, years, threshold, cautions, progress)


def forecast(
    model: FailureModel,
    pipes: pd.DataFrame,
    breaks: pd.DataFrame | None,
    records_from: int | None = None,
    records_to: int | None = None,
    field_map: Mapping[str, str] | None = None,
    progress: Progress = SILENT,
) -> Forecast:
    """A saved model on any network and log. Without breaks, pipes are told apart only by what they are."""
    last = records_to if breaks is not None else records_to or model.base_year
    data = read_dataset(
        pipes, breaks, model.network_fields, model.break_fields, records_from, last, model.traits, field_map, progress
    )
    if breaks is not None and not len(data.life):
        raise InputError(f"No break could be used. {_accounting(data)}")
    with one_blas_thread():
        return model.fitted.forecast(data.without(model.leaks), progress)


def apply(
    model: FailureModel,
    pipes: pd.DataFrame,
    breaks: pd.DataFrame,
    records_from: int | None = None,
    records_to: int | None = None,
    field_map: Mapping[str, str] | None = None,
    horizons: Iterable[object] = HORIZONS,
    threshold: float = 0.5,
    progress: Progress = SILENT,
) -> Prediction:
    """Forecast with a saved model. It is tested on years after its own or, lacking those, its method is."""
    years = _read_outlook(horizons, threshold)
    progress.part(0, 0.4, "Applying the model")
    outlook = forecast(model, pipes, breaks, records_from, records_to, field_map, progress)
    data = outlook.data
    testing, cut = progress.part(0.4, 0.9, "Backtesting"), max(model.base_year, data.records.last - 5)
    as_saved = testable(data, cut)
    with one_blas_thread():
        if as_saved:
            tested: Backtest | None = score(model.fitted.forecast(data.until(cut), testing), data, testing)
        else:
            tested = backtest(data, method_for(model.settings.method, len(data.life)), model.settings.seed, testing)
    prediction = _prediction(model, outlook, tested, years, threshold, level_cautions(outlook), progress)
    return replace(prediction, applied=True, tested_as_saved=as_saved)


def ready_to_learn(data: Dataset, settings: Settings, progress: Progress) -> tuple[Dataset, list[str], list[str]]:
    """The data less any predictors that leak, their names, and the cautions about them."""
    if len(data.life) < MIN_BREAKS:
        raise InputError(
            f"Learning needs at least {MIN_BREAKS} dated breaks on listed pipes, and there are {len(data.life)}. "
            f"{_accounting(data)} Add more years of records, or apply a MODEL from a like network."
        )
    leaks = find_leaks(data, progress)
    left_out = [leak.name for leak in leaks if leak.explained >= CERTAIN and not settings.keep_leaks]
    return data.without(left_out), left_out, [_leak_words(leak, leak.name in left_out) for leak in leaks]


def level_cautions(outlook: Forecast) -> list[str]:
    """A saved model takes the level of breaks from the pipes that it is given, as it must for another network."""
    factor = float(np.mean(outlook.level.past))
    if 1 / _UNLIKE_LEVEL < factor < _UNLIKE_LEVEL:
        return []
    return [
        f"These pipes broke {factor:.1f} times as often as the model expects, and that is taken as this network's own "
        "level. If they are only a part of a network, predict the whole of it and select afterwards."
    ]


def data_cautions(data: Dataset) -> list[str]:
    cautions, log = list(data.remarks), data.log
    if len(data.life) < len(log.status) / 2 and (log.row < 0).mean() > 0.3:
        cautions.append(
            f"{(log.row < 0).mean():.0%} of the breaks found no pipe. If they were on these pipes, the forecast is too "
            "low: check the ids, the layers' CRS and MAX_DISTANCE."
        )
    past = np.bincount(data.lives.row[data.life], minlength=2)
    second, most = np.partition(past, -2)[-2:]
    if most >= max(MIN_BREAKS, _HEAP * second):
        cautions.append(
            f"Pipe {data.network.labels[past.argmax()]} has {most:,} breaks, and no other over {second:,}. If its id "
            "or place is what the log uses for unknown, filter those breaks out."
        )
    if not data.has_lengths:
        cautions.append(
            "The pipes have no lengths, so they are ranked by expected breaks. Choose LENGTH to get rates per km."
        )
    return cautions


def _leak_words(leak: Leak, left_out: bool) -> str:
    return (
        f"'{leak.name}' looks like a leak of the outcome: it alone settles {leak.explained:.0%} of the doubt about "
        "which pipes broke, as a field does that is filled in after breaks. "
    ) + (
        "It was left out. If it is known before a pipe breaks, set KEEP_LEAKS."
        if left_out
        else "It was kept. If it is filled in that way, the backtest flatters the model: remove it from PREDICTORS."
    )


def _accounting(data: Dataset) -> str:
    counts = ", ".join(f"{count.rows:,} {count.reason}" for count in data.log.notes.counts if count.reason != USED)
    return f"Not used from '{data.log.name}': {counts}. Check the ids, the dates and MAX_DISTANCE." if counts else ""


def _read_outlook(horizons: Iterable[object], threshold: float) -> list[int]:
    if not 0 < threshold < 1:
        raise InputError(f"THRESHOLD must be a probability between 0 and 1, such as 0.5, not {threshold:g}.")
    return read_horizons(horizons) or list(HORIZONS)


def _prediction(
    model: FailureModel,
    outlook: Forecast,
    tested: Backtest | None,
    horizons: list[int],
    threshold: float,
    cautions: list[str],
    progress: Progress,
) -> Prediction:
    data = outlook.data
    cautions = [*cautions, *data_cautions(data)]
    if model.method == SIMPLE:
        cautions.append(
            f"With {model.breaks_used} breaks to learn from, the simpler model was used in place of "
            f"{model.settings.method}: a regression with each pipe's own and nearby breaks, and no trees."
        )
    for coder in model.fitted.baseline.coders:
        if coder.is_category:
            values, rare = outlook.cases.lives.values[coder.name], np.zeros(len(data.network), dtype=bool)
            rare[outlook.rows] = values.notna() & (level_positions(values, coder.levels) < 0)
            data.network.notes.add(rare, f"{coder.name} is rare or new to the model, and taken as unknown")
    table, fields = pipe_table(outlook, horizons, threshold, progress)
    return Prediction(model, outlook, tested, horizons, table, fields, link_table(data), cautions)
