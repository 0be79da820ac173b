"""GompitZ's mathematics: P(class ≤ k at age t) = exp(−exp(α_k + initial + t·exp(rate + u))), u ~ N(0, σ²)."""

import numpy as np

from ..arrays import Floats, Ints
from ..kernels import kernel

_NODES, _WEIGHTS = np.polynomial.hermite_e.hermegauss(40)
# The heaviest first, so that a sum can stop where the rest could add nothing.
_BY_WEIGHT = np.argsort(np.abs(_NODES), kind="stable")
NODES, WEIGHTS = _NODES[_BY_WEIGHT], _WEIGHTS[_BY_WEIGHT] / _WEIGHTS.sum()
_NEGLIGIBLE = 1e-9


@kernel
def _chance(scales: Floats, wear: float, condition: int) -> tuple[float, float, float]:
    """A class's probability, and the slopes of its logarithm in the α above and the α below it."""
    hazard = np.exp(min(wear, 200.0))
    above = scales[condition] * hazard if condition < len(scales) else 0.0
    survival = np.exp(-above)
    if condition == 0:
        return survival, -above, 0.0
    below = scales[condition - 1] * hazard
    share = max(-np.expm1(above - below), 1e-300)
    return survival * share, -above / share, below * (1 - share) / share


@kernel
def scores(
    alphas: Floats, initial: Floats, rate: Floats, sigma: float, bounds: Ints, ages: Ints, conditions: Ints
) -> tuple[Floats, Floats]:
    """Each pipe's log-likelihood, and its slopes in each α, in the rate and in σ."""
    levels, scales, speeds = len(alphas), np.exp(alphas), np.exp(sigma * NODES)
    logs, slopes = np.empty(len(initial)), np.zeros((len(initial), levels + 2))
    at_node = np.empty(levels + 2)
    for pipe in range(len(initial)):
        total, pace = 1e-300, np.exp(rate[pipe])
        for node in range(len(NODES)):
            joint = WEIGHTS[node]
            if joint < _NEGLIGIBLE * total:
                break
            at_node[:] = 0
            for visit in range(bounds[pipe], bounds[pipe + 1]):
                aged, condition = ages[visit] * pace * speeds[node], conditions[visit]
                chance, above, below = _chance(scales, initial[pipe] + aged, condition)
                joint *= chance
                if condition < levels:
                    at_node[condition] += above
                if condition > 0:
                    at_node[condition - 1] += below
                at_node[levels] += (above + below) * aged
            if joint > 0:
                total += joint
                at_node[levels + 1] = at_node[levels] * NODES[node]
                for part in range(levels + 2):
                    slopes[pipe, part] += joint * at_node[part]
        logs[pipe] = np.log(total)
        for part in range(levels + 2):
            slopes[pipe, part] /= total
    return logs, slopes


@kernel
def frailty_modes(alphas: Floats, rate: Floats, sigma: Floats, bounds: Ints, ages: Ints, conditions: Ints) -> Floats:
    """Each pipe's most likely u given its grades, on ever finer grids. `alphas` include the initial term."""
    modes = np.zeros(len(rate))
    for pipe in range(len(rate)):
        scales, best, step = np.exp(alphas[pipe]), 0.0, 1.0
        for reach in (6, 3, 3, 3, 3):
            centre, highest = best, -np.inf
            for offset in range(-reach, reach + 1):
                deviate = centre + offset * step
                density, pace = -deviate * deviate / 2, np.exp(rate[pipe] + sigma[pipe] * deviate)
                for visit in range(bounds[pipe], bounds[pipe + 1]):
                    density += np.log(_chance(scales, ages[visit] * pace, conditions[visit])[0] + 1e-300)
                if density > highest:
                    best, highest = deviate, density
            step /= 4
        modes[pipe] = best * sigma[pipe]
    return modes


@kernel
def chances_of_worse(alphas: Floats, rate: Floats, sigma: Floats, ages: Ints) -> Floats:
    """By pipe, age and class, averaged over u. A pipe whose u is known comes with a σ of 0."""
    worse = np.zeros((ages.shape[0], ages.shape[1], alphas.shape[1]))
    for pipe in range(len(rate)):
        scales = np.exp(alphas[pipe])
        for node in range(len(NODES) if sigma[pipe] > 0 else 1):
            weight = WEIGHTS[node] if sigma[pipe] > 0 else 1.0
            if weight < _NEGLIGIBLE:
                break
            pace = np.exp(rate[pipe] + sigma[pipe] * NODES[node])
            for step in range(ages.shape[1]):
                hazard = np.exp(min(ages[pipe, step] * pace, 200.0))
                for level in range(len(scales)):
                    worse[pipe, step, level] -= weight * np.expm1(-scales[level] * hazard)
    return worse
