"""Where pipes are and how long they are."""

import numpy as np
import pandas as pd
import shapely
from numpy.typing import NDArray

from .arrays import Floats

GEOMETRY = "geometry"


def in_metres(frame: pd.DataFrame) -> NDArray[np.object_]:
    """Each row's geometry, or None.

    A `geometry` column holds shapely geometries in metres. A GeoDataFrame may be in any CRS.
    """
    if GEOMETRY not in frame.columns:
        return np.full(len(frame), None)
    series = frame[GEOMETRY]
    if getattr(series, "crs", None) is not None and series.notna().any():
        series = series.to_crs(series.estimate_utm_crs())
    shapes = series.to_numpy(dtype=object)
    return np.where(shapely.is_geometry(shapes), shapes, np.array(None))


def measure(frame: pd.DataFrame) -> tuple[Floats, Floats]:
    """Each row's centre (x, y) and length, in metres; NaN where there is no geometry or it is no line."""
    centres, lengths, shapes = np.full((len(frame), 2), np.nan), np.full(len(frame), np.nan), in_metres(frame)
    rows = np.flatnonzero(shapely.is_geometry(shapes))
    points, owners = shapely.get_coordinates(shapes[rows], return_index=True)
    # The mean of the vertices is as good a centre as the centroid, at a tenth of the cost.
    counts = np.bincount(owners, minlength=len(rows))
    sums = np.column_stack([np.bincount(owners, axis, len(rows)) for axis in points.T])
    centres[rows] = sums / np.where(counts > 0, counts, np.nan)[:, None]
    centres[~np.isfinite(centres).all(axis=1)] = np.nan
    lines = rows[shapely.get_dimensions(shapes[rows]) == 1]
    lengths[lines] = shapely.length(shapes[lines])
    return centres, np.where(np.isfinite(lengths) & (lengths > 0), lengths, np.nan)
