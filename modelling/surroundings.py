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

_ROWS_PER_QUERY, _PAIRS_PER_QUERY = 2000, 200_000
_MOST_VERTICES = 64
# Off the middle, where a drawn line is unlikely to run along a cut.
_CUT = 0.4871
# Features within a millimetre are equally near, whatever rounding their CRS has brought.
_TIE = 0.001


def count_near(
    inputs: pd.DataFrame, features: pd.DataFrame, distance: float, group_by: str = "", progress: Progress = SILENT
) -> Floats:
    """The features within a distance of each row or, with `group_by`, of any row of its group, each counted once."""
    shapes, others = _shapes(inputs), _shapes(features)
    collected = shapely.get_type_id(others) == shapely.GeometryType.MULTIPOINT
    others = np.r_[others[~collected], shapely.get_parts(others[collected])]
    pieces, owners = _in_pieces(others, progress)
    group = np.arange(len(inputs))
    if group_by:
        codes = pd.factorize(read_ids(Table.of(inputs, "input").column(group_by)))[0]
        # A row without a group is a group of its own.
        group = pd.factorize(np.where(codes < 0, -1 - group, codes))[0]
    counts, order = np.zeros(len(inputs)), np.argsort(group, kind="stable")
    carried = np.empty(0, dtype=np.int64)
    for rows, found, last in _pairs(shapes, order, pieces, distance + _TIE, progress):
        # A group may go on in the next chunk, so its pairs wait.
        keys = pd.unique(np.r_[carried, group[rows].astype(np.int64) * len(others) + owners[found]])
        waits = keys // len(others) == group[last]
        np.add.at(counts, keys[~waits] // len(others), 1)
        carried = keys[waits]
    np.add.at(counts, carried // len(others), 1)
    return np.where(np.bincount(group, _present(shapes))[group] > 0, counts[group], np.nan)


def distance_to(inputs: pd.DataFrame, features: pd.DataFrame, progress: Progress = SILENT) -> Floats:
    """The metres to the nearest feature, however far."""
    shapes, tree = _shapes(inputs), shapely.STRtree(_in_pieces(_shapes(features), progress)[0])
    distances = np.full(len(shapes), np.nan)

    def search(part: slice) -> None:
        (rows, _), metres = tree.query_nearest(shapes[part], return_distance=True, all_matches=False)
        distances[rows + part.start] = metres

    in_threads(search, chunks(len(shapes), _ROWS_PER_QUERY), progress)
    return distances.round(2)


def feature_around(
    inputs: pd.DataFrame, features: pd.DataFrame, distance: float, values: pd.Series, progress: Progress = SILENT
) -> Ints:
    """For each row, a feature with the value that covers most of it; else the nearest within the distance; else -1.

    A tie goes to the value that sorts first.
    """
    shapes, others = _shapes(inputs), _shapes(features)
    kinds = pd.factorize(values, sort=True)[0]
    pieces, owners = _in_pieces(np.where(kinds < 0, np.array(None), others), progress)
    for part in chunks(len(pieces), _ROWS_PER_QUERY):
        progress.check()
        pieces[part] = _valid(pieces[part])
    kinds, tree, chosen = kinds[owners], shapely.STRtree(pieces), np.full(len(shapes), -1)

    def choose(rows: Ints, found: Ints, merit: Floats) -> None:
        order = np.lexsort((kinds[found], -merit, rows))
        best = order[np.unique(rows[order], return_index=True)[1]]
        chosen[rows[best]] = owners[found[best]]

    def search(part: slice) -> None:
        rows, found = tree.query(shapes[part], "intersects")
        choose(rows + part.start, found, _cover(shapes[part], pieces, rows, found, kinds[found]))
        apart = np.flatnonzero(chosen[part] < 0) + part.start
        if distance > 0 and len(apart):
            (rows, _), metres = tree.query_nearest(shapes[apart], distance + _TIE, True, all_matches=False)
            tied, found = tree.query(shapes[apart[rows]], "dwithin", metres + _TIE)
            choose(apart[rows][tied], found, np.zeros(len(found)))

    in_threads(search, chunks(len(shapes), _ROWS_PER_QUERY), progress)
    return chosen


def _cover(shapes: Texts, pieces: Texts, rows: Ints, found: Ints, kinds: Ints) -> Floats:
    """For each pair, how much of the row lies under that kind of feature; 0 where no other kind competes."""
    least, most = np.full(len(shapes), kinds.max(initial=0)), np.zeros(len(shapes), dtype=kinds.dtype)
    np.minimum.at(least, rows, kinds)
    np.maximum.at(most, rows, kinds)
    contested, cover = (least < most)[rows], np.zeros(len(rows))
    covered = _valid(shapes[rows[contested]])
    shared = shapely.intersection(covered, pieces[found[contested]])
    cover[contested] = np.where(shapely.get_dimensions(covered) == 2, shapely.area(shared), shapely.length(shared))
    return pd.Series(cover).groupby([rows, kinds]).transform("sum").to_numpy().round(2)


def _valid(shapes: Texts) -> Texts:
    mended, broken = shapes.copy(), ~shapely.is_valid(shapes)
    mended[broken] = shapely.make_valid(shapes[broken])
    return mended


def _in_pieces(shapes: Texts, progress: Progress) -> tuple[Texts, Ints]:
    """Small pieces, each with its row. Measuring against a whole river or soil zone would visit all its vertices."""
    is_large = shapely.get_num_coordinates(shapes) > _MOST_VERTICES
    owners = np.flatnonzero(_present(shapes) & ~is_large).tolist()
    pieces = shapes[owners].tolist()
    for row in np.flatnonzero(is_large).tolist():
        waiting = shapely.get_parts(_valid(shapes[row : row + 1])).tolist()
        while waiting:
            progress.check()
            piece = waiting.pop()
            west, south, east, north = piece.bounds
            if shapely.get_num_coordinates(piece) <= _MOST_VERTICES or max(east - west, north - south) < 1:
                pieces.append(piece)
                owners.append(row)
                continue
            first, second = ([west - 1, south - 1, east + 1, north + 1] for _ in range(2))
            axis = int(north - south > east - west)
            first[axis + 2] = second[axis] = first[axis] + _CUT * (first[axis + 2] - first[axis])
            waiting += [shapely.clip_by_rect(piece, *half) for half in (first, second)]
    return np.fromiter(pieces, dtype=object), np.array(owners, dtype=np.int64)


def _shapes(frame: pd.DataFrame) -> Texts:
    name = frame.attrs.get("name", "the layer")
    if not len(frame):
        raise InputError(f"'{name}' has no features. Check its filter and selection.")
    shapes = frame[GEOMETRY].to_numpy(dtype=object) if GEOMETRY in frame.columns else np.full(len(frame), None)
    shapes = np.where(shapely.is_geometry(shapes), shapes, np.array(None))
    if not _present(shapes).any():
        raise InputError(
            f"'{name}' has no geometry, so nothing can be measured from it. If it has X and Y fields, run "
            "Create points layer from table first."
        )
    return shapes


def _present(shapes: Texts) -> Flags:
    return shapely.is_geometry(shapes) & ~shapely.is_empty(shapes)


def _pairs(
    shapes: Texts, order: Ints, others: Texts, distance: float, progress: Progress
) -> Iterator[tuple[Ints, Ints, int]]:
    """Rows and the features near them, a chunk of `order` at a time, with the chunk's last row."""
    tree = shapely.STRtree(others)
    start, size = 0, 10
    while start < len(order):
        progress.update(start / len(order))
        part = order[start : start + size]
        rows, found = tree.query(shapes[part], "dwithin", distance)
        yield part[rows], found, int(part[-1])
        # Over a long distance, a few rows make as many pairs as thousands do over a short one.
        start, size = start + size, min(2 * size, _ROWS_PER_QUERY, 1 + size * _PAIRS_PER_QUERY // (len(rows) + 1))
