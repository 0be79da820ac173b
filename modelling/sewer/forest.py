"""The random forest of the Berlin study, with its forecasts held monotone in age."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Floats, Ints
from ..cart import Growth, grow_forest
from ..coding import MAX_LEVELS, Coder, Codes, encode, fit_coders
from ..errors import InputError
from ..network import Trait
from ..progress import Progress
from ..trees import Trees
from .method import Curves, Settings
from .sample import Pipes, Sample

_OLDEST_CODE = 255
# About the slope of the log-odds at a chance of a quarter, so that drivers compare with the other methods'.
_LOG_ODDS_PER_CHANCE = 5.0


@dataclass(frozen=True)
class ForestCurves:
    """`table` is by pipe, age and class. Past its last age a forest knows nothing, and stays flat."""

    table: Floats
    trees: Trees
    codes: Codes

    def worse(self, rows: Ints, ages: Ints) -> Floats:
        return self.table[rows[:, None], np.minimum(ages, self.table.shape[1] - 1)]

    def drivers(self, ages: Ints) -> Floats:
        moved = self.trees.evaluate(_features(ages, self.codes))[1]
        return np.c_[moved * _LOG_ODDS_PER_CHANCE, np.zeros(len(ages))]


@dataclass(frozen=True)
class Forest:
    """The first feature is age. Leaves hold the chances of being worse than each class."""

    coders: list[Coder]
    trees: Trees
    oldest: int

    def __post_init__(self) -> None:
        if not 0 <= self.oldest <= _OLDEST_CODE:
            raise ValueError("the forest is not sound")

    @classmethod
    def fit(cls, sample: Sample, traits: list[Trait], settings: Settings, progress: Progress) -> "Forest":
        coders, features = prepare(sample)
        trees = grow(sample, features, settings, progress)
        # Class weights steer the splits and the detect rule. They are taken out of the probabilities again.
        chances = trees.value / vote_factors(sample, settings.class_weights)
        chances /= chances.sum(axis=1, keepdims=True) * len(trees.roots)
        worse = np.cumsum(chances[:, :0:-1], axis=1)[:, ::-1]
        return cls(coders, replace(trees, value=np.ascontiguousarray(worse, np.float32)), int(features[:, 0].max()))

    def informed_by(self, evidence: Sample, progress: Progress) -> Callable[[Pipes], Curves]:
        def curves(pipes: Pipes) -> Curves:
            raw = self.raw_curves(pipes)
            # Sorting is the rearrangement that makes a curve monotone and leaves a monotone one as it is.
            return replace(raw, table=np.sort(raw.table, axis=1))

        return curves

    def raw_curves(self, pipes: Pipes) -> ForestCurves:
        codes = encode(self.coders, pipes.values)
        table = self.trees.sweep(_features(np.zeros(len(codes), dtype=int), codes), 0, self.oldest + 1)
        return ForestCurves(table.clip(0, 1), self.trees, codes)


def prepare(sample: Sample) -> tuple[list[Coder], Codes]:
    """With categories ordered by grade, a cut finds what R's search over subsets of categories finds."""
    coders = fit_coders(sample.pipes.values, MAX_LEVELS, sample.condition.astype(float))
    return coders, features_of(sample, coders)


def features_of(sample: Sample, coders: list[Coder]) -> Codes:
    return _features(sample.age, encode(coders, sample.pipes.values))


def grow(sample: Sample, features: Codes, settings: Settings, progress: Progress) -> Trees:
    """Trees whose outputs add up to each class's weighted vote."""
    weights = sample.weights * vote_factors(sample, settings.class_weights)[sample.condition]
    growth, classes = Growth(settings.mtry, node_size=settings.node_size), sample.classes
    trees = grow_forest(features, sample.condition, weights, classes, growth, settings.trees, settings.seed, progress)
    return Trees.joined(features.shape[1], classes, trees)


def vote_factors(sample: Sample, class_weights: list[float]) -> Floats:
    """Class weights are priors, as in R: each class is scaled from its share of the sample to its weight."""
    if not class_weights:
        return np.ones(sample.classes)
    if len(class_weights) != sample.classes:
        raise InputError(f"CLASS_WEIGHTS needs {sample.classes} numbers, one for each class, not {len(class_weights)}.")
    shares = np.bincount(sample.condition, sample.weights, sample.classes) / sample.weights.sum()
    return np.asarray(np.array(class_weights) / sum(class_weights) / np.maximum(shares, 1e-6))


def _features(ages: Ints, codes: Codes) -> Codes:
    return np.column_stack([np.minimum(ages, _OLDEST_CODE).astype(np.uint8), codes])
