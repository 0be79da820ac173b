"""From a layer to a data frame."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd
from qgis.core import (
    Qgis,
    QgsCoordinateReferenceSystem,
    QgsCoordinateTransform,
    QgsCsException,
    QgsFeature,
    QgsFeatureRequest,
    QgsField,
    QgsProcessingContext,
)
from qgis.PyQt.QtCore import QDate, QDateTime, QMetaType, Qt, QVariant

from ...modelling.columns.column import find_field
from ...modelling.errors import InputError
from ...modelling.geometry import GEOMETRY
from ...modelling.limits import refuse_too_many_rows
from ...modelling.progress import Progress
from ..garbage import garbage_collection_paused
from .bulk_read import Coded, stored_batches
from .shapes import shapes_of
from .sources import Source

BATCH = 5000
_PLAIN = {str, int, float, bool}


@dataclass(frozen=True)
class Layer:
    """The frame's index is the feature id, and its texts are categorical.

    `features` are kept, in batches, where they cannot be read again.
    """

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
    refuse_too_many_rows(source.name, source.count)
    all_names = source.fields.names()
    # Whether a field named fid can be the output's key depends on its values.
    asked = [*names, "fid"] if keep_features else names
    wanted = list(dict.fromkeys(found for name in asked if (found := find_field(name, all_names))))
    with_geometry = crs is not None and source.has_geometry
    if with_geometry and GEOMETRY in wanted:
        raise InputError(f"The field '{GEOMETRY}' of '{source.name}' cannot be used under that name. Rename it.")
    kept: list[list[QgsFeature]] = []
    fields = [source.fields.field(name) for name in wanted]
    if source.stored:
        batches = stored_batches(source.stored, wanted, with_geometry)
    else:
        plain = feature_batches(source, wanted, with_geometry, kept if keep_features else None)
        batches = ((ids, list(map(_column, columns, fields)), wkb) for ids, columns, wkb in plain)
    transform = None
    if crs is not None and crs != source.crs and crs.isValid() and source.crs.isValid():
        transform = QgsCoordinateTransform(source.crs, crs, context.transformContext())

    ids, shapes, values, done = [np.empty(0, np.int64)], [np.empty(0, object)], [list[Any]() for _ in wanted], 0
    with garbage_collection_paused():
        for batch_ids, columns, wkb in batches:
            ids.append(batch_ids)
            for so_far, column in zip(values, columns, strict=True):
                so_far.append(column)
            try:
                shapes.append(shapes_of(wkb, transform))
            except QgsCsException:
                raise source.misplaced() from None
            # Some layers cannot tell their count beforehand.
            refuse_too_many_rows(source.name, done := done + len(batch_ids))
            progress.update(min(done / max(source.count, 1), 1))
    data = {}
    for field in fields:
        data[field.name()] = _joined(values.pop(0) or [_column([], field)], progress)
    if with_geometry:
        data[GEOMETRY] = pd.Series(np.concatenate(shapes), dtype=object)
    frame = pd.DataFrame(data, index=pd.RangeIndex(done), copy=False)
    frame.index = pd.Index(np.concatenate(ids))
    if source.stored and not frame.index.is_monotonic_increasing:
        # SQLite may have gone by an index of the fields.
        frame = frame.sort_index()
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
        if (
            source.is_text_file
            and not source.tidy
            and "\ufffd" in "".join(v for column in columns for v in column if type(v) is str)
        ):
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


def _column(values: Sequence[Any], field: QgsField) -> Any:
    kinds = set(map(type, values)) - {type(None)} if field.isNumeric() or field.type() == QMetaType.Type.Bool else {str}
    if not kinds <= {int, float, bool}:
        return Coded(*pd.factorize(np.fromiter(values, dtype=object, count=len(values))))
    numbers = np.array(values, dtype=float)
    if float in kinds or field.type() == QMetaType.Type.Double:
        return numbers
    # Ids can be too long for a float to hold.
    if (np.abs(numbers) >= 2**53).any():
        return pd.array(values, dtype="Int64")
    return pd.arrays.IntegerArray(np.nan_to_num(numbers).astype(np.int64), np.isnan(numbers))


def _joined(parts: list[Any], progress: Progress) -> pd.Series:
    progress.check()
    if not any(isinstance(part, Coded) for part in parts):
        return pd.concat(map(pd.Series, parts), ignore_index=True)
    # A numeric field can hold a stray text in one batch only.
    parts = [part if isinstance(part, Coded) else Coded(*pd.factorize(pd.Series(part))) for part in parts]
    positions, distinct = pd.factorize(np.concatenate([np.asarray(part.distinct, dtype=object) for part in parts]))
    progress.check()
    per_part = np.split(positions, np.cumsum([len(part.distinct) for part in parts]))
    codes = np.concatenate([np.append(own, -1)[part.codes] for part, own in zip(parts, per_part, strict=False)])
    return pd.Series(pd.Categorical.from_codes(codes, pd.Index(distinct, dtype=object)))
