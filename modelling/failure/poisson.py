"""Poisson regression with a normal prior on every coefficient, so that few breaks still give a sober fit."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..arrays import Floats, Ints
from ..progress import SILENT, Progress

_MOST_STEPS, _LARGEST_STEP, _SETTLED = 40, 2.0, 3e-4


@dataclass(frozen=True)
class Term:
    """A column, with the mean and standard deviation of its prior, and the least that its coefficient may be."""

    values: Floats
    mean: float = 0.0
    spread: float = 1.0
    least: float = -np.inf


@dataclass(frozen=True)
class Factor:
    """A category with an effect for each code. These need no columns, however many codes there are."""

    codes: Ints
    size: int
    spread: float


def fit_poisson(
    counts: Floats, exposure: Floats, terms: Sequence[Term], factors: Sequence[Factor] = (), progress: Progress = SILENT
) -> tuple[Floats, list[Floats], Floats]:
    """The intercept and the terms' coefficients, each factor's effects, and the fitted counts."""
    design = np.array([np.ones(len(counts)), *(term.values for term in terms)], dtype=np.float32)
    prior = np.array([0, *(term.mean for term in terms)], dtype=float)
    precision = np.array([1e-6, *(term.spread**-2 for term in terms)])
    least = np.array([-np.inf, *(term.least for term in terms)])
    weights = prior.copy()
    effects: list[Floats] = [np.zeros(factor.size) for factor in factors]
    fitted = exposure * np.exp(weights.astype(np.float32) @ design)
    weights[0] = np.log(max(counts.sum(), 0.5) / fitted.sum())
    fitted *= np.exp(weights[0])
    for _ in range(_MOST_STEPS):
        progress.check()
        before = fitted.copy()
        slope = design @ (counts - fitted).astype(np.float32) - precision * (weights - prior)
        scaled = design * np.sqrt(fitted, dtype=np.float32)
        curvature = scaled @ scaled.T + np.diag(precision)
        free = (weights > least) | (slope > 0)
        step = np.zeros(len(weights))
        step[free] = np.linalg.lstsq(curvature[np.ix_(free, free)], slope[free], rcond=None)[0]
        step = np.maximum(weights + step, least) - weights
        change = step.astype(np.float32) @ design
        damping = _LARGEST_STEP / max(float(np.abs(change).max()), _LARGEST_STEP)
        weights += damping * step
        fitted *= np.exp(damping * change)
        for factor, effect in zip(factors, effects, strict=True):
            seen, due = (np.bincount(factor.codes, values, factor.size) for values in (counts, fitted))
            move = ((seen - due - effect / factor.spread**2) / (due + factor.spread**-2)).clip(-1, 1)
            effect += move
            fitted *= np.exp(move)[factor.codes]
            # What all codes share belongs to the intercept. Left alone, it would take many steps to get there.
            weights[0] += (shared := effect[due > 0].mean())
            effect[due > 0] -= shared
        if np.abs(fitted - before).sum() < _SETTLED * fitted.sum():
            break
    return weights, effects, fitted
