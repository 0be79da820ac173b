"""Dynamic time warping of weeks within a band. tslearn is the oracle in the tests."""

import numpy as np

from ..arrays import Floats, Ints
from ..kernels import kernel

# Without a band, breakfast would match dinner.
BAND = 2
_LANES = 128
_FAR = np.float32(1e30)


def distances(series: Floats, others: Floats) -> Floats:
    """The root of the least sum of squares, with a row for each of `series` and a column for each of `others`."""
    return np.sqrt(_squared(np.ascontiguousarray(series, np.float32), np.ascontiguousarray(others, np.float32))).T


@kernel
def _squared(series: Floats, others: Floats) -> Floats:
    """The innermost loop runs across many series, so the processor takes several at once."""
    length = series.shape[1]
    result = np.empty((len(others), len(series)), dtype=np.float32)
    # Hours beyond the ends are too far to match, which spares the loop any test.
    block = np.full((length + 2 * BAND, _LANES), np.float32(1e15), dtype=np.float32)
    cells = np.empty(5 * _LANES, dtype=np.float32)
    for start in range(0, len(series), _LANES):
        count = min(_LANES, len(series) - start)
        for lane in range(count):
            for hour in range(length):
                block[hour + BAND, lane] = series[start + lane, hour]
        flat = block.ravel()
        for other in range(len(others)):
            cells[:] = _FAR
            cells[BAND * _LANES : (BAND + 1) * _LANES] = 0
            for hour in range(length):
                _advance(cells, flat[hour * _LANES :], others[other, hour])
            for lane in range(count):
                result[other, start + lane] = cells[BAND * _LANES + lane]
    return result


@kernel
def _advance(cells: Floats, near: Floats, value: float) -> None:
    """One hour further along the band's five diagonals."""
    for lane in range(_LANES):
        old0, old1, old2 = cells[lane], cells[_LANES + lane], cells[2 * _LANES + lane]
        old3, old4 = cells[3 * _LANES + lane], cells[4 * _LANES + lane]
        gap0, gap1, gap2 = near[lane] - value, near[_LANES + lane] - value, near[2 * _LANES + lane] - value
        gap3, gap4 = near[3 * _LANES + lane] - value, near[4 * _LANES + lane] - value
        new0 = gap0 * gap0 + min(old0, old1)
        new1 = gap1 * gap1 + min(min(old1, old2), new0)
        new2 = gap2 * gap2 + min(min(old2, old3), new1)
        new3 = gap3 * gap3 + min(min(old3, old4), new2)
        new4 = gap4 * gap4 + min(old4, new3)
        cells[lane], cells[_LANES + lane], cells[2 * _LANES + lane] = new0, new1, new2
        cells[3 * _LANES + lane], cells[4 * _LANES + lane] = new3, new4


@kernel
def barycentres(series: Floats, labels: Ints, centres: Floats) -> Floats:
    """One round of DTW barycentre averaging: each hour of a centre becomes the mean of the hours that it matches."""
    length, width = series.shape[1], 2 * BAND + 1
    sums, counts = np.zeros(centres.shape), np.zeros(centres.shape)
    # Row h + 1 has the centre's hour h, and column d + 1 the series' hour h + d - BAND.
    cost = np.full((length + 1, width + 2), np.inf)
    cost[0, BAND + 1] = 0
    for row in range(len(series)):
        label = labels[row]
        for hour in range(length):
            for place in range(max(BAND - hour, 0) + 1, min(width, length - hour + BAND) + 1):
                gap = series[row, hour + place - 1 - BAND] - centres[label, hour]
                cost[hour + 1, place] = gap * gap + min(
                    cost[hour, place], cost[hour, place + 1], cost[hour + 1, place - 1]
                )
        hour, place = length - 1, BAND + 1
        while hour >= 0:
            sums[label, hour] += series[row, hour + place - 1 - BAND]
            counts[label, hour] += 1
            both, centre_only, series_only = cost[hour, place], cost[hour, place + 1], cost[hour + 1, place - 1]
            if both <= centre_only and both <= series_only:
                hour -= 1
            elif centre_only <= series_only:
                hour, place = hour - 1, place + 1
            else:
                place -= 1
    return sums / counts
