"""One pass over the readings, part by part, which leaves a few facts and two weeks for each meter."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ..arrays import Flags, Floats, Ints
from ..errors import InputError
from ..fields.meters import MAX_YEARS, UNITS, Thresholds
from ..progress import Progress
from ..threads import in_threads
from .clock import DAY, EPOCH_HOUR_OF_WEEK, HOUR, WEEK_HOURS, YEAR, spell
from .exports import Part, Store
from .faults import find_burst, still_hours
from .hourly import WHOLE, to_hours
from .intervals import (
    LONGEST_MEASURED,
    Intervals,
    as_register,
    elapsed_hours,
    error_codes,
    one_per_stamp,
    resolution,
    with_zeros,
    without_strays,
)
from .leaks import find_leaks
from .meaning import Meaning
from .registers import JITTER_LITRES, NOISE_LITRES, REPAIRS, repair, steady_fall
from .seasonal import MOST_WEEKS, representative_weeks

# Two weeks, less what the first and last reading may cut off.
LEAST_HOURS = 2 * WEEK_HOURS - 3
_BATCH_HOURS = 200_000
# What a meter with too few readings has, and so a list of all facts. Times are local seconds.
_NOTHING: dict[str, Any] = {
    **dict.fromkeys(
        ["readings", "repeats", "conflicts", "clashes", "codes", "strays", "earlier_leaks", "week_start", *REPAIRS], 0
    ),
    **dict.fromkeys(["first", "last", "step_hours", "resolution", "litres", "hours", "measured_hours"], np.nan),
    **dict.fromkeys(["flow_lph", "flow_since", "flow_litres", "rise_lph", "rise_since", "rise_litres"], np.nan),
    **dict.fromkeys(["earlier_end", "burst_since", "burst_litres", "still_hours", "night_lph", "fallen"], np.nan),
    **dict.fromkeys(["ran", "backwards", "habit", "has_week"], False),
}


@dataclass(frozen=True)
class Survey:
    """A row for each meter, in order of id. `weeks` are litres an hour about its mean, from Monday.

    `last_weeks` are the litres in its last 168 hours, NaN where not measured. They begin at the hour of the week
    that the fact `week_start` gives.
    """

    facts: pd.DataFrame
    weeks: Floats
    last_weeks: Floats

    def with_unread(self, ids: list[str | None]) -> "Survey":
        """With more meters at the end, which have no readings."""
        if not ids:
            return self
        unread = pd.DataFrame(_NOTHING | {"no_time": 0, "no_value": 0}, index=pd.Index(ids, dtype=object))
        empty = np.full((len(ids), WEEK_HOURS), np.nan, dtype=np.float32)
        return Survey(pd.concat([self.facts, unread]), np.r_[self.weeks, empty], np.r_[self.last_weeks, empty])


def survey(
    store: Store, meaning: Meaning, multipliers: dict[str, float], limits: Thresholds, progress: Progress
) -> Survey:
    def one_part(number: int) -> Survey:
        return _survey_part(store.part(number), meaning, multipliers, limits, progress.muted())

    parts = in_threads(one_part, range(store.parts), progress)
    facts = pd.concat([part.facts for part in parts if len(part.facts)])
    facts = facts.assign(**{name: store.meters[name].to_numpy() for name in ("no_time", "no_value")})
    order = np.argsort(facts.index.to_numpy(dtype=object), kind="stable")
    weeks, last_weeks = (np.concatenate([getattr(part, name) for part in parts]) for name in ("weeks", "last_weeks"))
    return Survey(facts.iloc[order], weeks[order], last_weeks[order])


def _survey_part(
    part: Part, meaning: Meaning, multipliers: dict[str, float], limits: Thresholds, progress: Progress
) -> Survey:
    rows = []
    weeks, last_weeks = np.full((2, len(part.ids), WEEK_HOURS), np.nan, dtype=np.float32)
    waiting: dict[int, list[tuple[int, Floats, Floats, int]]] = defaultdict(list)

    def decompose(length: int) -> None:
        meters, use, measured, firsts = zip(*waiting.pop(length), strict=True)
        weeks[list(meters)] = representative_weeks(
            np.array(use, dtype=np.float32), np.array(measured), np.array(firsts)
        )

    for meter, name in enumerate(part.ids):
        progress.check()
        facts = dict(_NOTHING)
        rows.append(facts)
        factor = UNITS[meaning.unit] * multipliers.get(name, 1.0)
        intervals = meter_intervals(part, meter, meaning, factor, limits, facts)
        if intervals is None:
            continue
        use, measured, usual, first = _judge(intervals, limits, facts)
        facts["week_start"] = (first + EPOCH_HOUR_OF_WEEK) % WEEK_HOURS
        last_weeks[meter] = np.where(measured[-WEEK_HOURS:] >= WHOLE, use[-WEEK_HOURS:], np.nan)
        if facts["has_week"]:
            length = min(len(use), MOST_WEEKS * WEEK_HOURS)
            waiting[length].append((meter, _capped(usual[-length:]), measured[-length:], first + len(use) - length))
            if len(waiting[length]) * length > _BATCH_HOURS:
                decompose(length)
    for length in list(waiting):
        decompose(length)
    return Survey(pd.DataFrame(rows, index=pd.Index(part.ids, dtype=object)), weeks, last_weeks)


def meter_intervals(
    part: Part, meter: int, meaning: Meaning, factor: float, limits: Thresholds, facts: dict[str, Any]
) -> Intervals | None:
    """A meter's repaired intervals, if it has any. What was found on the way is added to `facts`."""
    time, value, sheet = meaning.in_order(part, meter)
    if (codes := error_codes(value, meaning.is_register)).any():
        facts["codes"], time, value, sheet = int(codes.sum()), time[~codes], value[~codes], sheet[~codes]
    if not len(time):
        return None
    clock = meaning.clock
    time, value, facts["repeats"], facts["conflicts"], facts["clashes"] = one_per_stamp(
        time, value, sheet, clock.doubled, not meaning.is_register
    )
    kept = without_strays(time)
    facts["strays"] = len(time) - (kept.stop - kept.start)
    time, value = time[kept], value[kept]
    if time[-1] - time[0] > MAX_YEARS * YEAR:
        raise InputError(
            f"The readings of meter '{part.ids[meter]}' run from {spell(time[0])} to {spell(time[-1])}, and the limit "
            f"is {MAX_YEARS} years. Check TIME_COLUMN and DATE_ORDER, or export fewer years."
        )
    if meaning.omits_zeros:
        time, value = with_zeros(time, value, clock.skipped)
    facts.update(readings=len(time), first=time[0], last=time[-1])
    if len(time) < 2:
        return None
    between = elapsed_hours(time, clock.skipped)
    some = between[:: len(between) // 200 + 1]
    step = facts["step_hours"] = float(np.sort(some)[(len(some) - 1) // 2])
    digit = 0.0 if meaning.is_flow else resolution(value)
    known: Flags = np.ones(len(time), dtype=bool)
    if not meaning.is_register:
        time, value, known = as_register(time, value, between, step, meaning.at_start, meaning.is_flow)
    # A meter that has moved only once or twice does not show its resolution.
    digit = digit if np.count_nonzero(value[1:] != value[:-1]) >= 10 else 0.0
    facts["resolution"] = digit * factor
    facts["fallen"], facts["backwards"] = steady_fall(time, value, (limits.reverse_l - NOISE_LITRES) / factor)
    facts["fallen"] *= factor
    edges, litres, repairs = repair(
        time, value, known, factor, max((JITTER_LITRES + NOISE_LITRES) / factor, 1.01 * digit), meaning.is_register
    )
    if not facts["backwards"]:
        facts.update(zip(REPAIRS, repairs.tolist(), strict=True))
    return Intervals(edges, litres, elapsed_hours(edges, clock.skipped))


def _judge(intervals: Intervals, limits: Thresholds, facts: dict[str, Any]) -> tuple[Floats, Floats, Floats, int]:
    """Adds the meter's totals, leaks and faults to `facts`.

    Gives whole weeks of hours that end with its last: the use, the measured share, the use without a present leak
    or burst, and the first of those hours.
    """
    edges: Ints = intervals.edges
    end = -(-edges[-1] // HOUR)
    count = -(-(end - edges[0] // HOUR) // WEEK_HOURS) * WEEK_HOURS
    use, measured, litres = to_hours(*intervals, end - count, count)
    hours, measured_hours = (edges[-1] - edges[0]) / HOUR, measured.sum()
    if not measured_hours:
        # Without any measured hour to fill gaps from, the known intervals stand for the rest.
        known = ~np.isnan(intervals.litres)
        litres = litres * hours / intervals.hours[known].sum() if known.any() else np.nan
    facts.update(litres=litres, hours=hours, measured_hours=measured_hours)
    facts["still_hours"], facts["ran"] = still_hours(intervals.litres, intervals.hours)

    leaks = find_leaks(intervals, facts["resolution"], limits)
    facts["flow_lph"], facts["flow_since"], facts["flow_litres"] = leaks.flow
    facts["rise_lph"], facts["rise_since"], facts["rise_litres"] = leaks.rise
    facts.update(
        habit=leaks.habit, night_lph=leaks.night_lph, earlier_leaks=leaks.earlier, earlier_end=leaks.earlier_end
    )
    burst, burst_end, burst_litres = find_burst(
        use, measured, limits.burst_lph, limits.burst_hours, limits.burst_factor
    )
    usual = use.astype(np.float32)
    if burst_litres:
        usual[burst:burst_end] = use[burst - WEEK_HOURS : burst_end - WEEK_HOURS]
        facts.update(burst_since=(end - count + burst) * HOUR, burst_litres=burst_litres)
    # A flow that began in the first week has too little past to be told from a habit, and must not shape the week.
    began_in_view = DAY / 4 < leaks.flow.since - edges[0] < 8 * DAY
    leak = leaks.rise if leaks.habit and (leaks.rise.lph > 0 or not began_in_view) else leaks.flow
    if leak.lph > 0:
        leaking = usual[max(int(leak.since // HOUR) - (end - count), 0) :]
        np.maximum(leaking - leak.lph, 0, out=leaking)
    hourly = facts["step_hours"] <= LONGEST_MEASURED and measured_hours >= WEEK_HOURS
    facts["has_week"] = hourly and hours >= LEAST_HOURS and facts["ran"] and not facts["backwards"]
    return use, measured, usual, end - count


def _capped(use: Floats) -> Floats:
    """Without the top hundredth of the hours with use, so that filling a pool once does not shape the week."""
    place = len(use) - 1 - np.count_nonzero(use) // 100
    return np.minimum(use, np.partition(use, place)[place])
