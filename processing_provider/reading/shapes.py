"""From a layer's WKB to shapely geometries in metres."""

import struct
from typing import Any

import numpy as np
import shapely
from qgis.core import QgsCoordinateTransform, QgsGeometry

from ...modelling.arrays import Floats

# The start of little-endian WKB for points, lines and polygons, single or multiple, with or without Z.
_SIMPLE_HEADERS = {struct.pack("<BI", 1, kind + z) for kind in range(1, 7) for z in (0, 1000)}
_LINE_HEADER = struct.Struct("<BII")


def shapes_of(wkb: list[bytes | None], transform: QgsCoordinateTransform | None) -> Any:
    """shapely reads no curves, and not every version reads M values. A layer's declared type may hide both."""
    if not {data[:5] for data in wkb if data} <= _SIMPLE_HEADERS:
        wkb = [data and _simplified(data) for data in wkb]
    with np.errstate(invalid="ignore"):
        shapes = shapely.from_wkb(np.array(wkb, dtype=object), on_invalid="ignore")
    # 0, 0 is how a missing place is often stored.
    shapes[~shapely.bounds(shapes).any(axis=1)] = None
    if transform is not None and shapely.count_coordinates(shapes):
        shapes = shapely.transform(shapes, lambda points: _moved(points, transform))
        shapes[~np.isfinite(shapely.bounds(shapes)).all(axis=1)] = None
    return shapes


def geometry_of(wkb: bytes) -> QgsGeometry:
    geometry = QgsGeometry()
    geometry.fromWkb(wkb)
    return geometry


def _simplified(wkb: bytes) -> bytes | None:
    geometry = geometry_of(wkb)
    if geometry.isNull():
        return None
    straight = geometry.constGet().segmentize()
    straight.dropMValue()
    return straight.asWkb().data()


def _moved(points: Floats, transform: QgsCoordinateTransform) -> Floats:
    """All points as one line, which QGIS transforms in one call."""
    line = geometry_of(_LINE_HEADER.pack(1, 2, len(points)) + points.tobytes())
    line.transform(transform)
    return np.frombuffer(line.asWkb().data(), offset=_LINE_HEADER.size).reshape(-1, 2).copy()
