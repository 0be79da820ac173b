"""The columns of the file behind a layer: their real names, and how to get at their true cells."""

import codecs
import re
from collections.abc import Callable, Container, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

from qgis.core import Qgis, QgsFeature, QgsFeatureRequest, QgsField, QgsProviderRegistry, QgsVectorLayer
from qgis.PyQt.QtCore import QDate, QDateTime, QMetaType, Qt, QVariant

from ...modelling.errors import InputError, listed
from ...modelling.sheet_layout import HEAD_ROWS, UNNAMED, encoding_of, field_names, header_row
from . import workbook
from .csv_table import CsvTable

Rows = Iterator[tuple[int, list[Any]]]

_SHEETS = {".xlsx", ".xlsm", ".xls", ".ods"}
# What QGIS shows where nobody has chosen an encoding.
_ASSUMED_ENCODINGS = {"", "UTF-8", "System", "ISO-8859-1"}
# A dBASE file's language byte says nothing if it is empty or "ANSI".
_NO_LANGUAGE = {0, 0x57}
_BLOCK = 1 << 20


@dataclass(frozen=True)
class Columns:
    """The table in the file. `reread` gives its cells where QGIS shows others. `above` has the titles' ids.

    Each of `mends` corrects the cells of one column. `head` has the first rows of data, as text.
    """

    fields: list[QgsField]
    header: list[str] = field(default_factory=list)
    reread: Callable[[], Rows] | None = None
    above: Container[int] = ()
    mends: list[tuple[int, workbook.Mend]] = field(default_factory=list)
    count: int | None = None
    head: list[list[str]] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)


def cells_of(feature: QgsFeature) -> list[Any]:
    return [
        (value.strip() or None) if type(value) is str else None if type(value) is QVariant else value
        for value in feature.attributes()
    ]


def text_of(value: Any) -> str:
    """A feature's value as it would be typed."""
    if isinstance(value, QDate | QDateTime):
        return str(value.toString(Qt.DateFormat.ISODate))
    return "" if value is None or isinstance(value, QVariant) else str(value).strip().removesuffix(".0")


def columns_of(layer: QgsVectorLayer) -> Columns | None:
    """None where the layer can be trusted as it is."""
    provider = layer.dataProvider()
    is_delimited = layer.providerType() == "delimitedtext"
    if not (is_delimited or layer.providerType() == "ogr"):
        return None
    path = Path(QgsProviderRegistry.instance().decodeUri(layer.providerType(), layer.source()).get("path") or "")
    if path.suffix.lower() in _SHEETS:
        return _of_sheet(without_filter(layer), path)
    if path.suffix.lower() in (".shp", ".dbf"):
        encoding = _encoding_of_dbf(path) if provider.encoding() in _ASSUMED_ENCODINGS else ""
        return _recoded(layer, encoding) if encoding and not _is_same(encoding, provider.encoding()) else None
    if not (path.is_file() and (is_delimited or provider.storageType() == "CSV")):
        return None
    named = re.search(r"[?&]encoding=([^&]*)", layer.source()) if is_delimited else None
    chosen = named[1] if named else provider.encoding()
    encoding = _encoding_of_file(path) if chosen in _ASSUMED_ENCODINGS else chosen
    is_configured = (
        is_delimited or layer.isSpatial() or any(f.type() != QMetaType.Type.QString for f in provider.fields())
    )
    if not is_configured and _python_name(encoding):
        return _of_csv(CsvTable.of(path, encoding, provider.fields().names()))
    if _is_same(encoding, chosen or "UTF-8"):
        return _below_header(without_filter(layer))
    return _recoded(layer, encoding, has_titles=True)


def _of_csv(file: CsvTable) -> Columns:
    fields = [QgsField(name, QMetaType.Type.QString) for name in field_names(file.header, file.width)]
    remarks = [] if _is_same(file.encoding, "UTF-8") else [f"was read in the encoding {file.encoding}"]
    remarks += [f"has its field names in row {file.above}"] if file.above > 1 else []
    return Columns(
        fields, file.header, file.rows, range(file.first_id), count=file.estimated_rows, head=file.head, remarks=remarks
    )


def _recoded(layer: QgsVectorLayer, encoding: str, has_titles: bool = False) -> Columns:
    copy, for_qt = without_filter(layer, copy=True), encoding.replace("_", "-").replace("cp125", "windows-125")
    if layer.providerType() == "delimitedtext":
        source = re.sub(r"(?<=[?&])encoding=[^&]*&?", "", copy.source())
        copy = QgsVectorLayer(f"{source}{'&' if '?' in source else '?'}encoding={for_qt}", "", "delimitedtext")
    else:
        copy.setProviderEncoding(for_qt)
    columns = _below_header(copy) if has_titles else Columns(list(copy.dataProvider().fields()))
    # Unlike the layer, its feature source may be used and dropped by another thread.
    reread = partial(_rows, copy.dataProvider().featureSource())
    return replace(columns, reread=reread, remarks=[f"was read in the encoding {encoding}", *columns.remarks])


def _rows(source: Any, limit: int = -1) -> Rows:
    request = QgsFeatureRequest().setFlags(Qgis.FeatureRequestFlag.NoGeometry).setLimit(limit)
    for feature in source.getFeatures(request):
        yield feature.id(), cells_of(feature)


def _below_header(layer: QgsVectorLayer) -> Columns:
    """For a layer whose cells QGIS has split rightly, but whose header may be among its features."""
    provider = layer.dataProvider()
    fields, head = [QgsField(found) for found in provider.fields()], dict(_rows(provider, HEAD_ROWS))
    names = ["" if UNNAMED.fullmatch(found.name()) else found.name().strip() for found in fields]
    rows = [names, *([text_of(cell) for cell in cells] for cells in head.values())]
    at = header_row(rows) if not all(names) else 0
    if at <= 0:
        return Columns(fields, names, head=rows[1:])
    for found, name in zip(fields, field_names(rows[at], len(fields)), strict=True):
        found.setName(name)
    remarks = ["has its field names below its first row"]
    return Columns(fields, rows[at], above=set(list(head)[:at]), head=rows[at + 1 :], remarks=remarks)


def _of_sheet(layer: QgsVectorLayer, path: Path) -> Columns:
    columns, provider = _below_header(layer), layer.dataProvider()
    fields, mends = list(columns.fields), list[tuple[int, workbook.Mend]]()
    if len(fields) < 2 and "|" not in layer.source() and provider.subLayerCount() > 1:
        sheets = [found.name() for found in QgsProviderRegistry.instance().querySublayers(str(path))]
        raise InputError(
            f"The first sheet of '{path.name}' holds no table. Its sheets are {listed(sheets)}. "
            f"Load the right one, or write {path.name}|layername={sheets[-1]}"
        )
    head = dict(_rows(provider, HEAD_ROWS)) if columns.above else {}
    for index, found in enumerate(fields if head else ()):
        titles = {cells[index] for id_, cells in head.items() if id_ in columns.above}
        first = {cells[index] for cells in head.values()} - titles - {None}
        # The first rows rule out most columns of text, which spares a look at all their values.
        if found.type() == QMetaType.Type.QString and (not first or workbook.number_type(first)):
            texts = {value.strip() for value in provider.uniqueValues(index) if isinstance(value, str)}
            if kind := workbook.number_type(texts - titles - {""}):
                fields[index] = QgsField(found.name(), kind)
                mends.append((index, workbook.as_number))
    if workbook.counts_from_1904(path):
        mends += [(index, workbook.from_1904) for index in range(len(fields))]
    return replace(columns, fields=fields, mends=mends)


def _encoding_of_file(path: Path, start: int = 0) -> str:
    """By its first lines, from the byte `start` on, that are not ASCII."""
    with path.open("rb") as file:
        file.seek(start)
        blocks = iter(lambda: file.read(_BLOCK) + file.readline(_BLOCK), b"")
        telling = next((block for block in blocks if not block.isascii()), b"")
    advice = "Save it as UTF-8, or choose its encoding under Layer Properties, Source."
    return encoding_of(telling, path.name, advice) if telling else "utf_8"


def _encoding_of_dbf(path: Path) -> str:
    """Empty if the file declares one, or has no accents."""
    table, declaration = (path.with_suffix(end.upper() if path.suffix.isupper() else end) for end in (".dbf", ".cpg"))
    if declaration.exists() or not table.is_file():
        return ""
    with table.open("rb") as file:
        start = file.read(32)
    return _encoding_of_file(table, int.from_bytes(start[8:10], "little")) if start[29] in _NO_LANGUAGE else ""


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
