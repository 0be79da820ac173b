"""Spending a limited amount on what gives most for it."""

import numpy as np

from ..arrays import Floats, Ints
from ..kernels import kernel

# Sums of costs must stay within a budget however they are added up, and an exact fit must still fit.
_ROUNDING = 1e-12


def best_within(priority: Floats, cost: Floats, limit: float) -> Ints:
    """What is bought going down the priorities, passing over what no longer fits. Only priorities above 0 count.

    Sorting a whole city each year would take most of a plan's time, so only the top is sorted, again and again.
    """
    chosen: list[Ints] = [np.empty(0, dtype=np.int64)]
    left = limit * (1 + _ROUNDING)
    waiting = np.flatnonzero((priority > 0) & (cost <= left))
    while len(waiting):
        ranks = priority[waiting]
        enough = int(min(2 * left / max(cost[waiting[:: len(waiting) // 500 + 1]].mean(), 1e-300) + 50, len(waiting)))
        top = ranks >= np.partition(ranks, -enough)[-enough]
        bought, left = _buy(waiting[top][np.argsort(-ranks[top], kind="stable")], cost, left)
        chosen.append(bought)
        waiting = waiting[~top & (cost[waiting] <= left)]
    return np.concatenate(chosen)


@kernel
def _buy(order: Ints, cost: Floats, left: float) -> tuple[Ints, float]:
    bought, count = np.empty_like(order), 0
    for item in order:
        if cost[item] <= left:
            left -= cost[item]
            bought[count] = item
            count += 1
    return bought[:count], left
