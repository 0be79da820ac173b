"""Places, orders and random lots that hang on neither the rows of a layer, nor its ids, nor its CRS."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .arrays import Floats, Ints

Digests = NDArray[np.uint64]
_SIZES_PER_DOUBLING = 8


@dataclass(frozen=True)
class Axes:
    """A network's own axes: from its middle, along and across its longest extent.

    Two projections of a town differ by a shift, a turn and a slight scale, and these axes undo all three.
    Their unit is within 5% of a metre.
    """

    middle: Floats
    turn: Floats

    @classmethod
    def of(cls, centres: Floats) -> "Axes":
        points = centres[~np.isnan(centres[:, 0])] @ np.array([1, 1j])
        if not len(points) or (points == points[0]).all():
            return cls(np.zeros(2), np.eye(2))
        middle = points.mean()
        # Strays far from the town have no say.
        for _ in range(2):
            apart = np.abs(points - middle)
            weights = 1 / (1 + np.square(np.square(apart / (4 * np.median(apart) + 1))) ** 2)
            middle = np.average(points, weights=weights)
        points -= middle
        size = np.average(np.abs(points), weights=weights)
        scale = 2 ** (np.rint(np.log2(size) * _SIZES_PER_DOUBLING) / _SIZES_PER_DOUBLING) / size
        turn = scale * np.exp(-0.5j * np.angle(weights @ (points * points)))
        points *= turn
        signs = [np.copysign(1, (weights * axis) @ (axis * axis)) for axis in (points.real, points.imag)]
        matrix = np.array([[turn.real, turn.imag], [-turn.imag, turn.real]]) * signs
        # The last digits of a sum depend on the order of its terms.
        return cls(np.array([middle.real, middle.imag]).round(3), matrix.round(9))

    def place(self, points: Floats) -> Floats:
        x, y = (points - self.middle).T
        return x[:, None] * self.turn[0] + y[:, None] * self.turn[1]


def along(places: Floats) -> Floats:
    """One number for each place. It is oblique to the axes, as streets may follow those."""
    return places[:, 0] + 0.618 * places[:, 1]


def ranks_by(*keys: NDArray[Any]) -> Ints:
    """Each row's rank from 0, by the first key and among equals by the next. Rows equal in all share a rank."""
    order, same = np.arange(len(keys[0])), np.arange(len(keys[0])) > 0
    for key in keys:
        if not len(tied := np.flatnonzero(same | np.roll(same, -1))):
            break
        values = np.nan_to_num(key[order[tied]], nan=np.inf)
        sorting = np.argsort(values) if key is keys[0] else np.lexsort((values, np.cumsum(~same[tied])))
        order[tied], values = order[tied[sorting]], values[sorting]
        same[tied[1:]] &= values[1:] == values[:-1]
    ranks = np.empty_like(order)
    ranks[order] = np.cumsum(~same) - 1
    return ranks


def digest(*columns: NDArray[Any] | pd.Series) -> Digests:
    """A number for each row that is the same for the same values, and otherwise as good as random."""
    table = pd.DataFrame({index: getattr(column, "values", column) for index, column in enumerate(columns)}, copy=False)
    return pd.util.hash_pandas_object(table, index=False).to_numpy()


def uniform(lots: Digests, *stream: int) -> Floats:
    """A draw between 0 and 1 for each lot. Other numbers in `stream`, such as a seed, give other draws."""
    salt = np.random.default_rng(stream).integers(2**63, dtype=np.uint64)
    return ((pd.util.hash_array(lots ^ salt) >> np.uint64(12)) + 0.5) / 2**52
