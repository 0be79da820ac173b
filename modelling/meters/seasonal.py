"""The weekly seasonal component of MSTL, for many meters at once, and the representative week made from it.

Without robust weights, every step of MSTL is linear. Its two long smoothers are so smooth that a week's block of
their matrices has a low rank, so each is a few thin matrix products. statsmodels is the oracle in the tests.
"""

from functools import cache

import numpy as np

from ..arrays import Floats, Ints
from ..kernels import kernel
from .clock import EPOCH_HOUR_OF_WEEK, WEEK_HOURS

# Beyond three years statsmodels drops the slope at the ends, and habits that old say little.
MOST_WEEKS = 156
# statsmodels' defaults for a period of 168.
_SEASONAL_WINDOW, _TREND_WINDOW, _LOW_PASS_WINDOW, _ITERATIONS = 11, 293, 169, 5
Blocks = list[tuple[Floats, Floats]]


def seasonal_components(series: Floats) -> Floats:
    """`series` has a column for each meter, and two or more whole weeks of hours as its rows."""
    weeks = len(series) // WEEK_HOURS
    # Single precision is enough once the level, which has no seasonal part, is gone.
    centred = (series - series.mean(axis=0, dtype=float).astype(series.dtype)).astype(np.float32, copy=False)
    across_weeks, (trend, low_pass) = _across_weeks(weeks), _smoothers(min(weeks, 3))
    detrended = centred
    for iteration in range(_ITERATIONS):
        cycles = (across_weeks @ detrended.reshape(weeks, -1)).reshape(-1, series.shape[1])
        seasonal = _apply(low_pass, cycles, weeks)
        np.subtract(cycles[WEEK_HOURS:-WEEK_HOURS], seasonal, out=seasonal)
        if iteration < _ITERATIONS - 1:
            detrended = _apply(trend, np.subtract(centred, seasonal, out=seasonal), weeks)
            np.subtract(centred, detrended, out=detrended)
    return seasonal


def _loess(count: int, window: int, places: Ints) -> Floats:
    """The weights of a local line with tricube weights, at `places` along `count` points."""
    points = np.arange(count)
    left = np.clip(places - window // 2, 0, max(count - window, 0))[:, None]
    right = np.minimum(left + window, count) - 1
    offsets = points - places[:, None]
    reach = np.maximum(places[:, None] - left, right - places[:, None]) + max(window - count, 0) // 2
    distance = np.abs(offsets) / reach
    weights = (1 - distance**3) ** 3 * ((distance <= 0.999) & (points >= left) & (points <= right))
    weights /= weights.sum(axis=1, keepdims=True)
    centre = (weights * offsets).sum(axis=1, keepdims=True)
    spread = (weights * (offsets - centre) ** 2).sum(axis=1, keepdims=True)
    return weights * (1 - centre * (offsets - centre) / spread)


@cache
def _across_weeks(weeks: int) -> Floats:
    """Smooths each hour of the week from week to week, and extends it by a week at both ends."""
    return _loess(weeks, _SEASONAL_WINDOW, np.arange(-1, weeks + 1)).astype(np.float32)


@cache
def _smoothers(weeks: int) -> tuple[Blocks, Blocks]:
    """The trend and the low-pass filter of a short series. The middle week of three serves any longer one."""
    count = weeks * WEEK_HOURS
    averages = np.convolve(np.convolve(np.ones(WEEK_HOURS), np.ones(WEEK_HOURS)), np.ones(3)) / (3 * WEEK_HOURS**2)
    moving = np.zeros((count, count + 2 * WEEK_HOURS))
    for row in range(count):
        moving[row, row : row + len(averages)] = averages
    places = np.arange(count)
    return _factored(_loess(count, _TREND_WINDOW, places)), _factored(_loess(count, _LOW_PASS_WINDOW, places) @ moving)


def _factored(matrix: Floats) -> Blocks:
    blocks = []
    for block in np.split(matrix, len(matrix) // WEEK_HOURS):
        left, strength, right = np.linalg.svd(block, full_matrices=False)
        rank = int((strength > 1e-5 * strength[0]).sum())
        blocks.append(((left[:, :rank] * strength[:rank]).astype(np.float32), right[:rank].astype(np.float32)))
    return blocks


def _apply(blocks: Blocks, series: Floats, weeks: int) -> Floats:
    width, meters = blocks[0][1].shape[1], series.shape[1]
    result = np.empty((weeks, WEEK_HOURS, meters), dtype=np.float32)
    result[0] = blocks[0][0] @ (blocks[0][1] @ series[:width])
    result[-1] = blocks[-1][0] @ (blocks[-1][1] @ series[-width:])
    if weeks > 2:
        windows = np.lib.stride_tricks.sliding_window_view(series, (width, meters))[::WEEK_HOURS, 0]
        np.matmul(blocks[1][0], blocks[1][1] @ windows, out=result[1:-1])
    return result.reshape(-1, meters)


def representative_weeks(use: Floats, measured: Floats, firsts: Ints) -> Floats:
    """Each meter's week from Monday, in litres an hour about its mean. Meters are rows, starting at hours `firsts`."""
    seasonal = np.ascontiguousarray(seasonal_components(np.ascontiguousarray(use.T)).T)
    days = np.arange(firsts.min() // 24, (firsts.max() + use.shape[1]) // 24 + 1)
    months = days.astype("datetime64[D]").astype("datetime64[M]").astype(np.int64)
    return _mean_of_months(seasonal, measured, firsts - days[0] * 24, months, (days[0] * 24) % WEEK_HOURS)


@kernel
def _mean_of_months(seasonal: Floats, measured: Floats, firsts: Ints, months: Ints, origin: int) -> Floats:
    """A week for each month, then their mean. Filled hours count little, and no month is louder than the usual one."""
    weeks = np.zeros((len(seasonal), WEEK_HOURS), dtype=np.float32)
    for meter in range(len(seasonal)):
        first, hours = firsts[meter], seasonal.shape[1]
        earliest = months[first // 24]
        count = months[(first + hours - 1) // 24] - earliest + 1
        sums, weights = np.zeros((count, WEEK_HOURS)), np.zeros((count, WEEK_HOURS))
        slot = (first + origin + EPOCH_HOUR_OF_WEEK) % WEEK_HOURS
        for hour in range(hours):
            month, weight = months[(first + hour) // 24] - earliest, measured[meter, hour] + 0.05
            sums[month, slot] += weight * seasonal[meter, hour]
            weights[month, slot] += weight
            slot = slot + 1 if slot < WEEK_HOURS - 1 else 0
        loudness, size = np.zeros(count), np.zeros(count)
        for month in range(count):
            for slot in range(WEEK_HOURS):
                loudness[month] += abs(sums[month, slot])
                size[month] += weights[month, slot]
        usual = loudness.sum() / size.sum()
        for slot in range(WEEK_HOURS):
            total = weight = 0.0
            for month in range(count):
                total += sums[month, slot] / max(loudness[month] / max(size[month] * usual, 1e-12), 1.0)
                weight += weights[month, slot]
            weeks[meter, slot] = total / weight
    return weeks


def min_max(weeks: Floats) -> Floats:
    """Each week from 0 in its quietest hour to 1 in its busiest."""
    above = weeks - weeks.min(axis=1, keepdims=True)
    return (above / np.maximum(above.max(axis=1, keepdims=True), 1e-9)).astype(np.float32)
