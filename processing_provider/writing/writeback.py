"""What to write into a user's layer: which fields, and which result goes to which feature."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from qgis.core import Qgis, QgsField, QgsVectorLayer
from qgis.PyQt.QtCore import QMetaType

from ...modelling.arrays import Ints
from ...modelling.columns import Column, Table, id_keys, read_ids, read_numbers
from ...modelling.columns.column import SHAPEFILE_NAME_LENGTH
from ...modelling.errors import InputError, listed
from ...modelling.fields import Field
from ...modelling.fields.catalogue import OUTPUTS
from ...modelling.fields.ownership import UNMISTAKABLE, own_fields, prefixes
from ...modelling.formulas import original_text
from .editing import is_shapefile, marked_fields
from .features import qgs_field

_SHAPEFILE_SIZES = {QMetaType.Type.QString: (254, 0), QMetaType.Type.Double: (20, 8), QMetaType.Type.Int: (9, 0)}
_POSTGRES_TYPES = {
    QMetaType.Type.Int: "int4",
    QMetaType.Type.LongLong: "int8",
    QMetaType.Type.Double: "float8",
    QMetaType.Type.Bool: "bool",
    QMetaType.Type.QDate: "date",
    QMetaType.Type.QDateTime: "timestamp",
}
_STORED = (Qgis.FieldOrigin.Provider, Qgis.FieldOrigin.Edit)


def result_fields(names: Sequence[str], tools: Sequence[Sequence[Field]] = OUTPUTS) -> list[str]:
    """Those of a layer's fields that are some tool's output."""
    ours = {name for tool in tools for prefix in prefixes(names, tool) for name in own_fields(names, tool, prefix)}
    return [name for name in names if name in ours]


def as_before_saving(results: Table) -> Table:
    """Results from a CSV, without the apostrophes that kept their texts from being formulas."""
    frame = results.frame.copy()
    for name in frame.columns[frame.dtypes == "object"]:
        frame[name] = frame[name].map(original_text, na_action="ignore").astype(object)
    return replace(results, frame=frame)


def typed(results: Table, field: QgsField) -> tuple[QgsField, pd.Series]:
    """A field and its values. A CSV has only texts, so our own fields get their declared type back."""
    name, names = field.name(), results.frame.attrs["fields"]
    declared = [f for tool in OUTPUTS for prefix in prefixes(names, tool) for f in tool if f.matches(name, prefix)]
    if field.isNumeric() or not declared or declared[0].kind is str:
        return field, results.frame[name]
    numbers = pd.Series(read_numbers(results.column(name)), results.frame.index)
    made = qgs_field(replace(declared[0], name=name, alias=field.alias()), "")
    return made, numbers.astype("Int64") if declared[0].kind is int else numbers


def stale_fields(layer: QgsVectorLayer, written: Sequence[str]) -> list[str]:
    """Our fields for horizons that the new results lack. Left alone, they would be read against the new base year."""
    siblings = [(field, prefix) for tool in OUTPUTS for prefix in prefixes(written, tool) for field in tool]
    fresh, ours = {name.casefold() for name in written}, _ours(layer)
    return [
        name
        for name in layer.fields().names()
        if name in ours
        and name.casefold() not in fresh
        and any(f.placeholder and f.matches(name, p) for f, p in siblings)
    ]


def place_fields(
    layer: QgsVectorLayer, fields: Sequence[QgsField], id_field: str, overwrite: bool
) -> tuple[list[str], list[QgsField]]:
    """The name that each field has in the layer, and the fields that must be added to it."""
    existing = {field.name().casefold(): field for field in layer.fields()}
    keys = {id_field, *(layer.fields().at(index).name() for index in layer.primaryKeyAttributes())}
    names, added, ours = [], [], _ours(layer)
    for field in fields:
        there = existing.get(field.name().casefold())
        names.append((there or field).name())
        if there is None:
            added.append(_fitted(field, layer))
        elif there.name() in keys or layer.fields().fieldOrigin(layer.fields().indexOf(there.name())) not in _STORED:
            raise InputError(
                f"'{there.name()}' of '{layer.name()}' is its id, or is not stored in it. Leave it out of FIELDS."
            )
        elif not _holds(there, field):
            raise InputError(
                f"'{there.name()}' of '{layer.name()}' is of a type that cannot hold the results. Rename it."
            )
    theirs = [name for name in names if name.casefold() in existing and name not in ours]
    if theirs and not overwrite:
        raise InputError(
            f"'{layer.name()}' has its own field {listed(theirs)}, which this tool did not add. "
            "Leave it out of FIELDS, predict again with a PREFIX, or set OVERWRITE to replace its values."
        )
    return names, added


def match_features(results: Column, target: Column) -> Ints:
    """For each result, the row of the target with its id, or -1."""
    wanted, known = read_ids(results), read_ids(target)
    known_keys, keys = id_keys(wanted, known)
    if (keys < 0).all():
        raise results.error(
            f"matches no id in '{target.table}'. It has {listed(pd.unique(wanted), 3)}, while the target has "
            f"{listed(pd.unique(known), 3)}. Check TARGET_ID and INPUT_ID."
        )
    uses = [np.bincount(numbers + 1, minlength=len(known) + 1) for numbers in (keys, known_keys)]
    shared = (uses[0] > 0) & (uses[1] > 0)
    shared[0] = False
    for column, ids, numbers, used in ((results, wanted, keys, uses[0]), (target, known, known_keys, uses[1])):
        repeated = (shared & (used > 1))[numbers + 1]
        if repeated.any():
            raise column.error(
                f"is ambiguous: {listed(pd.unique(ids[repeated]), 5)} is on more than one feature. Nothing was written."
            )
    rows = np.full(len(known) + 1, -1)
    rows[known_keys[known_keys >= 0]] = np.flatnonzero(known_keys >= 0)
    return rows[keys]


def _ours(layer: QgsVectorLayer) -> set[str]:
    """Those that were added here, and those of a prediction. A register may well have its own renew_year."""
    predictions = [tool for tool in OUTPUTS if len(tool) >= UNMISTAKABLE]
    return marked_fields(layer) | set(result_fields(layer.fields().names(), predictions))


def _holds(there: QgsField, field: QgsField) -> bool:
    if field.type() == QMetaType.Type.Double:
        return there.type() == QMetaType.Type.Double and (there.length() <= 0 or there.precision() > 0)
    return bool(there.isNumeric() if field.isNumeric() else there.type() == field.type())


def _fitted(field: QgsField, layer: QgsVectorLayer) -> QgsField:
    made = QgsField(field.name(), field.type())
    made.setAlias(field.alias())
    if layer.providerType() == "postgres":
        made.setTypeName(_POSTGRES_TYPES.get(field.type(), "text"))
        # Saving an edit session fails unless a field comes back from the database exactly as it was given.
        made.setLength(-1)
        made.setAlias("")
    if is_shapefile(layer):
        if len(field.name().encode()) > SHAPEFILE_NAME_LENGTH:
            raise InputError(f"The name '{field.name()}' is too long for a Shapefile. Predict again without a PREFIX.")
        length, precision = _SHAPEFILE_SIZES.get(field.type(), (18, 0))
        made.setLength(length)
        made.setPrecision(precision)
    return made
