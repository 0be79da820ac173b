"""The local clock. Times are seconds since 1970 as that clock shows them, and weeks begin on Monday."""

import bisect
import datetime as dt
import zoneinfo
from dataclasses import dataclass
from functools import cache

import numpy as np

from ..arrays import Ints
from ..errors import InputError

HOUR, DAY, YEAR = 3600, 86_400, 31_556_952
WEEK_HOURS = 168
# 1 January 1970 was a Thursday.
EPOCH_HOUR_OF_WEEK = 72
_EPOCH = dt.datetime(1970, 1, 1, tzinfo=dt.timezone.utc)
# Without a zone, an hour that is absent or doubled is a clock change if one of these changes its clocks then.
_USUAL_ZONES = (
    "Europe/London",
    "Europe/Berlin",
    "Europe/Athens",
    "America/New_York",
    "America/Santiago",
    "Asia/Jerusalem",
    "Australia/Sydney",
    "Pacific/Auckland",
)


@dataclass(frozen=True)
class Clock:
    """`skipped` and `doubled` are the starts of such hours. From each of `changes`, in UTC, an `offsets` holds."""

    skipped: Ints
    doubled: Ints
    changes: Ints
    offsets: Ints

    @classmethod
    def of(cls, zone: str, first: int, last: int) -> "Clock":
        years = range(1969 + int(first) // YEAR, 1972 + int(last) // YEAR)
        found = [change for name in ([zone] if zone else _USUAL_ZONES) for y in years for change in _changes(name, y)]
        when, before, after = np.array(sorted(found), dtype=np.int64).reshape(-1, 3).T
        skipped, doubled = np.unique((when + before)[after > before]), np.unique((when + after)[after < before])
        start = before[0] if len(when) else _offset(find_zone(zone), first)
        return cls(skipped, doubled, when, np.r_[start, after])

    def local(self, utc: Ints) -> Ints:
        return utc + self.offsets[np.searchsorted(self.changes, utc, side="right")]


@cache
def find_zone(name: str) -> zoneinfo.ZoneInfo:
    wanted = name.strip().casefold().replace(" ", "_")
    known = sorted(zoneinfo.available_timezones())
    found = [zone for zone in known if wanted in (zone.casefold(), zone.casefold().rpartition("/")[2])]
    if not found:
        raise InputError(f"TIME_ZONE '{name}' is not known. Write it as Europe/Madrid or America/Toronto.")
    return zoneinfo.ZoneInfo(min(found, key=len))


def _offset(zone: zoneinfo.ZoneInfo, utc: int) -> int:
    offset = (_EPOCH + dt.timedelta(seconds=int(utc))).astimezone(zone).utcoffset()
    return int(offset.total_seconds()) if offset else 0


@cache
def _changes(name: str, year: int) -> list[tuple[int, int, int]]:
    """When the clocks change in a year, in UTC, with the offsets before and after."""
    zone = zoneinfo.ZoneInfo(name) if name in _USUAL_ZONES else find_zone(name)
    start, end = (int((_EPOCH.replace(year=y) - _EPOCH).total_seconds()) for y in (year, year + 1))
    changes = []
    for early in range(start, end, 7 * DAY):
        late = min(early + 7 * DAY, end)
        before, after = _offset(zone, early), _offset(zone, late)
        if before != after:
            times = range(early, late + 1, 900)
            when = times[bisect.bisect_left(times, True, key=lambda time: _offset(zone, time) != before)]
            changes.append((when, before, after))
    return changes


def spell(time: float) -> str:
    return (_EPOCH + dt.timedelta(seconds=int(time))).strftime("%Y-%m-%d %H:%M")
