"""How a main's breaks go on from year to year. The inspector draws by this too, so it needs only numpy."""

from collections.abc import Iterator

import numpy as np

from .arrays import Floats, Ints

# The share of its weight that a recent break keeps a year later.
RECENCY = 0.7


def yearly_breaks(
    base: Floats, ageing: Floats, kinds: Ints, ages: Ints, fading: Floats, levels: Floats, recency: float = RECENCY
) -> Iterator[Floats]:
    """For each of `levels`, that year's expected breaks by pipe.

    `base` is multiplied by the year's level, by `ageing` for the pipe's kind and age, and by the exponential of what
    is left of `fading`. `ages` are those in the first year.
    """
    first, lately = kinds * ageing.shape[1] + ages, np.flatnonzero(fading)
    base, fading = base.astype(np.float32), fading[lately]
    for year, level in enumerate(levels):
        breaks = (ageing.ravel()[year:] * level).astype(np.float32).take(first)
        breaks *= base
        breaks[lately] *= np.exp(fading * recency**year)
        yield breaks


def chance_of_break(breaks: Floats, shapes: Floats) -> Floats:
    """Of at least one, given the expected number. The frailty, with its gamma `shapes`, makes them come in clusters."""
    return -np.expm1(-shapes * np.log1p(breaks / shapes))
