"""A CSV file read afresh, since QGIS takes its first line for the header and its text for UTF-8."""

import csv
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import count, islice
from pathlib import Path
from typing import Any, TextIO

from ...modelling.errors import InputError
from ...modelling.sheet_layout import HEAD_ROWS, UNNAMED, header_row, separator_of, split

# The WKT of a detailed polygon is longer than the csv module allows by default.
_LONGEST_CELL = 1 << 24


@dataclass(frozen=True)
class CsvTable:
    """`above` counts the rows down to the header, and `first_id` is QGIS's feature id for the first row below it."""

    path: Path
    encoding: str
    separator: str
    header: list[str]
    head: list[list[str]]
    width: int
    above: int
    first_id: int
    estimated_rows: int

    @classmethod
    def of(cls, path: Path, encoding: str, shown_names: Sequence[str]) -> "CsvTable":
        csv.field_size_limit(max(csv.field_size_limit(), _LONGEST_CELL))
        with _opened(path, encoding) as file:
            lines = list(islice(file, HEAD_ROWS))
            separator = separator_of(lines)
            rows = [[cell.strip() for cell in row] for row in split(lines, separator)]
        above = header_row(rows) + 1
        header = rows[above - 1] if above else []
        usual = Counter(len(row) for row in rows[above:] if any(row)).most_common(1)
        # Where every row has more cells than the header, the last columns have no name.
        width = max(len(header), usual[0][0] if usual else 0)
        # If the first line has a number, QGIS makes up the names and counts it as a feature.
        made_up = all(map(UNNAMED.fullmatch, shown_names)) and rows[:1] != [shown_names]
        first_is_names = bool(rows and rows[0]) and not (made_up and any(rows[0]))
        first_id = sum(map(bool, rows[:above])) + (not first_is_names)
        estimate = path.stat().st_size * len(lines) // max(len("".join(lines).encode(encoding)), 1)
        return cls(path, encoding, separator, header, rows[above:], width, above, first_id, estimate)

    def rows(self) -> Iterator[tuple[int, list[Any]]]:
        """The feature id and the cells of each row below the header."""
        width, feature_ids = self.width, count(self.first_id)
        with _opened(self.path, self.encoding) as file:
            for number, row in islice(enumerate(split(file, self.separator), 1), self.above, None):
                if not row:
                    continue
                cells = [cell.strip() or None for cell in row]
                if len(cells) != width:
                    if any(cells[width:]):
                        raise InputError(
                            f"Row {number} of '{self.path.name}' has more cells than the header, so its values may be "
                            f"in the wrong columns. Put any text with '{self.separator}' in it between quotes."
                        )
                    cells = (cells + [None] * width)[:width]
                yield next(feature_ids), cells


@contextmanager
def _opened(path: Path, encoding: str) -> Iterator[TextIO]:
    try:
        with path.open(encoding="utf-8-sig" if encoding == "utf_8" else encoding, newline="") as file:
            yield file
    except UnicodeError as error:
        raise InputError(f"'{path.name}' mixes text encodings. Save it as 'CSV UTF-8'.") from error
    except (OSError, csv.Error) as error:
        raise InputError(f"'{path.name}' could not be read as a table: {error}") from error
