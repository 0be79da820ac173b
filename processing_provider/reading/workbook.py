"""What GDAL's reading of a spreadsheet gets wrong: numbers below a title are text, and a Mac's dates are early."""

import re
import zipfile
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any

from qgis.PyQt.QtCore import QDate, QDateTime, QMetaType

Mend = Callable[[Any], Any]

# How GDAL spells numbers and dates in a column of text. 0017 and 1.10 were typed as text.
_WHOLE = re.compile(r"0|-?[1-9]\d{0,14}")
_NUMBER = re.compile(r"-?(0|[1-9]\d{0,14})(\.\d*[1-9])?(e[-+]\d+)?")
_DATE, _DATE_FORMAT = re.compile(r"\d{4}/\d\d/\d\d( [\d:.]+)?"), "yyyy/MM/dd"
_DAYS_TO_1904 = 1462


def number_type(texts: Collection[str]) -> QMetaType.Type | None:
    """For a column of text that holds only numbers."""
    if not (texts and all(map(_NUMBER.fullmatch, texts))):
        return None
    return QMetaType.Type.LongLong if all(map(_WHOLE.fullmatch, texts)) else QMetaType.Type.Double


def as_number(cell: Any) -> Any:
    if not (isinstance(cell, str) and _NUMBER.fullmatch(cell)):
        return cell
    return int(cell) if _WHOLE.fullmatch(cell) else float(cell)


def counts_from_1904(path: Path) -> bool:
    try:
        with zipfile.ZipFile(path) as archive, archive.open("xl/workbook.xml") as settings:
            return bool(re.search(rb"""date1904=["'](1|true)""", settings.read(1 << 16)))
    except (KeyError, OSError, zipfile.BadZipFile):
        return False


def from_1904(cell: Any) -> Any:
    if isinstance(cell, QDate | QDateTime):
        return cell.addDays(_DAYS_TO_1904)
    if isinstance(cell, str) and _DATE.fullmatch(cell):
        return from_1904(QDate.fromString(cell[:10], _DATE_FORMAT)).toString(_DATE_FORMAT) + cell[10:]
    return cell
