"""Readings on their way from a sheet to the store."""

from collections.abc import Callable
from dataclasses import dataclass, field

from ...arrays import Floats, Ints

# So far back that it stays implausible when a time of day is added.
NO_TIME = -(2**40)


@dataclass(frozen=True)
class Readings:
    """Some rows of a sheet. `time` and `value` have an entry for each value, row by row; NO_TIME or NaN if unreadable.

    `meters` has a key for each row, and gives the ids of some rows. It is None where the header names the meters.
    `units` are the texts in a column of units.
    """

    meters: tuple[Ints, Callable[[Ints], list[str]]] | None
    time: Ints
    value: Floats
    units: list[str] = field(default_factory=list)
