"""The nearest of many places."""

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from .arrays import Floats, Ints
from .ordering import along


def uncrowded(places: Floats, most: int) -> Ints:
    """The rows but those past the first `most` at one place, all of which a tree would search every time."""
    spots = pd.factorize(along(places))[0]
    crowded = np.flatnonzero(np.bincount(spots)[spots] > most)
    surplus = crowded[pd.Series(crowded).groupby(spots[crowded]).cumcount().to_numpy() >= most]
    return np.delete(np.arange(len(places)), surplus)


class Nearest:
    def __init__(self, places: Floats, count: int) -> None:
        self._rows = np.append(uncrowded(places, count), len(places))
        self._tree, self._count = KDTree(places[self._rows[:-1]], 24, compact_nodes=False, balanced_tree=False), count

    def to(self, centres: Floats) -> Ints:
        """`count` positions for each centre. The number of places stands for none: too few, or no centre."""
        found = np.full((len(centres), self._count), self._rows[-1])
        placed = ~np.isnan(centres[:, 0])
        found[placed] = self._rows[self._tree.query(centres[placed], self._count)[1]].reshape(-1, self._count)
        return found
