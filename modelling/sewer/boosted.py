"""The default method: an ageing curve, boosted with a pipe's traits, then corrected by its neighbours' grades.

Age enters through the curve alone. Trees and neighbours shift it and stretch it, so no pipe can improve.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Floats, Ints
from ..boosting import Boosting, boost
from ..coding import Coder, Codes, encode, fit_coders, quantile_edges
from ..kernels import kernel
from ..network import Trait
from ..progress import Progress
from ..threads import chunks, in_threads
from ..trees import Trees
from .ageing import AgeingCurve, fit_curve
from .logistic import fit_logistic
from .method import AGES, Curves, Settings
from .neighbours import Hearsay, Likeness, Neighbourhood
from .sample import Pipes, Sample

_BINS, _ROWS_PER_STEP, _LEAST_FEATURES = 32, 25_000, 8
# Keeps every class possible where the curves of two classes would cross.
_LEAST_GAP = 0.05


@dataclass(frozen=True)
class Correction:
    """How hearsay changes the log-odds. With no neighbours it changes nothing.

    `weights` (3 × class) act on the shift, on the explained variance, and on that times the log-odds: a pipe
    that is better known gets a steeper curve. The trees count in full from `well_explained` upwards.
    """

    likeness: Likeness
    weights: Floats
    edges: list[Floats]
    well_explained: float
    trees: Trees

    def linear(self, hearsay: Hearsay) -> tuple[Floats, Floats]:
        """The stretch and the shift of the log-odds."""
        shift, explained = hearsay.shift[:, None], hearsay.explained[:, None]
        return 1 + self.weights[2] * explained, self.weights[0] * shift + self.weights[1] * explained

    def codes(self, trait_codes: Codes, hearsay: Hearsay) -> Codes:
        heard = [np.searchsorted(edges, column) for edges, column in zip(self.edges, hearsay.features.T, strict=True)]
        return np.hstack([trait_codes, np.array(heard, dtype=np.uint8).T])


@dataclass(frozen=True)
class BoostedCurves:
    """Log-odds of stretch × by_age + shift. `pushes` holds the drivers that do not change with age."""

    by_age: Floats
    kinds: Ints
    stretch: Floats
    shift: Floats
    pushes: Floats
    usual: float

    def worse(self, rows: Ints, ages: Ints) -> Floats:
        logits = _logits(self.by_age, self.kinds[rows], self.stretch[rows], self.shift[rows], ages)
        return np.asarray(1 / (1 + np.exp(-logits)))

    def drivers(self, ages: Ints) -> Floats:
        return np.c_[self.by_age[self.kinds, ages, -1] - self.usual, self.pushes]


@dataclass(frozen=True)
class Boosted:
    """`usual` is the curve's mean log-odds of poor in training, against which a pipe's age is judged."""

    coders: list[Coder]
    curve: AgeingCurve
    trees: Trees
    usual: float
    correction: Correction | None

    def __post_init__(self) -> None:
        kinds, ages, outputs = self.curve.by_age.shape
        needed = self.coders[self.curve.material].size if self.curve.material >= 0 else 1
        shapes = [(coder.size, outputs) for coder in self.coders]
        if (kinds, ages) != (needed, AGES) or [effect.shape for effect in self.curve.effects] != shapes:
            raise ValueError("the ageing curve is not sound")
        # numpy would broadcast a single column, past whose end the kernel would then read.
        heard = self.correction
        if self.trees.value.shape[1] != outputs or (
            heard and (heard.weights.shape, heard.trees.value.shape[1]) != ((3, outputs), outputs)
        ):
            raise ValueError("the trees do not fit the ageing curve")

    @classmethod
    def fit(cls, sample: Sample, traits: list[Trait], settings: Settings, progress: Progress) -> "Boosted":
        # Categories are ordered by age, not by grade: a pipe's own grade enters none of its features.
        coders = fit_coders(sample.pipes.values, _BINS, sample.age.astype(float))
        codes = encode(coders, sample.pipes.values)
        material = next((index for index, trait in enumerate(traits) if trait.role == "material"), -1)
        curve = fit_curve(sample, coders, codes, material, progress.part(0, 0.2))
        logits = curve.logits(codes, sample.age)
        boosting = Boosting(settings.rounds, settings.depth, ridge=30, min_gain=6, rate=0.2)
        trees = _boost(sample, codes, logits, boosting, settings.seed, progress.part(0.2, 0.45))
        logits += trees.evaluate(codes)[0]
        correction = _fit_correction(sample, codes, logits, settings, progress.part(0.45, 1))
        return cls(coders, curve, trees, float(curve.by_age[curve.kinds(codes), sample.age, -1].mean()), correction)

    def informed_by(self, evidence: Sample, progress: Progress) -> Callable[[Pipes], Curves]:
        correction, listener = self.correction, None
        if correction and len(evidence):
            codes = encode(self.coders, evidence.pipes.values)
            boosts = in_threads(lambda rows: self.trees.evaluate(codes[rows])[0], chunks(len(codes)), progress)
            logits = self.curve.logits(codes, evidence.age) + np.concatenate(boosts)
            listener = Neighbourhood(evidence, codes, logits).listener(correction.likeness)

        def curves(pipes: Pipes) -> Curves:
            codes = encode(self.coders, pipes.values)
            boosts, moved = self.trees.evaluate(codes)
            shift = self.curve.offsets(codes) + boosts
            stretch: Floats = np.ones_like(shift)
            heard: Floats = np.zeros_like(shift)
            said = np.zeros(len(codes))
            if correction and listener:
                hearsay = listener.hear(pipes, codes)
                stretch, heard = correction.linear(hearsay)
                trust = np.minimum(hearsay.explained / correction.well_explained, 1)[:, None]
                heard += trust * correction.trees.evaluate(correction.codes(codes, hearsay))[0]
                said = correction.weights[0, -1] * hearsay.shift
            for index, effect in enumerate(self.curve.effects):
                moved[:, index] += effect[codes[:, index], -1]
            kinds = self.curve.kinds(codes)
            return BoostedCurves(
                self.curve.by_age, kinds, stretch, stretch * shift + heard, np.c_[moved, said], self.usual
            )

        return curves


def _boost(sample: Sample, codes: Codes, logits: Floats, boosting: Boosting, seed: int, progress: Progress) -> Trees:
    worse, weights = sample.worse, sample.weights.astype(np.float32)[:, None].repeat(sample.classes - 1, axis=1)

    def loss(rows: Ints, so_far: Floats) -> tuple[Floats, Floats]:
        chances, weight = 0.5 + 0.5 * np.tanh(so_far / 2), weights.take(rows, axis=0)
        return weight * (worse.take(rows, axis=0) - chances), weight * chances * (1 - chances)

    row_share = min(boosting.row_share, _ROWS_PER_STEP / len(sample))
    feature_share = max(boosting.feature_share, _LEAST_FEATURES / max(codes.shape[1], _LEAST_FEATURES))
    boosting = replace(boosting, row_share=row_share, feature_share=feature_share)
    return boost(codes, logits, loss, boosting, seed, progress)


def _fit_correction(
    sample: Sample, codes: Codes, logits: Floats, settings: Settings, progress: Progress
) -> Correction | None:
    neighbourhood = Neighbourhood(sample, codes, logits)
    likeness = neighbourhood.fit_likeness()
    if likeness is None:
        return None
    # Every pipe speaks, but a share of them is enough to learn how far to listen.
    some = sample.pipes.pipe % -(-len(sample) // _ROWS_PER_STEP) == 0
    sample, codes, logits = sample.take(some), codes[some], logits[some]
    hearsay = neighbourhood.listener(likeness).hear_all(sample.pipes, codes, progress.part(0.1, 0.4))
    explained = hearsay.explained
    if not explained.any():
        return None
    worse, weights = sample.worse, []
    for index, own in enumerate(logits.T):
        design = np.c_[hearsay.shift, explained, explained * own]
        prior, lower = np.array([1, 0, 0.1]), np.array([0, -np.inf, 0])
        weights.append(
            fit_logistic(design, worse[:, [index]], sample.weights, own[:, None], 10 * np.eye(3), prior, lower)
        )
    edges = [quantile_edges(column, _BINS) for column in hearsay.features.T]
    well_explained = float(np.quantile(explained[explained > 0], 0.2))
    no_trees = Trees.joined(1, sample.classes - 1, [])
    linear = Correction(likeness, np.array(weights).T, edges, well_explained, no_trees)
    stretch, shift = linear.linear(hearsay)
    boosting = Boosting(settings.rounds, settings.depth, ridge=20, min_gain=4)
    start = stretch * logits + shift
    trees = _boost(sample, linear.codes(codes, hearsay), start, boosting, settings.seed, progress.part(0.5, 1))
    return replace(linear, trees=trees)


@kernel
def _logits(by_age: Floats, kinds: Ints, stretch: Floats, shift: Floats, ages: Ints) -> Floats:
    logits = np.empty((ages.shape[0], ages.shape[1], by_age.shape[2]))
    for row in range(ages.shape[0]):
        for step in range(ages.shape[1]):
            ceiling = 30.0
            for level in range(by_age.shape[2]):
                value = stretch[row, level] * by_age[kinds[row], ages[row, step], level] + shift[row, level]
                logits[row, step, level] = value = min(max(value, -100.0), ceiling)
                ceiling = value - _LEAST_GAP
    return logits
