"""From a layer to a data frame."""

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
    QgsProcessingContext,
    QgsWkbTypes,
)
from qgis.PyQt.QtCore import QDate, QDateTime, QMetaType, Qt, QVariant

from ..modelling.columns.column import find_field
from ..modelling.errors import InputError
from ..modelling.geometry import GEOMETRY
from ..modelling.progress import Progress
from .sources import Source

BATCH = 5000
_INTEGERS = {QMetaType.Type.Int, QMetaType.Type.UInt, QMetaType.Type.LongLong}
_PLAIN = {str, int, float, bool}


@dataclass(frozen=True)
class Layer:
    """The frame's index is the feature id. `features` are kept, in batches, only where they will be written again."""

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
    wanted = sorted({all_names.index(found) for name in names if (found := find_field(name, all_names))})
    with_geometry = crs is not None and source.has_geometry
    request = QgsFeatureRequest()
    if not keep_features:
        if not with_geometry:
            request.setFlags(Qgis.FeatureRequestFlag.NoGeometry)
        request.setSubsetOfAttributes(wanted)
    reproject = with_geometry and source.crs.isValid() and crs != source.crs
    transform = QgsCoordinateTransform(source.crs, crs, context.transformContext()) if reproject else None

    fields = {index: source.fields.at(index) for index in wanted}
    values: dict[int, list[Any]] = {index: [] for index in wanted}
    ids, shapes, kept = list[int](), list[Any](), []
    for batch in _batches(source.iterate(request)):
        columns = list(zip(*[feature.attributes() for feature in batch], strict=True))
        for index in wanted:
            values[index] += _plain(columns[index])
        ids += [feature.id() for feature in batch]
        if with_geometry:
            shapes.extend(_shapes(batch, source.wkb_type, transform))
        if keep_features:
            kept.append(batch)
        progress.update(min(len(ids) / max(source.count, 1), 1))

    data = {field.name(): _series(values.pop(index), field) for index, field in fields.items()}
    if with_geometry:
        if GEOMETRY in data:
            raise InputError(f"The field '{GEOMETRY}' of '{source.name}' cannot be used under that name. Rename it.")
        data[GEOMETRY] = pd.Series(shapes, dtype=object)
    frame = pd.DataFrame(data, index=pd.RangeIndex(len(ids))).set_axis(ids)
    frame.attrs.update(name=source.name, fields=all_names)
    return Layer(source, frame, kept)


def _batches(features: Iterator[QgsFeature]) -> Iterator[list[QgsFeature]]:
    while batch := list(islice(features, BATCH)):
        yield batch


def _plain(values: Sequence[Any]) -> Sequence[Any]:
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
    kinds = set(map(type, values)) - {type(None)}
    if field.type() in _INTEGERS and kinds <= {int}:
        # Ids can be too long for a float to hold.
        return pd.Series(pd.array(values, dtype="Int64"))
    return pd.Series(np.array(values, dtype=float)) if kinds == {float} else pd.Series(values, dtype=object)


def _shapes(batch: list[QgsFeature], wkb_type: Qgis.WkbType, transform: QgsCoordinateTransform | None) -> Any:
    geometries = [feature.geometry() for feature in batch]
    if QgsWkbTypes.isCurvedType(wkb_type) or QgsWkbTypes.hasM(wkb_type) or wkb_type == Qgis.WkbType.Unknown:
        for geometry in geometries:
            if not geometry.isNull():
                geometry.convertToStraightSegment()
                geometry.get().dropMValue()
    if transform is not None:
        for geometry in geometries:
            try:
                geometry.transform(transform)
            except QgsCsException:
                geometry.set(None)
    with np.errstate(invalid="ignore"):
        return shapely.from_wkb([geometry.asWkb().data() or None for geometry in geometries], on_invalid="ignore")
