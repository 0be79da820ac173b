"""Ways in which the data can mislead a model, each found and put in words."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from ..arrays import Flags, Ints
from ..coding import Coder
from ..ranking import auc
from .dataset import Dataset
from .sample import Sample
from .validation import draw_per_pipe

_GIVEAWAY_AUC, _GIVEAWAY_SKILL = 0.96, 0.6
_UNLIKE_ABOVE = 0.2
_MOST_ROWS = 20_000


@dataclass(frozen=True)
class Caution:
    """`kind` is giveaway, survival or unlike."""

    kind: str
    text: str


def find_cautions(dataset: Dataset, seed: int) -> list[Caution]:
    sample = dataset.sample
    some = sample.take(draw_per_pipe(sample, seed, 3) < _MOST_ROWS / len(sample))
    return [*_giveaways(some, seed), *_survival_bias(sample), *_unlike_network(dataset)]


def split_check(sample: Sample, held_out: Flags) -> dict[str, float]:
    """Per trait, the p-value of a chi-squared test that two sets of pipes are alike."""
    values = sample.pipes.values.assign(**{"age at inspection": sample.age.astype(float)})
    return {name: _compare(values[name], held_out)[1] for name in values.columns}


def _giveaways(sample: Sample, seed: int) -> list[Caution]:
    """A trait that, alone, all but tells the grade of other pipes. Its being empty counts as a value."""
    half, worse = draw_per_pipe(sample, seed, 4) < 0.5, sample.worse
    cautions = []
    for name, values in sample.pipes.values.items():
        codes = _codes(values, 20)
        guessed = np.empty_like(worse)
        for known in (half, ~half):
            sums = np.stack([np.bincount(codes[known], column, 256) for column in worse[known].T], axis=1)
            means = (sums + worse.mean(axis=0)) / (np.bincount(codes[known], minlength=256) + 1)[:, None]
            guessed[~known] = means[codes[~known]]
        skill = 1 - ((guessed - worse) ** 2).mean(axis=0) / np.maximum(worse.var(axis=0), 1e-9)
        alone = auc(worse[:, -1] > 0, guessed[:, -1])
        if skill.max() > _GIVEAWAY_SKILL or alone > _GIVEAWAY_AUC:
            text = (
                f"'{name}' gives the grade away: alone it reaches an AUC of {alone:.2f} for poor pipes. If it is "
                "filled "
                "in from inspections, every figure here is too good, and pipes that were never inspected will be "
                "predicted badly. Train again without it."
            )
            cautions.append(Caution("giveaway", text))
    return cautions


def _survival_bias(sample: Sample) -> list[Caution]:
    """The oldest pipes are poor less often than somewhat younger ones."""
    poor = pd.Series(sample.condition == sample.classes - 1)
    for share in (0.1, 0.03):
        older, oldest = np.quantile(sample.age, [1 - 3 * share, 1 - share], method="lower")
        last, before = poor[sample.age > oldest], poor[(sample.age > older) & (sample.age <= oldest)]
        if min(len(last), len(before)) >= 20 and before.mean() - last.mean() > 2.5 * np.hypot(last.sem(), before.sem()):
            text = (
                f"Survival bias: pipes over {oldest} years old were poor less often ({last.mean():.0%}) than those of "
                f"{older + 1} to {oldest} ({before.mean():.0%}). The worst of the oldest pipes have probably been "
                "replaced already. The model never lets a pipe improve, but it may still age pipes too slowly, so "
                "read long forecasts as a lower bound."
            )
            return [Caution("survival", text)]
    return []


def _unlike_network(dataset: Dataset) -> list[Caution]:
    network = dataset.network
    in_service = np.isnan(network.retired.year)
    inspected = np.isin(network.pipe, network.pipe[dataset.sample.row])[in_service]
    if min(inspected.sum(), (~inspected).sum()) < 30:
        return []
    values = network.values.assign(**{"installation year": network.installed.year})[in_service]
    differences = []
    for name, column in values.items():
        # Pipes without a year are left out of training, so that they differ is no news.
        known = column.notna().to_numpy() if name == "installation year" else np.ones(len(column), dtype=bool)
        distance, p_value = _compare(column[known], inspected[known])
        if distance > _UNLIKE_ABOVE and p_value < 0.001:
            differences.append((distance, _describe(column, inspected)))
    if not differences:
        return []
    text = (
        "The inspected pipes are unlike the rest of the network: "
        + "; ".join(words for _, words in sorted(differences, reverse=True)[:3])
        + ". The model allows for the fields it knows, but it is less sure of the kinds of pipe that are seldom "
        "inspected, and too gloomy if pipes were filmed because they gave trouble."
    )
    return [Caution("unlike", text)]


def _describe(column: pd.Series, inspected: Flags) -> str:
    empty = column.isna().groupby(inspected).mean()
    if abs(empty[True] - empty[False]) > _UNLIKE_ABOVE:
        return f"{column.name} is empty for {empty[True]:.0%} of them and {empty[False]:.0%} of the rest"
    if not isinstance(column.dtype, pd.CategoricalDtype):
        medians = column.groupby(inspected).median()
        return f"their median {column.name} is {medians[True]:g}, against {medians[False]:g}"
    ours, rest = (column[rows].value_counts(normalize=True) for rows in (inspected, ~inspected))
    level = (ours - rest).abs().idxmax()
    return f"{ours[level]:.0%} of them have {column.name} {level}, against {rest[level]:.0%}"


def _codes(values: pd.Series, bins: int) -> Ints:
    return Coder.fit(values, bins, np.zeros(len(values))).encode(values)


def _compare(values: pd.Series, first: Flags) -> tuple[float, float]:
    """The share of one set that would have to change to match the other, and the chi-squared p-value."""
    if values.isna().all() or first.all() or not first.any():
        return 0.0, 1.0
    codes = _codes(values, 8)
    table = np.stack([np.bincount(codes[rows], minlength=256) for rows in (first, ~first)])
    table = table[:, table.any(axis=0)]
    expected = np.outer(table.sum(axis=1), table.sum(axis=0)) / table.sum()
    shares = table / table.sum(axis=1, keepdims=True)
    chi2 = ((table - expected) ** 2 / expected).sum()
    return float(np.abs(shares[0] - shares[1]).sum() / 2), float(chdtrc(max(table.shape[1] - 1, 1), chi2))
