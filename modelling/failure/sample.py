"""The pipe-years to learn from: all that had a break, and a weighted sample of the rest."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Floats, Ints
from ..network import trait_name
from .dataset import Dataset

_QUIET_PER_BREAK, _LEAST_QUIET, _MOST_QUIET = 30, 20_000, 120_000
# A year weighs this share of the next, since which pipes break changes over the decades.
_MEMORY = 0.93


@dataclass(frozen=True)
class Sample:
    """`exposure` is in km-years, and includes that of the pipe-years which a row stands for. Both it and
    `count` are weighted towards recent years.
    """

    life: Ints
    year: Ints
    count: Floats
    exposure: Floats


def draw_sample(data: Dataset, seed: int) -> Sample:
    """Pipes are drawn by their likely breaks, so that the many short and sound ones take few rows."""
    rng, lives, years = np.random.default_rng(seed), data.lives, data.records.logged
    material = trait_name(data.traits, "material")
    kind = lives.values[material].cat.codes.to_numpy() + 1 if material else np.zeros(len(lives), dtype=int)
    rate = np.bincount(kind, data.counts()) / np.bincount(kind, lives.km).clip(1e-9)
    appeal = (rate[kind] / (len(data.life) / lives.km.sum()) + 0.3).clip(max=10) * (lives.km + 0.1 * lives.km.mean())
    per_year = np.clip(_QUIET_PER_BREAK * len(data.life), _LEAST_QUIET, _MOST_QUIET) / len(years)
    chance = (appeal * per_year / appeal.sum()).clip(max=1)
    # A golden-ratio sequence gives each pipe its due number of years, evenly spaced.
    phase = rng.random(len(lives))
    weights, parts = _MEMORY ** (years[-1] - years), []
    for year, weight in zip(years, weights / weights.mean(), strict=True):
        exposure, count = data.exposure(year), data.counts(year, year)
        turn = phase + year * 0.6180339887
        rows = np.flatnonzero((count > 0) | ((turn - np.floor(turn) < chance) & (exposure > 0)))
        weighted = np.where(
            count[rows] > 0, np.maximum(exposure[rows], 0.01 * lives.km[rows]), exposure[rows] / chance[rows]
        )
        parts.append((rows, np.full(len(rows), year), count[rows] * weight, weighted * weight))
    return Sample(*map(np.concatenate, zip(*parts, strict=True)))
