"""Predicting pipes that a model has not seen: scattered ones, and whole areas."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..arrays import Flags, Floats, Ints
from ..network import Trait
from ..progress import Progress
from ..threads import chunks, in_threads
from .forest import Forest
from .method import Settings
from .metrics import Scores, score
from .model import METHODS
from .rules import by_thresholds
from .sample import Sample

FOLDS = 5
# Beyond this many held-out pipes, further folds no longer change the figures enough to be worth the wait.
ENOUGH_HELD_OUT = 8000
IMPROVEMENT_YEARS, IMPROVEMENT = 20, 0.01
_PIPES_CHECKED_FOR_IMPROVEMENT = 1000


@dataclass(frozen=True)
class HeldOut:
    """One inspection per held-out pipe, with what was predicted for it without any of the pipe's grades.

    `improving` is the share of pipes whose raw chance of poor falls with age.
    """

    sample: Sample
    worse: Floats
    drivers: Floats
    folds: int
    improving: float

    def scores(self, thresholds: Floats) -> Scores:
        return score(self.sample.condition, self.sample.age, self.worse, by_thresholds(self.worse, thresholds))


@dataclass(frozen=True)
class Fold:
    """Inspections to train on, and inspections to score."""

    train: Flags
    test: Flags


@dataclass(frozen=True)
class FoldResult:
    rows: Ints
    worse: Floats
    drivers: Floats
    improving: float


def draw_per_pipe(sample: Sample, seed: int, purpose: int) -> Floats:
    """A number from 0 to 1 for each inspection, the same within a pipe and evenly spread between pipes."""
    pipes, pipe = np.unique(sample.pipes.pipe, return_inverse=True)
    return np.asarray(np.random.default_rng([seed, purpose]).permutation(len(pipes))[pipe] / len(pipes))


def one_per_pipe(sample: Sample, seed: int) -> Flags:
    shuffled = np.random.default_rng(seed).permutation(len(sample))
    chosen = np.zeros(len(sample), dtype=bool)
    chosen[shuffled[np.unique(sample.pipes.pipe[shuffled], return_index=True)[1]]] = True
    return chosen


def scattered_folds(sample: Sample, scored: Flags, seed: int) -> list[Fold]:
    return _folds((draw_per_pipe(sample, seed, 0) * FOLDS).astype(int), scored)


def area_folds(sample: Sample, scored: Flags) -> list[Fold]:
    """The town cut into strips, and those into blocks of equal count. None where too few pipes have a place."""
    places = pd.DataFrame(sample.pipes.centres, columns=["x", "y"]).groupby(sample.pipes.pipe).first()
    placed = places.dropna()
    if len(placed) < len(places) / 2 or placed["x"].nunique() < 2 * FOLDS:
        return []
    strip = np.ceil(placed["x"].rank(pct=True) * FOLDS)
    block = np.ceil(placed["y"].groupby(strip).rank(pct=True) * np.clip(len(placed) // 1500, 2, 8))
    # Each fold takes blocks from different strips, so that it spans old and new parts of the town.
    fold = ((strip + 2 * block) % FOLDS).reindex(sample.pipes.pipe).fillna(-1).to_numpy(dtype=int)
    return _folds(fold, scored)


def _folds(fold: Ints, scored: Flags) -> list[Fold]:
    folds: list[Fold] = []
    for index in range(FOLDS):
        test = scored & (fold == index)
        if test.any() and sum(done.test.sum() for done in folds) < ENOUGH_HELD_OUT:
            folds.append(Fold(fold != index, test))
    return folds


def run_fold(sample: Sample, traits: list[Trait], settings: Settings, fold: Fold, progress: Progress) -> FoldResult:
    train, test = sample.take(fold.train), sample.take(fold.test)
    method = METHODS[settings.method](train, traits, settings, progress)
    curves_of = method.informed_by(train, progress)

    def predict(rows: slice) -> tuple[Floats, Floats]:
        curves, age = curves_of(test.pipes.take(rows)), test.age[rows]
        return curves.worse(np.arange(len(age)), age[:, None])[:, 0], curves.drivers(age)

    worse, drivers = map(np.concatenate, zip(*in_threads(predict, chunks(len(test)), progress), strict=True))
    some = test.take(slice(None, None, -(-len(test) // _PIPES_CHECKED_FOR_IMPROVEMENT)))
    raw = method.raw_curves(some.pipes) if isinstance(method, Forest) else curves_of(some.pipes)
    poor = raw.worse(np.arange(len(some)), some.age[:, None] + np.arange(IMPROVEMENT_YEARS + 1))[:, :, -1]
    improving = (np.maximum.accumulate(poor, axis=1) - poor).max(axis=1) >= IMPROVEMENT
    return FoldResult(np.flatnonzero(fold.test), worse, drivers, float(improving.mean()))


def pool(sample: Sample, results: list[FoldResult]) -> HeldOut:
    rows = np.concatenate([result.rows for result in results])
    order = np.argsort(rows)
    return HeldOut(
        sample.take(rows[order]),
        np.concatenate([result.worse for result in results])[order],
        np.concatenate([result.drivers for result in results])[order],
        len(results),
        float(np.mean([result.improving for result in results])),
    )
