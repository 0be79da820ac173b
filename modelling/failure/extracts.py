"""Telling that a layer has only some of the pipes in the break log, and which breaks are then on others."""

import numpy as np

from ..arrays import Flags, Floats

# The share of the placed breaks that must lie away from every pipe for the layer to be taken as an extract.
_AWAY_SHARE = 0.2
_LEAST_BREAKS = 20
# Within this many metres, a break is on the pipe however exact the rest of the log is.
_ON_THE_PIPE = 3.0


def is_extract(by_id: Floats, by_place: Floats, named: Flags, reach: float) -> bool:
    """From the distances of the breaks that were linked by id, and of the rest, with NaN for those out of reach.

    Only the `named` ones were placed as the first were. A break without an id may be placed by its address.
    """
    usual = np.clip(np.quantile(by_id, 0.9), _ON_THE_PIPE, reach) if len(by_id) >= _LEAST_BREAKS else reach
    away = np.count_nonzero(~(by_place <= np.where(named, usual, reach)))
    return bool(away >= max(_AWAY_SHARE * (len(by_id) + len(by_place)), _LEAST_BREAKS))


def beyond_own_breaks(distances: Floats, reach: float) -> Flags:
    """In an extract, the breaks so far from their nearest pipe that most at that distance are other pipes'.

    A pipe's own breaks crowd close to it, while those of others are about as many at any distance. Where nothing
    crowds, the log's places are merely rough, and no break is marked.
    """
    near = np.sort(distances[distances <= reach])
    others_per_metre = np.count_nonzero(near > reach / 2) / max(reach / 2, _ON_THE_PIPE)
    surplus = np.arange(1, len(near) + 1) - 2 * others_per_metre * near
    if surplus.max(initial=0) <= len(near) / 4:
        return np.zeros(len(distances), dtype=bool)
    return distances > max(near[surplus.argmax()], _ON_THE_PIPE)
