"""Numbers, also where they are stored as text with decimal commas, thousands marks or a unit."""

import re

import numpy as np

from ..arrays import Floats
from .column import Column

_NUMBER = re.compile(r"(?:dn|ø)?([-+]?[.,]?\d[\d.,]*(?:e[-+]?\d+)?)(mm|cm|m|in|ft|%|‰|\")?")
_EITHER_WAY = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
_GROUPED = {mark: re.compile(rf"[-+]?[1-9]\d{{0,2}}(\{mark}\d{{3}})+([^\d\{mark}]\d*)?") for mark in ".,"}
_IGNORED = str.maketrans({" ": None, "\u00a0": None, "\u202f": None, "'": None, "’": None, "−": "-"})
_NOT_PLAIN = re.compile(r"[^-0-9.,\n]")
_SURELY_DECIMAL = re.compile(r"[.,](\d{1,2}|\d{4,})\n")
NUMERIC_SHARE = 0.9


def read_numbers(column: Column) -> Floats:
    """A number for each row; NaN where it is empty or unreadable."""
    numbers = parse_values(column)
    column.require_mostly(~np.isnan(numbers), "numbers")
    return column.spread(numbers, np.nan)


def read_number(text: str) -> float:
    """One number on its own, where 1.234 has decimals; NaN if it is none."""
    match = _match(text)
    return _to_float(match[1], "") if match else np.nan


def looks_numeric(column: Column) -> bool:
    if column.values.dtype.kind in "iuf" or _plain_decimals(column.values.tolist()) is not None:
        return True
    numeric = np.array([_match(value) is not None for value in column.values], dtype=bool)
    rows = column.rows_per_value
    # Many different numbers beside one or two words are numbers with gaps.
    return bool(rows[numeric].sum() >= NUMERIC_SHARE * rows.sum() or numeric.mean() >= NUMERIC_SHARE)


def parse_values(column: Column) -> Floats:
    """A number for each distinct value."""
    if column.values.dtype.kind in "iufb":
        return column.values.astype(float)
    if (plain := _plain_decimals(column.values.tolist())) is not None:
        return plain
    matches = [_match(value) for value in column.values]
    units = sorted({match[2] for match in matches if match and match[2]})
    if len(units) > 1:
        raise column.error(f"mixes the units {' and '.join(units)}. Convert its values to one unit.")
    texts = [match[1] if match else "" for match in matches]
    typed = [isinstance(value, str) for value in column.values]
    thousands = _thousands_mark(column, [text for text, is_text in zip(texts, typed, strict=True) if text and is_text])
    return np.array([_to_float(text, thousands if is_text else "") for text, is_text in zip(texts, typed, strict=True)])


def _plain_decimals(values: list[object]) -> Floats | None:
    """The usual case, at a fraction of the cost: only digits, and one kind of mark that is surely the decimal one."""
    joined = "\n".join(map(str, values)) + "\n"
    if _NOT_PLAIN.search(joined) or ("." in joined and "," in joined):
        return None
    if ("." in joined or "," in joined) and not _SURELY_DECIMAL.search(joined):
        return None
    try:
        numbers = np.array(joined.replace(",", ".").split("\n")[:-1], dtype=float)
    except ValueError:
        return None
    return numbers if len(numbers) == len(values) and np.isfinite(numbers).all() else None


def _match(value: object) -> re.Match[str] | None:
    return _NUMBER.fullmatch(str(value).translate(_IGNORED).casefold())


def _thousands_mark(column: Column, texts: list[str]) -> str:
    """The mark that groups thousands in this column, settled by the values that can be read one way only."""
    marked = [text for text in texts if "." in text or "," in text]
    doubtful = [text for text in marked if _EITHER_WAY.fullmatch(text)]
    decimal_marks = set()
    for text in set(marked) - set(doubtful):
        last = max(".,", key=text.rfind)
        decimal_marks.add(last if text.count(last) == 1 else ".,".replace(last, ""))
    if len(decimal_marks) == 1:
        return ".,".replace(decimal_marks.pop(), "")
    if not doubtful:
        return ""
    marks = {text[-4] for text in doubtful}
    plain = [abs(float(text)) for text in texts if "." not in text and "," not in text]
    if not decimal_marks and len(marks) == 1:
        if not plain:
            return ""
        # Diameters of 300, 800 and 1.200 continue the whole numbers only if read as thousands.
        if np.median(plain) >= 100 and np.median([abs(float(text[:-4])) for text in doubtful]) < 10:
            return marks.pop()
    raise column.error(
        f"has values such as '{doubtful[0]}', where the mark could stand for decimals or for thousands. "
        "Save the numbers without thousands separators, or in a numeric field."
    )


def _to_float(text: str, thousands: str) -> float:
    for mark, grouped in _GROUPED.items():
        if grouped.fullmatch(text) and (mark == thousands or not _EITHER_WAY.fullmatch(text)):
            text = text.replace(mark, "")
            break
    try:
        number = float(text.replace(",", "."))
    except ValueError:
        return np.nan
    return number if np.isfinite(number) else np.nan
