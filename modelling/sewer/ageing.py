"""The parametric ageing curve under the boosted method. It rises with age, also past the oldest inspected one."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import block_diag
from scipy.special import logit, ndtri

from ..arrays import Floats, Ints
from ..coding import Coder, Codes
from ..progress import Progress
from .logistic import fit_logistic
from .method import AGES
from .sample import Sample

# Ageing is a mix of these two rising shapes: one that slows down, and one that does not.
SHAPES = np.c_[np.log((np.arange(AGES) + 3) / 43), (np.arange(AGES) - 40) / 40]
_PRIOR_SLOPES = np.array([1.0, 0.3])
# Survivors among old pipes can hide ageing altogether, and a forecast without any is not credible.
_LEAST_SLOPES = np.array([0.25, 0.0])
_MOST_LEVELS, _MOST_COLUMNS, _MOST_ROWS = 30, 300, 100_000
# Precisions of the priors on traits' effects and on materials' slopes.
_ON_EFFECTS, _ON_SLOPES = 8.0, 8.0


@dataclass(frozen=True)
class AgeingCurve:
    """The log-odds of being worse than each class: `by_age` (material, age, class) plus the traits' `effects`.

    `material` is that trait's position, or -1. `effects` are by code and class, and average 0 in training.
    """

    material: int
    by_age: Floats
    effects: list[Floats]

    def kinds(self, codes: Codes) -> Ints:
        return _kinds(codes, self.material)

    def offsets(self, codes: Codes) -> Floats:
        total = np.zeros((len(codes), self.by_age.shape[2]))
        for index, effect in enumerate(self.effects):
            total += effect.take(codes[:, index], axis=0)
        return total

    def logits(self, codes: Codes, ages: Ints) -> Floats:
        return np.asarray(self.by_age[self.kinds(codes), ages] + self.offsets(codes))


def fit_curve(sample: Sample, coders: list[Coder], codes: Codes, material: int, progress: Progress) -> AgeingCurve:
    """First one set of coefficients for all classes, then each class's own, drawn towards the shared set."""
    rows = slice(None, None, -(-len(sample) // _MOST_ROWS))
    codes, ages, worse, weights = codes[rows], sample.age[rows], sample.worse[rows], sample.weights[rows]
    levels = min(_MOST_LEVELS, _MOST_COLUMNS // max(sum(coder.is_category for coder in coders), 1))
    counts = [np.bincount(codes[:, index], minlength=coder.size) for index, coder in enumerate(coders)]
    bases = [_basis(coder, count, levels) for coder, count in zip(coders, counts, strict=True)]
    groups = _groups(coders[material], counts[material], levels) if material >= 0 else np.ones((1, 1), np.float32)
    aged = groups[_kinds(codes, material)][:, :, None] * SHAPES.astype(np.float32)[ages][:, None, :]
    traits = [basis.take(codes[:, index], axis=0) for index, basis in enumerate(bases)]
    design = np.hstack([np.ones((len(ages), 1), np.float32), aged.reshape(len(ages), -1), *traits])

    group_count, slope_count = groups.shape[1], 2 * groups.shape[1]
    effect_count = design.shape[1] - 1 - slope_count
    between_groups = np.kron(np.eye(group_count) - 1 / group_count, np.eye(2))
    on_slopes = _ON_SLOPES * between_groups + np.eye(slope_count) / group_count
    prior = np.r_[0, np.tile(_PRIOR_SLOPES, group_count), np.zeros(effect_count)]
    lower = np.r_[-np.inf, np.tile(_LEAST_SLOPES, group_count), np.full(effect_count, -np.inf)]
    levels_of_classes = logit((weights @ worse + 0.5) / (weights.sum() + 1)).astype(np.float32)
    penalty = block_diag(0.01, on_slopes, _ON_EFFECTS * np.eye(effect_count))
    shared = fit_logistic(design, worse, weights / worse.shape[1], levels_of_classes, penalty, prior, lower)

    penalty = block_diag(0.01, 2.5 * on_slopes, 5 * _ON_EFFECTS * np.eye(effect_count))
    own = []
    for index, level in enumerate(levels_of_classes):
        progress.check()
        own.append(fit_logistic(design, worse[:, [index]], weights, level, penalty, shared, lower))
    intercepts, slopes, *effects = np.split(np.array(own).T, np.cumsum([1, slope_count, *(b.shape[1] for b in bases)]))
    by_age = np.einsum("mg,as,gsk->mak", groups, SHAPES, slopes.reshape(group_count, 2, -1))
    tables = [basis @ effect for basis, effect in zip(bases, effects, strict=False)]
    return AgeingCurve(material, by_age + intercepts + levels_of_classes, tables)


def _kinds(codes: Codes, material: int) -> Ints:
    return codes[:, material].astype(np.int64) if material >= 0 else np.zeros(len(codes), dtype=np.int64)


def _groups(coder: Coder, counts: Ints, levels: int) -> Floats:
    """For each code, a flag for each common category and a last one for all the rest."""
    common = [code for code in np.argsort(-counts, kind="stable")[:levels] if counts[code] and code != coder.unknown]
    flags = np.eye(coder.size, dtype=np.float32)[:, common]
    return np.c_[flags, 1 - flags.sum(axis=1)]


def _basis(coder: Coder, counts: Ints, levels: int) -> Floats:
    """The design's columns for each code of a trait. A number enters by its rank, so outliers do no harm."""
    if coder.is_category:
        basis = _groups(coder, counts, levels)[:, :-1]
        # An unknown category is an average one.
        basis = (basis - counts @ basis / counts.sum()) * basis.any(axis=1, keepdims=True)
        return np.asarray(basis, dtype=np.float32)
    known = counts[1:]
    score = ndtri((np.cumsum(known) - known / 2 + 0.5) / (known.sum() + 1))
    columns = [np.r_[0, score / 2], np.r_[1 / 6, score**2 / 6], np.arange(coder.size) == 0]
    basis = np.column_stack(columns[: 3 if counts[0] else 2])
    return np.asarray(basis - counts @ basis / counts.sum(), dtype=np.float32)
