"""What the user says about the exports."""

from dataclasses import dataclass

from ...errors import InputError, listed
from ...fields.meters import DATE_ORDERS, LAYOUTS, STAMPS_AT, UNITS, VALUES


@dataclass(frozen=True)
class ExportFormat:
    """Everything but the unit is read from the files where they leave no doubt."""

    unit: str
    layout: str = "auto"
    values: str = "auto"
    meter_column: str = ""
    time_column: str = ""
    value_column: str = ""
    time_zone: str = ""
    stamps_utc: bool = False
    date_order: str = "auto"
    stamps_at: str = "auto"

    def __post_init__(self) -> None:
        choices = {
            "unit": list(UNITS),
            "layout": LAYOUTS,
            "values": VALUES,
            "date_order": DATE_ORDERS,
            "stamps_at": STAMPS_AT,
        }
        for name, options in choices.items():
            if getattr(self, name) not in options:
                raise InputError(f"Set {name.upper()} to one of {listed(options)}.")
