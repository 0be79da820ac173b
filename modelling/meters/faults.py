"""Bursts, and meters that stand still."""

import numpy as np

from ..arrays import Floats
from ..kernels import kernel
from .clock import WEEK_HOURS

# A register that stands still can yet flicker in its last digit.
STILL_LITRES = 2.0
_HABIT_WEEKS = 12


@kernel
def find_burst(
    use: Floats, measured: Floats, least: float, least_hours: float, factor: float
) -> tuple[int, int, float]:
    """The hours from and before which the last week's largest burst ran, and its litres; 0 if there was none.

    The habit is the mean of the same hour in earlier weeks, or of the hour beside it if that is higher.
    """
    begin, end, most = 0, 0, 0.0
    start = week = max(len(use) - WEEK_HOURS, 0)
    seen = litres = 0.0
    for hour in range(week, len(use)):
        habit = np.inf
        if use[hour] > least and hour > WEEK_HOURS:
            habit = 0.0
            for beside in range(hour - 1, hour + 2):
                weeks = min(beside // WEEK_HOURS, _HABIT_WEEKS)
                total = 0.0
                for back in range(1, weeks + 1):
                    total += use[beside - back * WEEK_HOURS]
                habit = max(habit, total / weeks)
        if use[hour] > factor * habit:
            seen, litres = seen + measured[hour], litres + use[hour]
            if seen >= least_hours - 0.1 and litres > most:
                begin, end, most = start, hour + 1, litres
        else:
            start, seen, litres = hour + 1, 0.0, 0.0
    return begin, end, most


@kernel
def still_hours(litres: Floats, hours: Floats) -> tuple[float, bool]:
    """For how many known hours the meter has stood still, and whether it ever ran."""
    water = still = 0.0
    for index in range(len(litres) - 1, -1, -1):
        if not np.isnan(litres[index]):
            water += litres[index]
            if water > STILL_LITRES:
                return still, True
            still += hours[index]
    return still, False
