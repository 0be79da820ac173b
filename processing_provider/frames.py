"""From a layer to a data frame."""

import struct
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd
import shapely
from qgis.core import (
    Qgis,
    QgsCoordinateReferenceSystem,
    QgsCoordinateTransform,
    QgsCsException,
    QgsFeature,
    QgsFeatureRequest,
    QgsField,
    QgsGeometry,
    QgsLineString,
    QgsProcessingContext,
)
from qgis.PyQt.QtCore import QDate, QDateTime, QMetaType, Qt, QVariant

from ..modelling.arrays import Floats
from ..modelling.columns.column import find_field
from ..modelling.errors import InputError
from ..modelling.geometry import GEOMETRY
from ..modelling.progress import Progress
from .garbage import garbage_collection_paused
from .sources import Source

BATCH = 5000
_LINE_HEADER_BYTES = 9
# The start of little-endian WKB for points, lines and polygons, single or multiple, with or without Z.
_SIMPLE_HEADERS = {struct.pack("<BI", 1, kind + z) for kind in range(1, 7) for z in (0, 1000)}
_PLAIN = {str, int, float, bool}


@dataclass(frozen=True)
class Layer:
    """The frame's index is the feature id. `features` are kept, in batches, where they cannot be read again."""

    source: Source
    frame: pd.DataFrame
    features: list[list[QgsFeature]]


def read_layer(
    source: Source,
    names: Iterable[str],
    context: QgsProcessingContext,
    progress: Progress,
    crs: QgsCoordinateReferenceSystem | None = None,
    keep_features: bool = False,
) -> Layer:
    """The named fields that exist and, given a `crs` in metres, the geometry in it."""
    all_names = source.fields.names()
    # Whether a field named fid can be the output's key depends on its values.
    asked = [*names, "fid"] if keep_features else names
    wanted = list(dict.fromkeys(found for name in asked if (found := find_field(name, all_names))))
    with_geometry = crs is not None and source.has_geometry
    if with_geometry and GEOMETRY in wanted:
        raise InputError(f"The field '{GEOMETRY}' of '{source.name}' cannot be used under that name. Rename it.")
    kept: list[list[QgsFeature]] = []
    if source.stored:
        batches = source.stored.batches(wanted, with_geometry, BATCH)
    else:
        batches = feature_batches(source, wanted, with_geometry, kept if keep_features else None)

    ids, shapes, values = list[int](), list[Any](), [list[Any]() for _ in wanted]
    with garbage_collection_paused():
        for batch_ids, columns, wkb in batches:
            ids += batch_ids
            for so_far, column in zip(values, columns, strict=True):
                so_far += column
            shapes.append(_shapes(wkb))
            progress.update(min(len(ids) / max(source.count, 1), 1))
        data = {name: _series(values.pop(0), source.fields.field(name)) for name in wanted}
    if crs is not None and with_geometry:
        drawn = np.concatenate([np.empty(0, dtype=object), *shapes])
        data[GEOMETRY] = pd.Series(_reprojected(drawn, source, crs, context), dtype=object)
    frame = pd.DataFrame(data, index=pd.RangeIndex(len(ids)), copy=False)
    frame.index = pd.Index(np.array(ids, dtype=np.int64))
    frame.attrs.update(name=source.name, fields=all_names)
    return Layer(source, frame, kept)


def in_batches(features: Iterator[QgsFeature]) -> Iterator[list[QgsFeature]]:
    while batch := list(islice(features, BATCH)):
        yield batch


def feature_batches(
    source: Source, names: list[str], with_geometry: bool, kept: list[list[QgsFeature]] | None
) -> Iterator[tuple[Any, list[Any], Any]]:
    """Feature ids, a column for each name, and WKB. The features themselves are added to `kept`."""
    indices, request = [source.fields.indexOf(name) for name in names], QgsFeatureRequest()
    if kept is None:
        if not with_geometry:
            request.setFlags(Qgis.FeatureRequestFlag.NoGeometry)
        request.setSubsetOfAttributes(indices)
    for batch in in_batches(source.iterate(request)):
        if kept is not None:
            kept.append(batch)
        columns = list(zip(*[feature.attributes() for feature in batch], strict=True))
        if source.is_text_file and "\ufffd" in "".join(v for column in columns for v in column if type(v) is str):
            raise InputError(
                f"'{source.name}' is not in the text encoding that QGIS assumes, so its accents would be lost. "
                "Save it as 'CSV UTF-8', or choose its encoding under Layer Properties, Source."
            )
        wkb = [feature.geometry().asWkb().data() or None for feature in batch] if with_geometry else []
        yield [feature.id() for feature in batch], [plain_values(columns[index]) for index in indices], wkb


def plain_values(values: Sequence[Any]) -> Sequence[Any]:
    if set(map(type, values)) <= _PLAIN:
        return values
    return [value if type(value) in _PLAIN else _from_qt(value) for value in values]


def _from_qt(value: Any) -> str | None:
    if value is None or isinstance(value, QVariant):
        return None
    if isinstance(value, QDate | QDateTime):
        return str(value.toString(Qt.DateFormat.ISODate)) or None
    return str(value)


def _series(values: list[Any], field: QgsField) -> pd.Series:
    kinds = set(map(type, values)) - {type(None)} if field.isNumeric() or field.type() == QMetaType.Type.Bool else {str}
    if not kinds <= {int, float, bool}:
        return pd.Series(np.fromiter(values, dtype=object, count=len(values)), dtype=object, copy=False)
    numbers = np.array(values, dtype=float)
    if float in kinds:
        return pd.Series(numbers)
    # Ids can be too long for a float to hold.
    exact = pd.array(values, dtype="Int64") if (np.abs(numbers) >= 2**53).any() else None
    return pd.Series(
        pd.arrays.IntegerArray(np.nan_to_num(numbers).astype(np.int64), np.isnan(numbers)) if exact is None else exact
    )


def _shapes(wkb: list[bytes | None]) -> Any:
    """shapely reads no curves, and not every version reads M values. A layer's declared type may hide both."""
    if not {data[:5] for data in wkb if data} <= _SIMPLE_HEADERS:
        wkb = [data and _simplified(data) for data in wkb]
    with np.errstate(invalid="ignore"):
        return shapely.from_wkb(np.array(wkb, dtype=object), on_invalid="ignore")


def _simplified(wkb: bytes) -> bytes | None:
    geometry = QgsGeometry()
    geometry.fromWkb(wkb)
    if geometry.isNull():
        return None
    straight = geometry.constGet().segmentize()
    straight.dropMValue()
    return straight.asWkb().data()


def _reprojected(shapes: Any, source: Source, crs: QgsCoordinateReferenceSystem, context: QgsProcessingContext) -> Any:
    if crs == source.crs or not (crs.isValid() and source.crs.isValid()):
        return shapes
    transform = QgsCoordinateTransform(source.crs, crs, context.transformContext())

    def moved(points: Floats) -> Floats:
        """All points as one line, which QGIS transforms in one call."""
        line = QgsLineString(*points.T.tolist())
        line.transform(transform)
        return np.frombuffer(line.asWkb().data(), offset=_LINE_HEADER_BYTES).reshape(-1, 2).copy()

    try:
        return shapely.transform(shapes, moved) if shapely.count_coordinates(shapes) else shapes
    except QgsCsException:
        raise source.misplaced() from None
