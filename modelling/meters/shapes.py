"""What a week's shape says: a name for it, and whether it is a home's."""

from collections import Counter

import numpy as np

from ..arrays import Flags, Floats

_DAYS = ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"]
_DAY_NAMES = {"1111111": "every day", "1111100": "weekday", "0000011": "weekend"}
# Below this, a user is too quiet at the weekend or outside working hours to be a home. One home may be away
# every weekend, but the many behind a large meter are not.
HOME_LIKE, HOMES_LIKE = 0.15, 0.4


def by_day(weeks: Floats) -> Floats:
    """The use above the week's quiet hours, by meter, day and hour."""
    return np.maximum(weeks - np.percentile(weeks, 5, axis=1, keepdims=True), 0).reshape(-1, 7, 24) + 1e-9


def home_likeness(weeks: Floats) -> Floats:
    """From 0 to 1: the quieter weekend day against the weekdays, times the hours around work against those in it."""
    days = by_day(weeks)
    weekend = days[:, 5:].mean(axis=2).min(axis=1) / days[:, :5].mean(axis=(1, 2))
    around = np.maximum(days[:, :, 20:].mean(axis=(1, 2)), days[:, :5, 5:8].mean(axis=(1, 2)))
    return np.minimum(weekend, 1) * np.minimum(around / days[:, :5, 9:17].mean(axis=(1, 2)), 1)


def night_share(weeks: Floats) -> Floats:
    """The small hours against the whole day."""
    days = by_day(weeks)
    return days[:, :, 1:5].mean(axis=(1, 2)) / days.mean(axis=(1, 2))


def looks_like_home(weeks: Floats, is_large: Flags) -> Flags:
    """A home sleeps at night. A small meter that does not may only be empty and dripping, so it takes more to tell."""
    keeps_home_hours = home_likeness(weeks) >= np.where(is_large, HOMES_LIKE, HOME_LIKE)
    return keeps_home_hours & (night_share(weeks) < np.where(is_large, 0.7, 1.5))


def profile_order(centres: Floats) -> list[int]:
    """Homes first, then by the days in use and the time of day. Neither the seed nor the sizes enter."""
    days = by_day(centres)
    middle = days.sum(axis=1) @ np.arange(24) / days.sum(axis=(1, 2))
    homes = looks_like_home(centres, np.zeros(len(centres), dtype=bool))
    keys = [
        (not home, -_days_in_use(week).sum(), _stretches(week)[0][0], hour)
        for home, week, hour in zip(homes, days, middle, strict=True)
    ]
    return sorted(range(len(centres)), key=keys.__getitem__)


def profile_names(centres: Floats) -> list[str]:
    """Such as 'weekday, 8 to 18'. Profiles that would share a name get their peak hour, and then a number."""
    days = by_day(centres)
    names = [_name(week) for week in days]
    peaks = [f"{name}, peak at {_usual_day(week).argmax()}" for name, week in zip(names, days, strict=True)]
    names = [name if names.count(name) == 1 else peak for name, peak in zip(names, peaks, strict=True)]
    seen: Counter[str] = Counter()
    unique = []
    for name in names:
        seen[name] += 1
        unique.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    return unique


def _days_in_use(week: Floats) -> Flags:
    totals = week.sum(axis=1)
    return totals >= 0.5 * np.sort(totals)[-2]


def _usual_day(week: Floats) -> Floats:
    """A working day, unless the week has none."""
    used = _days_in_use(week)
    return week[:5][used[:5]].mean(axis=0) if used[:5].any() else week[used].mean(axis=0)


def _stretches(week: Floats) -> list[tuple[int, int]]:
    """The two main stretches of busy hours, each from its first hour to its end. One may run past midnight."""
    day = _usual_day(week)
    busy = day >= 0.4 * day.max()
    busy |= np.roll(busy, 1) & np.roll(busy, -1)
    if busy.all():
        return [(0, 24)]
    starts = np.flatnonzero(busy & ~np.roll(busy, 1))
    lengths = [int(np.roll(busy, -start).argmin()) for start in starts]
    main = sorted(zip(starts, lengths, strict=True), key=lambda found: -np.roll(day, -found[0])[: found[1]].sum())[:2]
    return sorted((int(start), int(start + length - 1) % 24 + 1) for start, length in main)


def _name(week: Floats) -> str:
    used = _days_in_use(week)
    which = np.flatnonzero(used)
    days = "+".join(_DAYS[day] for day in which)
    if len(which) > 2 and (np.diff(which) == 1).all():
        days = f"{_DAYS[which[0]]} to {_DAYS[which[-1]]}"
    days = _DAY_NAMES.get("".join(map(str, used.astype(int))), days)
    return f"{days}, " + " and ".join(f"{start} to {end}" for start, end in _stretches(week))
