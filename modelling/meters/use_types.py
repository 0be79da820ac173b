"""Learning from the billed types how homes and other users behave."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Flags, Floats
from .shapes import by_day, home_likeness, night_share

LEAST_OF_EACH = 10
_FOLDS = 5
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
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import StratifiedKFold

    mean, spread = traits.mean(axis=0), np.maximum(traits.std(axis=0), 1e-3)

    def fit(rows: slice | Flags, agreement: float = np.nan) -> TypeModel:
        # Both types weigh alike, or the few that are not homes would all pass for homes.
        fitted = LogisticRegression(C=0.1, class_weight="balanced", max_iter=500)
        fitted.fit((traits[rows] - mean) / spread, is_home[rows])
        weights = (fitted.coef_[0] / spread).astype(float)
        return TypeModel(weights, float(fitted.intercept_[0] - weights @ mean), agreement)

    unseen = np.empty(len(traits))
    for seen, held_out in StratifiedKFold(_FOLDS, shuffle=True, random_state=seed).split(traits, is_home):
        unseen[held_out] = fit(seen).chance_of_home(traits[held_out])
    agreement = (np.mean(unseen[is_home] >= 0.5) + np.mean(unseen[~is_home] < 0.5)) / 2
    return fit(slice(None), float(agreement)), unseen
