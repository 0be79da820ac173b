"""Penalised logistic regression with lower bounds, which no library offers together with an offset."""

import numpy as np
from scipy.linalg import cholesky, solve_triangular
from scipy.optimize import lsq_linear
from scipy.special import expit

from ..arrays import Floats

_STEPS = 40
_TOLERANCE = 0.02


def fit_logistic(
    design: Floats, outcomes: Floats, weights: Floats, offsets: Floats, penalty: Floats, prior: Floats, lower: Floats
) -> Floats:
    """Coefficients shared by the columns of `outcomes`, drawn towards `prior` by the matrix `penalty`."""

    def cost(coefficients: Floats) -> tuple[float, Floats]:
        logits = offsets + (design @ coefficients.astype(design.dtype))[:, None]
        losses = np.log1p(np.exp(-np.abs(logits))) + np.maximum(logits, 0) - outcomes * logits
        away = coefficients - prior
        return float(weights @ losses.sum(axis=1) + away @ penalty @ away / 2), expit(logits)

    coefficients = np.maximum(prior, lower)
    current, chances = cost(coefficients)
    for _ in range(_STEPS):
        pull = (weights * (outcomes - chances).sum(axis=1)).astype(design.dtype)
        scaled = design * np.sqrt(weights * (chances * (1 - chances)).sum(axis=1)).astype(design.dtype)[:, None]
        hessian = scaled.T @ scaled + penalty
        # Single-precision sums can leave the matrix a hair short of positive definite.
        root = cholesky(hessian + 1e-5 * np.diag(hessian.diagonal()))
        target = solve_triangular(root, pull @ design - penalty @ (coefficients - prior), trans="T")
        step = lsq_linear(root, target, (lower - coefficients, np.inf), method="bvls").x
        if np.sum((root @ step) ** 2) < _TOLERANCE:
            return np.maximum(coefficients + step, lower)
        for _ in range(12):
            trial, chances = cost(coefficients + step)
            if trial < current:
                break
            step /= 2
        else:
            break
        coefficients, current = np.maximum(coefficients + step, lower), trial
    return coefficients
