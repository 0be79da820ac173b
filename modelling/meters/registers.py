"""Repairing a register: jitter, jumps that come back, roll-overs and exchanged meters create no water."""

import numpy as np

from ..arrays import Flags, Floats, Ints
from ..kernels import kernel
from .clock import DAY, HOUR

REPAIRS = {
    "jitter": "small backward steps were ignored",
    "returned": "readings that jumped and came back were left out",
    "rolled": "the register rolled over",
    "restarted": "the register fell and did not return, as when a meter is exchanged",
    "jumped": "impossible rises were left out",
}
_JITTER, _RETURNED, _ROLLED, _RESTARTED, _JUMPED = range(5)
JITTER_LITRES = 20.0
# Rises are rounded to this, so that 0.003 m³ is on the same side of a threshold as 3 L.
NOISE_LITRES = 1e-4
# More than a house connection can pass.
_IMPOSSIBLE_LPH = 5000.0
_RETURN_TIME, _RETURN_READINGS = 7 * DAY, 700


@kernel
def repair(
    time: Ints, value: Floats, known: Flags, factor: float, jitter: float, is_register: bool
) -> tuple[Ints, Floats, Ints]:
    """The edges, the litres between them and a count of each of REPAIRS. `factor` turns values into litres."""
    count = len(time)
    edges, level, rise = np.empty(count, dtype=np.int64), np.empty(count), np.zeros(count)
    repairs = np.zeros(5, dtype=np.int64)
    edges[0], level[0] = time[0], value[0]
    last = since = 0
    index, unknown = 1, False
    while index < count:
        now = value[index]
        unknown |= not known[index]
        fall = level[last] - now
        step = -fall
        if 0 < fall <= jitter:
            repairs[_JITTER] += fall * factor > 1e-3
            now, step = level[last], 0.0
        elif fall > 0:
            before = _before_jump(edges, level, since, last, time[index], now, jitter)
            after = _after_dip(time, value, index, level[last], is_register)
            if before >= 0 and (after < 0 or last - before <= after - index):
                repairs[_RETURNED] += last - before
                for dropped in range(before + 1, last + 1):
                    unknown |= np.isnan(rise[dropped])
                last, now = before, max(now, level[before])
                step = now - level[last]
            elif after >= 0:
                repairs[_RETURNED] += after - index
                for dropped in range(index, after):
                    unknown |= not known[dropped]
                index = after
                continue
            else:
                step = _over_the_top(edges, level, rise, last, time[index], now) if is_register else np.nan
                repairs[_RESTARTED if np.isnan(step) else _ROLLED] += 1
                since = last + 1
        last += 1
        edges[last], level[last] = time[index], now
        rise[last] = np.nan if unknown else np.rint(step * factor / NOISE_LITRES) / (1 / NOISE_LITRES)
        index, unknown = index + 1, False
    repairs[_JUMPED] = _drop_jumps(edges[: last + 1], rise[1 : last + 1])
    return edges[: last + 1], rise[1 : last + 1], repairs


@kernel
def _before_jump(edges: Ints, level: Floats, since: int, last: int, time: int, now: float, jitter: float) -> int:
    """The reading before a recent jump that this fall undoes, or -1."""
    for index in range(last - 1, max(since, last - _RETURN_READINGS) - 1, -1):
        if time - edges[index + 1] > _RETURN_TIME:
            break
        if level[index] <= now + jitter:
            return index if level[index + 1] - level[index] >= 0.8 * (level[last] - now) else -1
    return -1


@kernel
def _after_dip(time: Ints, value: Floats, start: int, level: float, is_register: bool) -> int:
    """The reading that is back at `level`, or -1. Volumes must come back at once, or an error code eats real water."""
    for index in range(start + 1, min(len(time), start + _RETURN_READINGS)):
        if time[index] - time[start] > _RETURN_TIME:
            break
        if value[index] >= level:
            return index if is_register or value[index] - value[index - 1] >= 0.8 * (level - value[start]) else -1
    return -1


@kernel
def _over_the_top(edges: Ints, level: Floats, rise: Floats, last: int, time: int, now: float) -> float:
    """The rise if the register passed its last digit, or NaN if that would be more than the meter ever runs."""
    if level[last] <= 0 or now < 0:
        return np.nan
    step = 10.0 ** np.ceil(np.log10(level[last])) - level[last] + now
    most = 0.0
    for index in range(max(last - _RETURN_READINGS, 0) + 1, last + 1):
        if not np.isnan(rise[index]):
            most = max(most, (level[index] - level[index - 1]) / max(edges[index] - edges[index - 1], HOUR))
    return step if step <= min(2 * most * max(time - edges[last], HOUR), 0.2 * level[last]) else np.nan


@kernel
def _drop_jumps(edges: Ints, litres: Floats) -> int:
    """Makes a lone rise unknown if it is far beyond the meter's fifth highest flow. A burst lasts, and is kept."""
    flows, top = np.zeros(len(litres) + 2), np.zeros(5)
    for index in range(len(litres)):
        if litres[index] > 0:
            flow = flows[index + 1] = litres[index] * HOUR / max(edges[index + 1] - edges[index], HOUR)
            if flow > top[4]:
                for place in range(5):
                    if flow > top[place]:
                        top[place], flow = flow, top[place]
    dropped = 0
    for index in range(len(litres)):
        flow = flows[index + 1]
        if litres[index] > _IMPOSSIBLE_LPH and flow > 10 * max(flows[index], flows[index + 2]):
            over_days = edges[index + 1] - edges[index] > DAY
            # A tank that is filled every week is no fault.
            recurs = not over_days and 0.7 * flow < top[2] and top[0] < 1.5 * flow
            if not recurs and flow > (max(2 * top[4], 100.0) if over_days else max(10 * top[4], _IMPOSSIBLE_LPH)):
                litres[index] = np.nan
                dropped += 1
    return dropped


@kernel
def steady_fall(time: Ints, value: Floats, least: float) -> tuple[float, bool]:
    """How far the register has fallen steadily of late, or 0, and whether it has done so all along.

    The largest fall is left out, since it may be an exchange.
    """
    fallen = risen = largest = found = 0.0
    falls = 0
    for index in range(len(time) - 1, 0, -1):
        change = value[index] - value[index - 1]
        if change < 0:
            fallen, largest, falls = fallen - change, max(largest, -change), falls + 1
        else:
            risen += change
        recent = time[-1] - time[index] <= 14 * DAY
        if not (recent or found):
            break
        # Readings that jump and come back rise as far as they fall, also where the last one is low.
        if recent and falls >= 6 and fallen - largest >= max(least, 3 * risen):
            found = fallen - risen
    return found, found > 0 and fallen - largest >= 3 * risen
