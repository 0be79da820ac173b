"""Finding predictors that were filled in from the breaks, such as a condition score marked down after each one."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Flags, Floats
from ..coding import Coder
from ..progress import Progress
from .baseline import BINS, Baseline
from .dataset import Dataset
from .sample import draw_sample

# Shares of the doubt about which pipes broke that one field removes. Soil or pressure removes a few per cent.
SUSPECT, CERTAIN = 0.12, 0.22
_FACTORS = np.geomspace(1e-3, 1e3, 25)
_MOST_INTACT = 20_000


@dataclass(frozen=True)
class Leak:
    name: str
    explained: float


def find_leaks(data: Dataset, progress: Progress) -> list[Leak]:
    """The predictors that tell which pipes broke far better than a cause could, beyond age, material and size."""
    names = [trait.name for trait in data.traits if trait.role == "predictor"]
    if not names:
        return []
    plain = data.without(names)
    due = Baseline.fit(plain, draw_sample(plain, 0, progress), progress).expect(plain, progress).totals
    broke = data.counts() > 0
    intact_share = min(_MOST_INTACT / len(due), 1)
    rows = np.flatnonzero((due > 0) & (broke | data.lives.drawn(intact_share, 0)))
    surprise = _surprise(due[rows], broke[rows]) / np.where(broke[rows], 1, intact_share)
    without = surprise.sum(axis=1).min()
    leaks = []
    for name in names:
        progress.check()
        values = data.lives.values[name].iloc[rows]
        if values.isna().all():
            continue
        codes = Coder.fit(values, BINS, np.zeros(len(rows))).encode(values)
        best = np.array([np.bincount(codes, row) for row in surprise]).min(axis=0)
        # Each code's own factor would explain a little even of noise.
        explained = (without - best.sum() - np.count_nonzero(best)) / max(without, 1e-9)
        if explained >= SUSPECT:
            leaks.append(Leak(name, float(explained)))
    return leaks


def _surprise(due: Floats, broke: Flags) -> Floats:
    """By factor on the expected breaks and by pipe, the negative log-likelihood of whether it broke."""
    means = np.outer(_FACTORS, due)
    return np.where(broke, -np.log(-np.expm1(-means)), means)
