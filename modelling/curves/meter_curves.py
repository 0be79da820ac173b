"""What the meter tool keeps for the inspector, and one meter's weeks read from it."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from ..arrays import Floats
from .curve_file import Arrays, Values, pack_texts, rows_named

if TYPE_CHECKING:
    import pandas as pd

    from ..meters import Profiling

KIND = "meter"
# A feature has a curve only where this field is filled.
NEEDS = "daily_l"
_CHECKED = ("profile", "prof_dist", "daily_l", "coverage", "leak_lph", "leak_m3")


@dataclass(frozen=True)
class MeterWeeks:
    """`week` is the meter's usual one, scaled, and `profile` has its profile's low, value and high. Both start on
    Monday, and are NaN without a profile.

    `last_week` is litres an hour, NaN where not measured, from the hour `start` of the week to the day `last_day`.
    """

    week: Floats
    profile: Floats
    last_week: Floats
    start: int
    last_day: str


def curve_arrays(result: "Profiling", hours: "pd.DataFrame") -> Arrays:
    """`hours` are the run's `profile_hours`."""
    from ..meters.seasonal import min_max

    meters, survey = result.meters, result.survey
    return {
        "ids": pack_texts(name.strip() if isinstance(name, str) else "" for name in meters["meter_id"].tolist()),
        **{name: meters[name].to_numpy(dtype=float, na_value=np.nan) for name in _CHECKED},
        "weeks": (np.nan_to_num(min_max(survey.weeks)) * 255).round().astype(np.uint8),
        "last_weeks": survey.last_weeks,
        "start": survey.facts["week_start"].to_numpy(dtype=np.int16),
        "last": survey.facts["last"].to_numpy(dtype=float),
        "profiles": hours[["low", "value", "high"]].to_numpy(dtype=float).reshape(-1, survey.weeks.shape[1], 3),
    }


def find(arrays: Arrays, values: Values) -> MeterWeeks | None:
    fits = np.logical_and.reduce([values.agree(name, arrays[name], 1e-7) for name in _CHECKED])
    rows = rows_named(arrays["ids"], np.flatnonzero(fits), values.text("meter_id"))
    if len(rows) != 1:
        return None
    row = rows[0]
    week, number, last = arrays["weeks"][row] / 255, arrays["profile"][row], arrays["last"][row]
    if np.isnan(number):
        week, profile = week * np.nan, np.full((3, len(week)), np.nan)
    else:
        profile = arrays["profiles"][int(number) - 1].T
    # A reading at midnight closes the day before.
    last_day = "" if np.isnan(last) else str(np.datetime64(int(last) - 1, "s").astype("datetime64[D]"))
    return MeterWeeks(week, profile, arrays["last_weeks"][row].astype(float), int(arrays["start"][row]), last_day)
