"""A table of an export: its header, a sample of its rows, and the way to all of them."""

import csv
import itertools
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from ... import sheet_layout
from ...errors import InputError
from .cells import Grid, split
from .text import KINDS, TextFile

if TYPE_CHECKING:
    from .parquet import ParquetFile

_SAMPLE_ROWS, _SAMPLE_CELLS = 1000, 200_000


@dataclass(frozen=True)
class Sheet:
    """The header and the rows begin at the bytes `header_at` and `rows_at`. `book` names a sheet's workbook.

    `types` are DuckDB's names for the columns of a Parquet file.
    """

    name: str
    file: "TextFile | ParquetFile"
    header: list[str]
    sample: list[list[str]]
    separator: str = ","
    header_at: int = 0
    rows_at: int = 0
    book: str = ""
    types: dict[int, str] = field(default_factory=dict)

    def without_header(self) -> "Sheet":
        """For a file whose first row turns out to be a reading."""
        names = [f"column {index + 1}" for index in range(len(self.header))]
        return replace(self, rows_at=self.header_at, header=names, sample=[self.header, *self.sample])

    def cells(self, column: int) -> list[str]:
        return [row[column] for row in self.sample if row[column]]

    def chunks(self) -> Iterator[bytes]:
        return self.file.chunks(self.rows_at)

    def grids(self, chunk: bytes, columns: Sequence[int]) -> Iterator[Grid]:
        return split(chunk, self.separator, len(self.header), columns, self.file.decode)


def literal(text: object) -> str:
    """A text as SQL."""
    return "'" + str(text).replace("\0", "").replace("'", "''") + "'"


def sample_rows(width: int) -> int:
    return max(min(_SAMPLE_ROWS, _SAMPLE_CELLS // width), 30)


def text_sheet(file: TextFile, remarks: list[str], separator: str = "", book: str = "") -> list[Sheet]:
    """No sheet if it has no rows, of which `remarks` then tells."""
    raw: list[bytes] = []
    for chunk in itertools.islice(file.chunks(), 16):
        raw += chunk.splitlines(keepends=True)[: 3 * _SAMPLE_ROWS]
        if len(raw) > 30:
            break
    lines = file.decode(raw)
    if not any(map(str.strip, lines)):
        remarks.append(f"'{file.name}' is empty.")
        return []
    if "\0" in lines[0]:
        raise InputError(f"'{file.name}' is damaged or is no {KINDS} file. If it is text, save it as UTF-8.")
    try:
        separator = separator or sheet_layout.separator_of(lines)
        rows, line_ends = _rows(lines, separator)
    except csv.Error as error:
        raise InputError(f"'{file.name}' is damaged or is no {KINDS} file ({error}).") from error
    start = max(sheet_layout.header_row(rows, any_names=True), 0)
    body = [row for row in rows[start + 1 :] if any(row)]
    if not body:
        remarks.append(f"'{file.name}' has no rows below its header.")
        return []
    width = max(len(rows[start]), Counter(map(len, body)).most_common(1)[0][0])
    header, *sample = [(row + [""] * width)[:width] for row in (rows[start], *body[: sample_rows(width)])]
    header_at, rows_at = (sum(map(len, raw[:line])) for line in [0, *line_ends][start : start + 2])
    return [Sheet(file.name, file, header, sample, separator, header_at, rows_at, book)]


def _rows(lines: list[str], separator: str) -> tuple[list[list[str]], list[int]]:
    """The first rows, and how many lines have been read after each."""
    reader, rows, line_ends = sheet_layout.split(lines, separator), [], []
    for row in itertools.islice(reader, _SAMPLE_ROWS):
        rows.append([cell.strip() for cell in row])
        line_ends.append(reader.line_num)
    return rows, line_ends
