"""From intervals to litres in each clock hour, with the gaps filled."""

import numpy as np

from ..arrays import Floats, Ints
from ..kernels import kernel
from .clock import HOUR, WEEK_HOURS
from .intervals import LONGEST_MEASURED

NEIGHBOURS = 8
WHOLE = 0.99


@kernel
def to_hours(edges: Ints, litres: Floats, hours: Floats, first: int, count: int) -> tuple[Floats, Floats, float]:
    """The use and the measured share of `count` hours from the hour `first`, and the litres between the edges.

    A gap is shaped like its nearest neighbours in time, and scaled to the register's rise across it where that is
    known. Hours outside the edges are filled too, but add nothing to the litres.
    """
    use, measured = np.zeros(count), np.zeros(count)
    origin, total = first * HOUR, 0.0
    for index in range(len(litres)):
        if hours[index] <= LONGEST_MEASURED and not np.isnan(litres[index]):
            begin, end = edges[index] - origin, edges[index + 1] - origin
            total += litres[index]
            per_second = litres[index] / (end - begin)
            for hour in range(begin // HOUR, (end - 1) // HOUR + 1):
                seconds = min(end, (hour + 1) * HOUR) - max(begin, hour * HOUR)
                use[hour] += per_second * seconds
                measured[hour] += seconds * (1 / HOUR)

    expected = _expected(use, measured)
    _fill(use, expected, 0, edges[0] - origin, np.nan)
    _fill(use, expected, edges[-1] - origin, count * HOUR, np.nan)
    for index in range(len(litres)):
        if hours[index] > LONGEST_MEASURED or np.isnan(litres[index]):
            total += _fill(use, expected, edges[index] - origin, edges[index + 1] - origin, litres[index])
    return use, measured, total


@kernel
def _expected(use: Floats, measured: Floats) -> Floats:
    """For each hour that is not wholly measured: the same hour in the nearest weeks or, failing those, days."""
    expected = np.where(measured < WHOLE, np.nan, 0.0)
    if _from_nearest(use, measured, WEEK_HOURS, expected) and _from_nearest(use, measured, 24, expected):
        return np.where(np.isnan(expected), use.sum() / max(measured.sum(), 1e-9), expected)
    return expected


@kernel
def _from_nearest(use: Floats, measured: Floats, period: int, expected: Floats) -> bool:
    """Replaces each NaN by the mean of the nearest measured hours whole periods away. Says whether any NaN is left."""
    known, done, left = np.empty(len(use) // period + 1, dtype=np.int64), np.zeros(period, dtype=np.bool_), False
    for first in range(len(use)):
        if not np.isnan(expected[first]) or done[first % period]:
            continue
        count, after, done[first % period] = 0, 0, True
        for hour in range(first % period, len(use), period):
            known[count] = hour
            count += measured[hour] >= WHOLE
        left |= count == 0
        for hour in range(first, len(use) if count else 0, period):
            if measured[hour] >= WHOLE:
                continue
            while after < count and known[after] < hour:
                after += 1
            low, high, total = after, after, 0.0
            while high - low < min(NEIGHBOURS, count):
                back = hour - known[low - 1] if low else len(use)
                on = known[high] - hour if high < count else len(use)
                if back <= on:
                    low, total = low - 1, total + use[known[low - 1]]
                if on <= back:
                    high, total = high + 1, total + use[known[high]]
            if np.isnan(expected[hour]):
                expected[hour] = total / (high - low)
    return left


@kernel
def _fill(use: Floats, expected: Floats, begin: int, end: int, litres: float) -> float:
    if end <= begin:
        return 0.0
    hours, weight = range(begin // HOUR, (end - 1) // HOUR + 1), 0.0
    for hour in hours:
        weight += expected[hour] * (min(end, (hour + 1) * HOUR) - max(begin, hour * HOUR)) / HOUR
    litres = weight if np.isnan(litres) else litres
    # A little of the water is spread evenly, so that a leak at night does not pile up in one hour.
    even = 0.05 * litres
    for hour in hours:
        seconds = min(end, (hour + 1) * HOUR) - max(begin, hour * HOUR)
        share = (expected[hour] * seconds / HOUR + even * seconds / (end - begin)) / max(weight + even, 1e-12)
        use[hour] += litres * share
    return litres
