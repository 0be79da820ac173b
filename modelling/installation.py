"""Estimating a missing installation year from like pipes nearby."""

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from .arrays import Floats
from .identity import along
from .network import Network, trait_name

NEIGHBOURS = 7


def estimate_years(network: Network, years: Floats) -> Floats:
    """`years` with its gaps filled; all NaN if no pipe has one.

    A gap takes the median of the nearest dated pipes of its material. Without a place it takes the
    material's median, and without dated pipes of its material it draws on pipes of any material.
    """
    filled = years.copy()
    dated = ~np.isnan(years)
    if dated.all() or not dated.any():
        return filled
    material = trait_name(network.traits, "material")
    kinds = network.values[material].cat.codes.to_numpy() if material else np.full(len(years), -1)
    kinds = np.where(np.isin(kinds, kinds[dated]), kinds, -1)
    placed, in_order = ~np.isnan(network.centres[:, 0]), np.lexsort((along(network.centres), network.pipe))
    for kind in pd.unique(kinds[~dated]):
        gaps = ~dated & (kinds == kind)
        donors = dated & (kinds == kind) if kind >= 0 else dated
        filled[gaps] = np.median(years[donors])
        gaps, donors = gaps & placed, donors & placed
        if gaps.any() and donors.any():
            ranks = list(range(1, min(NEIGHBOURS, donors.sum()) + 1))
            # In the pipes' own order, which settles who is nearest among equals.
            rows = in_order[donors[in_order]]
            _, nearest = KDTree(network.centres[rows], balanced_tree=False).query(network.centres[gaps], ranks)
            filled[gaps] = np.median(years[rows][nearest], axis=1)
    return np.where(dated, years, filled.round())
