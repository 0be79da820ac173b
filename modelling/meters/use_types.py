"""Learning from the billed types how homes and other users behave."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Flags, Floats
from .shapes import by_day, home_likeness, night_share

LEAST_OF_EACH = 10
_FOLDS, PENALTY = 5, 10.0
_DAY_PARTS = [0, 5, 9, 12, 17, 20]
TRAITS = 3 * len(_DAY_PARTS) + 3


@dataclass(frozen=True)
class TypeModel:
    """Logistic regression on `traits`. `agreement` is its balanced accuracy on meters that it had not seen."""

    weights: Floats
    intercept: float
    agreement: float

    def chance_of_home(self, traits: Floats) -> Floats:
        return 0.5 + 0.5 * np.tanh((traits @ self.weights + self.intercept) / 2)


def meter_traits(weeks: Floats, daily_litres: Floats, distances: Floats) -> Floats:
    """When a meter uses its water, how much, and how near it is to each profile."""
    days = by_day(weeks)
    kinds = np.stack([days[:, :5].sum(axis=1), days[:, 5], days[:, 6]], axis=1)
    shares = np.add.reduceat(kinds, _DAY_PARTS, axis=2).reshape(len(weeks), TRAITS - 3) / days.sum(axis=(1, 2))[:, None]
    size = np.log(np.clip(np.nan_to_num(daily_litres), 100, None))
    nearness = distances - distances.min(axis=1, keepdims=True)
    return np.c_[np.sqrt(shares), np.sqrt(home_likeness(weeks)), night_share(weeks), size, nearness]


def learn_types(traits: Floats, is_home: Flags, seed: int) -> tuple[TypeModel, Floats]:
    """The model, and each meter's chance of being a home from a model that has not seen its bill."""
    mean, spread = traits.mean(axis=0), np.maximum(traits.std(axis=0), 1e-3)

    def fit(rows: slice | Flags, agreement: float = np.nan) -> TypeModel:
        weights, intercept = balanced_logistic((traits[rows] - mean) / spread, is_home[rows])
        return TypeModel(weights / spread, float(intercept - weights / spread @ mean), agreement)

    # Each type is dealt evenly to the folds.
    folds, unseen = np.empty(len(traits), dtype=int), np.empty(len(traits))
    folds[np.lexsort((np.random.default_rng(seed).random(len(traits)), is_home))] = np.arange(len(traits)) % _FOLDS
    for fold in range(_FOLDS):
        unseen[folds == fold] = fit(folds != fold).chance_of_home(traits[folds == fold])
    agreement = (np.mean(unseen[is_home] >= 0.5) + np.mean(unseen[~is_home] < 0.5)) / 2
    return fit(slice(None), float(agreement)), unseen


def balanced_logistic(traits: Floats, is_home: Flags) -> tuple[Floats, float]:
    """Weights and intercept, by Newton's method. scikit-learn, the tests' oracle, takes far longer to import."""
    design, penalty = np.c_[traits, np.ones(len(traits))], np.r_[np.full(traits.shape[1], PENALTY), 0]
    # Both types weigh alike, or the few that are not homes would all pass for homes.
    weight = 0.5 / np.where(is_home, is_home.mean(), 1 - is_home.mean())

    def loss(found: Floats) -> float:
        return weight @ np.logaddexp(0, np.where(is_home, -1, 1) * (design @ found)) + penalty @ found**2 / 2

    found = np.zeros(design.shape[1])
    for _ in range(50):
        chance = 0.5 + 0.5 * np.tanh(design @ found / 2)
        curvature = (design.T * (weight * chance * (1 - chance))) @ design + np.diag(penalty + 1e-9)
        step = np.linalg.solve(curvature, design.T @ (weight * (is_home - chance)) - penalty * found)
        before = loss(found)
        while (is_large := np.abs(step).max() > 1e-6) and loss(found + step) > before:
            step /= 2
        found += step
        if not is_large:
            break
    return found[:-1], float(found[-1])
