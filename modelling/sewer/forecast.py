"""From ageing curves to forecasts, starting at a pipe's last inspection where it has one."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Floats, Ints
from ..kernels import kernel
from ..limits import MAX_YEARS_AHEAD
from .method import Curves

NEVER = MAX_YEARS_AHEAD + 1
_YEARS_PER_STRETCH = 20


@dataclass(frozen=True)
class Forecast:
    """`worse` is by pipe, year and class. `years_to_poor` is NEVER beyond the longest forecast."""

    worse: Floats
    years_to_poor: Ints


def forecast(curves: Curves, age: Ints, last_class: Ints, last_age: Ints, years: Ints, classes: int) -> Forecast:
    """For each of `years` from now, in rising order. `last_class` is -1 for a pipe that was never inspected."""
    worse, years_to_poor = np.empty((len(age), len(years), classes - 1)), np.full(len(age), NEVER)
    unseen = np.flatnonzero(last_class < 0)
    worse[unseen] = curves.worse(unseen, age[unseen, None] + years)
    years_to_poor[unseen] = _bisect(curves, unseen, age[unseen])

    rows = np.flatnonzero(last_class >= 0)
    state = (last_class[rows, None] > np.arange(classes - 1)).astype(float)
    clock = (last_age - age)[rows]
    slots = np.full(NEVER, -1)
    slots[years] = np.arange(len(years))
    while len(rows):
        ages = (age[rows] + np.minimum(clock + np.arange(_YEARS_PER_STRETCH + 1)[:, None], MAX_YEARS_AHEAD)).T
        _descend(curves.worse(rows, np.ascontiguousarray(ages)), state, clock, slots, rows, worse, years_to_poor)
        clock += _YEARS_PER_STRETCH
        going = (clock <= years[-1]) | ((years_to_poor[rows] == NEVER) & (clock < NEVER))
        rows, state, clock = rows[going], state[going], clock[going]
    return Forecast(worse, years_to_poor)


def _bisect(curves: Curves, rows: Ints, age: Ints) -> Ints:
    low, high = np.zeros(len(rows), dtype=np.int64), np.full(len(rows), NEVER)
    for _ in range(NEVER.bit_length()):
        middle = np.minimum((low + high) // 2, MAX_YEARS_AHEAD)
        poor = curves.worse(rows, (age + middle)[:, None])[:, 0, -1] >= 0.5
        low, high = np.where(poor, low, middle + 1), np.where(poor, middle, high)
    return high


@kernel
def _descend(
    curve: Floats, state: Floats, clock: Ints, slots: Ints, rows: Ints, worse: Floats, years_to_poor: Ints
) -> None:
    """Le Gat's Markov chain: each year a pipe drops one class as often as pipes on its curve leave that class."""
    levels = state.shape[1]
    for pipe in range(len(rows)):
        row = rows[pipe]
        for step in range(curve.shape[1] - 1):
            year = clock[pipe] + step
            if 0 <= year < NEVER:
                if slots[year] >= 0:
                    for level in range(levels):
                        worse[row, slots[year], level] = state[pipe, level]
                if state[pipe, levels - 1] >= 0.5:
                    years_to_poor[row] = min(years_to_poor[row], year)
            for level in range(levels - 1, -1, -1):
                now = curve[pipe, step, level]
                on_curve = (curve[pipe, step, level - 1] if level else 1.0) - now
                leaving = curve[pipe, step + 1, level] - now
                # Where the curve has left a class for good, a pipe still in it is overdue.
                moves = 1.0 if now > 1 - 1e-12 else min(max(leaving / max(on_curve, 1e-300), 0.0), 1.0)
                state[pipe, level] += moves * ((state[pipe, level - 1] if level else 1.0) - state[pipe, level])
