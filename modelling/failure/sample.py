"""The pipe-years to learn from: all that had a break, and a weighted sample of the rest."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Floats, Ints
from ..network import trait_name
from ..ordering import uniform
from ..progress import Progress
from .dataset import Dataset

_QUIET_PER_BREAK, _LEAST_QUIET, _MOST_QUIET = 30, 20_000, 120_000
# A log with more breaks than this is learnt from a share of its pipes.
_MOST_BREAKS = 40_000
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


def draw_sample(data: Dataset, seed: int, progress: Progress) -> Sample:
    """Pipes are drawn by their likely breaks, so that the many short and sound ones take few rows."""
    lives, years, counts = data.lives, data.records.logged, data.counts()
    material = trait_name(data.traits, "material")
    kind = lives.values[material].cat.codes.to_numpy() + 1 if material else np.zeros(len(lives), dtype=int)
    rate = np.bincount(kind, counts) / np.bincount(kind, lives.km).clip(1e-9)
    appeal = (rate[kind] / (len(data.life) / lives.km.sum()) + 0.3).clip(max=10) * (lives.km + 0.1 * lives.km.mean())
    # What a pipe's own breaks tell rests on the quiet years of the few pipes that have any.
    appeal += counts * (appeal.sum() / len(data.life) / 2)
    appeal *= lives.drawn(_MOST_BREAKS / len(data.life), seed)
    per_year = np.clip(_QUIET_PER_BREAK * len(data.life), _LEAST_QUIET, _MOST_QUIET) / len(years)
    life = np.flatnonzero(appeal)
    chance = (appeal[life] * per_year / appeal.sum()).clip(max=1)
    start, stop, km = lives.start[life], lives.stop[life], lives.km[life]
    # A golden-ratio sequence gives each pipe its due number of years, evenly spaced.
    phase = uniform(lives.lot[life], seed, 1)
    weights, parts = _MEMORY ** (years[-1] - years), []
    for year, weight in zip(years, weights / weights.mean(), strict=True):
        progress.check()
        exposure, count = data.records.exposure(year, start, stop) * km, data.counts(year, year)[life]
        turn = phase + year * 0.6180339887
        rows = np.flatnonzero((count > 0) | ((turn - np.floor(turn) < chance) & (exposure > 0)))
        weighted = np.where(count[rows] > 0, np.maximum(exposure[rows], 0.01 * km[rows]), exposure[rows] / chance[rows])
        parts.append((life[rows], np.full(len(rows), year), count[rows] * weight, weighted * weight))
    return Sample(*map(np.concatenate, zip(*parts, strict=True)))
