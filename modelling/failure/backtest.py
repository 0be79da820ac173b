"""Judging a forecast made some years ago by the breaks that came after it."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Floats, Ints
from ..progress import Progress
from ..ranking import area_under, auc, capture_curve
from .dataset import Dataset
from .forecasting import Forecast
from .model import Groundwork
from .records import held_out_from

MIN_EARLIER_BREAKS, MIN_LATER_BREAKS = 10, 5


@dataclass(frozen=True)
class Ranking:
    """A capture curve, by share of length, and the figures that sum it up."""

    spent: Floats
    found: Floats
    figures: dict[str, float]


def rank(scores: Floats | Ints, km: Floats, breaks: Ints, per_pipe: Floats | Ints | None = None) -> Ranking:
    """`per_pipe` is the score for the AUC, where it differs from the score per km."""
    spent, found = capture_curve(scores, km, breaks.astype(float))
    figures = {f"capture_{share}": float(np.interp(share / 100, spent, found)) for share in (5, 10, 20)}
    figures["area"] = area_under(spent, found)
    figures["auc"] = auc(breaks > 0, scores if per_pipe is None else per_pipe)
    grid = np.linspace(0, 1, 201)
    return Ranking(grid, np.interp(grid, spent, found), figures)


def rule_scores(forecast: Forecast) -> dict[str, Floats]:
    """Oldest first; and most past breaks per km first, then oldest."""
    ages, past = forecast.ages.astype(float), forecast.cases.breaks_since_new
    return {"age": ages, "past_breaks": np.where(past > 0, 1000 + past / forecast.km + ages * 1e-6, ages)}


@dataclass(frozen=True)
class Backtest:
    """A forecast at the end of `cut`, for the pipes then in service, and what they did until `last`."""

    cut: int
    last: int
    expected: Floats
    chance: Floats
    observed: Ints
    model: Ranking
    rules: dict[str, Ranking]

    @property
    def figures(self) -> dict[str, float]:
        return self.model.figures | {"pred_obs": float(self.expected.sum() / self.observed.sum())}


def testable(data: Dataset, cut: int | None) -> bool:
    if cut is None or not data.records.first <= cut < data.records.last:
        return False
    return bool(data.counts(cut + 1)[data.until(cut).current].sum() >= MIN_LATER_BREAKS)


def backtest_cut(data: Dataset, method: str) -> int | None:
    """The last year to learn from, or None where either side would have too little."""
    cut = held_out_from(data.records)
    if cut is None or not testable(data, cut) or (data.year <= cut).sum() < MIN_EARLIER_BREAKS:
        return None
    inner = held_out_from(data.records.until(cut))
    calibrates = inner is not None and (data.year <= inner).any() and len(data.until(inner).current)
    return cut if calibrates or method in ("boosted", "simple") else None


def backtest(data: Dataset, method: str, seed: int, progress: Progress) -> Backtest | None:
    cut = backtest_cut(data, method)
    if cut is None:
        return None
    return score(Groundwork.of(data.until(cut), seed, progress).fit(method, progress)[1], data, progress)


def score(forecast: Forecast, data: Dataset, progress: Progress) -> Backtest:
    """Only the years that the log covers count, and a pipe only until it was lined or retired."""
    cut, last, lives = forecast.base_year, data.records.last, forecast.cases.lives
    yearly = forecast.expected_breaks(last - cut, progress)
    expected = np.zeros(len(lives))
    for year in data.records.logged[data.records.logged > cut]:
        expected += yearly[:, year - cut - 1] * data.records.exposure(year, lives.start, lives.stop)
    observed, planned = data.counts(cut + 1)[forecast.data.current], yearly.sum(axis=1, dtype=float)
    progress.check()
    model, rules = rank(yearly[:, 0] / lives.km, lives.km, observed, forecast.chance(planned)), {}
    for name, scores in rule_scores(forecast).items():
        progress.check()
        rules[name] = rank(scores, lives.km, observed)
    return Backtest(cut, last, expected, forecast.chance(expected), observed, model, rules)
