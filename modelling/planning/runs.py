"""Which pipes adjoin, and joining chosen pipes into runs that a crew can film in one visit."""

import numpy as np
import pandas as pd
import shapely
from scipy.sparse import coo_array, csr_array
from scipy.spatial import KDTree

from ..arrays import Floats, Ints
from ..geometry import in_metres
from ..nearest import uncrowded
from ..progress import Progress
from ..threads import chunks

# Lines adjoin if their ends meet at a manhole. Points stand for whole pipes, and adjoin within about a pipe's length.
_END_GAP, _POINT_GAP, _MOST_AT_ONE_PLACE = 2.0, 60.0, 6


def adjacency(pipes: pd.DataFrame, turn: Ints, progress: Progress) -> csr_array:
    """Where more pipes meet than are looked for, their `turn` settles which are found."""
    order = np.argsort(turn)
    shapes = in_metres(pipes)[order]
    points, owners = shapely.get_coordinates(shapes, return_index=True)
    are_lines = bool((shapely.get_dimensions(shapes) == 1).any())
    is_end = (np.diff(owners, prepend=-1) != 0) | (np.diff(owners, append=-1) != 0)
    usable = np.flatnonzero(is_end & np.isfinite(points).all(axis=1))
    usable = usable[uncrowded(points[usable], _MOST_AT_ONE_PLACE)]
    points, owners = points[usable], order[owners[usable]]
    reach = _END_GAP if are_lines else _POINT_GAP
    progress.check()
    tree, padded, pairs = KDTree(points, balanced_tree=False), np.append(owners, -1), []
    for part in chunks(len(points), 2**16):
        progress.check()
        nearest = tree.query(points[part], _MOST_AT_ONE_PLACE, distance_upper_bound=reach)[1]
        one, other = owners[part].repeat(_MOST_AT_ONE_PLACE), padded[nearest.ravel()]
        pairs.append(np.array([one, other])[:, (other >= 0) & (one != other)])
    one, other = np.hstack(pairs)
    links = coo_array((np.ones(len(one), dtype=np.float32), (one, other)), shape=(len(pipes), len(pipes)))
    return csr_array((links + links.T) > 0).astype(float)


def form_runs(chosen: Ints, links: csr_array, km: Floats, most_km: float) -> Ints:
    """A run number from 0 for each chosen pipe. A run starts at the best pipe left, and spreads to its neighbours."""
    among = links[chosen][:, chosen].sorted_indices()
    starts, neighbours, lengths = among.indptr.tolist(), among.indices.tolist(), km[chosen].tolist()
    run, count = [-1] * len(chosen), 0
    for seed in range(len(chosen)):
        if run[seed] >= 0:
            continue
        run[seed], members, total = count, [seed], lengths[seed]
        for member in members:
            for other in neighbours[starts[member] : starts[member + 1]]:
                if run[other] < 0 and total + lengths[other] <= most_km:
                    run[other], total = count, total + lengths[other]
                    members.append(other)
        count += 1
    return np.array(run, dtype=np.int64)
