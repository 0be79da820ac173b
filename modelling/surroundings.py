"""One new predictor from another layer: how many features lie near, how far the nearest is, or what lies around."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
import shapely

from .arrays import Flags, Floats, Ints, Texts
from .columns import Table, read_ids
from .errors import InputError
from .geometry import GEOMETRY
from .progress import SILENT, Progress
from .threads import chunks, in_threads

_ROWS_PER_QUERY = 2000


def count_near(
    inputs: pd.DataFrame, features: pd.DataFrame, distance: float, group_by: str = "", progress: Progress = SILENT
) -> Floats:
    """The features within a distance of each row or, with `group_by`, of any row of its group, each counted once."""
    shapes, others = _shapes(inputs), _shapes(features)
    collected = shapely.get_type_id(others) == shapely.GeometryType.MULTIPOINT
    others = np.r_[others[~collected], shapely.get_parts(others[collected])]
    group = np.arange(len(inputs))
    if group_by:
        codes = pd.factorize(read_ids(Table.of(inputs, "input").column(group_by)))[0]
        # A row without a group is a group of its own.
        group = pd.factorize(np.where(codes < 0, -1 - group, codes))[0]
    counts, order = np.zeros(len(inputs)), np.argsort(group, kind="stable")
    carried = np.empty(0, dtype=np.int64)
    for rows, found, last in _pairs(shapes, order, others, distance, progress):
        # A group may go on in the next chunk, so its pairs wait.
        keys = np.unique(np.r_[carried, group[rows].astype(np.int64) * len(others) + found])
        waits = keys // len(others) == group[last]
        np.add.at(counts, keys[~waits] // len(others), 1)
        carried = keys[waits]
    np.add.at(counts, carried // len(others), 1)
    return np.where(np.bincount(group, _present(shapes))[group] > 0, counts[group], np.nan)


def distance_to(inputs: pd.DataFrame, features: pd.DataFrame, progress: Progress = SILENT) -> Floats:
    """The metres to the nearest feature, however far."""
    return _nearest(_shapes(inputs), _shapes(features), None, progress)[1].round(2)


def feature_around(
    inputs: pd.DataFrame, features: pd.DataFrame, distance: float, values: pd.Series, progress: Progress = SILENT
) -> Ints:
    """For each row, a feature with the value that covers most of it; else the nearest within the distance; else -1."""
    shapes, others = _shapes(inputs), _shapes(features)
    kinds = pd.factorize(values)[0]
    others = np.where(kinds < 0, np.array(None), others)
    broken = _present(others) & ~shapely.is_valid(others)
    others[broken] = shapely.make_valid(others[broken])
    shapely.prepare(others)
    tree, chosen = shapely.STRtree(others), np.full(len(shapes), -1)
    for part in chunks(len(shapes), _ROWS_PER_QUERY):
        progress.update(0.8 * part.start / len(shapes))
        rows, found = tree.query(shapes[part])
        touching = shapely.intersects(others[found], shapes[part][rows])
        rows, found = rows[touching] + part.start, found[touching]
        contested = np.bincount(rows - part.start)[rows - part.start] > 1
        shared, cover = (
            shapely.intersection(shapely.make_valid(shapes[rows[contested]]), others[found[contested]]),
            np.ones(len(rows)),
        )
        cover[contested] = np.where(
            shapely.get_dimensions(shapes[rows[contested]]) == 2, shapely.area(shared), shapely.length(shared)
        )
        pairs = pd.DataFrame({"row": rows, "found": found, "cover": cover})
        pairs["cover"] = pairs.groupby([rows, kinds[found]])["cover"].transform("sum")
        best = pairs.sort_values(["cover", "found"], ascending=[False, True]).drop_duplicates("row")
        chosen[best["row"]] = best["found"]
    if distance > 0:
        chosen[chosen < 0] = _nearest(shapes[chosen < 0], others, distance, progress.part(0.8, 1))[0]
    return chosen


def _shapes(frame: pd.DataFrame) -> Texts:
    name = frame.attrs.get("name", "the layer")
    if not len(frame):
        raise InputError(f"'{name}' has no features. Check its filter and selection.")
    shapes = frame[GEOMETRY].to_numpy(dtype=object) if GEOMETRY in frame.columns else np.full(len(frame), None)
    shapes = np.where(shapely.is_geometry(shapes), shapes, np.array(None))
    if not _present(shapes).any():
        raise InputError(f"'{name}' has no geometry, so nothing can be measured from it.")
    return shapes


def _present(shapes: Texts) -> Flags:
    return shapely.is_geometry(shapes) & ~shapely.is_empty(shapes)


def _pairs(
    shapes: Texts, order: Ints, others: Texts, distance: float, progress: Progress
) -> Iterator[tuple[Ints, Ints, int]]:
    """Rows and the features near them, a chunk of `order` at a time, with the chunk's last row."""
    tree = shapely.STRtree(others)
    for part in chunks(len(order), _ROWS_PER_QUERY):
        progress.update(part.start / len(order))
        rows, found = tree.query(shapes[order[part]], "dwithin", distance)
        yield order[part][rows], found, int(order[part][-1])


def _nearest(shapes: Texts, others: Texts, reach: float | None, progress: Progress) -> tuple[Ints, Floats]:
    tree = shapely.STRtree(others)
    chosen, distances = np.full(len(shapes), -1), np.full(len(shapes), np.nan)

    def search(part: slice) -> None:
        (rows, found), metres = tree.query_nearest(shapes[part], reach, return_distance=True, all_matches=False)
        chosen[rows + part.start], distances[rows + part.start] = found, metres

    in_threads(search, chunks(len(shapes), _ROWS_PER_QUERY), progress)
    return chosen, distances
