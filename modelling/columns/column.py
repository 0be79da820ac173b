"""Finding a field, and reducing it to its distinct values so that each is parsed once."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..arrays import Flags, Ints
from ..errors import InputError, listed
from ..formulas import original_text
from ..limits import refuse_too_many_rows
from ..sheet_layout import UNNAMED

SHAPEFILE_NAME_LENGTH = 10
BLANKS = {
    *("", "-", "--", "–", "—", "?", "n/a", "n.a.", "na", "nan", "null", "<null>", "(null)", "\\n"),
    *("unknown", "unbekannt", "k.a.", "k. a.", "#n/a", "#nv", "#value!", "#wert!", "#ref!", "#div/0!"),
}
_WHOLE_NUMBER = re.compile(r"(-?\d+)[.,]0{1,2}")
_GAPS = re.compile(r"(?<=\D)[\s_-]+")
_WHOLE_ENDINGS = (".0", ".00", ",0", ",00")


def as_text(value: object) -> str:
    """One spelling for 17, 17.0 and ' 17'."""
    if type(value) is not str and isinstance(value, float | np.floating) and float(value).is_integer():
        return str(int(value))
    text = original_text(str(value)).strip()
    whole = text.endswith(_WHOLE_ENDINGS) and _WHOLE_NUMBER.fullmatch(text)
    return whole[1] if whole else text


def as_texts(values: NDArray[Any]) -> list[str]:
    """`as_text` of each, several times faster for whole numbers and for text."""
    items = values.tolist()
    kinds = set(map(type, items))
    if kinds == {int}:
        return list(map(str, items))
    if kinds == {str}:
        items = list(map(str.strip, items))
        joined = "\n".join(items) + "\n"
        if "'" not in joined and not any(end[0] in joined and f"{end}\n" in joined for end in _WHOLE_ENDINGS):
            return items
    return list(map(as_text, items))


def find_field(name: str, fields: Sequence[str]) -> str | None:
    """The field meant by `name`, ignoring case, spaces, underscores and a Shapefile's truncation."""
    if name in fields:
        return name
    wanted = name.strip().casefold()
    plain = {candidate: candidate.strip().casefold() for candidate in fields}
    cut = SHAPEFILE_NAME_LENGTH
    same = [candidate for candidate, text in plain.items() if text == wanted]
    same = same or [
        candidate for candidate, text in plain.items() if _GAPS.sub("", text) == _GAPS.sub("", wanted) != ""
    ]
    truncated = [candidate for candidate, text in plain.items() if wanted[:cut] == text or text[:cut] == wanted]
    # Two long names that begin alike become installati and installa_1, and either could be the one meant.
    twins = any(re.fullmatch(re.escape(wanted[: cut - 2]) + r"_\d", text) for text in plain.values())
    found = same or ([] if twins else truncated)
    return found[0] if len(found) == 1 else None


@dataclass(frozen=True)
class Column:
    """A field's distinct values, and for each row its position among them (-1 where empty)."""

    table: str
    name: str
    values: NDArray[Any]
    codes: Ints

    @property
    def filled(self) -> Flags:
        return self.codes >= 0

    @property
    def rows_per_value(self) -> Ints:
        return np.bincount(self.codes[self.filled], minlength=len(self.values))

    def spread(self, per_value: NDArray[Any], empty: object) -> NDArray[Any]:
        """A result for each distinct value, as a result for each row."""
        return np.append(per_value, np.array([empty], dtype=per_value.dtype))[self.codes]

    def without(self, dropped: Flags) -> "Column":
        """The same column with some of its distinct values emptied."""
        if not dropped.any():
            return self
        positions = np.where(dropped, -1, np.cumsum(~dropped) - 1)
        return Column(self.table, self.name, self.values[~dropped], self.spread(positions, -1))

    def error(self, problem: str) -> InputError:
        return InputError(f"Field '{self.name}' of '{self.table}' {problem}")

    def require_mostly(self, understood: Flags, kind: str) -> None:
        """A few unreadable values are gaps in the records; many mean that it is the wrong field."""
        rows = self.rows_per_value
        if rows[~understood].sum() > max(rows.sum() / 2, 2):
            raise self.error(
                f"does not hold {kind}: it has {listed(map(as_text, self.values[~understood]), 3)}. "
                "Choose another field, or correct the values."
            )


@dataclass(frozen=True)
class Table:
    """A data frame, with the name by which messages refer to it and any renamed fields (old to new)."""

    frame: pd.DataFrame
    name: str
    renamed: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def of(cls, frame: pd.DataFrame, fallback: str, renamed: Mapping[str, str] | None = None) -> "Table":
        name = frame.attrs.get("name", fallback)
        refuse_too_many_rows(name, len(frame))
        return cls(frame, name, renamed or {})

    def __len__(self) -> int:
        return len(self.frame)

    def find(self, name: str) -> str | None:
        fields = [str(column) for column in self.frame.columns]
        old = find_field(name, list(self.renamed))
        return (old and find_field(self.renamed[old], fields)) or find_field(name, fields)

    def field(self, name: str) -> str:
        found = self.find(name)
        if found is not None:
            return found
        fields = self.frame.attrs.get("fields", [str(column) for column in self.frame.columns])
        advice = "Choose one of them or, for a saved model, set FIELD_MAP (old=new)."
        if len(fields) == 1 or all(UNNAMED.fullmatch(text) for text in fields[1:]):
            advice = "Its field names were not found. Put them in its first row, each in a cell of its own."
        raise InputError(f"'{self.name}' has no field '{name}'. Its fields are {listed(fields, 30)}. {advice}")

    def check_renamed(self, own: Sequence[str], records: "Table | None", of_records: Sequence[str]) -> None:
        """Given the fields that a model reads. After a slip on either side, the old field would be used unnoticed."""
        used, tables = [*own, *of_records], [self] if records is None else [self, records]
        for old, new in self.renamed.items():
            if not (find_field(old, used) or find_field(new, used)):
                raise InputError(f"FIELD_MAP renames '{old}', but the model's fields are {listed(used, 30)}.")
            is_read = records is not None or find_field(old, own)
            if is_read and not any(replace(table, renamed={}).find(new) for table in tables):
                raise InputError(f"Check FIELD_MAP: there is no field '{new}' in {listed(t.name for t in tables)}.")

    def column(self, name: str, unknown: Iterable[str] = (), blanks: Iterable[str] = BLANKS) -> Column:
        """A field in which the usual blanks, and the user's values for `unknown`, are empty."""
        found = self.field(name)
        series = self.frame[found]
        codes, distinct = pd.factorize(series)
        values = np.asarray(distinct, dtype=None if pd.api.types.is_numeric_dtype(series) else object)
        column = Column(self.name, found, values, codes)
        missing = {as_text(text).casefold() for text in unknown}
        if values.dtype.kind in "iuf":
            numbers = pd.to_numeric(pd.Series(sorted(missing), dtype=object), errors="coerce")
            return column.without(np.isin(values, numbers) | ~np.isfinite(values))
        texts = as_texts(values) if missing else list(map(str.strip, map(str, values.tolist())))
        missing.update(blanks)
        # Only an empty text is blank among ids, which are many.
        plain = texts if missing == {""} else map(str.casefold, texts)
        return column.without(np.fromiter(map(missing.__contains__, plain), bool, len(texts)))
