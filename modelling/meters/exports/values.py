"""Meter values and ids, as SQL."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from ...columns import Table
from ...columns.numbers import parse_values
from ...errors import InputError
from .sheets import Sheet

_MAYBE_THOUSANDS = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")
_ENGLISH_UNITS, _ENGLISH = ("gal_us", "gal_uk", "ft3"), re.compile(r"-?([1-9]\d{0,2}(,\d{3})+|\d*)(\.\d+)?")
_SPACES = "[\\s\u00a0\u202f''’]"


def number_sql(sheet: Sheet, columns: Sequence[int], text: str, unit: str) -> str:
    """SQL for the number in `text`, which is a cell of one of the `columns`."""
    if all(sheet.types.get(column, "VARCHAR") != "VARCHAR" for column in columns):
        return f"try_cast({text} AS DOUBLE)"
    cells = [cell for column in columns for cell in sheet.cells(column)][:20_000]
    name = sheet.header[columns[0]]
    column = Table(pd.DataFrame({name: pd.Series(cells, dtype=object)}), sheet.name).column(name)
    marked = [cell for cell in column.values if "." in cell or "," in cell]
    if unit in _ENGLISH_UNITS and all(map(_ENGLISH.fullmatch, marked)):
        return f"try_cast(replace({text}, ',', '') AS DOUBLE)"
    if unit == "l" and marked and all(map(_MAYBE_THOUSANDS.fullmatch, marked)) and len(marked) == len(column.values):
        raise InputError(
            f"'{sheet.name}' has values such as '{marked[0]}' litres, where the mark could stand for decimals or for "
            "thousands. If it stands for thousands, or the values are cubic metres, set UNIT to m3."
        )
    numbers = dict(zip(column.values, parse_values(column), strict=True))

    def groups_thousands(mark: str) -> bool:
        for cell in marked:
            plain = re.sub(_SPACES, "", cell).replace(mark, "").replace(",", ".")
            if mark in cell and re.fullmatch(r"-?[\d.]+", plain) and plain.count(".") < 2 and float(plain):
                return bool(np.isclose(float(plain), numbers[cell]))
        return False

    bare = f"regexp_replace({text}, '{_SPACES}', '', 'g')"
    if not marked and any(numbers.values()) and unit == "l":
        # The sample's whole numbers may just not have reached a thousand.
        grouped = f"regexp_full_match({bare}, '[1-9]\\d{{0,2}}([.,]\\d{{3}})+')"
        plain = f"CASE WHEN {grouped} THEN translate({bare}, '.,', '') ELSE replace({bare}, ',', '.') END"
        whole = f"try_cast(CASE WHEN NOT contains({text}, '.') THEN {text} END AS DOUBLE)"
        return f"coalesce({whole}, try_cast({plain} AS DOUBLE))"
    # Where the sample has decimal commas, a later dot can only group thousands, and the other way round.
    commas, dots = (any(mark in cell for cell in marked) for mark in ",.")
    if groups_thousands(".") or (commas and not dots and not groups_thousands(",")):
        plain = f"replace(replace({text}, '.', ''), ',', '.')"
        return f"coalesce(try_cast({plain} AS DOUBLE), try_cast({plain.replace(text, bare)} AS DOUBLE))"
    comma = "" if groups_thousands(",") or (dots and not commas) else "."
    return f"coalesce(try_cast({text} AS DOUBLE), try_cast(replace({bare}, ',', '{comma}') AS DOUBLE))"


def id_sql(text: str) -> str:
    """One spelling for 17, 17.0 and ' 17', as `columns.column.as_text` gives."""
    untidy = " OR ".join(f"contains({text}, '{mark}')" for mark in ". ,")
    tidied = f"regexp_replace(trim({text}), '^(-?\\d+)[.,]00?$', '\\1')"
    return f"coalesce(CASE WHEN {untidy} THEN {tidied} ELSE {text} END, '')"
