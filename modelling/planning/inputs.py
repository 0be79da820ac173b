"""Lengths, consequences and predicted fields, as the planning tools read them."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Flags, Floats
from ..columns import Table
from ..errors import InputError, listed
from ..fields import Field
from ..fields.ownership import prefixes
from ..lengths import read_metres
from ..notes import COPY, Notes


def row_notes(table: Table) -> Notes:
    if not len(table):
        raise InputError(f"'{table.name}' has no features. Check its filter and selection.")
    return Notes(len(table))


def read_km(table: Table, length: str, unit: str, drawn: Floats) -> Floats:
    """From the length field where it has a value, else from the line; NaN where neither has."""
    return (read_metres(table.column(length), unit, drawn) if length else drawn) / 1000


def per_pipe(values: ArrayLike, count: int, name: str) -> Floats:
    numbers = np.broadcast_to(np.asarray(values, dtype=float), count)
    wrong = (numbers < 0) | np.isinf(numbers)
    if wrong.any():
        raise InputError(f"{name} must be 0 or more, but is {numbers[wrong][0]:g} in row {wrong.argmax() + 1}.")
    if np.isnan(numbers).all():
        raise InputError(f"{name} is empty for every pipe. Check the expression.")
    return numbers


def filled(values: Floats, needed: Flags, notes: Notes, name: str) -> Floats:
    """With the median in the gaps."""
    notes.add(needed & np.isnan(values), f"{name} is empty, so the median was used")
    return np.nan_to_num(values, nan=float(np.nanmedian(values)))


def copies(table: Table) -> Flags:
    """The rows that a prediction found to repeat another's pipe."""
    found = np.zeros(len(table), dtype=bool)
    for name in filter(is_prediction_note, map(str, table.frame.columns)):
        column = table.column(name)
        found |= column.spread(np.array([COPY in str(note) for note in column.values], dtype=bool), False)
    return found


def is_prediction_note(name: str) -> bool:
    return name.casefold().endswith(("cond_note", "fail_note"))


def output_prefix(table: Table, declared: Sequence[Field]) -> str | None:
    """The prefix of an earlier tool's fields in the table; None if it has none of them."""
    found = prefixes(table.frame.attrs.get("fields", list(map(str, table.frame.columns))), declared)
    if len(found) > 1 and found[0]:
        raise InputError(f"'{table.name}' holds several predictions, under the prefixes {listed(found)}. Keep one.")
    return found[0] if found else None
