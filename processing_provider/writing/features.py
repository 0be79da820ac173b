"""From a table's rows and declared fields to QGIS's features and fields."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pandas as pd
import shapely
from qgis.core import QgsFeature, QgsField, QgsFields
from qgis.PyQt.QtCore import QDate, QMetaType

from ...modelling.fields import Field
from ...modelling.geometry import GEOMETRY
from ..reading.frames import BATCH
from ..reading.shapes import geometry_of

_TYPES = {int: QMetaType.Type.Int, float: QMetaType.Type.Double, str: QMetaType.Type.QString}


def qgs_field(field: Field, prefix: str) -> QgsField:
    made = QgsField(prefix + field.name, _TYPES[field.kind])
    made.setAlias(field.alias)
    return made


def qgs_fields(each: Iterable[QgsField]) -> QgsFields:
    fields = QgsFields()
    for field in each:
        fields.append(field)
    return fields


def rows_of(table: pd.DataFrame) -> Iterator[tuple[Any, ...]]:
    columns = []
    for _, values in table.items():
        plain = values.to_numpy(dtype=object, copy=True)
        if values.dtype.kind == "M":
            plain = np.array([QDate(day) for day in values.fillna(pd.Timestamp(0)).dt.date], dtype=object)
        plain[values.isna().to_numpy()] = None
        columns.append(plain.tolist())
    return zip(*columns, strict=True)


def new_features(frame: pd.DataFrame) -> Iterator[list[QgsFeature]]:
    for start in range(0, len(frame), BATCH):
        part = frame.iloc[start : start + BATCH]
        batch = [QgsFeature() for _ in range(len(part))]
        for feature, row in zip(batch, rows_of(part.drop(columns=GEOMETRY, errors="ignore")), strict=True):
            feature.setAttributes(list(row))
        if GEOMETRY in part:
            for feature, wkb in zip(batch, shapely.to_wkb(part[GEOMETRY].to_numpy()), strict=True):
                feature.setGeometry(geometry_of(wkb))
        yield batch
