"""The fields, numbers, units and alert thresholds of the meter tool."""

from dataclasses import dataclass

from . import Field

HOME, OTHER = "residential", "non-residential"
# Litres in one unit; for a flow, litres per hour.
VOLUME_UNITS = {"l": 1.0, "m3": 1000.0, "gal_us": 3.785411784, "gal_uk": 4.54609, "ft3": 28.316846592}
FLOW_UNITS = {"l/s": 3600.0, "m3/h": 1000.0}
UNITS = VOLUME_UNITS | FLOW_UNITS
LAYOUTS = ["auto", "long", "meter_columns", "meter_rows"]
VALUES = ["auto", "register", "volume"]
DATE_ORDERS = ["auto", "day_first", "month_first"]
STAMPS_AT = ["auto", "end", "start"]
# The suffixes of the files that need a library, by the module that reads them.
PACKED_FILES = {"workbooks": (".xlsx", ".xlsm"), "parquet": (".parquet", ".pq")}
MAX_PROFILES = 20
MAX_METERS, MAX_YEARS = 1_000_000, 20

ALERTS = {
    "leak": "Water never stops running",
    "burst": "Hours of heavy flow in the last week",
    "reverse": "The register runs backwards",
    "stopped": "Used to run, and now stands still",
    "no_use": "Never ran",
    "type_mismatch": "Behaves unlike its billed type",
    "unusual": "Far from every profile",
    "no_data": "No readings, or none lately",
}


@dataclass(frozen=True)
class Thresholds:
    """When a meter gets an alert. The tool's parameters have the same names, in capitals."""

    leak_lph: float = 3.0
    leak_hours: float = 48.0
    leak_rise: float = 25.0
    bulk_daily_l: float = 3000.0
    burst_lph: float = 100.0
    burst_hours: float = 8.0
    burst_factor: float = 3.0
    stopped_days: float = 14.0
    reverse_l: float = 50.0
    silent_days: float = 14.0
    unusual_spread: float = 5.0
    mismatch_chance: float = 0.9


METERS = [
    Field("meter_id", str, "Meter", "The meter's id."),
    Field(
        "profile", int, "Profile", "The profile that fits best, from 1. Empty with under two weeks of hourly readings."
    ),
    Field("prof_name", str, "Profile name", "The days and hours in which that profile uses water."),
    Field("prof_dist", float, "Distance to profile", "How far the meter's scaled week is from it, from 0 to 1."),
    Field("use_type", str, "User type", "residential or non-residential, by how the meter behaves."),
    Field("daily_l", float, "Litres a day", "The mean between the meter's first and last reading."),
    Field("coverage", float, "Share of hours measured", "From 0 to 1, between the meter's first and last reading."),
    Field("alerts", str, "Alerts", f"Any of {', '.join(ALERTS)}, with commas between. Empty if there is none."),
    Field("leak_lph", float, "Leak (L/h)", "The leak's present rate, in litres an hour."),
    Field("leak_from", str, "Leak since", "When the leak began, in local time, as 2026-03-01 14:00."),
    Field("leak_m3", float, "Lost so far (m³)", "The water that the leak has lost since then."),
    Field("meter_note", str, "Note", "What was repaired or estimated, earlier leaks, or why there is no profile."),
]

PROFILE_HOURS = [
    Field("profile", int, "Profile", "The profile's number."),
    Field("prof_name", str, "Profile name", "Its name."),
    Field("meters", int, "Meters", "How many meters of this run have it."),
    Field("weekday", int, "Day of the week", "1 is Monday."),
    Field("hour", int, "Hour", "The hour that begins at this local time."),
    Field("value", float, "Scaled use", "The profile, where 0 is a meter's quietest hour and 1 its busiest."),
    Field("low", float, "Lower tenth", "A tenth of its meters are below this."),
    Field("high", float, "Upper tenth", "A tenth of its meters are above this."),
    Field("factor", float, "Demand factor", "Its meters' use in this hour over their mean, for a hydraulic model."),
]

METER_NUMBERS = [
    Field("profiles", int, "Profiles", "The number of profiles."),
    Field("stability", float, "Stability", "How well the profiles return in resampled meters, from 0 to 1."),
    Field("alerts", int, "Meters with alerts", "The number of meters with at least one alert."),
    Field("leaks", int, "Leaks", "The number of meters with a leak."),
]
