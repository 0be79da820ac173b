"""One meter's readings as intervals: `edges` in local time, and the litres between them, NaN where unknown."""

from typing import NamedTuple

import numpy as np

from ..arrays import Flags, Floats, Ints
from ..fields.meters import MAX_YEARS
from ..kernels import kernel
from .clock import DAY, HOUR, YEAR

# A longer interval says nothing about the single hours in it.
LONGEST_MEASURED = 1.6
_STRAY_READINGS, _LONGEST_STILL = 24, 3 * DAY
_LOW_CODES = (-1.0, -9.0, -99.0, -999.0, -9999.0, -99999.0, -999999.0, -32768.0)
_HIGH_CODES = (9999.0, 32767.0, 65535.0, 99999.0, 999999.0, 9999999.0, 2147483647.0, 4294967295.0)


class Intervals(NamedTuple):
    """`hours` is the time that really passed, which is less than the clock shows when it springs forward."""

    edges: Ints
    litres: Floats
    hours: Floats


@kernel
def one_per_stamp(
    time: Ints, value: Floats, sheet: Ints, doubled: Ints, adds_up: bool
) -> tuple[Ints, Floats, int, int, int]:
    """Readings in order of time without their repeats; how many repeated, disagreed, and did so within one sheet.

    The later file wins, and within it the higher value. In the hour that the clock shows twice, two volumes add up,
    unless the rows before it are doubled too.
    """
    times, values = np.empty_like(time), np.empty_like(value)
    kept = repeats = conflicts = clashes = start = 0
    rows_before = 1
    while start < len(time):
        end, last, rows, high, low = start + 1, sheet[start], 1, value[start], value[start]
        while end < len(time) and time[end] == time[start]:
            if sheet[end] > last:
                last, rows, high, low = sheet[end], 1, value[end], value[end]
            elif sheet[end] == last:
                rows, high, low = rows + 1, max(high, value[end]), min(low, value[end])
            end += 1
        twice = False
        if rows > rows_before:
            for hour in doubled:
                twice |= hour <= time[start] < hour + HOUR
        if not twice:
            rows_before = rows
            clashes += high != low
            repeats += end - start - 1
            for row in range(start, end):
                conflicts += value[row] != high
        times[kept], values[kept] = time[start], high + low if twice and adds_up else high
        kept += 1
        start = end
    return times[:kept], values[:kept], repeats, conflicts, clashes


@kernel
def error_codes(value: Floats, is_register: bool) -> Flags:
    """Values that stand for a missed reading. In a register, so do zeros from which it does not count on."""
    codes, before, zeros = np.zeros(len(value), dtype=np.bool_), 0.0, 0
    for index in range(len(value)):
        now = value[index]
        if now < 0 or (now >= _HIGH_CODES[0] and not is_register):
            codes[index] = now in _LOW_CODES or now in _HIGH_CODES
        elif is_register and now == 0 and before > 0:
            zeros += 1
        elif is_register:
            if now >= before:
                codes[index - zeros : index] = True
            before, zeros = now, 0
    codes[len(value) - zeros :] = True
    return codes


def with_zeros(time: Ints, value: Floats, skipped: Ints) -> tuple[Ints, Floats]:
    """Volumes with a zero for each step that was left out. A silence of days is still a gap."""
    apart = np.diff(time)
    if not len(apart):
        return time, value
    step = max(int(np.quantile(apart, 0.25, method="lower")), 60)
    steps = np.append(np.where(apart <= _LONGEST_STILL, np.round(apart / step).clip(1), 1), 1).astype(np.int64)
    place = np.arange(steps.sum()) - np.repeat(np.cumsum(steps) - steps, steps)
    times, values = np.repeat(time, steps) + place * step, np.where(place == 0, np.repeat(value, steps), 0.0)
    real = (place == 0) | ~np.isin(times - times % HOUR, skipped)
    return times[real], values[real]


def without_strays(time: Ints) -> slice:
    """A few readings over a year from the rest, or any that lie decades away, come from a clock that was not set."""
    if time[-1] - time[0] < 366 * DAY:
        return slice(0, len(time))
    cuts = np.r_[0, np.flatnonzero(np.diff(time) > 366 * DAY) + 1, len(time)]
    sizes = np.diff(cuts)
    near = np.abs(time[cuts[:-1]] - time[cuts[sizes.argmax()]]) <= MAX_YEARS * YEAR
    real = np.flatnonzero(near & (sizes >= min(_STRAY_READINGS, sizes.max())))
    return slice(cuts[real[0]], cuts[real[-1] + 1])


@kernel
def elapsed_hours(edges: Ints, skipped: Ints) -> Floats:
    hours = np.empty(len(edges) - 1)
    coming = 0
    for index in range(len(hours)):
        seconds = edges[index + 1] - edges[index]
        while coming < len(skipped) and skipped[coming] <= edges[index]:
            coming += 1
        if coming < len(skipped) and edges[index + 1] >= skipped[coming] + HOUR:
            seconds -= HOUR
        hours[index] = seconds / HOUR
    return hours


@kernel
def as_register(
    time: Ints, value: Floats, hours: Floats, step: float, at_start: bool, is_flow: bool
) -> tuple[Ints, Floats, Flags]:
    """Volumes or flows, added up to the register that they came from, and whether each rise of it is known.

    `hours` lie between the stamps, and `step` is their median. The water of a missing reading is unknown.
    """
    count = len(time)
    edges, register = np.empty(2 * count + 1, dtype=np.int64), np.zeros(2 * count + 1)
    known = np.ones(2 * count + 1, dtype=np.bool_)
    length = round(step * HOUR)
    edges[0] = time[0] if at_start else time[0] - length
    last = 0
    for index in range(count):
        beside = index if at_start else index - 1
        span, follows = step, False
        if 0 <= beside < count - 1:
            follows = hours[beside] <= 1.5 * step
            # The step may change within a record, as from a quarter of an hour to an hour.
            for first in (beside - 3, beside + 1):
                if not follows and hours[beside] <= LONGEST_MEASURED and 0 <= first < count - 3:
                    follows = True
                    for other in range(first, first + 3):
                        follows &= abs(hours[other] - hours[beside]) < 0.1 * hours[beside]
            span = hours[beside] if follows else step
        if at_start:
            begin, end = time[index], time[index + 1] if follows else time[index] + length
        else:
            begin, end = time[index - 1] if follows else time[index] - length, time[index]
        if begin > edges[last]:
            last += 1
            edges[last], register[last], known[last] = begin, register[last - 1], False
        last += 1
        edges[last], register[last] = end, register[last - 1] + value[index] * (span if is_flow else 1.0)
    return edges[: last + 1], register[: last + 1], known[: last + 1]


@kernel
def resolution(value: Floats) -> float:
    """The step in which the values count: the greatest divisor of their changes."""
    divisor = 0
    for index in range(1, len(value)):
        change = round(min(abs(value[index] - value[index - 1]), 1e9) * 1e4)
        if change != 0 and change != divisor:
            while change:
                divisor, change = change, divisor % change
            if divisor == 1:
                break
    return divisor / 1e4
