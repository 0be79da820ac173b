"""The network's break level from year to year: a slow drift, with hard and mild winters around it."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Floats, Ints
from ..limits import MAX_YEARS_AHEAD

# Prior standard deviations, as shares of the level: its mean, its yearly trend, a year's random step, and a winter.
_MEAN, _TREND, _STEP, _WINTER = 1.0, 0.03, 0.04, 0.2
# A trend is not trusted far ahead: each year keeps this share of it.
_DAMPING = 0.85
_Z_90 = 1.645


@dataclass(frozen=True)
class Level:
    """Factors on the baseline: `past` for each year of records and `future` for each year after them.

    `doubt` is the variance of the logarithm of a future year's factor.
    """

    past: Floats
    future: Floats
    doubt: Floats

    def interval(self, totals: Floats) -> tuple[Floats, Floats]:
        """Where nine in ten yearly counts should fall, given the expected counts from next year on."""
        spread = np.sqrt(self.doubt[: len(totals)] + np.log1p(1 / np.maximum(totals, 1e-9)))
        middle = totals * np.exp(-(spread**2) / 2)
        return np.floor(middle * np.exp(-_Z_90 * spread)), np.ceil(middle * np.exp(_Z_90 * spread))


def follow_level(observed: Floats | Ints, expected: Floats) -> Level:
    """A Gaussian process through each year's observed over expected breaks. Years with none expected are gaps."""
    mean = (observed.sum() + _MEAN**-2) / (expected.sum() + _MEAN**-2)
    seen = np.flatnonzero(expected > 0)
    due = mean * expected[seen]
    excess, time = observed[seen] / due - 1, seen - (len(expected) - 1.0)
    ahead = np.arange(1.0, MAX_YEARS_AHEAD + 1)
    middle = float(time.mean()) if len(seen) else 0.0

    def covariance(a: Floats, b: Floats) -> Floats:
        trend_a, trend_b = (
            np.where(t > 0, _DAMPING * (1 - _DAMPING ** np.abs(t)) / (1 - _DAMPING), t) - middle for t in (a, b)
        )
        walk = np.abs(a - middle)[:, None] + np.abs(b - middle) - np.abs(a[:, None] - b)
        return 0.3**2 + _TREND**2 * np.outer(trend_a, trend_b) + _STEP**2 * walk / 2

    def oddness(winter: float) -> float:
        total = covariance(time, time) + np.diag(winter**2 + 1 / due)
        prior = (np.log(winter / _WINTER) / 0.5) ** 2
        return float(excess @ np.linalg.solve(total, excess) + np.linalg.slogdet(total)[1] + prior)

    winter = min(np.geomspace(0.04, 0.8, 14), key=oddness)
    inverse = np.linalg.inv(covariance(time, time) + np.diag(winter**2 + 1 / due))
    pull = inverse @ excess
    past = np.ones(len(expected))
    past[seen] += covariance(time, time) @ pull + winter**2 * pull
    across = covariance(ahead, time)
    now = max(1 + float((covariance(np.zeros(1), time) @ pull)[0]), 0.1)
    # The drift goes on in proportion, so that a falling level never reaches zero.
    future = now * np.exp((across - covariance(np.zeros(1), time)) @ pull / max(now, 0.5))
    doubt = np.diag(covariance(ahead, ahead)) - ((across @ inverse) * across).sum(axis=1) + winter**2
    return Level(mean * past.clip(0.05), mean * future, np.log1p(doubt))
