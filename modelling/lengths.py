"""A field of lengths, checked against the lines."""

import numpy as np
import pandas as pd

from .arrays import Floats
from .columns import Column, read_numbers

METRES = {"m": 1.0, "ft": 0.3048}
_SEEN_UNITS = METRES | {"km": 1000.0, "miles": 1609.344}


def read_metres(column: Column, unit: str, drawn: Floats) -> Floats:
    """From the field where it has a value, else from the `drawn` lengths; NaN where neither has."""
    numbers = read_numbers(column)
    numbers = np.where(numbers > 0, numbers, np.nan)
    metres_each = pd.Series(drawn / numbers).dropna()
    for name, metres in _SEEN_UNITS.items():
        if name != unit and metres_each.between(metres / 1.1, metres * 1.1).mean() > 0.8:
            raise column.error(
                f"is in {name}, going by the lines, but LENGTH_UNIT is {unit}. Correct that, or leave LENGTH empty."
            )
    return np.where(np.isnan(numbers), drawn, numbers * METRES[unit])
