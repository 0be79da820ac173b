"""A CSV, sheet or Shapefile as its author meant it: with the real header, intact accents, and only rows of data.

Features keep their ids, so the selection, filter, edits and joins of the user's layer still count.
"""

import codecs
import re
from collections.abc import Callable, Container, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

from qgis.core import Qgis, QgsFeature, QgsFeatureRequest, QgsField, QgsFields, QgsVectorLayer
from qgis.PyQt.QtCore import QDate, QDateTime, QMetaType, Qt, QVariant

from ..modelling.errors import InputError
from ..modelling.sheet_layout import HEAD_ROWS, UNNAMED, encoding_of, field_names, header_row, only_data
from .guard import place_of_layer
from .text_file import TextFile

Rows = Iterator[tuple[int, list[Any]]]

_SHEETS = {".xlsx", ".xlsm", ".xls", ".ods"}
# What QGIS shows where nobody has chosen an encoding.
_ASSUMED_ENCODINGS = {"", "UTF-8", "System", "ISO-8859-1"}
# A dBASE file's language byte says nothing if it is empty or "ANSI".
_NO_LANGUAGE = {0, 0x57}
# How GDAL spells a number cell in a column of text. 0017 and 1.10 were typed as text.
_WHOLE, _NUMBER = re.compile(r"0|-?[1-9]\d{0,14}"), re.compile(r"-?(0|[1-9]\d{0,14})(\.\d*[1-9])?(e[-+]\d+)?")
_NOT_PLAIN = re.compile(r"[^0-9A-Za-z]")
_TYPES = {int: QMetaType.Type.LongLong, float: QMetaType.Type.Double}


@dataclass(frozen=True)
class _Columns:
    """The table in the file. `reread` gives its cells where QGIS shows others. `above` has the titles' ids."""

    fields: list[QgsField]
    header: list[str] = field(default_factory=list)
    reread: Callable[[], Rows] | None = None
    above: Container[int] = ()
    numbers: dict[int, type] = field(default_factory=dict)
    count: int | None = None
    remarks: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class TidyTable:
    """`renamed` leads from the names that QGIS shows to the real ones.

    `positions` has the place of each field among the shown ones, or None. `edited` has the shown fields that were
    changed in each feature. With `file_suffices`, the layer adds nothing to the file.
    """

    name: str
    fields: QgsFields
    renamed: dict[str, str]
    columns: _Columns
    positions: list[int | None]
    edited: dict[int, set[int]]
    file_suffices: bool

    @classmethod
    def behind(cls, layer: QgsVectorLayer, whole: bool = True) -> "TidyTable | None":
        """None for a layer that needs no tidying. `whole` says that all its features are wanted."""
        columns = _columns_of(layer)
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
        numbers = self.columns.numbers.items()
        for feature, cells in only_data(rows, self.columns.header, len(self.columns.fields)):
            for index, kind in numbers:
                if isinstance(cells[index], str) and _NUMBER.fullmatch(cells[index]):
                    cells[index] = kind(cells[index]) if _WHOLE.fullmatch(cells[index]) else float(cells[index])
            feature.setAttributes(cells)
            yield feature

    def _mended(self, shown: Iterator[QgsFeature]) -> Iterator[tuple[QgsFeature, list[Any]]]:
        reread, passed = self.columns.reread() if self.columns.reread else None, dict[int, list[Any]]()
        for feature in shown:
            feature_id, values = feature.id(), _cells(feature)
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


def _cells(feature: QgsFeature) -> list[Any]:
    return [
        (value.strip() or None) if type(value) is str else None if type(value) is QVariant else value
        for value in feature.attributes()
    ]


def text_of(value: Any) -> str:
    """A feature's value as it would be typed."""
    if isinstance(value, QDate | QDateTime):
        return str(value.toString(Qt.DateFormat.ISODate))
    return "" if value is None or isinstance(value, QVariant) else str(value).strip().removesuffix(".0")


def _columns_of(layer: QgsVectorLayer) -> _Columns | None:
    provider = layer.dataProvider()
    is_delimited = layer.providerType() == "delimitedtext"
    if not (is_delimited or layer.providerType() == "ogr"):
        return None
    place = place_of_layer(layer)
    path = Path(place.store)
    if place.suffix in _SHEETS:
        return _below_header(without_filter(layer), is_sheet=True)
    if place.suffix in (".shp", ".dbf"):
        encoding = _encoding_of_dbf(path) if provider.encoding() in _ASSUMED_ENCODINGS else ""
        return _recoded(layer, encoding) if encoding and not _is_same(encoding, provider.encoding()) else None
    if not (path.is_file() and (is_delimited or provider.storageType() == "CSV")):
        return None
    named = re.search(r"[?&]encoding=([^&]*)", layer.source()) if is_delimited else None
    chosen = named[1] if named else provider.encoding()
    encoding = encoding_of(path) if chosen in _ASSUMED_ENCODINGS else chosen
    is_configured = (
        is_delimited or layer.isSpatial() or any(f.type() != QMetaType.Type.QString for f in provider.fields())
    )
    if not is_configured and _python_name(encoding):
        return _of_text_file(TextFile.of(path, encoding, provider.fields().names()))
    if _is_same(encoding, chosen or "UTF-8"):
        return _below_header(without_filter(layer))
    return _recoded(layer, encoding, has_titles=True)


def _of_text_file(file: TextFile) -> _Columns:
    fields = [QgsField(name, QMetaType.Type.QString) for name in field_names(file.header, file.width)]
    remarks = [] if _is_same(file.encoding, "UTF-8") else [f"was read in the encoding {file.encoding}"]
    remarks += [f"has its field names in row {file.above}"] if file.above > 1 else []
    return _Columns(fields, file.header, file.rows, range(file.first_id), count=file.estimated_rows, remarks=remarks)


def _recoded(layer: QgsVectorLayer, encoding: str, has_titles: bool = False) -> _Columns:
    copy, for_qt = without_filter(layer, copy=True), encoding.replace("_", "-").replace("cp125", "windows-125")
    if layer.providerType() == "delimitedtext":
        source = re.sub(r"(?<=[?&])encoding=[^&]*&?", "", copy.source())
        copy = QgsVectorLayer(f"{source}{'&' if '?' in source else '?'}encoding={for_qt}", "", "delimitedtext")
    else:
        copy.setProviderEncoding(for_qt)
    columns = _below_header(copy) if has_titles else _Columns(list(copy.dataProvider().fields()))
    # Unlike the layer, its feature source may be used and dropped by another thread.
    reread = partial(_rows, copy.dataProvider().featureSource())
    return replace(columns, reread=reread, remarks=[f"was read in the encoding {encoding}", *columns.remarks])


def _rows(source: Any, limit: int = -1) -> Rows:
    request = QgsFeatureRequest().setFlags(Qgis.FeatureRequestFlag.NoGeometry).setLimit(limit)
    for feature in source.getFeatures(request):
        yield feature.id(), _cells(feature)


def _below_header(layer: QgsVectorLayer, is_sheet: bool = False) -> _Columns:
    """For a layer whose cells QGIS has split rightly, but whose header may be among its features."""
    provider = layer.dataProvider()
    fields, head = [QgsField(found) for found in provider.fields()], dict(_rows(provider, HEAD_ROWS))
    names = ["" if UNNAMED.fullmatch(found.name()) else found.name().strip() for found in fields]
    rows = [names, *([text_of(cell) for cell in cells] for cells in head.values())]
    at = header_row(rows) if not all(names) else 0
    if at <= 0:
        return _Columns(fields, names)
    for found, name in zip(fields, field_names(rows[at], len(fields)), strict=True):
        found.setName(name)
    above, numbers = frozenset(list(head)[:at]), dict[int, type]()
    if is_sheet:
        # The header has made every column text. GDAL holds the whole sheet in memory, so it is soon looked through.
        body = only_data(
            ((id_, cells, False) for id_, cells in _rows(provider) if id_ not in above), rows[at], len(fields)
        )
        for index, cells in enumerate(zip(*(cells for _, cells in body), strict=True)):
            texts = set(map(str, set(cells) - {None})) if fields[index].type() == QMetaType.Type.QString else set()
            if texts and all(map(_NUMBER.fullmatch, texts)):
                numbers[index] = int if all(map(_WHOLE.fullmatch, texts)) else float
                fields[index] = QgsField(fields[index].name(), _TYPES[numbers[index]])
    return _Columns(fields, rows[at], None, above, numbers, remarks=["has its field names below its first row"])


def _encoding_of_dbf(path: Path) -> str:
    """Empty if the file declares one, or has no accents."""
    table, declaration = (path.with_suffix(end.upper() if path.suffix.isupper() else end) for end in (".dbf", ".cpg"))
    if declaration.exists() or not table.is_file():
        return ""
    with table.open("rb") as file:
        start = file.read(32)
    return encoding_of(table, int.from_bytes(start[8:10], "little")) if start[29] in _NO_LANGUAGE else ""


def _python_name(encoding: str) -> str:
    try:
        return codecs.lookup(encoding).name
    except LookupError:
        return ""


def _is_same(first: str, second: str) -> bool:
    return _python_name(first) == _python_name(second)


def without_filter(layer: QgsVectorLayer, copy: bool = False) -> QgsVectorLayer:
    """The layer itself if it has no filter, unless a `copy` is needed."""
    if not (copy or layer.subsetString()):
        return layer
    whole = layer.clone()
    whole.setSubsetString("")
    return whole
