"""Meter values. `columns.numbers` reads one number of each shape, and that shows where the others' point is."""

import math
import re
from collections.abc import Sequence

import numpy as np

from ...arrays import Floats
from ...columns import Column
from ...columns.column import BLANKS
from ...columns.numbers import parse_values
from ...errors import InputError
from .cells import Cells
from .sheets import Sheet
from .vocabulary import Vocabulary

_MAYBE_THOUSANDS = re.compile(r"[-+−]?[1-9]\d{0,2}([.,])\d{3}")
_ENGLISH_UNITS, _ENGLISH = ("gal_us", "gal_uk", "ft3"), re.compile(r"-?([1-9]\d{0,2}(,\d{3})+|\d*)(\.\d+)?")
_BEFORE_LETTERS = re.compile(r"[^0-9]*[^A-Za-z]*")
_LONGEST = 100
_EITHER_MARK = ".,"


class NumberReader:
    """`grouping` has the marks that stand for thousands in a number such as 1,234. Both are there only as a guess."""

    def __init__(self, name: str, grouping: str) -> None:
        self._name, self._grouping = name, grouping
        self._as_thousands, self._as_decimal = dict[str, str](), dict[str, str]()
        problem = f"'{name}' has thousands of different texts where numbers should be. Check VALUE_COLUMN."
        self._shapes = Vocabulary(lambda texts: np.array([self._divisor(text) for text in texts]), problem)

    def read(self, cells: Cells) -> Floats:
        shapes, numbers = cells.digits()
        codes = self._shapes.codes(shapes, cells.texts)
        with np.errstate(over="ignore", invalid="ignore"):
            numbers /= self._shapes.meanings.take(codes)
        return numbers

    def _divisor(self, text: str) -> float:
        """What the digits of a text of this shape are divided by; NaN if it is no number."""
        front = match[0] if (match := _BEFORE_LETTERS.match(text)) else ""
        digits = re.sub("[^0-9]", "", front)
        if not digits or len(text) > _LONGEST:
            return np.nan
        ones = re.sub("[0-9]", "1", front)
        ones = ones.replace("1", "0", 1) if digits[0] == "0" and len(digits) > 1 else ones
        texts = [ones + text[len(front) :]]
        if doubtful := _MAYBE_THOUSANDS.fullmatch(texts[0].strip()):
            # A second number shows the decimal mark.
            texts.append("0,5" if (doubtful[1] == ".") == (doubtful[1] in self._grouping) else "0.5")
        number = _parsed(texts, "", "")[0]
        if not 1e-150 < abs(number) < 1e150:
            return np.nan
        if self._grouping == _EITHER_MARK:
            self._check_guess(text, bool(doubtful), number)
        return math.copysign(10.0 ** round(math.log10(int(re.sub("[^0-9]", "", ones)) / abs(number))), number)

    def _check_guess(self, text: str, doubtful: bool, number: float) -> None:
        mark = max(".,", key=text.rfind)
        if doubtful or (mark in text and number % 1):
            (self._as_thousands if doubtful else self._as_decimal)[mark] = text
        if mark in self._as_thousands and mark in self._as_decimal:
            raise InputError(
                f"'{self._name}' begins with whole numbers, and later has both '{self._as_decimal[mark]}' and "
                f"'{self._as_thousands[mark]}', where the mark could stand for decimals or for thousands. "
                "Export it with decimals in every value."
            )


def _parsed(texts: Sequence[str], table: str, name: str) -> Floats:
    distinct, codes = np.unique(np.array(texts, dtype=object), return_inverse=True)
    return parse_values(Column(table, name, distinct, codes))[codes]


def grouping_marks(sheet: Sheet, columns: Sequence[int], unit: str) -> str:
    """The marks that group thousands in these columns, as their sample shows."""
    if all(sheet.types.get(column, "VARCHAR") != "VARCHAR" for column in columns):
        return ""
    some = columns[:: len(columns) * len(sheet.sample) // 20_000 + 1]
    cells = sorted({cell for column in some for cell in sheet.cells(column) if cell.casefold() not in BLANKS})
    marked = [cell for cell in cells if re.search(r"\d[.,]\d", cell)]
    if unit in _ENGLISH_UNITS and all(map(_ENGLISH.fullmatch, marked)):
        return ","
    if not marked:
        # Whole litres may just not have reached a thousand.
        return _EITHER_MARK if unit == "l" and cells else ""
    doubtful = [match for cell in marked if (match := _MAYBE_THOUSANDS.fullmatch(cell))]
    if unit == "l" and len(doubtful) == len(cells):
        raise InputError(
            f"'{sheet.name}' has values such as '{marked[0]}' litres, where the mark could stand for decimals or for "
            "thousands. If it stands for thousands, or the values are cubic metres, set UNIT to m3."
        )
    numbers = dict(zip(cells, _parsed(cells, sheet.name, sheet.header[columns[0]]), strict=True))
    for cell in marked:
        if np.isfinite(numbers[cell]):
            last = max(".,", key=cell.rfind)
            groups = cell.count(last) > 1 or (_MAYBE_THOUSANDS.fullmatch(cell) and abs(numbers[cell]) >= 1000)
            return last if groups else ".,".replace(last, "")
    return ""
