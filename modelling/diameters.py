"""A field of diameters, and its unit."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from .arrays import Floats
from .columns import Column, read_numbers

MILLIMETRES = {"mm": 1.0, "cm": 10.0, "in": 25.4, "m": 1000.0}
_USUAL_MM, _LEAST_MM = 250.0, 5
# How much narrower or wider than in training the median pipe may be before its unit is taken to have changed.
_SAME_UNIT = (1 / 6, 12)


def first_of_profiles(column: Column) -> Column:
    """Of a profile such as 600/900, the first number."""
    if column.values.dtype != object:
        return column
    first = [re.sub(r"(?<=\d)\s*[/x×]\s*\d+", "", v) if isinstance(v, str) else v for v in column.values]
    return replace(column, values=np.array(first, dtype=object))


def likely_unit(column: Column, known_unit: str, known_mm: float, remarks: list[str]) -> str:
    """A model's unit holds while it is plausible: a selection of trunk sewers in inches looks like millimetres."""
    numbers = read_numbers(first_of_profiles(column))
    median, usual = float(pd.Series(numbers[numbers > 0]).median()), known_mm if known_mm > 0 else _USUAL_MM
    if _SAME_UNIT[0] < median * MILLIMETRES.get(known_unit, 0) / usual < _SAME_UNIT[1]:
        return known_unit
    unit = min(("mm", "in", "m"), key=lambda name: abs(np.log(median * MILLIMETRES[name] / usual)))
    if unit != (known_unit or "mm") and median > 0:
        remarks.append(f"'{column.name}' has a median of {median:g} and was read in the unit '{unit}'.")
    return unit


def in_millimetres(numbers: Floats, name: str, unit: str, guessed: bool, remarks: list[str]) -> Floats:
    numbers = np.where(numbers > 0, numbers, np.nan)
    if guessed and unit == "mm" and (in_metres := numbers < _LEAST_MM).any():
        remarks.append(f"{in_metres.sum():,} values of '{name}' are under {_LEAST_MM}, and were read as m.")
        numbers = np.where(in_metres, 1000 * numbers, numbers)
    return (numbers * MILLIMETRES.get(unit, np.nan)).round(1)
