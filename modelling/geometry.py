"""Where pipes are and how long they are."""

import numpy as np
import pandas as pd
import shapely

from .arrays import Floats

GEOMETRY = "geometry"


def measure(frame: pd.DataFrame) -> tuple[Floats, Floats]:
    """Each row's centre (x, y) and length, in metres; NaN where there is no geometry or it is no line.

    A `geometry` column holds shapely geometries in metres. A GeoDataFrame may be in any CRS.
    """
    centres, lengths = np.full((len(frame), 2), np.nan), np.full(len(frame), np.nan)
    if GEOMETRY not in frame.columns:
        return centres, lengths
    series = frame[GEOMETRY]
    if getattr(series, "crs", None) is not None and series.notna().any():
        series = series.to_crs(series.estimate_utm_crs())
    shapes = series.to_numpy(dtype=object)
    rows = np.flatnonzero(shapely.is_geometry(shapes))
    coordinates, owners = shapely.get_coordinates(shapely.centroid(shapes[rows]), return_index=True)
    centres[rows[owners]] = coordinates
    centres[~np.isfinite(centres).all(axis=1)] = np.nan
    lines = rows[shapely.get_dimensions(shapes[rows]) == 1]
    lengths[lines] = shapely.length(shapes[lines])
    return centres, np.where(np.isfinite(lengths) & (lengths > 0), lengths, np.nan)
