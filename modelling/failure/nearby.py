"""Sums over the pipes around each pipe, in time that grows only with the number of pipes.

Each pipe is spread over the nine nearest nodes of a grid, and reads the sums back from the same nodes. That gives a
bell-shaped weight by distance, with no search for neighbours.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from ..arrays import Floats, Ints
from ..progress import SILENT, Progress

# Grid spacings in metres: the street, the quarter, and pipes of one material and age, as laid by one contract.
STREET, QUARTER, CONTRACT = 80.0, 800.0, 600.0
_SIDE = 2**20


@dataclass(frozen=True)
class Spread:
    """`weights` is by pipe and node; `own` is the weight with which a pipe reads itself back."""

    weights: csr_array
    own: Floats

    @classmethod
    def of(cls, weights: csr_array) -> "Spread":
        return cls(weights, np.square(weights.data).reshape(-1, 9).sum(axis=1))

    def around(self, values: Floats, rows: Ints) -> Floats:
        """For some rows, the weighted sum over all other rows of each column of values."""
        return np.maximum(self.weights[rows] @ (self.weights.T @ values) - self.own[rows, None] * values[rows], 0)


@dataclass(frozen=True)
class Surroundings:
    """`spreads` are for the quarter, the contract and the street.

    The former breaks are those on pipes that are gone. `former_row` is the pipe now in that place, or -1.
    """

    spreads: list[Spread]
    former: csr_array
    former_row: Ints
    former_year: Ints

    @classmethod
    def of(
        cls, centres: Floats, cohort: Ints, places: Floats, rows: Ints, years: Ints, progress: Progress = SILENT
    ) -> "Surroundings":
        def weights(*arguments: Any) -> csr_array:
            progress.check()
            return _weights(*arguments)

        street, count = weights(np.r_[centres, places], STREET), len(centres)
        # Pipes without a place still share their material and age.
        contract = weights(np.nan_to_num(centres), CONTRACT, pd.factorize(cohort)[0])
        spreads = [Spread.of(found) for found in (weights(centres, QUARTER), contract, street[:count])]
        return cls(spreads, street[count:], rows, years)

    def former_breaks(self, year: int, rows: Ints, fading: float) -> Floats:
        """Breaks up to a year on pipes that lay in and around the place of some rows."""
        faded = np.where(self.former_year <= year, fading ** np.maximum(year - self.former_year, 0), 0)
        street = self.spreads[-1]
        own = np.bincount(self.former_row + 1, faded, len(street.own) + 1)[1:]
        return np.where(street.own[rows] > 0, street.weights[rows] @ (self.former.T @ faded), own[rows])


def _weights(places: Floats, spacing: float, kinds: Ints | int = 0) -> csr_array:
    """Quadratic B-spline weights, scaled so that two pipes in one place count about fully for each other."""
    placed = ~np.isnan(places[:, 0])
    scaled = np.nan_to_num(places) / spacing
    nearest = np.rint(scaled)
    offset = (scaled - nearest).astype(np.float32)
    along = np.stack([(0.5 - offset) ** 2 / 2, 0.75 - offset**2, (0.5 + offset) ** 2 / 2], axis=2)
    weights = along[:, 0, :, None] * along[:, 1, None, :] * (placed / np.float32(0.55))[:, None, None]
    column, row = ((nearest + _SIDE // 2) % _SIDE).astype(np.int64).T
    cell, cells = pd.factorize((kinds * _SIDE + column) * _SIDE + row)
    steps = (np.arange(-1, 2)[:, None] * _SIDE + np.arange(-1, 2)).ravel()
    node, nodes = pd.factorize((cells[:, None] + steps).ravel())
    indices = node.astype(np.int32).reshape(-1, 9)[cell].ravel()
    return csr_array(
        (weights.ravel(), indices, np.arange(len(places) + 1, dtype=np.int32) * 9), (len(places), len(nodes))
    )
