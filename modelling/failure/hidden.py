"""Keeping the breaks of pipes that a filter hides from being put on the pipes beside them."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
import shapely

from ..columns import Table, id_keys, read_ids
from ..geometry import GEOMETRY, in_metres


def without_places_on_hidden(
    breaks: pd.DataFrame,
    shown: pd.DataFrame,
    hidden: pd.DataFrame,
    pipe_id: str,
    break_pipe_id: str,
    field_map: Mapping[str, str],
) -> pd.DataFrame:
    """The breaks, less the geometry of those that name a hidden pipe or, naming no pipe, lie nearest to one."""
    places, pipes = in_metres(breaks), np.r_[in_metres(shown), in_metres(hidden)]
    elsewhere = np.zeros(len(breaks), dtype=bool)
    found, nearest = shapely.STRtree(pipes).query_nearest(places, all_matches=False)
    elsewhere[found] = nearest >= len(shown)
    if pipe_id and break_pipe_id:
        named, ours, theirs = (
            read_ids(Table.of(frame, "breaks", field_map).column(name))
            for frame, name in ((breaks, break_pipe_id), (shown, pipe_id), (hidden, pipe_id))
        )
        elsewhere = (elsewhere | (id_keys(named, theirs)[1] >= 0)) & (id_keys(named, ours)[1] < 0)
    return breaks.assign(**{GEOMETRY: pd.Series(np.where(elsewhere, np.array(None), places), breaks.index, object)})
