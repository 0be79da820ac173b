"""The meter tool's parameters for the exports and the alerts, and their values."""

from dataclasses import fields
from typing import TYPE_CHECKING

from ..modelling.fields.meters import DATE_ORDERS, LAYOUTS, STAMPS_AT, UNITS, VALUES, Thresholds
from . import parameters as p
from .run import Run

if TYPE_CHECKING:
    from ..modelling.meters import ExportFormat

# For each of Thresholds: its label, its help, and its least and greatest value.
_THRESHOLDS = {
    "leak_lph": ("Leak: least flow (L/h)", "A flow that never falls below this is a leak.", 0.1, 1e9),
    "leak_hours": ("Leak: least hours", "How long it must have run. Half of these hours must be measured.", 24, 1e4),
    "leak_rise": (
        "Leak: rise of the daily minimum (%)",
        "For businesses and bulk meters that run at night by habit, against the eight weeks before.",
        1,
        1e4,
    ),
    "bulk_daily_l": ("Bulk meter: least litres a day", "Not counting the flow that never stops.", 0, 1e12),
    "burst_lph": ("Burst: least flow (L/h)", "Each hour of a burst is above this.", 1, 1e9),
    "burst_hours": ("Burst: least hours", "Hours in a row, within the meter's last week.", 1, 168),
    "burst_factor": ("Burst: times the habit", "Each hour is this many times the same hour of earlier weeks.", 1, 1e3),
    "stopped_days": ("Stopped: least days", "How long a meter that used to run has stood still.", 1, 1e4),
    "reverse_l": ("Reverse: least litres", "How far a register has steadily fallen in its last 14 days.", 1, 1e9),
    "silent_days": ("No data: least days", "How long before the others a meter's readings end.", 1, 1e4),
    "unusual_spread": (
        "Unusual: standard deviations",
        "How much further a meter is from every profile than that profile's own meters.",
        1,
        100,
    ),
    "mismatch_chance": (
        "Type mismatch: least chance",
        "How sure the learnt user type must be to overrule the bill on its own.",
        0.51,
        1,
    ),
}


def unit_parameter() -> p.Parameter:
    help_text = "There is no default, since a wrong unit makes every leak wrong. l/s and m3/h are flows."
    unit = p.choice("UNIT", "Unit of the values", help_text, list(UNITS))
    unit.setDefaultValue(None)
    return unit


def format_parameters() -> list[p.Parameter]:
    doubt = "Needed only where the files leave doubt."
    return [
        p.text("METER_COLUMN", "Column of meter ids", doubt),
        p.text("TIME_COLUMN", "Column of times", f"{doubt} Two columns are written as date;time."),
        p.text("VALUE_COLUMN", "Column of values", doubt),
        p.choice(
            "LAYOUT",
            "Layout",
            "long has a row for each reading. The others have a column or a row for each meter.",
            LAYOUTS,
        ),
        p.choice("VALUES", "Kind of values", "A register counts up. A volume is the water of one step.", VALUES),
        p.choice("DATE_ORDER", "Order of day and month", doubt, DATE_ORDERS),
        p.choice(
            "STAMPS_AT",
            "A volume's time is its step's",
            "auto takes start where the readings begin at midnight and end before it, and otherwise end.",
            STAMPS_AT,
        ),
    ]


def threshold_parameters() -> list[p.Parameter]:
    return [
        p.decimal(name.upper(), label, help_text, getattr(Thresholds, name), least, most)
        for name, (label, help_text, least, most) in _THRESHOLDS.items()
    ]


def read_thresholds(run: Run) -> Thresholds:
    return Thresholds(**{field.name: run.decimal(field.name.upper()) for field in fields(Thresholds)})


def read_format(run: Run) -> "ExportFormat":
    from ..modelling.meters import ExportFormat

    return ExportFormat(
        unit=run.choice("UNIT"),
        layout=run.choice("LAYOUT"),
        values=run.choice("VALUES"),
        meter_column=run.text("METER_COLUMN").strip(),
        time_column=run.text("TIME_COLUMN", ";").strip(),
        value_column=run.text("VALUE_COLUMN").strip(),
        time_zone=run.text("TIME_ZONE").strip(),
        stamps_utc=run.flag("STAMPS_UTC"),
        date_order=run.choice("DATE_ORDER"),
        stamps_at=run.choice("STAMPS_AT"),
    )
