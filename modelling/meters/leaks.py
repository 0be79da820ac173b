"""Leaks, found in litres between actual readings, since scaling and MSTL remove a steady flow."""

from typing import NamedTuple

import numpy as np

from ..arrays import Flags, Floats, Ints
from ..fields.meters import Thresholds
from ..kernels import kernel
from .clock import DAY, HOUR, WEEK_HOURS
from .intervals import LONGEST_MEASURED, Intervals

# Finer readings are joined, so that a register's last digit does not decide, and any step gives the same alerts.
_SHORTEST = 0.8
_LONGEST_UNKNOWN = 48.0
_BASELINE_DAYS, _LEAST_BASELINE_DAYS = 56, 7
# A meter that runs all night on this share of its days does so by habit.
_HABIT = 0.25


class Leak(NamedTuple):
    lph: float = np.nan
    since: float = np.nan
    litres: float = np.nan


class Leaks(NamedTuple):
    """`flow` holds for a home. For a meter that may run at night by `habit`, `rise` holds instead."""

    flow: Leak
    rise: Leak
    habit: bool
    night_lph: float
    earlier: int
    earlier_end: float


def find_leaks(intervals: Intervals, step: float, limits: Thresholds) -> Leaks:
    """`step` is the register's resolution in litres."""
    begin, hours, flow, measured = _windows(*intervals)
    if not len(flow):
        return Leaks(Leak(), Leak(), False, 0.0, 0, np.nan)
    start, earlier, earlier_end = _runs(begin, hours, flow, measured, limits.leak_lph, limits.leak_hours, step)
    end = intervals.edges[-1]
    minima = _daily_minima(begin, hours, flow, measured, end)
    running = _running_leak(begin[start:], hours[start:], flow[start:], measured[start:]) if start >= 0 else Leak()

    before = minima[: len(minima) - int((end - begin[start]) // DAY) - 1] if start >= 0 else minima
    before = before[before >= 0]
    habit = np.mean(before >= limits.leak_lph) >= _HABIT if len(before) >= _LEAST_BASELINE_DAYS else start >= 0
    # Three dry nights, and none other, show that the flow is new. Two could be a weekend.
    habit &= not (len(before) >= 3 and before.max() < limits.leak_lph)
    rise = _risen_minimum(minima, end, step, limits) if habit else Leak()
    last = begin[earlier_end] if earlier else np.nan
    return Leaks(running, rise, bool(habit), float(np.nanmedian(minima)) if habit else 0.0, earlier, last)


@kernel
def _windows(edges: Ints, litres: Floats, hours: Floats) -> tuple[Ints, Floats, Floats, Flags]:
    """Each window's start, hours, flow, and whether it is measured rather than a gap."""
    begin, length = np.empty(len(litres), dtype=np.int64), np.empty(len(litres))
    flow, measured = np.empty(len(litres)), np.empty(len(litres), dtype=np.bool_)
    count = first = 0
    water = time = 0.0
    for index in range(len(litres)):
        water, time = water + litres[index], time + hours[index]
        gap = hours[index] > LONGEST_MEASURED or np.isnan(litres[index])
        if gap or time >= _SHORTEST:
            begin[count], length[count], flow[count], measured[count] = edges[first], time, water / time, not gap
            count, first, water, time = count + 1, index + 1, 0.0, 0.0
    return begin[:count], length[:count], flow[:count], measured[:count]


@kernel
def _runs(
    begin: Ints, hours: Floats, flow: Floats, measured: Flags, least: float, least_hours: float, step: float
) -> tuple[int, int, int]:
    """The window where a leak that still runs began, or -1; how many ended earlier; and where the last of them did."""
    start, earlier, earlier_end = -1, 0, 0
    length = seen = 0.0
    at_night = False
    for index in range(len(flow)):
        if measured[index]:
            # Stamps wander by seconds.
            runs = flow[index] >= 0.98 * least or (seen >= 20 and _is_made_up(flow, start, index))
        elif np.isnan(flow[index]):
            runs = hours[index] <= _LONGEST_UNKNOWN
        else:
            # One step of a coarse register may be water from before the gap.
            runs = flow[index] - step / hours[index] >= 0.5 * least and flow[index] >= 0.98 * least
        is_leak = length >= least_hours - 0.1 and seen >= least_hours / 2 - 0.1 and at_night
        # Any home uses enough over days to bridge a long gap, so it cannot carry a few busy hours into a leak.
        if not runs or (hours[index] > 7 * 24 and not is_leak):
            if is_leak:
                earlier, earlier_end = earlier + 1, index
            start, length, seen, at_night = -1, 0.0, 0.0, False
        elif measured[index]:
            start = index if start < 0 else start
            length, seen = length + hours[index], seen + hours[index]
            at_night |= (begin[index] + HOUR // 2) % DAY < 6 * HOUR
        elif start >= 0:
            length += hours[index]
    is_leak = length >= least_hours - 0.1 and seen >= least_hours / 2 - 0.1 and at_night
    return start if is_leak else -1, earlier, earlier_end


@kernel
def _is_made_up(flow: Floats, start: int, index: int) -> bool:
    """Whether a still window is a reading carried forward: within two more, the run's missing water arrives."""
    lowest = np.inf
    for earlier in range(max(start, index - 24), index):
        if flow[earlier] > 0:
            lowest = min(lowest, flow[earlier])
    still = 2 if flow[index - 1] == 0 else 1
    for later in range(index + 1, min(index + 4 - still, len(flow))):
        if flow[later] != 0:
            return flow[index] == 0 and flow[later] >= 0.9 * lowest * (later - index + still)
    return False


def _running_leak(begin: Ints, hours: Floats, flow: Floats, measured: Flags) -> Leak:
    """The rate is the 10th percentile of the last week's flows, since leaks grow."""
    flows = flow[measured]
    weeks = max(len(flows) // WEEK_HOURS, 1)
    rates = np.percentile(flows[-weeks * WEEK_HOURS :].reshape(weeks, -1), 10, axis=1)
    return Leak(float(rates[-1]), begin[0], rates.mean() * hours.sum())


@kernel
def _daily_minima(begin: Ints, hours: Floats, flow: Floats, measured: Flags, end: int) -> Floats:
    """The least flow in each 24 hours that lead up to `end`; NaN where much of the night is missing."""
    days = (end - begin[0] - 1) // DAY + 1
    minima, night = np.full(days, np.inf), np.zeros(days)
    for index in range(len(flow)):
        if measured[index]:
            day = days - 1 - (end - begin[index] - 1) // DAY
            minima[day] = min(minima[day], flow[index])
            night[day] += hours[index] * ((begin[index] + HOUR // 2) % DAY < 6 * HOUR)
    for day in range(days):
        if night[day] < 4.5:
            minima[day] = np.nan
    return minima


def _risen_minimum(minima: Floats, end: int, step: float, limits: Thresholds) -> Leak:
    """The earliest day since which every minimum has stood well above those of the eight weeks before it."""
    days = np.flatnonzero(minima >= 0)
    if len(days) < _LEAST_BASELINE_DAYS + 2:
        return Leak()
    lowest_since = np.minimum.accumulate(minima[days][::-1])[::-1]

    def beyond(baseline: float) -> float:
        return baseline + max(baseline * limits.leak_rise / 100, limits.leak_lph, 1.01 * step)

    for place in range(_LEAST_BASELINE_DAYS, len(days) - 1):
        # A rise begins on a day that is higher than the one before it.
        if lowest_since[place] <= minima[days[place - 1]]:
            continue
        earlier, since = days[max(place - _BASELINE_DAYS, 0) : place], days[place:]
        baseline = float(np.median(minima[earlier]))
        if lowest_since[place] < beyond(baseline):
            continue
        # A works that runs through some nights of each week is compared with those nights.
        alike = [minima[earlier[(day - earlier) % 7 == 0]] for day in since[-2:]]
        if all(
            not len(same) or minima[day] >= beyond(float(np.median(same)))
            for day, same in zip(since[-2:], alike, strict=True)
        ):
            length = len(minima) - since[0]
            lost = float(np.mean(minima[since]) - baseline) * 24 * length
            return Leak(float(np.median(minima[since[-7:]])) - baseline, end - length * DAY, lost)
    return Leak()
