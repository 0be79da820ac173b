"""Which years the break log covers in full, in part or not at all."""

import datetime as dt
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.special import gammaln

from ..arrays import Flags, Floats, Ints
from ..errors import InputError

# Shapes of the negative binomial counts of a logged year, and of a year with stray entries only.
_LOGGED_SHAPE, _STRAY_SHAPE, _STRAY_SHARE = 8.0, 1.0, 0.04
# In log-likelihood: the evidence that it takes to believe that logging began or stopped.
_SWITCH_COST = 3.0
# A silence at a year's edge in which this many breaks were due is no chance.
_BREAKS_DUE = 6.0
_NEAREST_YEARS = 5
_LEAST_YEARS, _ONE_DAY_SHARE = 0.5, 0.7


@dataclass(frozen=True)
class Records:
    """Per year from `first`: when the log opens and closes, as fractions, and the share of a year's breaks between.

    That share is `weight`. It follows the seasons, and is 0 in a gap.
    """

    first: int
    opens: Floats
    closes: Floats
    weight: Floats

    @classmethod
    def none(cls, year: int) -> "Records":
        return cls(year, np.zeros(1), np.ones(1), np.zeros(1))

    @property
    def years(self) -> Ints:
        return self.first + np.arange(len(self.weight))

    @property
    def last(self) -> int:
        return self.first + len(self.weight) - 1

    @property
    def logged(self) -> Ints:
        return self.years[self.weight > 0]

    def until(self, year: int) -> "Records":
        count = year - self.first + 1
        return Records(self.first, self.opens[:count], self.closes[:count], self.weight[:count])

    def exposure(self, year: int, start: Floats, stop: Floats) -> Floats:
        """How much of one year's logging fell between each start and stop."""
        index = year - self.first
        opens, closes = year + self.opens[index], year + self.closes[index]
        overlap = np.minimum(stop, closes) - np.maximum(start, opens)
        return np.maximum(overlap, 0) * (self.weight[index] / (closes - opens))

    def __str__(self) -> str:
        words = f"{self.first} to {self.last}"
        if len(gaps := self.years[self.weight == 0]):
            runs = np.split(gaps, np.flatnonzero(np.diff(gaps) > 1) + 1)
            words += ", without " + " and ".join(
                f"{run[0]} to {run[-1]}" if len(run) > 1 else f"{run[0]}" for run in runs
            )
        parts = [
            f"{year} counts as {part:.0%} of a year"
            for year, part in zip(self.years, self.weight, strict=True)
            if 0 < part < 1
        ]
        return f"{words} ({', '.join(parts)})" if parts else words


def infer_records(year: Floats, moment: Floats, first: int | None, last: int | None) -> tuple[Records, list[str]]:
    """The records and any remarks, from each break's year and place in it (NaN if unknown).

    Breaks outside the given years are not looked at, so that deleting them changes nothing.
    """
    if first and last and first > last:
        raise InputError(f"RECORDS_FROM ({first}) is after RECORDS_TO ({last}).")
    inside = (year >= (first or 0)) & (year <= (last or np.inf))
    if not inside.any():
        dated = year[~np.isnan(year)]
        raise InputError(
            f"The breaks are dated {dated.min():.0f} to {dated.max():.0f}, outside RECORDS_FROM and RECORDS_TO."
        )
    inside &= ~_in_batches(np.where(inside, year, np.nan), moment)
    start = first or int(year[inside].min())
    index, moment = year[inside].astype(int) - start, moment[inside]
    counts = np.bincount(index, minlength=last - start + 1 if last else 0)
    logged, usual = _logged_years(counts)
    opens, closes, weight = _part_years(index, moment, counts, logged, usual, dt.date.today().year - start)

    if weight.sum() < _LEAST_YEARS:
        raise InputError(
            f"The breaks, which are dated {start + index.min()} to {start + index.max()}, span less than half a year "
            "of records. Check BREAK_DATE, or add more years."
        )
    known = np.flatnonzero(weight)
    places = np.arange(len(counts))
    vouched = (counts > 0) & (((places < known[0]) & bool(first)) | ((places > known[-1]) & bool(last)))
    weight[vouched] = 1
    remarks = [
        f"The log looks incomplete in {', '.join(map(str, start + places[vouched]))}, which RECORDS_FROM or RECORDS_TO "
        "take in. If it is, the forecast is off: leave them empty."
    ]
    kept = slice(np.flatnonzero(weight)[0], None if last else known[-1] + 1)
    return Records(start + int(kept.start), opens[kept], closes[kept], weight[kept]), remarks if vouched.any() else []


def _in_batches(year: Floats, moment: Floats) -> Flags:
    """Breaks in a year that is nearly all one day, in a log whose other years are not: an import or a default date."""
    days = pd.DataFrame({"year": year, "moment": moment}).value_counts().groupby("year")
    batch = (days.max() > _ONE_DAY_SHARE * days.sum()) & (days.max() >= _BREAKS_DUE)
    return np.isin(year, batch.index[batch] if batch.mean() < 0.5 else [])


def _logged_years(counts: Ints) -> tuple[Flags, Floats]:
    """Which years were logged, and the count to expect in each. Years are judged by their neighbours, as logs grow."""
    largest = np.sort(counts)[::-1]
    logged = counts >= np.median(largest[: np.searchsorted(largest.cumsum(), 0.9 * counts.sum()) + 1]) / 2
    places = np.arange(len(counts))
    for _ in range(len(counts)):
        known = places[logged]
        apart = np.where(places[:, None] == known, len(counts), np.abs(places[:, None] - known))
        nearest = np.argsort(apart, axis=1, kind="stable")[:, : np.clip(len(known) - 1, 1, _NEAREST_YEARS)]
        near = counts[known[nearest]]
        usual = np.maximum(np.minimum(near.mean(axis=1), 1.5 * np.median(near, axis=1) + 1), counts[known].mean() / 10)
        found = _likeliest(
            _log_chance(counts, usual, _LOGGED_SHAPE) - _log_chance(counts, usual * _STRAY_SHARE, _STRAY_SHAPE)
        )
        if not counts[found].any() or (found == logged).all():
            break
        logged = found
    # One busy year far from all others is a default date, not a year of records.
    alone = logged & (np.convolve(logged, np.ones(11))[5:-5] == 1)
    return logged & ~alone if (logged & ~alone).any() else logged, usual


def _log_chance(counts: Ints, mean: Floats, shape: float) -> Floats:
    odds = mean / (mean + shape)
    return gammaln(counts + shape) - gammaln(shape) + counts * np.log(odds) + shape * np.log1p(-odds)


def _likeliest(evidence: Floats) -> Flags:
    """The Viterbi path through years that were logged or not, given each year's evidence that it was."""
    best, came_from = np.zeros(2), []
    for gain in evidence:
        options = best - _SWITCH_COST * (1 - np.eye(2))
        came_from.append(options.argmax(axis=1))
        best = options.max(axis=1) + np.array([0, gain])
    path = [best.argmax()]
    for step in came_from[:0:-1]:
        path.append(step[path[-1]])
    return np.array(path[::-1], dtype=bool)


def _part_years(
    index: Ints, moment: Floats, counts: Ints, logged: Flags, usual: Floats, running: int
) -> tuple[Floats, Floats, Floats]:
    """Where each stretch of logging begins and ends within its first and last year. `running` is this year's index."""
    opens, closes, weight = np.zeros(len(counts)), np.ones(len(counts)), logged.astype(float)
    padded = np.r_[False, logged, False]
    before, after = padded[:-2], padded[2:]
    seasons = np.sort(np.r_[moment[(logged & before & after)[index] & ~np.isnan(moment)], np.linspace(0, 1, 25)])
    for place in np.flatnonzero((counts > 0) & np.where(logged, ~(before & after), before ^ after)):
        moments = moment[index == place]
        others = logged & (np.arange(len(counts)) != place)
        if np.isnan(moments).mean() > 0.5:
            # With bare years, only the count can show that a year is unfinished.
            if (
                logged[place]
                and others.any()
                and counts[place] < min(0.6 * usual[place], usual[place] - 3 * usual[place] ** 0.5)
            ):
                weight[place] = counts[place] / usual[place]
            continue
        span = np.array([np.nanmin(moments) - 0.002, np.nanmax(moments) + 0.002]).clip(0, 1)
        shares = np.interp(span, seasons, np.linspace(0, 1, len(seasons)))
        cut = np.array([not before[place], not after[place]]) & (np.abs(shares - [0, 1]) * usual[place] > _BREAKS_DUE)
        cut[1] |= place == running and not after[place]
        share = np.diff(np.where(cut, shares, [0, 1]))[0]
        if cut.any() and (logged[place] or counts[place] >= 0.3 * share * usual[place]):
            (opens[place], closes[place]), weight[place] = np.where(cut, span, [0, 1]), share
    return opens, closes, weight


def with_linkable_share(records: Records, year: Floats, linkable: Flags) -> Records:
    """A year in which unusually many breaks have neither id nor place counts only for the share that has."""
    shares = pd.Series(linkable).groupby(year).mean().reindex(records.years)
    part = (shares / shares[records.weight > 0].median()).fillna(1).to_numpy()
    return replace(records, weight=records.weight * np.where(part < 0.8, part, 1))


def held_out_from(records: Records) -> int | None:
    """The last year to learn from, so that up to five later ones are left to test on; None if the log is too short."""
    years, weights = records.logged, records.weight[records.weight > 0]
    held = np.clip(weights.sum() * 0.4 // 1, 1, 5)
    left = weights[::-1].cumsum()[::-1] - weights
    enough = np.flatnonzero(left >= held - 0.5)
    return int(years[enough[-1]]) if len(enough) else None
