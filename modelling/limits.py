"""Limits that dialogs show and the modelling enforces. docs/limits.md states them."""

from .errors import InputError

MAX_ROWS = 10_000_000
MAX_MODEL_BYTES, MAX_MODEL_HEADER_BYTES, MAX_MODEL_VALUES = 1024**3, 64 * 1024**2, 2_000_000
MIN_TOWN_PIPES, TOWN_PIPES, MAX_TOWN_PIPES = 200, 20_000, 5_000_000
MIN_TOWN_METERS, TOWN_METERS, MAX_TOWN_METERS = 50, 300, 20_000
MIN_CLASSES, MAX_CLASSES, MAX_CLASSES_LENGTH = 2, 6, 2000
MIN_INSPECTED_PIPES = 50
MIN_PIPES_PER_CLASS = 5
MAX_YEARS_AHEAD = 100
MAX_HORIZONS, MAX_PREDICTORS = 20, 100
MAX_AGE = 300
MAX_TREES = 2000
FIRST_YEAR, LAST_YEAR = 1700, 2200


def refuse_too_many_rows(name: str, rows: int) -> None:
    """For any layer or table but meter readings, which are never held in memory at once."""
    if rows > MAX_ROWS:
        raise InputError(
            f"'{name}' has more than {MAX_ROWS:,} rows, which is the most that a tool takes. "
            "Filter it, or run the tool on one district at a time."
        )
