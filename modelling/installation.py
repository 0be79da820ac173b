"""Estimating a missing installation year from like pipes nearby."""

import numpy as np
import pandas as pd

from .arrays import Floats
from .nearest import Nearest
from .network import Network, trait_name
from .ordering import along, ranks_by

NEIGHBOURS, MAX_KINDS = 7, 50


def estimate_years(network: Network, years: Floats) -> Floats:
    """`years` with its gaps filled; all NaN if no pipe has one.

    A gap takes the median of the nearest dated pipes of its material. Without a place it takes the
    material's median, and without a common material it draws on pipes of any material.
    """
    filled = years.copy()
    dated = ~np.isnan(years)
    if dated.all() or not dated.any():
        return filled
    material = trait_name(network.traits, "material")
    kinds = network.values[material].cat.codes.to_numpy() if material else np.full(len(years), -1)
    kinds = np.where(
        np.isin(kinds, pd.Series(kinds[dated]).value_counts().sort_index().nlargest(MAX_KINDS).index), kinds, -1
    )
    placed, in_order = ~np.isnan(network.centres[:, 0]), np.argsort(ranks_by(network.pipe, along(network.centres)))
    for kind in pd.unique(kinds[~dated]):
        gaps = ~dated & (kinds == kind)
        donors = dated & (kinds == kind) if kind >= 0 else dated
        filled[gaps] = np.median(years[donors])
        gaps, donors = gaps & placed, donors & placed
        if gaps.any() and donors.any():
            # In the pipes' own order, which settles who is nearest among equals.
            rows = in_order[donors[in_order]]
            nearest = Nearest(network.centres[rows], min(NEIGHBOURS, len(rows))).to(network.centres[gaps])
            filled[gaps] = np.median(years[rows][nearest], axis=1)
    return np.where(dated, years, filled.round())
