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
    expected = np.zeros(len(use))
    litres = known = 0.0
    in_week, in_day = np.zeros(WEEK_HOURS, dtype=np.int64), np.zeros(24, dtype=np.int64)
    for hour in range(len(use)):
        litres, known = litres + use[hour], known + measured[hour]
        in_week[hour % WEEK_HOURS] += measured[hour] >= WHOLE
        in_day[hour % 24] += measured[hour] >= WHOLE
    for hour in range(len(use)):
        if measured[hour] < WHOLE:
            weekly, weeks = _nearest(use, measured, hour, WEEK_HOURS, min(NEIGHBOURS, in_week[hour % WEEK_HOURS]))
            if weeks:
                expected[hour] = weekly / weeks
            else:
                daily, days = _nearest(use, measured, hour, 24, min(NEIGHBOURS, in_day[hour % 24]))
                expected[hour] = daily / days if days else litres / max(known, 1e-9)
    return expected


@kernel
def _nearest(use: Floats, measured: Floats, hour: int, period: int, wanted: int) -> tuple[float, int]:
    total, found, reach = 0.0, 0, period
    while found < wanted:
        for other in (hour - reach, hour + reach):
            if 0 <= other < len(use) and measured[other] >= WHOLE:
                total, found = total + use[other], found + 1
        reach += period
    return total, found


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
