"""The ideal model: no prediction can agree with an inspection better than a second inspection allows."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Floats
from .metrics import Scores, score_confusion
from .sample import Sample

MAX_YEARS_APART = 5
MIN_PAIRS = 30
# Real inspectors disagree more often than this; beyond it, grades were copied forward.
_COPIED_ABOVE = 0.97


@dataclass(frozen=True)
class Repeats:
    """Successive inspections of a pipe under five years apart. `ideal` is None if they cannot show grading errors."""

    pairs: int
    agreement: float
    ideal: Scores | None

    @property
    def copied(self) -> bool:
        return self.pairs >= MIN_PAIRS and self.agreement > _COPIED_ABOVE


def study_repeats(sample: Sample) -> Repeats:
    paired = (np.diff(sample.pipes.life) == 0) & (np.diff(sample.age) < MAX_YEARS_APART)
    flags = np.eye(sample.classes)
    table = flags[sample.condition[:-1][paired]].T @ flags[sample.condition[1:][paired]]
    pairs = int(table.sum())
    agreement = float(table.trace() / pairs) if pairs else np.nan
    if pairs < MIN_PAIRS or agreement > _COPIED_ABOVE:
        return Repeats(pairs, agreement, None)
    errors, shares = fit_grading_errors((table + table.T) / (2 * pairs))
    return Repeats(pairs, agreement, score_confusion(errors * shares * pairs))


def fit_grading_errors(table: Floats) -> tuple[Floats, Floats]:
    """M = P(graded | true), by grade and true class, and the true shares R, such that M·diag(R)·Mᵀ is `table`.

    Pairs alone leave M open. Taking errors to cancel between any two classes settles it, as a matrix square root.
    """
    shares = table.sum(axis=1)
    root = np.sqrt(np.maximum(shares, 1e-12))
    values, vectors = np.linalg.eigh(table / np.outer(root, root))
    errors = ((vectors * np.sqrt(values.clip(0))) @ vectors.T * root[:, None] / root).clip(0)
    return errors / np.maximum(errors.sum(axis=0), 1e-12), shares
