"""A CSV file read afresh, since QGIS takes its first line for the header and its text for UTF-8."""

import csv
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any, TextIO

from ..modelling.errors import InputError
from ..modelling.sheet_layout import HEAD_ROWS, UNNAMED, header_row, separator_of, split

# The WKT of a detailed polygon is longer than the csv module allows by default.
_LONGEST_CELL = 1 << 24


@dataclass(frozen=True)
class TextFile:
    """`above` counts the rows down to the header, and `first_id` is QGIS's feature id for the first that is not empty.

    `count` is an estimate of the rows.
    """

    path: Path
    encoding: str
    separator: str
    header: list[str]
    width: int
    above: int
    first_id: int
    count: int

    @classmethod
    def of(cls, path: Path, encoding: str, shown_names: Sequence[str]) -> "TextFile":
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
        # QGIS makes up the names if the first line is empty or has a number, and then counts it as a feature.
        first_is_names = rows and rows[0] and (rows[0] == shown_names or not all(map(UNNAMED.fullmatch, shown_names)))
        count = path.stat().st_size * len(lines) // max(len("".join(lines).encode(encoding)), 1)
        return cls(path, encoding, separator, header, width, above, 0 if first_is_names else 1, count)

    def rows(self) -> Iterator[tuple[int, list[Any]]]:
        """The feature id and the cells of each row below the header."""
        width, feature_id = self.width, self.first_id - 1
        with _opened(self.path, self.encoding) as file:
            for number, row in enumerate(split(file, self.separator), 1):
                if not row:
                    continue
                feature_id += 1
                if number <= self.above:
                    continue
                cells = [cell.strip() or None for cell in row]
                if len(cells) != width:
                    if any(cells[width:]):
                        raise InputError(
                            f"Row {number} of '{self.path.name}' has more cells than the header, so its values may be "
                            f"in the wrong columns. Put any text with '{self.separator}' in it between quotes."
                        )
                    cells = (cells + [None] * width)[:width]
                yield feature_id, cells


@contextmanager
def _opened(path: Path, encoding: str) -> Iterator[TextIO]:
    try:
        with path.open(encoding="utf-8-sig" if encoding == "utf_8" else encoding, newline="") as file:
            yield file
    except UnicodeError as error:
        raise InputError(f"'{path.name}' mixes text encodings. Save it as 'CSV UTF-8'.") from error
    except (OSError, csv.Error) as error:
        raise InputError(f"'{path.name}' could not be read as a table: {error}") from error
