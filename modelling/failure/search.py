"""Finding a break's pipe, by its id or its place."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import shapely

from ..arrays import Flags, Floats, Ints, Texts
from ..columns import Dates, id_keys
from ..geometry import GEOMETRY
from ..network import Network
from ..ordering import Axes, digest, uniform
from ..progress import Progress
from ..threads import chunks

DAYS, _BREAKS_PER_QUERY = 372, 5000
# In metres: further than any two places, and what a change of CRS may add to a distance.
_FAR, _SAME_DISTANCE = 1e8, 0.001


def moment_of(dates: Dates) -> Floats:
    """When a pipe was laid, lined or retired. A bare year means its end: that year's breaks led to the work."""
    return dates.year + np.nan_to_num((dates.day - 0.25) / DAYS, nan=1.0)


@dataclass(frozen=True)
class Pipes:
    """What breaks are linked to. `shapes` are in the same metres as the breaks, and `order` settles ties.

    Features that are `absent` are no pipes, and get no breaks.
    """

    network: Network
    shapes: Texts | None
    axes: Axes
    order: Ints
    absent: Flags


class Search:
    """Choosing among a break's candidate pipes: one that existed then, and of those the nearest."""

    def __init__(self, pipes: Pipes, time: Floats, places: Floats, progress: Progress) -> None:
        self.network = network = pipes.network
        self.order, self.time, self.progress = pipes.order, time, progress
        self.shapes = np.full(len(network), None) if pipes.shapes is None else pipes.shapes
        self.points = np.where(np.isnan(places[:, 0]), np.array(None), shapely.points(np.nan_to_num(places)))
        self.laid = np.nan_to_num(moment_of(network.installed), nan=-np.inf)
        self.retired = np.where(pipes.absent, -np.inf, np.nan_to_num(moment_of(network.retired), nan=np.inf))

    def by_id(self, ids: Texts) -> tuple[Ints, Floats]:
        self.progress.check()
        known, wanted = (pd.DataFrame({"id": keys}).reset_index() for keys in id_keys(ids, self.network.ids))
        self.progress.check()
        pairs = wanted[wanted["id"] >= 0].merge(known, on="id")
        return self._choose(np.arange(len(ids)), pairs["index_x"].to_numpy(), pairs["index_y"].to_numpy())

    def by_place(self, entries: Ints, reach: float) -> tuple[Ints, Floats]:
        rows, distances = np.full(len(entries), -1), np.full(len(entries), np.nan)
        if not len(entries):
            return rows, distances
        self.progress.check()
        tree = shapely.STRtree(self.shapes)
        for part in chunks(len(entries), _BREAKS_PER_QUERY):
            self.progress.check()
            found, row = tree.query(self.points[entries[part]], "dwithin", reach)
            in_time = ~(self.time[entries[part][found]] >= self.retired[row])
            rows[part], distances[part] = self._choose(entries[part], found[in_time], row[in_time])
        return rows, distances

    def _choose(self, entries: Ints, which: Ints, row: Ints) -> tuple[Ints, Floats]:
        """For each of the entries, the best of its candidates: the pairs of a position among them and a row."""
        time = self.time[entries[which]]
        absence = np.where(time >= self.retired[row], 2, time < self.laid[row])
        distance = shapely.distance(self.points[entries[which]], self.shapes[row])
        badness = pd.Series(absence * _FAR + np.nan_to_num(distance, nan=_FAR / 2).clip(max=_FAR / 2))
        equal = np.flatnonzero(badness <= badness.groupby(which).transform("min") + _SAME_DISTANCE)
        equal = equal[np.lexsort((self.order[row[equal]], which[equal]))]
        # Where no place tells pipes apart, each gets its share of breaks by length, by a lot that repeats.
        turn = np.arange(len(equal)) - np.searchsorted(which[equal], which[equal])
        wait = -np.log(uniform(digest(time[equal], turn), 0)) / np.nan_to_num(self.network.lengths[row[equal]], nan=1)
        best = equal[np.lexsort((wait, which[equal]))[turn == 0]]
        rows, distances = np.full(len(entries), -1), np.full(len(entries), np.nan)
        rows[which[best]], distances[which[best]] = row[best], distance[best]
        return rows, distances


def shapes_of(pipes: pd.DataFrame, breaks: pd.DataFrame) -> tuple[Texts | None, pd.DataFrame]:
    """The pipes' geometries, and the breaks in the same metres. GeoDataFrames may be in any CRS."""
    if GEOMETRY not in pipes.columns:
        return None, breaks
    series = pipes[GEOMETRY]
    if getattr(series, "crs", None) is not None and series.notna().any():
        series = series.to_crs(series.estimate_utm_crs())
        if getattr(breaks, "crs", None) is not None:
            moved = pd.Series(breaks[GEOMETRY].to_crs(series.crs).to_numpy(dtype=object), breaks.index, dtype=object)
            breaks = pd.DataFrame(breaks).assign(**{GEOMETRY: moved})
    shapes = series.to_numpy(dtype=object)
    return np.where(shapely.is_geometry(shapes), shapes, np.array(None)), breaks
