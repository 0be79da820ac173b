"""Spending a limited amount on what gives most for it."""

import numpy as np

from ..arrays import Floats, Ints
from ..kernels import kernel

# Sums of costs must stay within a budget however they are added up, and an exact fit must still fit.
_ROUNDING = 1e-12
# A priority this close to a higher one differs from it only by rounding.
_EQUAL = 1 - 1e-5
_SAMPLED, _SPARE = 2000, 8


def best_within(priority: Floats, cost: Floats, limit: float, turn: Ints) -> Ints:
    """What is bought going down the priorities, passing over what no longer fits.

    Only priorities above 0 count, and equal ones go by `turn`, from 0 up. Sorting a whole city each year would take
    most of a plan's time, so only the top is sorted, again and again; a sample shows how far down that must reach.
    """
    chosen: list[Ints] = [np.empty(0, dtype=np.int64)]
    left, highest, step = limit * (1 + _ROUNDING), np.inf, len(priority) // _SAMPLED + 1
    some = step * np.argsort(-priority[::step])
    while highest > 0:
        some = some[(priority[some] <= highest) & (cost[some] <= left)]
        enough = np.searchsorted(cost[some].cumsum() * step, 1.3 * left) + _SPARE
        lowest = max(float(priority[some[enough]]) * _EQUAL**2, 0.0) if enough < len(some) else 0.0
        top = _between(priority, cost, left, lowest, highest)
        top = top[np.argsort(-priority[top])]
        tiers, highest = _tiers(priority[top], lowest)
        top = top[: len(tiers)]
        bought, left = _buy(top[np.argsort(tiers * 2**32 + turn[top])], cost, left)
        chosen.append(bought)
    return np.concatenate(chosen)


@kernel
def _between(priority: Floats, cost: Floats, left: float, lowest: float, highest: float) -> Ints:
    found, count = np.empty(len(priority) + 1, dtype=np.int64), 0
    for item in range(len(priority)):
        found[count] = item
        count += (priority[item] > lowest) & (priority[item] <= highest) & (cost[item] <= left)
    return found[:count]


@kernel
def _tiers(falling: Floats, lowest: float) -> tuple[Ints, float]:
    """A number for each run of equal priorities, up to a run that may go on below `lowest`; and where to go on."""
    tiers, first = np.empty(len(falling), dtype=np.int64), 0
    for item in range(len(falling)):
        if falling[item] < falling[first] * _EQUAL:
            first = item
        if falling[first] * _EQUAL < lowest:
            return tiers[:item], np.float64(falling[first])
        tiers[item] = first
    return tiers, lowest


@kernel
def _buy(order: Ints, cost: Floats, left: float) -> tuple[Ints, float]:
    bought, count = np.empty_like(order), 0
    for item in order:
        if cost[item] <= left:
            left -= cost[item]
            bought[count] = item
            count += 1
    return bought[:count], left
