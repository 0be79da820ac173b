"""The Berlin study's K1 to K12, with AUC and the ranked probability score."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Floats, Ints
from ..ranking import auc
from .sample import Sample, class_probabilities

MIDDLE_AGES = (51, 75)
_MIN_MIDDLE_AGED = 30


@dataclass(frozen=True)
class Scores:
    """`k` is K1 to K12 in per cent, NaN where one does not apply. `confusion` is inspected by predicted class."""

    auc_poor: float
    rps: float
    k: Floats
    confusion: Floats

    @property
    def k_network(self) -> float:
        return float(root_mean_square(self.k[:6]))

    @property
    def k_pipe(self) -> float:
        return float(root_mean_square(np.r_[100 - self.k[6:9], self.k[9:]]))

    def figures(self) -> dict[str, float]:
        summary = {"auc_poor": self.auc_poor, "rps": self.rps, "k_network": self.k_network, "k_pipe": self.k_pipe}
        return summary | {f"k{number}": float(value) for number, value in enumerate(self.k, 1)}


def score(condition: Ints, age: Ints, worse: Floats, predicted: Ints) -> Scores:
    flags = np.eye(worse.shape[1] + 1)
    return _score(condition, age, worse, flags[condition].T @ flags[predicted])


def score_random(sample: Sample) -> Scores:
    """What drawing good, medium or poor with equal chances scores on average."""
    groups = grouping(sample.classes)
    chances = groups @ (1 / np.maximum(groups.sum(axis=0), 1)) / min(sample.classes, 3)
    worse = np.tile(1 - np.cumsum(chances)[:-1], (len(sample), 1))
    return _score(
        sample.condition, sample.age, worse, np.outer(np.bincount(sample.condition, minlength=sample.classes), chances)
    )


def score_confusion(confusion: Floats) -> Scores:
    """K7 to K12 alone."""
    return Scores(np.nan, np.nan, np.r_[np.full(6, np.nan), _pipe_rates(confusion)], confusion)


def _score(condition: Ints, age: Ints, worse: Floats, confusion: Floats) -> Scores:
    classes = len(confusion)
    groups = grouping(classes)
    gaps = 100 * (class_probabilities(worse) - np.eye(classes)[condition]) @ groups
    gaps[:, groups.sum(axis=0) == 0] = np.nan
    middle = (age >= MIDDLE_AGES[0]) & (age <= MIDDLE_AGES[1])
    middle_gaps = gaps[middle].mean(axis=0) if middle.sum() >= _MIN_MIDDLE_AGED else np.full(3, np.nan)
    k = np.r_[np.abs(gaps.mean(axis=0)), np.abs(middle_gaps), _pipe_rates(confusion)]
    were_worse = condition[:, None] > np.arange(classes - 1)
    return Scores(auc(were_worse[:, -1], worse[:, -1]), float(np.mean((worse - were_worse) ** 2)), k, confusion)


def grouping(classes: int) -> Floats:
    """From classes to good, medium and poor: the best, all between, and the worst."""
    return np.eye(3)[[0, *[1] * (classes - 2), 2]]


def _pipe_rates(confusion: Floats) -> Floats:
    groups = grouping(len(confusion))
    errors = pipe_errors(groups.T @ confusion @ groups)
    return np.r_[100 - errors[:3], errors[3:]]


def pipe_errors(confusion: Floats) -> Floats:
    """100−K7, 100−K8, 100−K9, K10, K11 and K12 for tables of good, medium and poor on the last two axes."""
    totals = confusion.sum(axis=-1, keepdims=True)
    rates = 100 * confusion / np.where(totals > 0, totals, np.nan)
    return np.concatenate([100 - rates[..., [0, 1, 2], [0, 1, 2]], rates[..., [1, 2, 0], [0, 0, 2]]], axis=-1)


def root_mean_square(values: Floats) -> Floats:
    """Along the last axis, over the values that apply."""
    counts = np.isfinite(values).sum(axis=-1)
    return np.asarray(np.sqrt(np.nansum(values**2, axis=-1) / np.where(counts > 0, counts, np.nan)))
