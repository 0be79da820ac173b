"""A CSV, sheet or Shapefile as its author meant it: with the real header, intact accents, and only rows of data.

Features keep their ids, so the selection, filter, edits and joins of the user's layer still count.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

from qgis.core import Qgis, QgsFeature, QgsField, QgsFields, QgsVectorLayer

from ...modelling.errors import InputError, listed
from ...modelling.sheet_layout import field_names, only_data
from .table_columns import Columns, cells_of, columns_of, text_of

_NOT_PLAIN = re.compile(r"[^0-9A-Za-z]")


@dataclass(frozen=True)
class TidyTable:
    """`renamed` leads from the names that QGIS shows to the real ones.

    `positions` has the place of each field among the shown ones, or None. `edited` has the shown fields that were
    changed in each feature. With `file_suffices`, the layer adds nothing to the file. `skipped` has the first
    cell of each row that `features` has left out though it has content, by feature id.
    """

    name: str
    fields: QgsFields
    renamed: dict[str, str]
    columns: Columns
    positions: list[int | None]
    edited: dict[int, set[int]]
    file_suffices: bool
    skipped: dict[int, str] = field(default_factory=dict)

    @classmethod
    def behind(cls, layer: QgsVectorLayer, whole: bool = True) -> "TidyTable | None":
        """None for a layer that needs no tidying. `whole` says that all its features are wanted."""
        columns = columns_of(layer)
        if columns is None:
            return None
        shown, fields = layer.fields(), QgsFields()
        stored = {
            shown.fieldOriginIndex(index): index
            for index in range(shown.count())
            if shown.fieldOrigin(index) == Qgis.FieldOrigin.Provider
        }
        added = [index for index in range(shown.count()) if index not in stored.values()]
        each = [*columns.fields, *map(shown.at, added)]
        names = field_names([found.name() for found in each], len(each))
        for found, name in zip(each, names, strict=True):
            copy = QgsField(found)
            copy.setName(name)
            fields.append(copy)
        positions = [*map(stored.get, range(len(columns.fields))), *added]
        renamed = {shown.at(at).name(): name for at, name in zip(positions, names, strict=True) if at is not None}
        renamed = {old: new for old, new in renamed.items() if old not in names}
        edits = layer.editBuffer().changedAttributeValues() if layer.isModified() else {}
        edited = {feature_id: set(changes) for feature_id, changes in edits.items()}
        if layer.isModified() and layer.dataProvider().fields().count() < len(columns.fields):
            raise InputError(
                f"QGIS shows only some of the columns of '{layer.name()}', so saving its edits would damage the file. "
                "Discard them, and load it with Add Delimited Text Layer, which can skip the lines above the header."
            )
        as_stored = whole and not (added or layer.isModified() or layer.subsetString() or layer.isSpatial())
        return cls(layer.name(), fields, renamed, columns, positions, edited, as_stored and bool(columns.reread))

    def features(self, shown: Callable[[], Iterator[QgsFeature]]) -> Iterator[QgsFeature]:
        """`shown` gives the features of the user's layer."""
        if self.file_suffices and self.columns.reread:
            rows = ((QgsFeature(self.fields, id_), cells, False) for id_, cells in self.columns.reread())
        else:
            below = (feature for feature in shown() if feature.id() not in self.columns.above)
            rows = ((feature, cells, feature.hasGeometry()) for feature, cells in self._mended(below))
        for feature, cells in only_data(rows, self.columns.header, len(self.columns.fields), self._skip):
            for index, mend in self.columns.mends:
                cells[index] = mend(cells[index])
            feature.setAttributes(cells)
            yield feature

    def skipped_remarks(self) -> list[str]:
        """For the log, once the features have been read."""
        if not self.skipped:
            return []
        count = f"{len(self.skipped):,} rows" if len(self.skipped) > 1 else "1 row"
        return [
            f"Left out of '{self.name}' as totals, units, headers or notes: {count}, {listed(self.skipped.values())}."
        ]

    def _skip(self, feature: QgsFeature, first_cell: Any) -> None:
        self.skipped[feature.id()] = text_of(first_cell)

    def _mended(self, shown: Iterator[QgsFeature]) -> Iterator[tuple[QgsFeature, list[Any]]]:
        reread, passed = self.columns.reread() if self.columns.reread else None, dict[int, list[Any]]()
        for feature in shown:
            feature_id, values = feature.id(), cells_of(feature)
            cells = [None if at is None else values[at] for at in self.positions]
            if reread and feature_id >= 0:
                # Both come in the order of their ids as a rule, so few rows wait.
                while feature_id not in passed and (row := next(reread, None)):
                    passed[row[0]] = row[1]
                edited, true = self.edited.get(feature_id, ()), passed.pop(feature_id, None)
                if true is None or not (edited or _begins_with(true, cells[0])):
                    raise InputError(
                        f"QGIS splits '{self.name}' into other rows than it has, so a selection or filter cannot be "
                        "followed. Load it with Add Delimited Text Layer, which can skip the lines above the header."
                    )
                cells[: len(true)] = [
                    cells[index] if edited and self.positions[index] in edited else cell
                    for index, cell in enumerate(true)
                ]
            feature.setFields(self.fields, False)
            yield feature, cells


def _begins_with(row: list[Any], shown: Any) -> bool:
    """Whatever the encoding and the separator by which QGIS came to its first cell."""
    if not isinstance(shown, str) or row[0] == shown:
        return True
    whole = "".join(cell for cell in row if isinstance(cell, str))
    return _NOT_PLAIN.sub("", whole).startswith(_NOT_PLAIN.sub("", shown))
